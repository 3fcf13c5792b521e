import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.prepare.field import Fields, spans_of
from gpufeat.prepare.regions import disc as footprint
from gpufeat.prepare.scene import Sample, prepare
from gpufeat.settings import Settings
from tests.emulator.device import emulated_backend

ops = CpuBackend()
both_segmenters = pytest.mark.parametrize("recipe", ["full", "jaworek2016"])

WHITE, GREY, BLACK, TEAL = (255, 255, 255), (128, 128, 128), (0, 0, 0), (20, 150, 160)
SKIN, BROWN = (215, 175, 160), (110, 70, 50)
Y, X = np.mgrid[:300, :400]
LESION = ((X - 215) / 80) ** 2 + ((Y - 140) / 60) ** 2 < 1


def photo(lesion=LESION, skin=SKIN, mottling=4):
    pixels = cv2.GaussianBlur(np.where(lesion[..., None], BROWN, skin).astype(float), (0, 0), 2)
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=X.shape), 4)
    return np.clip(pixels + (mottling * grain / grain.std())[..., None], 0, 255).astype(np.uint8)


def bars(*widths):
    return lambda image, colour: cv2.copyMakeBorder(
        image, *widths, cv2.BORDER_CONSTANT, value=colour
    )


def turned(degrees, expand):
    def turn(image, colour):
        bilinear = Image.Resampling.BILINEAR
        return np.array(Image.fromarray(image).rotate(degrees, bilinear, expand, fillcolor=colour))

    return turn


def saved(image, quality):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)


def scene_of(pixels, recipe="full", backend=ops, segmenter=None):
    settings = Settings.of(recipe, segmenter=segmenter)
    return prepare(backend, settings, [Sample(pixels)], with_lesions=True)


def frame_of(scene):
    return scene.frame.layout.views(scene.frame.data[0])[0] > 0


def padded(steps, image, mask):
    """The copy, where the mask went, and where the padding is."""
    marks = np.dstack([mask, ~mask, ~mask]).astype(np.uint8) * np.uint8([255, 255, 0])
    for step, colour in steps:
        image, marks = step(image, colour), step(marks, (0, 0, 255))
    return image, marks[..., 0] > 127, marks[..., 2] > 127


COPIES = {
    "made square": [(bars(50, 50, 0, 0), WHITE)],
    "wide, all round": [(bars(200, 90, 150, 260), GREY)],
    "one side": [(bars(0, 0, 0, 250), TEAL)],
    "thin": [(bars(2, 2, 2, 2), WHITE)],
    "black": [(bars(0, 0, 120, 120), BLACK)],
    "like skin": [(bars(40, 40, 40, 40), (230, 195, 175))],
    "two colours": [(bars(30, 30, 0, 0), WHITE), (bars(0, 0, 40, 40), TEAL)],
    "turned a little": [(turned(6, False), WHITE)],
    "turned": [(turned(-35, False), BLACK)],
    "turned whole": [(turned(30, True), GREY)],
    "padded, then turned": [(bars(50, 50, 0, 0), WHITE), (turned(20, False), BLACK)],
}


@both_segmenters
@pytest.mark.parametrize("quality", [None, 70])
@pytest.mark.parametrize("name", COPIES)
def test_padding_is_frame_and_the_lesion_is_found_as_without_it(name, quality, recipe):
    plain = scene_of(photo(), recipe).lesions.on_host()[0]
    copy, expected, padding = padded(COPIES[name], photo(), plain)
    scene = scene_of(saved(copy, quality) if quality else copy, recipe)
    found, frame = scene.lesions.on_host()[0], frame_of(scene)
    assert 2 * (found & expected).sum() / (found.sum() + expected.sum()) > 0.96
    assert frame[padding].mean() > 0.98
    assert ndimage.distance_transform_edt(~padding)[frame].max() < 0.06 * max(frame.shape)
    painted = scene.rgb.layout.views(scene.rgb.data.T)[0][frame]
    assert np.abs(painted - np.array(SKIN)).max() < 12


def test_speckle_and_a_caption_do_not_hide_padding():
    copy, _, padding = padded(COPIES["made square"], photo(), LESION)
    cv2.putText(copy, "No. 12", (8, 30), 0, 0.8, BLACK, 2)
    rng = np.random.default_rng(1)
    copy = np.clip(copy + rng.normal(0, 8, copy.shape), 0, 255).astype(np.uint8)
    copy[rng.random(padding.shape) < 0.02] = 0
    assert frame_of(scene_of(copy))[padding].all()


def test_a_vignette_is_found_within_padding():
    dark = (X - 200) ** 2 + (Y - 150) ** 2 > 190**2
    copy, vignette, padding = padded(COPIES["one side"], photo() * ~dark[..., None], dark)
    assert frame_of(scene_of(copy))[vignette | padding].all()


NO_PADDING = {
    "flat skin": photo(mottling=0),
    "flat skin, a long lesion": photo(((X - 200) / 170) ** 2 + ((Y - 150) / 70) ** 2 < 1, SKIN, 0),
    "burnt out around the lesion": photo(skin=(300, 300, 300)),
    "burnt out on one side": np.clip(photo() * (0.9 + X / 400)[..., None], 0, 255).astype(np.uint8),
    "a straight band, as on a nail": photo(abs(X - 200) < 60),
    "blank": np.full((300, 400, 3), 255, np.uint8),
}


@pytest.mark.parametrize("name", NO_PADDING)
def test_plain_or_overexposed_skin_is_no_padding(name):
    assert not frame_of(scene_of(NO_PADDING[name])).any()


@pytest.mark.parametrize(
    ("recipe", "segmenter"), [("full", "network"), ("full", "contrast"), ("jaworek2016", None)]
)
@pytest.mark.parametrize("name", ["made square", "wide, all round", "turned whole"])
def test_an_outline_on_the_frame_is_on_the_edge(name, recipe, segmenter):
    half_disc = np.hypot(X - 200, Y - 300) < 130
    copies = (padded(COPIES[name], photo(lesion), lesion)[0] for lesion in (LESION, half_disc))
    scenes = (scene_of(copy, recipe, segmenter=segmenter) for copy in copies)
    shares = [scene.lesions.outlines.edge_share for scene in scenes]
    assert np.ravel(shares) == pytest.approx([0, 2 / (2 + np.pi)], abs=0.1)


@both_segmenters
def test_the_cuda_backend_agrees_on_a_padded_copy(recipe):
    copy = padded(COPIES["padded, then turned"] + COPIES["one side"], photo(), LESION)[0][::4, ::4]
    expected, gpu = scene_of(copy.copy(), recipe), emulated_backend()
    assert expected.lesions.outlines.area > 0
    with gpu.lane():
        found = scene_of(copy.copy(), recipe, gpu)
        pixels = gpu.to_host(found.rgb.data)
    assert np.array_equal(found.lesions.words, expected.lesions.words)
    assert np.array_equal(pixels[:, : copy.size // 3], expected.rgb.data[:, : copy.size // 3])


@pytest.mark.parametrize("seed", range(8))
def test_shrinking_a_field_is_erosion(seed):
    rng = np.random.default_rng(seed)
    corners = cv2.convexHull(rng.integers(-40, THUMBNAIL + 40, (6, 2), np.int32))
    polygon = cv2.fillConvexPoly(np.zeros((THUMBNAIL, THUMBNAIL), np.uint8), corners, 1)
    fields, radius = Fields(spans_of(polygon, 1, 1)[None]), 1 + seed % 4
    expected = ndimage.binary_erosion(fields.stack(ops)[0], footprint(radius), border_value=1)
    assert np.array_equal(fields.shrunk(radius).stack(ops)[0], expected)
