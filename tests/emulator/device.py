"""The emulated `Device`. scikit-image stands in for cuCIM."""

import threading
from contextlib import contextmanager

import numpy as np
from skimage import filters, morphology

from gpufeat.backends.cuda.backend import CudaBackend
from gpufeat.backends.cuda.sources import source_of
from tests.emulator import build
from tests.emulator.arrays import DeviceArray, Namespace

_ONE_AT_A_TIME = threading.RLock()


class EmulatedDevice:
    name = "emulated"

    def __init__(self, checked=(), memory=2**32, sources=None):
        """`checked` names the files whose accesses are watched; `sources` replaces files' text."""
        self.xp = Namespace(memory)
        self.launched = set()
        self._seed, self._checked, self._sources = 0, checked, sources or {}
        self._in_flight = []

    def free_bytes(self):
        return self.xp.limit

    def release(self):
        """Nothing is pooled."""

    @contextmanager
    def lane(self):
        with _ONE_AT_A_TIME:
            try:
                yield
            finally:
                self._wait()

    def _wait(self):
        """Copies from pinned memory arrive as late as they may."""
        for target, pinned in self._in_flight:
            target.memory[...] = pinned
        self._in_flight.clear()

    @contextmanager
    def staged(self, target):
        pinned = np.full(target.size, 0x5A, np.uint8)
        yield pinned
        self._in_flight.append((target, pinned))

    def to_device(self, host):
        assert isinstance(host, np.ndarray)
        return self.xp.wrap(np.array(host, order="C"))

    def to_host(self, array):
        self._wait()
        return np.array(array.memory, order="C")

    def run(self, kernel, grid, arguments):
        self._wait()
        self._seed += 1
        self.launched.add(kernel.name)
        source = self._sources.get(kernel.file) or source_of(kernel.file)
        loaded = build.library(kernel.file, source, kernel.file in self._checked)
        unwrapped = [a.memory if isinstance(a, DeviceArray) else a for a in arguments]
        build.launch(loaded, kernel, grid, unwrapped, self._seed)

    def erosion(self, stack, footprint):
        return self.xp.wrap(morphology.erosion(stack.memory, footprint[None], mode="ignore"))

    def dilation(self, stack, footprint):
        return self.xp.wrap(morphology.dilation(stack.memory, footprint[None], mode="ignore"))

    def median(self, stack, size):
        return self.xp.wrap(filters.median(stack.memory, np.ones((1, size, size)), mode="nearest"))


def emulated_backend(**options):
    return CudaBackend(EmulatedDevice(**options))
