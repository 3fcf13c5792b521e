"""The emulated `Device`. scikit-image stands in for cuCIM."""

import threading
from collections import Counter
from contextlib import contextmanager

import numpy as np
from skimage import filters, morphology

from gpufeat.backends.cuda.backend import CudaBackend
from gpufeat.backends.cuda.device import LARGEST_TABLE
from gpufeat.backends.cuda.lane import Lane
from gpufeat.backends.cuda.pinned import PinnedBudget
from gpufeat.backends.cuda.sources import source_of
from tests.emulator import build
from tests.emulator.arrays import DeviceArray, Namespace

_ONE_AT_A_TIME = threading.RLock()


class CallersArray(DeviceArray):
    """Unlike the backend's own arrays, it may be fetched with a wait."""

    __cuda_array_interface__ = fetched = None

    def get(self):
        self.fetched = True
        return self.memory


class CallersNamespace(Namespace):
    def asarray(self, host):
        return CallersArray(host, self)


class EmulatedDevice:
    name = "emulated"
    lost = False  # set by a test, as an illegal address would: every later call then fails

    def __init__(self, checked=(), memory=2**32, sources=None):
        """`checked` names the files whose accesses are watched; `sources` replaces files' text."""
        self.xp = CallersNamespace(memory)
        self.launched = set()
        self.budget, self.file_budget = (PinnedBudget(self._pin, lambda: None) for _ in range(2))
        self._seed, self._checked, self.sources = 0, checked, sources or {}
        self._staged, self._staging, self._downloads = [], 0, []
        self.current, self.calls = Lane(self._synchronize), Counter()

    def _call(self):
        if self.lost:
            raise RuntimeError("cudaErrorIllegalAddress: an illegal memory access was encountered")

    def _pin(self, size):
        self._call()
        return np.frombuffer(bytearray(b"\x5a") * size, np.uint8)

    def free_bytes(self):
        self._call()
        return self.xp.limit

    def release(self):
        """Nothing is pooled."""

    @contextmanager
    def lane(self):
        with _ONE_AT_A_TIME:
            self._call()
            try:
                yield
            finally:
                self.current.end_batch()

    def _synchronize(self):
        """Downloads arrive as late as they may."""
        self._call()
        self.calls["wait"] += 1
        self._land_staged()
        for host, content in self._downloads:
            host[...] = content
        self._downloads.clear()
        self._staging = 0

    def _land_staged(self):
        for target, pinned in self._staged:
            target.memory[...] = pinned
        self._staged.clear()

    @contextmanager
    def staged(self, target):
        self.calls["upload"] += 1
        self._staging += 1
        self.calls["wait"] += self._staging > 2  # there are two buffers
        pinned = np.full(target.size, 0x5A, np.uint8)
        yield pinned
        self._staged.append((target, pinned))

    def send(self, target, pinned):
        assert (target.shape, target.dtype) == (pinned.shape, pinned.dtype)
        self.calls["upload"] += 1
        self._staged.append((target, pinned))
        self.current.in_flight.append(pinned)

    def adopt(self, array):
        return isinstance(array, DeviceArray)

    def to_device(self, host, lasting=False):
        assert isinstance(host, np.ndarray)
        self.calls["constant" if lasting else "upload"] += 1
        self.calls["wait"] += host.nbytes > LARGEST_TABLE
        array = self.xp.wrap(np.array(host, order="C"))
        self.current.in_flight.append(host)
        return array

    def download(self, array):
        self._land_staged()
        host = np.full(array.shape, 0x5A, array.dtype)
        self._downloads.append((host, array.memory.copy()))
        self.current.in_flight.append(host)
        return host

    def run(self, kernel, grid, arguments):
        self._call()
        self._land_staged()
        self.calls["launch"] += 1
        self._seed += 1
        self.launched.add(kernel.name)
        source = self.sources.get(kernel.file) or source_of(kernel.file)
        loaded = build.library(kernel.file, source, kernel.file in self._checked)
        unwrapped = [a.memory if isinstance(a, DeviceArray) else a for a in arguments]
        build.launch(loaded, f"run_{kernel.name}", grid, kernel.threads, unwrapped, self._seed)

    def elementwise(self, code, inputs, outputs):
        self._call()
        self._land_staged()
        self.calls["elementwise"] += 1
        build.run_elementwise(code, [a.memory for a in inputs], [a.memory for a in outputs])

    def erosion(self, stack, box):
        return self._filter(morphology.erosion, stack, box, "ignore")

    def dilation(self, stack, box):
        return self._filter(morphology.dilation, stack, box, "ignore")

    def median(self, stack, size):
        return self._filter(filters.median, stack, (size, size), "nearest")

    def _filter(self, function, stack, box, mode):
        assert all(type(side) is int and side % 2 for side in box), "cuCIM would wait"
        self.calls["cucim"] += 1
        return self.xp.wrap(function(stack.memory, np.ones((1, *box), bool), mode=mode))


def emulated_backend(**options):
    return CudaBackend(EmulatedDevice(**options))
