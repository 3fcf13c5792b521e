import multiprocessing
import struct
import zipfile

import numpy as np
import pytest

from gpufeat.errors import GpufeatError
from gpufeat.io.find import find_images
from gpufeat.io.limits import ImageError
from gpufeat.io.mask_pairing import pair_masks
from tests.image_files import put


def packed(path, files, marked=(), flags=0, method=0):
    """The `marked` members' directory entries claim other flags and another method."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    data = bytearray(path.read_bytes())
    for name in marked:
        struct.pack_into("<HH", data, data.rindex(name.encode()) - 38, flags, method)
    return put(path, bytes(data))


@pytest.mark.parametrize(
    ("claim", "cause"), [({"method": 9}, "Deflate64"), ({"flags": 1}, "password")]
)
def test_what_cannot_be_unpacked_is_refused_once(tmp_path, claim, cause):
    marked = ["b.jpg", "c.png", "1.2.840.17", "labels.csv"]
    path = packed(tmp_path / "a.zip", dict.fromkeys(["a.jpg", *marked], b"x"), marked, **claim)
    readable, refusal = find_images([path]).images
    assert readable.read() == b"x"
    with pytest.raises(ImageError, match=f"3 of its files are not read.*{cause}.*unpack it"):
        refusal.read()
    with pytest.raises(ImageError, match=f"{cause}.*unpack it"):
        find_images([path / "b.jpg"]).images[0].read()
    with pytest.raises(GpufeatError, match=f"The masks in.*{cause}"):
        pair_masks([readable], path, others=[])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_does_not_move_its_parents_place(tmp_path):
    rng = np.random.default_rng(0)
    files = {f"{n}.png": rng.bytes(3000) for n in range(9)}
    sources = find_images([packed(tmp_path / "a.zip", files)]).images
    assert sources[0].read() == files["0.png"]
    child = multiprocessing.get_context("fork").Process(target=sources[6].read)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert [source.read() for source in sources[1:]] == list(files.values())[1:]
