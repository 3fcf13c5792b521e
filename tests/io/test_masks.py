import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from gpufeat.io.mask_pairing import pair_masks
from gpufeat.io.masks import decode_mask, fit_mask
from gpufeat.io.saved_masks import save_mask
from gpufeat.io.sources import Source
from tests.image_files import below, encoded, encoded_16_bits, picture, put, spot
from tests.shared_data import DATA, needs_data

SPOT = spot()
LEVELS = SPOT.astype(np.uint8) * 255
IMAGE = scale_bytes(encoded(picture()), 0, False)


def white_first_palette():
    image = Image.fromarray((~SPOT).astype(np.uint8)).convert("P")
    image.putpalette([255, 255, 255, 0, 0, 0])
    return image


def soft_edged():
    blurred = cv2.blur(LEVELS, (5, 5))
    return np.where(SPOT, blurred.clip(128, 255), blurred.clip(0, 127))


FORMS = {
    "1-bit": encoded(SPOT),
    "1-bit bmp": encoded(SPOT, "BMP"),
    "0/1": encoded(SPOT.astype(np.uint8)),
    "0/1 in 16 bits": encoded_16_bits(SPOT.astype(np.uint16), ".png"),
    "0/255": encoded(LEVELS),
    "palette": encoded(white_first_palette()),
    "rgb": encoded(np.dstack([LEVELS] * 3)),
    "0/1 rgb": encoded(np.dstack([LEVELS // 255] * 3)),
    "red": encoded(np.dstack([LEVELS // 2, 0 * LEVELS, 0 * LEVELS])),
    "opaque": encoded(np.dstack([LEVELS] * 3 + [LEVELS | 255])),
    "cut-out": encoded(np.dstack([0 * LEVELS] * 3 + [LEVELS])),
    "cut-out photograph": encoded(np.dstack([picture(shape=(96, 64))[20:68], LEVELS])),
    "cut-out grey": encoded(np.dstack([picture()[..., 0], LEVELS])),
    "clear margin": encoded(
        np.dstack([LEVELS] * 3 + [np.pad(LEVELS[2:-2] | 255, [(2, 2), (0, 0)])])
    ),
    "keyed colour": encoded(np.dstack([~LEVELS] * 3), transparency=(255, 255, 255)),
    "soft": encoded(soft_edged()),
    "jpeg": encoded(LEVELS, "JPEG", quality=90),
    "float": encoded(SPOT.astype(np.float32), "TIFF"),
    "larger": encoded(LEVELS.repeat(3, 0).repeat(3, 1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_mask(form):
    np.testing.assert_array_equal(decode_mask(FORMS[form], IMAGE), SPOT, strict=True)


@needs_data
def test_a_real_palette_mask_is_not_inverted():
    (path,) = (DATA / "palette_mask").iterdir()
    mask = decode_mask(path.read_bytes(), IMAGE)
    assert mask[24, 32] and not mask[0, 0]


def test_what_is_no_mask_of_this_image_fails():
    with pytest.raises(ImageError, match="48×64 pixels have another aspect"):
        decode_mask(encoded(LEVELS.T), IMAGE)
    with pytest.raises(ImageError, match="not a mask"):
        decode_mask(encoded(np.tile(np.arange(64, dtype=np.uint8) * 4, (48, 1))), IMAGE)


def test_a_mask_in_the_stored_frame_turns_with_its_image():
    turned = scale_bytes(encoded(picture(), "JPEG", orientation=6), 0, False)
    shown = np.rot90(SPOT, -1)
    for saved in (SPOT, shown):
        np.testing.assert_array_equal(decode_mask(encoded(saved), turned), shown)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_the_image_tells_the_frame_where_the_masks_shape_does_not(orientation):
    def shown(array):
        return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(tagged(array)))))

    def tagged(array):
        return encoded(array, orientation=orientation)

    y, x = np.indices((96, 96))
    lesion = np.hypot(y - 24, (x - 40) / 1.3) < 18
    noise = np.random.default_rng(0).integers(0, 24, (96, 96, 3), np.uint8)
    image = scale_bytes(tagged(noise + np.where(lesion, 60, 200).astype("u1")[..., None]), 0, False)
    for saved in (encoded(lesion), encoded(shown(lesion)), tagged(lesion)):
        np.testing.assert_array_equal(decode_mask(saved, image), shown(lesion))

    blank = scale_bytes(tagged(noise), 0, False)
    with pytest.raises(ImageError, match=f"EXIF orientation {orientation}"):
        decode_mask(encoded(lesion), blank)
    centred = np.hypot(y - 47.5, x - 47.5) < 30
    for saved, expected in [(tagged(lesion), shown(lesion)), (encoded(centred), centred)]:
        np.testing.assert_array_equal(decode_mask(saved, blank), expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_cut_out_with_dark_and_bright_parts_is_read_by_its_alpha(channels):
    colours = np.random.default_rng(0).integers(0, 256, (*SPOT.shape, channels), np.uint8)
    cut_out = np.dstack([colours * SPOT[..., None], LEVELS])
    np.testing.assert_array_equal(fit_mask(cut_out, IMAGE), SPOT)
    np.testing.assert_array_equal(decode_mask(encoded(cut_out), IMAGE), SPOT)


def paired(root, images, masks):
    sources = [Source.of_file(put(root / name, b"image")) for name in images]
    for name in masks:
        put(root / name, name.encode())
    found = pair_masks(sources, root, others=sources)
    return [mask.problem or below(root, mask.path) for mask in found]


def test_the_namings(tmp_path):
    pairs = {
        "ISIC_1.jpg": "m/ISIC_1_segmentation.png",
        "dicom/ISIC_1.dcm": "m/ISIC_1_segmentation.png",
        "ISIC_2_downsampled.jpg": "m/deep/isic_2_Segmentation.PNG",
        "ISIC_3.jpg": "m/ISIC_3_downsampled_segmentation.png",
        "IMD003.bmp": "IMD003_lesion/IMD003_lesion.bmp",
        "plain.jpg": "m/plain.png",
        "train/7.jpg": "m/train/7.png",
        "test/7.jpg": "m/test/7.png",
    }
    decoys = ["IMD003_lesion/IMD003_lesion.jpg", "small/ISIC_3.jpg", "ISIC_1_superpixels.png"]
    assert paired(tmp_path, pairs, [*pairs.values(), *decoys]) == list(pairs.values())


def test_no_mask_is_guessed(tmp_path):
    images = ["alone.png", "twice.png", "benign/1.jpg", "malignant/1.jpg"]
    found = paired(tmp_path, images, ["a/twice.png", "b/twice.png", "m/1.png"])
    for problem, cause in zip(found, ["missing", "differ", "another", "another"], strict=True):
        assert cause in problem


LARGE = scale_bytes(encoded(picture(shape=(120, 160))), 0, False)
LESION = spot((120, 160))


def drawn(lesion, rim=0, core=None, width=2, ground=0, dtype=np.uint8):
    def grown(by):
        return cv2.dilate(LESION.view(np.uint8), np.ones((2 * by + 1,) * 2)).view(bool)

    levels = np.where(LESION, lesion, np.where(grown(width), rim or ground, ground))
    if core is not None:
        levels[45:60, 55:75] = core
    return levels.astype(dtype)


def read(levels, as_file):
    return decode_mask(encoded(levels), LARGE) if as_file else fit_mask(levels, LARGE)


LABELLED = {
    "0, 1, 2": drawn(1, core=2),
    "0, 1, 255": drawn(1, rim=255),
    "0, 1, 254": drawn(1, rim=254, width=1),
    "0, 128, 255": drawn(255, rim=128, width=1),
    "0, 1, 2, 255": drawn(1, rim=255, core=2),
    "0, 85, 170, 255": drawn(85, rim=170, core=255, width=5),
    "1, 2, 3": drawn(1, rim=3, ground=2),
    "0, 76, 150": np.dstack([drawn(255, core=0), drawn(0, core=255), drawn(0)]),
    "0, 100, 200": cv2.blur(drawn(100, core=200), (5, 5)),
}


@pytest.mark.parametrize("as_file", [True, False])
@pytest.mark.parametrize("values", LABELLED)
def test_several_labels_are_named(values, as_file):
    with pytest.raises(ImageError, match=f"the values {values}, and"):
        read(LABELLED[values], as_file)


def test_a_negative_ignore_value_is_named():
    with pytest.raises(ImageError, match="the values -100, 0, 1, and"):
        read(drawn(1, rim=-100, dtype=np.int64), as_file=False)


@pytest.mark.parametrize("seed", range(30))
def test_soft_edges_are_no_labels(seed):
    rng = np.random.default_rng(seed)
    hard, factor = drawn(rng.choice([128, 255])), rng.integers(2, 5)
    shifted = np.roll(hard.repeat(factor, 0).repeat(factor, 1), (1, 1), (0, 1))
    forms = [
        encoded(hard, "JPEG", quality=int(rng.integers(20, 101))),
        encoded(hard, "WEBP", lossless=False, quality=int(rng.integers(50, 101))),
        encoded(cv2.GaussianBlur(hard, None, rng.uniform(0.3, 4))),
        encoded(cv2.resize(shifted, (160, 120), interpolation=cv2.INTER_AREA)),
        encoded(cv2.resize(hard, None, None, factor, factor, cv2.INTER_LINEAR) / 255, "TIFF"),
    ]
    for data in forms:
        assert np.mean(decode_mask(data, LARGE) != LESION) < 0.01


@pytest.mark.parametrize("as_file", [True, False])
@pytest.mark.parametrize("shift", [0, 40, 62])
def test_black_on_white_fails(as_file, shift):
    def moved(array):  # the lesion comes to touch the frame
        return np.concatenate([array[:, shift:], array[:, :1].repeat(shift, axis=1)], axis=1)

    for levels in (drawn(0, ground=255), drawn(1, ground=2), ~LESION):
        with pytest.raises(ImageError, match="inverted"):
            read(moved(levels), as_file)


def test_a_lesion_may_fill_the_frame():
    y, x = np.indices(LESION.shape)
    whole, pinholed = np.ones_like(LESION), (y != 60) | (x != 80)
    for lesion in (whole, pinholed, x + y > 40, np.hypot(y - 60, x - 80) < 90, x > 30):
        np.testing.assert_array_equal(read(lesion, as_file=True), lesion)


@pytest.mark.parametrize("as_file", [True, False])
def test_only_specks_fail_but_a_small_lesion_is_read(as_file):
    one, small = np.zeros((2, *LESION.shape), bool)
    one[60, 80] = small[60:68, 80:88] = True
    dust = np.random.default_rng(0).random(LESION.shape) < 0.02
    for specks in (one, dust):
        with pytest.raises(ImageError, match="only specks"):
            read(specks, as_file)
    for lesion in (small, LESION | dust, np.zeros_like(one)):
        np.testing.assert_array_equal(read(lesion, as_file), lesion)


def test_a_mask_that_we_saved_is_read_in_any_shape(tmp_path):
    save_mask(~LESION, LESION.shape, str(path := tmp_path / "a.png"), "label")
    np.testing.assert_array_equal(decode_mask(path.read_bytes(), LARGE), ~LESION)


def test_an_editors_file_beside_its_export_is_no_rival(tmp_path):
    assert paired(tmp_path, ["a.jpg"], ["m/a.psd", "m/a.png"]) == ["m/a.png"]
