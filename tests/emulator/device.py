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
        self._staging, self._in_flight = np.empty(0, np.uint8), None

    def free_bytes(self):
        return self.xp.limit

    @contextmanager
    def lane(self):
        with _ONE_AT_A_TIME:
            try:
                yield
            finally:
                self._wait()

    def _wait(self):
        sent, self._in_flight = self._in_flight, None
        assert sent is None or (sent == self._staging).all(), "staging was refilled too early"

    def staging(self, size):
        assert self._in_flight is None, "staging was asked for while its copy was under way"
        self._staging = np.full(size, 0x5A, np.uint8)
        return self._staging

    def to_device(self, host):
        assert isinstance(host, np.ndarray)
        if host is self._staging:
            self._in_flight = host.copy()
        return self.xp.wrap(np.array(host, order="C"))

    def to_host(self, array):
        self._wait()
        return np.array(array.memory, order="C")

    def run(self, kernel, grid, arguments):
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
