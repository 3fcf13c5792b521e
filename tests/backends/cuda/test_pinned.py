"""The budget for pinned memory, and batches that fit it."""

import sys

import numpy as np
import pytest

from gpufeat.backends.cuda.backend import plan_batches
from gpufeat.backends.cuda.pinned import MOST_BYTES, PinnedBudget

MB = 2**20


class Pool:
    """As CuPy's: it keeps what it has once pinned, until it is told to free the idle blocks."""

    def __init__(self):
        self.blocks = []

    def allocate(self, size):
        block = max(1 << (size - 1).bit_length(), 512)
        idle = [b for b in self.blocks if len(b) == block and sys.getrefcount(b) == 3]
        if not idle:
            self.blocks.append(bytearray(block))
        return np.frombuffer(idle[0] if idle else self.blocks[-1], np.uint8, size)

    def free_idle(self):
        self.blocks = [b for b in self.blocks if sys.getrefcount(b) > 3]


def is_pinned(array):
    return array.base is not None


def test_the_pool_never_passes_the_budget():
    pool, draw, live, pinned = Pool(), np.random.default_rng(0), [], 0
    budget = PinnedBudget(pool.allocate, pool.free_idle, MB)
    for _ in range(2000):
        size = int(2 ** draw.uniform(0, 19))
        live.append(budget.empty(size))
        assert live[-1].shape == (size,)
        pinned += is_pinned(live[-1])
        live[-1] = live[-1][1:]  # a view keeps its block
        if len(live) > 20:
            del live[draw.integers(len(live))]
        assert sum(map(len, pool.blocks)) == budget.held <= MB
    assert 1000 < pinned < 2000


@pytest.mark.parametrize("card", [2, 16, 80, 141])
@pytest.mark.parametrize("budget", [1024 * MB, 2048 * MB, MOST_BYTES])
def test_the_files_of_all_batches_fit_beside_their_counts(card, budget):
    lanes, pixels = plan_batches(card * 2**30, budget)
    images = pixels // (600 * 450)
    files, counts = (lanes + 2) * 2 * pixels + 256 * MB, lanes * images * 256_000
    assert lanes >= 3 and images >= 32 and files + counts <= budget
