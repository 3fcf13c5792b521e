"""Images that a Python caller holds in memory."""

import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

import gpufeat
from gpufeat.errors import GpufeatError
from tests.colour_profiles import P3, rgb_profile
from tests.image_files import encoded, picture, put, spot
from tests.io.test_decode import EVERY_FORMAT
from tests.run.test_extract import QUICK, values
from tests.run.test_masks import IN_PYTHON


class Tensor:
    """Only what DLPack promises, and a shape."""

    def __init__(self, array):
        self._array, self.shape = np.ascontiguousarray(array), array.shape

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def test_every_kind_gives_the_files_features(tmp_path):
    rgb, path = picture(), put(tmp_path / "a.png", picture())
    data, first = path.read_bytes(), rgb.transpose(2, 0, 1)
    (written := io.BytesIO()).write(data)  # and left at its end
    expected = gpufeat.extract(path, **QUICK)
    with path.open("rb") as file:
        in_numpy = np.void(data), np.fromfile(path, np.uint8)
        files = [data, bytearray(data), memoryview(data), *in_numpy, written, file, path]
        kinds = [
            *files,
            Image.open(io.BytesIO(data)),
            Image.fromarray(rgb),
            Tensor(rgb),
            Tensor(first),
        ]
        by_id = {f"image {n}": kind for n, kind in enumerate(kinds)}
        for given in (*kinds, iter(kinds), Tensor(np.stack([first] * 3)), by_id):
            table = gpufeat.extract(given, **QUICK)
            assert (values(table) == values(expected)).all()
    assert list(table.id) == list(by_id)
    assert set(table.hash[:6]) == set(expected.hash)
    assert list(table.path.dropna()) == [str(path)]


def test_a_pil_image_is_read_as_its_file_is_and_left_open():
    pixels = picture()
    files = [
        EVERY_FORMAT["jpeg"],
        encoded(pixels, orientation=6),
        encoded(pixels, "TIFF", orientation=3),
        encoded(Image.fromarray(pixels).quantize(16)),
        encoded(pixels[..., 0].astype(np.uint16) * 257),
        encoded(pixels, icc_profile=rgb_profile(P3)),
    ]
    images = [Image.open(io.BytesIO(data)) for data in files]
    expected = values(gpufeat.extract(files, **QUICK))
    assert np.isfinite(expected[:, 0]).all()
    for _ in range(2):
        np.testing.assert_array_equal(values(gpufeat.extract(images, **QUICK)), expected)


def test_damaged_bytes_are_a_failed_row():
    table = gpufeat.extract([EVERY_FORMAT["jpeg"][:-90], b"", encoded(picture())], **QUICK)
    assert list(table.status) == ["failed", "failed", "ok"]


def test_masks_come_in_the_same_kinds_or_pair_by_id(tmp_path):
    images = {"a": picture(), "b": encoded(picture(1))}
    drawn = {"b": spot()[::-1] & spot(), "a": spot()}
    for name, mask in drawn.items():
        put(tmp_path / f"{name}_mask.png", mask)
    a, b = drawn["a"], drawn["b"]
    stack = np.stack([a, b])
    ordered = [encoded(a), Image.fromarray(b)], [Tensor(a[None]), io.BytesIO(encoded(b))]
    for masks in (drawn, tmp_path, *ordered, Tensor(stack), Tensor(stack[:, None])):
        table = gpufeat.extract(images, masks=masks, **IN_PYTHON)
        assert list(table.shape_area) == [a.sum(), b.sum()]
    assert "missing" in gpufeat.extract(images, masks={"a": a}, **IN_PYTHON).error[1]


def test_a_normalised_tensor_is_refused():
    with pytest.raises(GpufeatError, match=r"float32.*uint8"):
        gpufeat.extract(Tensor(np.zeros((3, 48, 64), np.float32)), **QUICK)


def test_a_mapping_resumes(tmp_path):
    images, totals = {f"n{n}": encoded(picture(n)) for n in range(3)}, []
    options = QUICK | {"output": tmp_path / "t.parquet", "progress": lambda _, n: totals.append(n)}
    gpufeat.extract(images, **options)
    assert len(gpufeat.extract({"new": picture(7)} | images, **options)) == 4
    assert totals[-1] == 1


def reusing(buffer, fill, arrays):
    for array in arrays:
        fill(buffer, array)
        yield buffer


def rewrite(file, array):
    file.seek(0)
    file.write(encoded(array, "BMP"))


@pytest.mark.parametrize(
    ("buffer", "fill"),
    [
        (picture(), np.copyto),
        (Tensor(picture()), lambda tensor, array: np.copyto(tensor._array, array)),
        (Image.fromarray(picture()), lambda image, array: image.paste(Image.fromarray(array))),
        (bytearray(), lambda data, array: data.__init__(encoded(array))),
        (io.BytesIO(), rewrite),
    ],
)
def test_a_generator_may_reuse_its_buffer(buffer, fill):
    arrays = [picture(n) for n in range(3)]
    found = gpufeat.extract(reusing(buffer, fill, arrays), **QUICK)
    np.testing.assert_array_equal(values(found), values(gpufeat.extract(arrays, **QUICK)))


def test_the_pages_of_a_tiff_and_masks_that_share_a_buffer():
    arrays, masks = [picture(n) for n in range(2)], [spot(), spot() & spot()[::-1]]
    data = encoded(arrays[0], "TIFF", save_all=True, append_images=[Image.fromarray(arrays[1])])
    pages = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    found = gpufeat.extract(pages, masks=reusing(spot(), np.copyto, masks), **IN_PYTHON)
    expected = gpufeat.extract(arrays, masks=masks, **IN_PYTHON)
    np.testing.assert_array_equal(values(found), values(expected))
    assert found.hash.is_unique and found.shape_area.is_unique
