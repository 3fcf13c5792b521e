import numpy as np
import pytest

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.prepare import scene
from gpufeat.prepare.doubt import doubts
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests.emulator.device import emulated_backend
from tests.patterns import describe
from tests.prepare.test_segmentation import BLACK, BROWN, FRAMES, TAN, X, Y, picture


def drawn(share, colour=BROWN, x=310, frame=X < 0):
    distance = np.hypot(X - x, Y - 220)
    truth = distance <= np.quantile(distance, share)
    noise = np.random.default_rng(0).normal(0, 3, (*X.shape, 3))
    pixels = picture((truth, colour), (frame, BLACK), softness=1) + noise
    return pixels.clip(0, 255).astype(np.uint8), truth


def lesions_in(*images):
    samples = [scene.Sample(pixels) for pixels in images]
    return scene.prepare(CpuBackend(), Settings.of(), samples, True).lesions


@pytest.mark.parametrize("colour", [BROWN, TAN, (60, 40, 35)])
def test_every_size_is_outlined_rightly_or_doubted(colour):
    shares = 0.0001, 0.0004, 0.0007, 0.0012, 0.002, 0.004, 0.008, 0.3, 0.7, 0.74, 0.8
    images, truths = zip(*(drawn(share, colour) for share in shares), strict=True)
    found = lesions_in(*images)
    masks, doubted = found.on_host(), doubts(found.signs) > DOUBTFUL
    for share, truth, mask, is_doubted in zip(shares, truths, masks, doubted, strict=True):
        is_right = (mask ^ truth).sum() < 0.3 * truth.sum()
        assert is_right or (share < 0.002 and is_doubted), share


@pytest.mark.parametrize("frame", ["whole circle", "one bar"])
def test_a_small_lesion_keeps_its_place_within_a_frame(frame):
    pixels, truth = drawn(0.002, x=350, frame=FRAMES[frame])
    assert (lesions_in(pixels).on_host()[0] ^ truth).sum() < 0.3 * truth.sum()


def mixed_batch():
    ordinary = [draw_lesion(seed, (150, 200)).pixels for seed in range(2)]
    return [ordinary[0], drawn(0.002)[0][::3, ::3], drawn(0.8)[0][::3, ::3], ordinary[1]]


def test_only_those_outlines_change(monkeypatch):
    after = lesions_in(*mixed_batch()).on_host()
    monkeypatch.setattr(scene, "second_look", lambda *arguments: None)
    before = lesions_in(*mixed_batch()).on_host()
    assert list(map(np.array_equal, before, after)) == [True, False, False, True]


def test_the_table_depends_on_neither_the_backend_nor_the_batch():
    images, settings = mixed_batch(), {"features": "shape"}
    expected = describe(images, CpuBackend(), **settings)
    assert describe(images, emulated_backend(), **settings).equals(expected)
    alone = np.vstack([describe([image], CpuBackend(), **settings) for image in images])
    np.testing.assert_array_equal(alone, expected)
