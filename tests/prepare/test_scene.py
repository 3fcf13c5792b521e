"""Batches in which some outlines are given and the others are found."""

import numpy as np
import pytest

from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests.emulator.device import emulated_backend


def values(samples, backend="cpu", **choices):
    engine = Engine(Settings.of(features="shape,color", size=0, **choices), backend, workers=1)
    blocks = engine.stream(samples, lambda sample: (None, sample))
    return np.concatenate([block.values for block in blocks]), engine.columns


@pytest.mark.parametrize("recipe", ["full", "kruk2015", "jaworek2016"])
def test_each_row_of_a_mixed_batch_is_that_of_its_own_kind(recipe):
    drawn = [draw_lesion(k, (90 + k, 120), vignette=k < 2) for k in range(4)]
    masks = [np.roll(each.mask, 33, axis=1) for each in drawn]
    given = [Sample(each.pixels, mask) for each, mask in zip(drawn, masks, strict=True)]
    bare, has_mask = [Sample(each.pixels) for each in drawn], np.array([False, True, False, True])
    mixed = [bare[0], given[1], bare[2], given[3]]
    expected = np.where(
        has_mask[:, None],
        values(given, recipe=recipe, given_masks=True)[0],
        values(bare, recipe=recipe)[0],
    )
    for backend in ("cpu", emulated_backend()):
        found, columns = values(
            mixed, backend, recipe=recipe, given_masks=True, segment_missing=True
        )
        np.testing.assert_array_equal(found, expected)
    assert found[:, columns.index("qc_given_mask")].tolist() == has_mask.tolist()
