import numpy as np
import pytest
from scipy import special

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.prepare import network
from gpufeat.prepare.frame import find_frames
from gpufeat.prepare.network_input import CELLS, OUTSIDE, SIDE, network_input
from gpufeat.prepare.skin import GRID
from tests.backends.test_convolution import by_scipy
from tests.prepare.test_segmentation import BROWN, TAN, disc, mottling, picture, stacked

ops = CpuBackend()


def logits_of(*images):
    thumbs, sizes = stacked(images)
    return network.lesion_logits(ops, thumbs, find_frames(ops, thumbs, sizes).fields)


def test_the_weights_are_under_300_kb():
    assert network.WEIGHTS.stat().st_size < 300_000


def test_skip_connections_add_the_enlarged_layer_and_saturate():
    features = np.random.default_rng(0).integers(-127, 128, (1, CELLS, CELLS, 16), np.int8)
    layers, outputs, saturated = network.read_layers(network.WEIGHTS), [features], False
    for layer, skip in layers:
        given = outputs[-1]
        if skip >= 0:
            total = outputs[1 + skip] + np.kron(given, np.ones((1, 2, 2, 1), int))
            given, saturated = (
                np.minimum(total, 127).astype(np.int8),
                saturated or total.max() > 127,
            )
        outputs.append(ops.convolve(given, layer))
    assert saturated
    np.testing.assert_array_equal(outputs[-1], by_scipy(given, layer))
    np.testing.assert_array_equal(network.run_layers(ops, layers, features), outputs[-1])


def test_the_input_is_each_colour_against_the_skins():
    rng = np.random.default_rng(0)
    pictures, in_view = (
        rng.integers(0, 256, (3, 1, SIDE, SIDE), np.uint8),
        np.ones((1, SIDE, SIDE), bool),
    )
    pictures[:, :, 16:] = np.reshape([200, 150, 120], (3, 1, 1, 1))
    in_view[:, :, :4] = False
    cells = network_input(pictures, in_view, 70)[0]

    red, green, blue = np.log((pictures[:, 0] + 8.0) / np.reshape([208, 158, 128], (3, 1, 1)))
    expected = 32 * np.arcsinh(8 * np.dstack([green, 2 * (red - green), 2 * (blue - green)]))
    expected = expected.clip(-127, 127) * in_view[0, :, :, None]
    found = cells[..., :12].reshape(CELLS, CELLS, 2, 2, 3).swapaxes(1, 2).reshape(SIDE, SIDE, 3)
    assert np.abs(found - expected).max() < 4
    assert (cells[:, :2, 15] == OUTSIDE).all() and (cells[:, 2:, 15] > 0).all()


def test_the_expected_error_is_a_soft_dice_and_grows_as_the_lesion_fades():
    lesion = disc(300, 225, 110)
    logits = logits_of(
        picture((lesion, BROWN)), picture((lesion, TAN), softness=30) + mottling(4, 0)
    )
    soft = network.outline_of(ops, logits)
    chances = special.expit(logits[:, GRID, GRID] / network.LOGIT_STEPS)
    inside = soft[:, GRID, GRID] >= 128
    dice = 2 * (chances * inside).sum((1, 2)) / (chances.sum((1, 2)) + inside.sum((1, 2)))
    errors = network.estimates(ops, logits, soft).result().errors
    assert errors == pytest.approx(1 - dice, abs=1e-4)
    assert 0 < 2 * errors[0] < errors[1]
