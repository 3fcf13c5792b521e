"""A device that does no work, so that the host's share of a run can be measured alone.

Its arrays have only shapes. Its downloads are those of one recorded batch, repeated to the length
of the batch at hand, which must therefore hold the recorded images in turn.
"""

import threading
import weakref
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cache
from math import prod
from mmap import mmap
from queue import Empty, LifoQueue
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gpufeat.backends.cuda.lane import Lane
from gpufeat.backends.cuda.pinned import PinnedBudget
from tests.emulator.device import EmulatedDevice

H100_BYTES = 84_400_000_000  # free, beside a context
counts = Counter()  # of all that replayed devices were asked for


def _count(**amounts):
    for name, amount in amounts.items():
        counts[name] += amount


class RecordingDevice(EmulatedDevice):
    def __init__(self):
        super().__init__(memory=H100_BYTES)
        self.batches = []  # the downloads of each

    def lane(self):
        self.batches.append([])
        return super().lane()

    def download(self, array):
        host = super().download(array)
        self.batches[-1].append(array.memory.copy())
        return host


@cache
def _without_memory(shape, dtype):
    shape, dtype = np.broadcast_shapes(shape), np.dtype(dtype)
    strides = [dtype.itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return as_strided(np.zeros(1, dtype), shape, strides)


class Shape:
    """A device array without values. NumPy works out its views, on memory that is never read."""

    def __init__(self, like):
        self._like, self.flags = like, like.flags
        self.shape, self.dtype, self.size = like.shape, like.dtype, like.size

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, index):
        return Shape(self._like[index])

    def view(self, dtype):
        return Shape(self._like.view(dtype))

    def swapaxes(self, first, second):
        return Shape(self._like.swapaxes(first, second))

    def reshape(self, *shape):
        return Shape(_contiguous(self)._like.reshape(*shape))


def _empty(shape, dtype):
    return Shape(_without_memory(shape, dtype))


def _computed(shape, dtype):
    array = _empty(shape, dtype)
    _count(elementwise_calls=1, elements=array.size)
    return array


def _copy(array):
    return _computed(array.shape, array.dtype)


def _max(array, axis):
    return _computed(tuple(np.delete(array.shape, axis).tolist()), array.dtype)


def _contiguous(array):
    return array if array.flags.c_contiguous else _copy(array)


def _concatenate(arrays, axis=0):
    shape = list(arrays[0].shape)
    shape[axis] = sum(array.shape[axis] for array in arrays)
    return _computed(tuple(shape), np.result_type(*(array.dtype for array in arrays)))


class _PinnedPages(mmap):
    """Tells pinned memory from pageable."""


def _is_pinned(host):
    while not isinstance(host, _PinnedPages | None):
        host = host.obj if isinstance(host, memoryview) else getattr(host, "base", None)
    return host is not None


class ReplayedDevice:
    name = "replayed"
    xp = SimpleNamespace(
        ndarray=Shape,
        empty=_empty,
        zeros=_empty,
        copy=_copy,
        max=_max,
        concatenate=_concatenate,
        ascontiguousarray=_contiguous,
    )

    def __init__(self, downloads):
        self._downloads, self._repeated = downloads, {}
        self._idle_lanes, self._thread = LifoQueue(), threading.local()
        self._idle_pages = defaultdict(list)
        self._pinning = threading.RLock()
        self.budget, self.file_budget = (PinnedBudget(self._pin, lambda: None) for _ in range(2))
        self.on_wait = lambda: None

    def _pin(self, size):
        """From a pool like CuPy's, whose pages stay in memory."""
        block = 1 << (size - 1).bit_length()
        idle = self._idle_pages[block]
        with self._pinning:
            pages = idle.pop() if idle else _PinnedPages(-1, block)
        array = np.frombuffer(pages, np.uint8, size)
        weakref.finalize(array, idle.append, pages)
        return array

    def free_bytes(self):
        return H100_BYTES

    def release(self):
        """Nothing is held on the device."""

    def adopt(self, array):
        return False

    @contextmanager
    def lane(self):
        try:
            lane = self._idle_lanes.get_nowait()
        except Empty:
            lane = Lane(lambda: self.on_wait())
        self._thread.lane, self._thread.turn = lane, 0
        try:
            yield
        finally:
            lane.end_batch()
            self._idle_lanes.put(lane)

    @property
    def current(self):
        return self._thread.lane

    def send(self, target, pinned):
        _count(copies=1, pageable_copies=not _is_pinned(pinned))
        self.current.in_flight.append(pinned)

    @contextmanager
    def staged(self, target):
        buffers = self.current.__dict__.setdefault("buffers", [np.empty(0, np.uint8)] * 2)
        buffers.reverse()
        if len(buffers[0]) < target.size:
            buffers[0] = self.budget.empty(1 << (target.size - 1).bit_length())
        yield (pinned := buffers[0][: target.size])
        _count(staged_bytes=target.size)
        _count(copies=1, pageable_copies=not _is_pinned(pinned))

    def to_device(self, host, lasting=False):
        pinned = self.budget.empty(host.nbytes).view(host.dtype).reshape(host.shape)
        pinned[...] = host
        self.send(None, pinned)
        return _empty(host.shape, host.dtype)

    def download(self, array):
        key = self._thread.turn, _contiguous(array).shape
        self._thread.turn += 1
        if key not in self._repeated:
            recorded = self._downloads[key[0]]
            self._repeated[key] = np.tile(recorded, np.array(array.shape) // recorded.shape)
        values = self._repeated[key]
        assert values.shape == array.shape, "the batch is not the recorded one, repeated"
        pinned = self.budget.empty(values.nbytes)
        self.send(None, pinned)
        _count(bytes_downloaded=values.nbytes)
        # The values are not copied, as the card would do that, but they hold their pinned block.
        interface = values.__array_interface__
        return np.asarray(SimpleNamespace(__array_interface__=interface, held=(values, pinned)))

    def run(self, kernel, grid, arguments):
        _count(launches=1)

    def elementwise(self, code, inputs, outputs):
        _count(elementwise_calls=1, elements=sum(array.size for array in outputs))

    def erosion(self, stack, box):
        return _empty(stack.shape, stack.dtype)

    dilation = median = erosion
