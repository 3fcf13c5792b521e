import cv2
import numpy as np
import pytest
from PIL import Image

from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from gpufeat.io.mask_pairing import pair_masks
from gpufeat.io.masks import decode_mask
from gpufeat.io.sources import Source
from tests.image_files import encoded, encoded_16_bits, picture, put, spot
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
    with pytest.raises(ImageError, match="no mask"):
        decode_mask(encoded(np.tile(np.arange(64, dtype=np.uint8) * 4, (48, 1))), IMAGE)


def test_a_mask_in_the_stored_frame_turns_with_its_image():
    turned = scale_bytes(encoded(picture(), "JPEG", orientation=6), 0, False)
    shown = np.rot90(SPOT, -1)
    for saved in (SPOT, shown):
        np.testing.assert_array_equal(decode_mask(encoded(saved), turned), shown)


def paired(root, images, masks):
    sources = [Source.of_file(put(root / name, b"image")) for name in images]
    for name in masks:
        put(root / name, name.encode())
    found = pair_masks(sources, root, others=sources)
    return [mask.problem or mask.path.removeprefix(f"{root}/") for mask in found]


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
