"""The budget for pinned memory, and the copies that go beyond it."""

import numpy as np
import pytest

from gpufeat.backends.cuda.pinned import PinnedBudget, is_pinned
from tests.emulator.device import emulated_backend

MB = 2**20


def is_in_use(block):
    """A bytearray cannot grow while an array views it."""
    try:
        block.append(0)
    except BufferError:
        return True
    block.pop()
    return False


class Pool:
    """As CuPy's: it keeps what it has once pinned, until it is told to free the idle blocks."""

    def __init__(self):
        self.blocks = []

    def allocate(self, size):
        block = max(1 << (size - 1).bit_length(), 512)
        idle = [b for b in self.blocks if len(b) == block and not is_in_use(b)]
        if not idle:
            self.blocks.append(bytearray(block))
        return np.frombuffer(idle[0] if idle else self.blocks[-1], np.uint8, size)

    def free_idle(self):
        self.blocks = [b for b in self.blocks if is_in_use(b)]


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


@pytest.mark.parametrize("gigabytes", [2, 16, 80, 141])
def test_lanes_and_files_share_one_budget(gigabytes):
    device = emulated_backend(memory=gigabytes * 2**30).device
    assert device.file_budget.limit >= 0
    assert device.budget.limit + device.file_budget.limit == 1024 * MB


def test_files_beyond_the_budget_go_through_the_lanes_buffers():
    gpu = emulated_backend()
    gpu.device.file_budget.limit = 32 * MB
    files = [gpu.pinned(20 * MB) for _ in range(2)]
    for file, copies in zip(files, (1, 3), strict=True):
        file[:] = np.random.default_rng(0).integers(0, 256, len(file), np.uint8)
        with gpu.lane():
            gpu.device.calls.clear()
            gpu.send(target := gpu.xp.empty(len(file) - 5, np.uint8), file[5:])
            assert np.array_equal(gpu.to_host(target), file[5:])
            assert gpu.device.calls["upload"] == copies
