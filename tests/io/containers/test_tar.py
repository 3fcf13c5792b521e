import tarfile

import pytest

import gpufeat
from gpufeat.io.containers.tar import Tar
from gpufeat.io.find import find_images
from gpufeat.io.ids import has_image_extension
from gpufeat.io.mask_pairing import pair_masks
from gpufeat.io.walk import locate, members_of
from tests.container_files import jpegs, pack
from tests.image_files import put
from tests.run.test_extract import QUICK

FILES = jpegs(3)
A, B, C = FILES.values()


def read(path):
    return {s.member_name: s.problem or s.read() for s in find_images([path]).images}


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_a_webdataset_shard(tmp_path, ending):
    long = f"{'é' * 90}/c"
    files = {"./a.jpg": A, "./a.cls": b"1", "./a.mask.png": B, "./._a.jpg": b"x", long: C}
    shard = pack(tmp_path / f"s.{ending}", files | {"b.json": b"{}", "inner.tar": b"x"})
    assert read(shard) == {"a.jpg": A, long: C}
    assert find_images([shard]).passed_over == {
        "not images": 2,
        "masks": 1,
        "hidden": 1,
        "containers inside a container": 1,
    }
    assert read(shard.rename(tmp_path / "misnamed.tgz")) == {"a.jpg": A, long: C}


def test_links_give_their_files_bytes(tmp_path):
    put(tmp_path / "d/b.jpg", A)
    (tmp_path / "d/c.jpg").hardlink_to(tmp_path / "d/b.jpg")
    (tmp_path / "d/a.jpg").symlink_to("c.jpg")
    (tmp_path / "d/e.jpg").symlink_to("/elsewhere.jpg")
    with tarfile.open(tmp_path / "t.tar", "w") as archive:
        archive.add(tmp_path / "d", "d")
    assert list(read(tmp_path / "t.tar").values()) == [
        A,
        A,
        A,
        "it links to no file in the tar file",
    ]


def test_tars_that_were_concatenated(tmp_path):
    parts = [pack(tmp_path / f"{n}.tar", {n: data}).read_bytes() for n, data in FILES.items()]
    assert read(put(tmp_path / "all.tar", b"".join(parts))) == FILES


def test_members_after_a_damaged_header_are_read(tmp_path):
    path = pack(tmp_path / "t.tar", FILES)
    found = read(put(path, path.read_bytes().replace(b"ISIC_0000001", b"ISIC_000000X")))
    assert "a header is damaged" in found.pop("")
    assert list(found.values()) == [A, C]


def test_zstandard_is_read(tmp_path):
    packed = pytest.importorskip("compression.zstd").compress
    whole = packed(pack(tmp_path / "t.tar", FILES).read_bytes())
    assert read(put(tmp_path / "t.tar.zst", whole)) == FILES
    assert "damaged or incomplete" in read(put(tmp_path / "cut.tar.zst", whole[:-40]))[""]


@pytest.mark.parametrize("rest", [0, 1])
def test_zeros_in_place_of_members_are_damage(tmp_path, rest):
    files = jpegs(30)
    with tarfile.open(path := pack(tmp_path / "t.tar", files)) as archive:
        starts = [entry.offset for entry in archive]
    whole = path.read_bytes()
    stop = starts[-1] if rest else len(whole)
    found = read(put(path, whole[: starts[15]].ljust(stop, b"\0") + whole[stop:]))
    assert "zeros" in found.pop("") and len(found) == 15 + rest


def test_every_length_of_padding_is_whole(tmp_path):
    for blocks in range(20):
        path = pack(tmp_path / f"{blocks}.tar", {"a.jpg": A, "notes": bytes(512 * blocks)})
        assert read(path) == {"a.jpg": A}


def test_a_samples_key_ends_at_the_first_dot(tmp_path):
    names = "d/a.image.jpg d/a.mask.png b.rgb.jpg b.cls b.seg.png 1.2.840.dcm 1.2.840.json p.1.jpg"
    shard = pack(
        tmp_path / "s.tar", {n: A if has_image_extension(n) else b"1" for n in names.split()}
    )
    found = find_images([shard])
    assert [image.id for image in found.images] == ["1.2.840", "b", "a", "p.1"]
    masks = pair_masks(found.images[1:3], shard, found.images)
    assert [mask.member_name for mask in masks] == ["b.seg.png", "d/a.mask.png"]
    assert [member.id for member in members_of(str(shard))[0][2:5]] == ["b"] * 3
    assert locate(found.images[1].path) == found.images[1]


@pytest.mark.parametrize("moved", [False, True])
def test_a_table_with_the_earlier_ids_of_samples_resumes(tmp_path, monkeypatch, moved):
    shard = pack(tmp_path / "s.tar", {f"{n}.image.jpg": data for n, data in enumerate((A, B, C))})
    totals = []
    options = QUICK | {"output": tmp_path / "t.parquet", "shard": "0/1"}
    with monkeypatch.context() as patch:
        patch.setattr(Tar, "holds_samples", False)
        assert gpufeat.extract(shard, **options).id[0] == "0.image"
    shard = shard.rename(tmp_path / "moved.tar") if moved else shard
    table = gpufeat.extract(shard, progress=lambda _, total: totals.append(total), **options)
    assert list(table.id) == ["0", "1", "2"] and not totals
