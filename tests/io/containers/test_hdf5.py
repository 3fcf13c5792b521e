import h5py
import numpy as np

from gpufeat.io.find import find_images
from tests.container_files import jpegs, pack
from tests.image_files import encoded, picture

DATA = encoded(picture(), "JPEG") + b"\0\0"  # NumPy's strings drop closing zeros


def test_every_way_to_store_bytes(tmp_path):
    numbers = np.frombuffer(DATA, np.uint8)
    pack(tmp_path / "other.hdf5", {"x": DATA})
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file["string"], file["opaque"], file["in/depth/é"] = np.array(DATA), np.void(DATA), numbers
        file.create_dataset("compressed", data=numbers, compression="gzip")
        file.create_dataset("variable", (1,), h5py.vlen_dtype(np.uint8))[0] = numbers
        file["soft"], file["hard"] = h5py.SoftLink("/opaque"), file["opaque"]
        file["external"], file["in/loop"] = h5py.ExternalLink("other.hdf5", "x"), file["in"]
        file["licence"], file["about"] = "CC0, café", np.array(b"Some words")
        file["ages"], file["names"], file["none"] = np.arange(3), [b"a", b"b"], h5py.Empty("f")
    found = find_images([tmp_path / "a.h5"])
    ids = ["compressed", "external", "hard", "é", "opaque", "soft", "string", "variable"]
    assert {source.id: source.read() for source in found.images} == dict.fromkeys(ids, DATA)
    assert found.passed_over == {"not images": 5}


def test_a_broken_image_keeps_its_row(tmp_path):
    path = pack(tmp_path / "a.hdf5", jpegs(2) | {"A": bytes(50) + DATA})
    assert find_images([path]).images[0].id == "A"


def test_other_layouts_are_named_and_weights_are_passed_over(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["pixels"], file["many"] = picture()[None], np.array([DATA, DATA])
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file["kernel"] = np.zeros((3, 3, 3, 3), np.float32)
    found = find_images([tmp_path])
    assert ["read it with h5py" in source.problem for source in found.images] == [True, True]
    assert found.passed_over == {"not images": 1}
