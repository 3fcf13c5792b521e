import numpy as np
import pytest

from gpufeat.io.find import find_images
from tests.container_files import pack
from tests.image_files import below, encoded, picture, put, spot

PHOTO = encoded(picture())
MASK = encoded((spot((150, 200))[..., None] * (128, 0, 0)).astype(np.uint8))


@pytest.fixture(params=["folder", "tar"])
def kept(request, tmp_path):
    def find(files):
        if request.param == "tar":
            root = pack(tmp_path / "labels/export.tar", files)
        else:
            root = tmp_path / "labels"
            for name, data in files.items():
                put(root / name, data)
        found = find_images([root])
        assert len(found.images) + found.passed_over.total() == len(files)
        return {below(root, source.path) for source in found.images}

    return find


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("SegmentationClass/a.png", MASK),
        ("SegmentationObject/b.png", MASK),
        ("SegmentationClassVisualization/a.jpg", PHOTO),
        ("images/@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", PHOTO),
        ("images/@__thumb/defaulta.jpg", PHOTO),
        ("#recycle/b.jpg", PHOTO),
        ("$RECYCLE.BIN/S-1/$R1.jpg", PHOTO),
        ("Previews.lrdata/0/b.lrprev", PHOTO),
        ("annotations/training/a.bmp", PHOTO),
        ("images/thumbnails/a.jpg", PHOTO),
        ("images/a_overlay.jpg", PHOTO),
        ("images/a.seg.png", PHOTO),
        ("images/a.png", MASK),
        ("Umrisse/a.png", MASK),
        ("images/a_kontur.png", MASK),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_side_files_are_passed_over(kept, name, data):
    assert kept({"images/a.jpg": PHOTO, name: data}) == {"images/a.jpg"}


def test_photographs_stay(kept):
    names = [
        *("benign/1.png", "malignant/1.png", "benign/1_left.png", "benign/1_thumb.png"),
        *("thumbnails/2.jpg", "labels/3.jpg", "annotations/4.png", "gt/4.png", "5_gt.jpg"),
    ]
    files = dict.fromkeys(names, PHOTO) | {"drawn/6.png": MASK, "again/6.png": MASK}
    assert kept(files) == set(files)


def test_a_list_of_all_files(tmp_path):
    names = ["a.jpg", "@eaDir/a.jpg/SYNOPHOTO_THUMB_XL.jpg", "thumbs/a.jpg"]
    for name in names:
        put(tmp_path / name, PHOTO)
    found = find_images([put(tmp_path / "list.txt", "\n".join(names).encode())])
    assert [source.path for source in found.images] == [str(tmp_path / "a.jpg")]
