import struct

import numpy as np
import pytest
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from gpufeat.io.decode import open_image
from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from tests import colour_profiles as icc
from tests.image_files import decoded, dicom, encoded, picture

RGB = picture()
GREY = RGB[..., 1].copy()
P3 = icc.rgb_profile(icc.P3)
CONTAINERS = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIC", "DICOM", "DICOM JPEG", "JPEG in DICOM"]
SRGBS = {
    "Little CMS's": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
    "a table": icc.rgb_profile(icc.SRGB),
    "compact": icc.rgb_profile(np.round(icc.SRGB, 3), points=26),
    "raised black": icc.rgb_profile(icc.SRGB, black=0.0125),
}


def saved(pixels, container, profile=None):
    colours = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
    if container == "JPEG in DICOM":
        return dicom(pixels, colours, jpeg=saved(pixels, "JPEG", profile))
    if container.startswith("DICOM"):
        jpeg = saved(pixels, "JPEG") if container.endswith("JPEG") else None
        return dicom(pixels, colours, jpeg=jpeg, ICCProfile=profile)
    return encoded(pixels, container, **({"icc_profile": profile} if profile else {}))


def assert_close(pixels, expected, by=1):
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).max() <= by


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_profile_gives_the_colours_that_it_defines(container):
    stored = decoded(saved(RGB, container))
    expected = icc.levels(icc.linear(stored / 255) @ icc.P3 @ np.linalg.inv(icc.SRGB))
    assert np.abs(stored.astype(int) - expected).mean() > 2
    assert_close(decoded(saved(RGB, container, P3)), expected)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_grey_profile(container):
    expected = icc.levels((decoded(saved(GREY, container)) / 255) ** 1.8)
    assert_close(decoded(saved(GREY, container, icc.grey_profile(1.8))), expected)


@pytest.mark.parametrize("container", ["JPEG", "TIFF"])
@pytest.mark.parametrize("size", [0, 32])
def test_a_cmyk_profile(container, size):
    inks = Image.new("CMYK", (64, 48), (255, 170, 0, 0))
    pixels = scale_bytes(
        encoded(inks, container, icc_profile=icc.cmyk_profile()), size, False
    ).pixels
    assert_close(pixels, np.full((*pixels.shape[:2], 3), 119), by=2)  # L* is 50


@pytest.mark.parametrize("name", SRGBS)
def test_srgb_keeps_its_values_and_its_fast_path(name):
    colours = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    np.testing.assert_array_equal(decoded(saved(colours, "PNG", SRGBS[name])), colours)
    assert open_image(saved(RGB, "JPEG", SRGBS[name]), "JPEG").plain
    assert not open_image(saved(RGB, "JPEG", P3), "JPEG").plain


def test_srgbs_primaries_with_another_curve_are_converted():
    profile = icc.rgb_profile(icc.SRGB, curve=lambda values: values)
    assert_close(decoded(saved(RGB, "PNG", profile)), icc.levels(RGB / 255))


def test_a_profile_in_several_segments_and_a_scaled_image():
    data = encoded(
        icc.in_p3(RGB),
        "JPEG",
        icc_profile=icc.rgb_profile(icc.P3, 30_000),
        quality=100,
        subsampling=0,
    )
    assert data.count(b"ICC_PROFILE") == 3
    assert_close(
        scale_bytes(data, 32, False).pixels, scale_bytes(encoded(RGB), 32, False).pixels, 3
    )


@pytest.mark.parametrize(
    "profile", [icc.cmyk_profile(), icc.grey_profile(1.8)], ids=["cmyk", "grey"]
)
def test_a_profile_left_over_from_other_pixels_is_ignored(profile):
    np.testing.assert_array_equal(decoded(saved(RGB, "PNG", profile)), RGB)


@pytest.mark.parametrize("profile", [P3[:200], b"words" * 40], ids=["cut", "none"])
def test_a_damaged_profile_is_named(profile):
    with pytest.raises(ImageError, match="colour profile is damaged"):
        decoded(saved(RGB, "JPEG", profile))


def with_code_points(container, primaries, curve):
    if container == "PNG":
        (info := PngInfo()).add(b"cICP", bytes([primaries, curve, 0, 1]))
        return encoded(RGB, pnginfo=info)
    if container == "HEIC":
        named = {"color_primaries": primaries, "transfer_characteristics": curve}
        return encoded(RGB, "HEIC", save_nclx_profile=True, **named)
    data = bytearray(encoded(RGB, "AVIF"))
    struct.pack_into(">2H", data, data.index(b"nclx") + 4, primaries, curve)
    return bytes(data)


@pytest.mark.parametrize("container", ["PNG", "AVIF", "HEIC"])
def test_a_colour_space_named_by_numbers(container):
    stored = decoded(with_code_points(container, 1, 13))
    assert_close(icc.in_p3(decoded(with_code_points(container, 12, 13))), stored)
    with pytest.raises(ImageError, match="HDR"):
        decoded(with_code_points(container, 9, 16))
