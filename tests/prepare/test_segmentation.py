import cv2
import numpy as np
import pytest
from scipy import ndimage

from bench import segmentation as bench
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.prepare.frame import find_frames
from gpufeat.prepare.regions import soft_outline
from gpufeat.prepare.scene import segment
from gpufeat.prepare.skin import BOWL, GRID_AXIS, fit_skins
from gpufeat.run.items import find_items
from gpufeat.settings import SEGMENTERS, Settings
from tests.emulator.device import emulated_backend
from tests.shared_data import DATA, needs_data

ops = CpuBackend()
all_segmenters = pytest.mark.parametrize("segmenter", SEGMENTERS)
our_segmenters = pytest.mark.parametrize("segmenter", ["network", "contrast"])

SKIN, BROWN, TAN, BLACK = (220, 175, 155), (120, 70, 45), (205, 150, 120), (8, 6, 6)
Y, X = np.mgrid[:450, :600]


def disc(x, y, radius):
    return (X - x) ** 2 + (Y - y) ** 2 < radius**2


def picture(*layers, skin=SKIN, softness=2):
    image = np.full((*X.shape, 3), skin, np.float32)
    for mask, colour in layers:
        image[mask] = colour
    return cv2.GaussianBlur(image, (0, 0), softness)


def shrunk(image):
    return cv2.resize(np.float32(image), (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)


def stacked(images):
    thumbs = np.stack([shrunk(image) for image in images])
    thumbs += np.random.default_rng(0).normal(0, 1.5, thumbs.shape[1:])
    thumbs = np.clip(thumbs, 0, 255).astype(np.uint8).transpose(3, 0, 1, 2).copy()
    return thumbs, np.array([image.shape[:2] for image in images])


def frame_of(image):
    return ~find_frames(ops, *stacked([image])).fields.stack(ops)[0]


def lesions_of(backend, segmenter, thumbs, sizes):
    return segment(backend, segmenter, thumbs, find_frames(backend, thumbs, sizes).fields)[0]


def lesion_of(image, segmenter):
    return lesions_of(ops, segmenter, *stacked([image]))[0]


def dice(soft, truth):
    found, truth = soft >= 128, shrunk(truth) >= 0.5
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


FRAMES = {
    "corners": ~disc(300, 225, 320),
    "whole circle": ~disc(300, 225, 200),
    "off centre": ~disc(345, 210, 300),
    "bars": (Y < 40) | (Y > 420),
    "one bar": X > 540,
    "circle and bars": ~disc(300, 225, 290) | (Y < 50) | (Y > 400),
}


@pytest.mark.parametrize("softness", [1, 8])
@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("name", FRAMES)
def test_frames_are_covered_with_little_to_spare(name, upright, softness):
    image = picture((disc(300, 225, 80), BROWN), (FRAMES[name], BLACK), softness=softness)
    found = frame_of(image.swapaxes(0, 1).copy()).T if upright else frame_of(image)
    truth = shrunk(FRAMES[name]) >= 0.5
    assert found[ndimage.binary_erosion(truth, border_value=1)].all()
    assert found.mean() < truth.mean() + 0.12
    assert ndimage.binary_propagation(found & truth, mask=found)[found].all()


def test_a_caption_on_the_frame_is_frame():
    image = picture((FRAMES["whole circle"], BLACK))
    caption = cv2.putText(np.zeros(X.shape, np.uint8), "No. 12", (8, 30), 0, 0.8, 1, 2)
    image[caption > 0] = 255
    assert frame_of(image)[shrunk(caption) > 0].all()


def test_a_bluish_barrel_with_glints_is_frame():
    barrel = ~disc(300, 225, 240)
    glints = disc(30, 60, 16) | disc(570, 380, 16)
    image = picture((barrel, (70, 90, 140)), (glints, (250, 250, 255)), softness=4)
    assert frame_of(image)[shrunk(barrel) > 0.5].all()
    assert not frame_of(image)[shrunk(disc(300, 225, 205)) > 0].any()


@pytest.mark.parametrize("x, y, radius", [(90, 225, 150), (60, 60, 170), (300, 225, 260)])
def test_a_black_lesion_at_the_edge_is_no_frame(x, y, radius):
    assert not frame_of(picture((disc(x, y, radius), BLACK))).any()


@our_segmenters
def test_a_black_lesion_that_touches_the_vignette_stays_out_of_it(segmenter):
    lesion, frame = disc(170, 200, 150), ~disc(300, 225, 270)
    image = picture((lesion, BLACK), (frame, BLACK))
    assert not frame_of(image)[shrunk(lesion & disc(300, 225, 235)) > 0.5].any()
    assert dice(lesion_of(image, segmenter), lesion & ~frame) > 0.9


@all_segmenters
@pytest.mark.parametrize("frame", ["corners", "whole circle", "bars"])
def test_a_lesion_is_found_inside_a_frame(segmenter, frame):
    lesion = disc(320, 215, 110)
    assert (
        dice(lesion_of(picture((lesion, BROWN), (FRAMES[frame], BLACK)), segmenter), lesion) > 0.93
    )


def test_the_seed_avoids_a_lesion_in_the_corner():
    lesion = disc(120, 100, 220)
    assert dice(lesion_of(picture((lesion, BROWN)), "region_growing"), lesion) > 0.95


@all_segmenters
@pytest.mark.parametrize("skin", [SKIN, (0, 0, 0), (255, 255, 255), (90, 60, 45)])
@pytest.mark.parametrize("frame", [X < 0, FRAMES["corners"]])
def test_plain_skin_has_no_lesion(segmenter, skin, frame):
    assert not lesion_of(picture((frame, (0, 0, 0)), skin=skin), segmenter).any()


def mottling(sd, seed):
    blotches = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=X.shape), 12)
    return (sd * blotches / blotches.std())[..., None]


@pytest.mark.parametrize("seed", range(4))
@our_segmenters
def test_mottled_skin_has_no_lesion_and_hides_no_large_pale_one(segmenter, seed):
    lesion = disc(290, 220, 215)
    assert not lesion_of(picture() + mottling(3, seed), segmenter).any()
    assert dice(lesion_of(picture((lesion, TAN)) + mottling(3, seed), segmenter), lesion) > 0.93


@our_segmenters
def test_a_faint_halo_is_no_part_of_a_black_lesion(segmenter):
    lesion = disc(300, 225, 40)
    image = picture((disc(300, 225, 120), (212, 163, 140)), (lesion, (30, 20, 15)))
    assert dice(lesion_of(image, segmenter), lesion) > 0.8


def unevenly_lit(image):
    return image * (1 - 0.2 * X / 600 - 0.2 * ((X - 300) ** 2 + (Y - 225) ** 2) / 375**2)[..., None]


@our_segmenters
def test_uneven_light_is_no_lesion_and_hides_none(segmenter):
    lesion = disc(280, 240, 70)
    assert not lesion_of(unevenly_lit(picture()), segmenter).any()
    assert dice(lesion_of(unevenly_lit(picture((lesion, TAN))), segmenter), lesion) > 0.88


CLUTTER = {
    "ring of ink": (disc(300, 225, 140) & ~disc(300, 225, 100), (95, 60, 150)),
    "ink at the lesion": (disc(385, 225, 35), (50, 60, 140)),
    "ruler": ((X % 20 < 4) & (abs(Y - 340) < 20), BLACK),
    "blue sticker": (disc(40, 225, 190), (40, 110, 200)),
    "yellow stickers": (disc(0, 100, 190) | disc(600, 350, 190), (235, 215, 60)),
    "red sticker at the lesion": (disc(300, 0, 172), (210, 45, 50)),
}


@pytest.mark.parametrize("name", CLUTTER)
@our_segmenters
def test_a_small_pale_lesion_is_found_among_darker_things(segmenter, name):
    lesion = disc(300, 225, 50)
    assert dice(lesion_of(picture((lesion, TAN), CLUTTER[name]), segmenter), lesion) > 0.85


@pytest.mark.parametrize(
    "skin, colour",
    [
        (SKIN, (70, 80, 110)),
        (SKIN, (200, 50, 60)),
        (SKIN, (225, 130, 50)),
        ((95, 65, 50), (50, 30, 25)),
        ((180, 180, 180), (90, 90, 90)),
    ],
)
@our_segmenters
def test_lesions_and_skins_of_any_colour(segmenter, skin, colour):
    lesion = disc(320, 215, 100)
    assert dice(lesion_of(picture((lesion, colour), skin=skin), segmenter), lesion) > 0.92


def test_the_skin_fit_follows_the_light_and_ignores_the_lesion():
    x, y = GRID_AXIS, GRID_AXIS[:, None]
    skin = 180 + 15 * x - 10 * y - 12 * (x * x + y * y - BOWL)
    samples = np.rint(np.where(x * x + y * y < 0.25, 70, skin)).astype(np.uint8)
    fitted = fit_skins(np.tile(samples, (1, 3, 1, 1)), np.ones((1, *skin.shape)), 0.1)
    assert fitted[0] == pytest.approx(np.tile([180, 15, -10, -12], (3, 1)), abs=2.5)


def test_a_soft_outline_is_one_region_without_holes():
    noise = np.random.default_rng(1).normal(size=(12, THUMBNAIL, THUMBNAIL))
    masks = ndimage.gaussian_filter(noise, (0, 3, 3)) > 0
    masks[0] = shrunk(disc(200, 225, 60)) > 0.5
    masks[0] |= masks[0, :, ::-1]  # twins, which tie
    for region in soft_outline(ops, masks) >= 128:
        assert ndimage.label(region)[1] == 1
        assert np.array_equal(ndimage.binary_fill_holes(region), region)


def varied_batch():
    images = [picture((disc(300, 225, 50), TAN), CLUTTER["yellow stickers"]), picture()[:17]]
    images += [picture((disc(250, 200, 90), BROWN), (FRAMES["off centre"], BLACK))]
    images += [np.random.default_rng(2).uniform(0, 255, (40, 17, 3))]
    return stacked(images)


@all_segmenters
def test_an_image_does_not_depend_on_its_batch(segmenter):
    thumbs, sizes = varied_batch()
    together = lesions_of(ops, segmenter, thumbs, sizes)
    for index, expected in enumerate(together):
        one, size = thumbs[:, [index]].copy(), sizes[[index]]
        assert np.array_equal(lesions_of(ops, segmenter, one, size)[0], expected)


@all_segmenters
def test_the_cuda_backend_finds_the_same(segmenter):
    thumbs, sizes = varied_batch()
    expected = lesions_of(ops, segmenter, thumbs, sizes)
    gpu = emulated_backend()
    with gpu.lane():
        sent = gpu.to_device(thumbs)
        found = gpu.to_host(lesions_of(gpu, segmenter, sent, sizes))
    assert found.dtype == np.uint8
    assert np.array_equal(found, expected)


@needs_data
def test_real_lesions_plain_and_cluttered():
    """A floor, on images that the network was trained on. The benchmark has the figures."""
    items = find_items([DATA / "isic" / "images"], DATA / "isic" / "masks").items[::4]
    for cases, floor in ((map(bench.plain_case, items), 0.9), (bench.cluttered_cases(items), 0.8)):
        assert np.mean([bench.observe(case, Settings.of())[0] for case in cases]) >= floor
