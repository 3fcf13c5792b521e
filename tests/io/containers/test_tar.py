import tarfile

import pytest

from gpufeat.io.find import find_images
from tests.container_files import jpegs, pack
from tests.image_files import put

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


def test_zstandard_is_named(tmp_path):
    assert "`unzstd`" in read(put(tmp_path / "t.tar.zst", b"\x28\xb5\x2f\xfd" + bytes(600)))[""]
