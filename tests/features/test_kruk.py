"""The 81 descriptors against their plain definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests import baseline
from tests.patterns import as_rgb, clouds, describe, hard_cases, noise
from tests.shared_data import DATA, needs_data


def assert_equals_baseline(images):
    table = describe(images, recipe="kruk2015", clean=False)
    for image, (_, row) in zip(images, table.iterrows(), strict=True):
        expected = baseline.describe(image)
        assert list(row.index) == list(expected)
        wanted = {name: float(value) for name, value in expected.items()}
        assert row.to_dict() == pytest.approx(wanted, rel=1e-9, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("name", hard_cases())
def test_hard_cases(name):
    assert_equals_baseline([hard_cases()[name]])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(17, 150), st.integers(17, 200), st.integers(0, 999), st.sampled_from([0, 2, 5, 256])
)
def test_any_size_and_content(height, width, seed, levels):
    image = noise(height, width, seed, levels) if levels else clouds(height, width, seed)
    assert_equals_baseline([image, as_rgb(image[::-1, :, 0] // 64 * 64)])


@needs_data
def test_real_images():
    paths = sorted((DATA / "isic" / "images").iterdir())[:2]
    assert_equals_baseline([np.array(Image.open(path).convert("RGB")) for path in paths])


def test_sfta_equals_the_original_matlab_code():
    y, x = np.indices((37, 50))
    image = as_rgb((x * x + 3 * y * y + x * y) // 7 % 256)
    row = describe([image], features="sfta", recipe="kruk2015", clean=False).to_numpy()[0]
    expected = [
        (1.434848, 153.401003, 399),
        (1.426449, 187.115385, 390),
        (1.367392, 222.320588, 340),
        (1.386547, 92.277174, 368),
        (1.380853, 156.069061, 362),
    ]
    np.testing.assert_allclose(row[:15], np.ravel(expected), atol=1e-6)
