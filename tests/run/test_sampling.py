"""Which rows of a GPU's batches are checked."""

import numpy as np
import pytest

from gpufeat.prepare.scene import Sample
from gpufeat.run import sampling

SMALL, LARGE = (Sample(np.zeros((side, side, 3), np.uint8)) for side in (20, 90))


@pytest.fixture
def run(monkeypatch):
    """The places picked in each batch, on a clock that only rows and their checks advance."""
    clock = [0.0]
    monkeypatch.setattr(sampling, "process_time", lambda: clock[0])

    def picks(batches, row_seconds=1.0, check_seconds=1.0):
        sampler, picked = sampling.RowSampler(), []
        for number, batch in enumerate(batches, 1):
            clock[0] += row_seconds * len(batch)
            picked.append(places := sampler.pick(batch, number == len(batches)))
            clock[0] += check_seconds * len(places)
            if places:
                sampler.passed(batch, places, number == len(batches), check_seconds * len(places))
        return picked

    return picks


def test_the_first_batch_and_then_one_row_in_a_thousand_at_all_places(run):
    first, *later, last = run([[SMALL] * 300] * 200)
    assert (len(first), first[0], first[-1], last[-1]) == (8, 0, 299, 299)
    places = [place for places in later for place in places]
    assert len(places) == 59
    assert {place // 30 for place in places} == set(range(10))
    assert 299 in places


def test_a_new_kind_and_a_longer_batch_are_checked_at_once(run):
    batches = [[SMALL] * 9, [SMALL, LARGE, SMALL], [SMALL, LARGE], [SMALL] * 10, [SMALL] * 10, []]
    assert run(batches)[1:] == [[1], [], [9], [], []]


def test_a_kind_is_picked_until_it_has_passed():
    sampler = sampling.RowSampler()
    assert all(4 in sampler.pick([SMALL] * 4 + [LARGE] + [SMALL] * 40, False) for _ in range(3))


def test_slow_checks_are_spaced_out_but_never_stop(run):
    batches = [[SMALL] * 500] * 600
    checked = sum(map(len, run(batches, 400e-6, 40e-3)))
    assert 0.015 < checked * 40e-3 / (300_000 * 400e-6) < 0.03
    assert sum(map(len, run(batches, 0, 1))) >= 300_000 // sampling.MOST_ROWS_PER_CHECK
