"""Pinned host memory within a budget. Past it, copies go through pageable memory, only slower."""

import weakref
from collections import Counter
from collections.abc import Callable
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

BUDGET_BYTES = 2**30  # for each card. The lanes take what they need, and files get the rest
_LEAST_BLOCK = 512


def is_pinned(host: NDArray[Any]) -> bool:
    """Whether a budget's array, or a view of it, is pinned. NumPy owns only pageable memory."""
    owner = host.base if isinstance(host.base, np.ndarray) else host
    return not owner.flags.owndata


class PinnedBudget:
    """Limits CuPy's pinned pool, which rounds up to powers of two and keeps its idle blocks."""

    def __init__(
        self,
        allocate: Callable[[int], NDArray[np.uint8] | None],
        free_idle: Callable[[], None],
        limit: int = BUDGET_BYTES,
    ) -> None:
        """`allocate` gives None if the system refuses."""
        self._allocate, self._free_idle, self.limit = allocate, free_idle, limit
        self._idle: Counter[int] = Counter()  # by the size of a block
        self.held = 0
        self._lock = RLock()  # a finalizer may run inside it

    def empty(self, size: int) -> NDArray[np.uint8]:
        """Pinned bytes while all that is held stays within the limit."""
        block = max(1 << (size - 1).bit_length(), _LEAST_BLOCK)
        if not size or not self._reserve(block):
            return np.empty(size, np.uint8)
        if (array := self._allocate(size)) is None:
            with self._lock:
                self.held -= block
                self.limit = self.held  # asking again is slow, and would fail again
            return np.empty(size, np.uint8)
        weakref.finalize(array, self._give_back, block).atexit = False
        return array

    def release(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, Counter()
            self.held -= sum(block * count for block, count in idle.items())
            self._free_idle()

    def _reserve(self, block: int) -> bool:
        with self._lock:
            if self._idle[block]:
                self._idle[block] -= 1
                return True
            if self.held + block > self.limit:
                idle = sum(size * count for size, count in self._idle.copy().items())
                if idle > self.limit // 2:  # freeing waits for the device, so it has to be worth it
                    self.release()
            if fits := self.held + block <= self.limit:
                self.held += block
            return fits

    def _give_back(self, block: int) -> None:
        with self._lock:
            self._idle[block] += 1
