"""The budget for pinned memory, and what the real device does when pinning fails."""

import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

from gpufeat.backends.cuda.device import CupyDevice
from gpufeat.backends.cuda.pinned import PinnedBudget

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


def test_queued_files_leave_room_for_the_lanes():
    pool = Pool()
    budget = PinnedBudget(pool.allocate, pool.free_idle, 32 * MB)
    files = [budget.empty(7 * MB, 0.75) for _ in range(5)]
    assert list(map(is_pinned, files)) == [True] * 3 + [False] * 2
    assert is_pinned(budget.empty(8 * MB))


def test_a_refusal_to_pin_is_not_taken_for_a_full_card(monkeypatch):
    class CudaError(RuntimeError):
        status = 2  # out of memory

    cupy, refuse = MagicMock(), MagicMock(side_effect=CudaError)
    cupy.cuda.runtime.CUDARuntimeError = cupy.cuda.driver.CUDADriverError = CudaError
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "cupyx", SimpleNamespace(empty_pinned=refuse))
    device, table = CupyDevice(0), np.arange(6).reshape(2, 3)
    there = MagicMock(shape=(2, 3), dtype=table.dtype, nbytes=table.nbytes, size=6)
    cupy.empty.return_value = there
    with device.lane():
        device.to_device(table)
        assert np.array_equal(there.set.call_args.args[0], table)
        device.download(there)
        assert there.get.call_args.kwargs["out"].shape == (2, 3)
        with device.staged(there) as staging:
            assert staging.shape == (6,)
    assert device.pinned(100).shape == (100,)
    assert refuse.call_count == 1
