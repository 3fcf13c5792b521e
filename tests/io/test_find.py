import os
import zipfile

import pytest

from gpufeat.errors import GpufeatError
from gpufeat.io.find import find_images
from gpufeat.io.limits import ImageError
from tests.image_files import below, dicom, encoded, picture, put

PNG = encoded(picture())
IMAGES = [
    "IMD003/IMD003_Dermoscopic_Image/IMD003.bmp",
    "ISIC_1.JPG",
    "a b/lésion 痣.png",
    "arm_lesion.png",
    "no_extension",
    "skin_lesion/leg.png",
]
OTHERS = [
    "IMD003/IMD003_lesion/IMD003_lesion.bmp",
    "IMD003/IMD003_roi/IMD003_R1_Label4.bmp",
    "ISIC_1_superpixels.png",
    "ISIC_1_Segmentation.png",
    "skin_lesion/leg_lesion.png",
    "masks/ISIC_1.png",
    "._ISIC_1.JPG",
    "__MACOSX/x.jpg",
    ".ipynb_checkpoints/y.jpg",
]
PASSED_OVER = {"masks": 4, "superpixel or region maps": 2, "hidden": 3, "not images": 1}


def names(found, root):
    return [below(root, source.path) for source in found.images]


def test_a_folder_in_depth(tmp_path):
    for name in IMAGES + OTHERS:
        put(tmp_path / name, PNG)
    put(tmp_path / "LICENSE.txt", b"BMJ terms of use, in words")
    (tmp_path / "a b" / "loop").symlink_to(tmp_path)
    found = find_images([tmp_path])
    assert names(found, tmp_path) == IMAGES
    assert found.passed_over == PASSED_OVER


def test_a_zip_in_place(tmp_path):
    with zipfile.ZipFile(tmp_path / "part.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in reversed(IMAGES + OTHERS):
            archive.writestr(name, PNG)
        archive.writestr("LICENSE.txt", "words")
        archive.mkdir("empty")
    for given in (tmp_path, tmp_path / "part.zip"):
        found = find_images([given])
        assert names(found, tmp_path / "part.zip") == IMAGES
        assert found.passed_over == PASSED_OVER
        assert all(source.read() == PNG for source in found.images)


def test_a_zip_whose_utf8_names_are_not_flagged(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "mac.zip", "w") as archive:
        archive.writestr("lXXsion.png", PNG)
    put(path, path.read_bytes().replace(b"lXXsion", "lésion".encode()))
    assert find_images([path]).images[0].id == "lésion"


def test_what_cannot_be_read_is_still_listed(tmp_path):
    put(tmp_path / "cut.zip", b"PK\3\4 and no more")
    (tmp_path / "dangling.jpg").symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "pipe.jpg")
    images = find_images([tmp_path]).images
    for source, reason in zip(images, ["ZIP", "No such file", "not a regular"], strict=True):
        with pytest.raises(ImageError, match=reason):
            source.read()


def test_a_dicom_named_by_its_uid(tmp_path):
    put(tmp_path / "1.2.840.17", dicom(picture()))
    assert [source.id for source in find_images([tmp_path]).images] == ["1.2.840.17"]


def test_nothing_found_is_explained(tmp_path):
    with pytest.raises(GpufeatError, match="no file or folder"):
        find_images([tmp_path, tmp_path / "typo"])
    put(tmp_path / "a_segmentation.png", PNG)
    with pytest.raises(GpufeatError, match=r"No images.*masks 1"):
        find_images([tmp_path])


LISTS = {
    "lines": "i/a, b.png\ni/gone.png\ni/c.png\n",
    "windows": '\ufeff"i\\a, b.png"\r\n\r\n i\\gone.png \r\n# later\r\ni\\c.png',
    "header": 'label,File\ni,"i/a, b.png"\ni,i/gone.png\n,\ni,i/c.png\n',
    "title": "My study;;\n\nn;PATH;x\n1;i/a, b.png;1,5\n2;i/gone.png;2\n3;i/c.png;3\n",
    "tabs": "i/a, b.png\t0\ni/gone.png\t1\ni/c.png\t0\n",
    "with masks": "mask|image\nm.png|i/a, b.png\nm.png|i/gone.png\nm.png|i/c.png\n",
    "two joined": "n;path\n1;i/a, b.png\nn;path\n2;i/gone.png\n3;i/c.png\n",
}


@pytest.fixture
def listed(tmp_path):
    for name in ("i/a, b.png", "i/c.png", "m.png"):
        put(tmp_path / name, PNG)
    return lambda text, name="list.csv": find_images([put(tmp_path / name, text.encode())])


@pytest.mark.parametrize("form", LISTS)
def test_lists_as_people_save_them(listed, tmp_path, form):
    assert names(listed(LISTS[form]), tmp_path) == ["i/a, b.png", "i/gone.png", "i/c.png"]


def test_a_list_with_decomposed_accents_and_other_files(listed, tmp_path):
    put(tmp_path / "l\u00e9sion.png", PNG)
    found = listed("le\u0301sion.png\nlist.csv\n")
    assert names(found, tmp_path) == ["l\u00e9sion.png"]
    assert found.passed_over == {"not images": 1}


def test_a_list_relative_to_the_current_folder(listed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert names(listed("./i/c.png\n", "lists/a.txt"), tmp_path) == ["i/c.png"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("image,dx\nc,mel\n", "names no image"), ("a,b\ni/c.png,m.png\n", "Columns 1 and 2")],
)
def test_unclear_lists_are_refused(listed, text, cause):
    with pytest.raises(GpufeatError, match=cause):
        listed(text)


def test_a_folder_that_is_linked_twice_is_listed_under_each_link(tmp_path):
    put(tmp_path / "store" / "a.png", PNG)
    for part in ("test", "train"):
        (tmp_path / "data" / part).mkdir(parents=True)
        (tmp_path / "data" / part / "nevus").symlink_to(tmp_path / "store")
    (tmp_path / "store" / "back").symlink_to(tmp_path / "data")
    found = find_images([tmp_path / "data"])
    assert names(found, tmp_path / "data") == ["test/nevus/a.png", "train/nevus/a.png"]
