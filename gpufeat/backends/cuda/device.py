"""The seam under the CUDA backend: all that it asks of CuPy and cuCIM. Tests emulate it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from queue import Empty, LifoQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.lane import Lane
from gpufeat.backends.cuda.pinned import PinnedBudget
from gpufeat.backends.cuda.sources import Kernel, all_kernels, source_of
from gpufeat.backends.stack import Array
from gpufeat.jit import compiling

Grid = tuple[int, int, int]
Box = tuple[int, int]  # an odd height and width

STAGING_BYTES = 2**23  # in each of the two buffers of a lane
LARGEST_TABLE = 2**25  # pinned memory is slow to get, so no larger piece is taken
_OUT_OF_MEMORY = 2  # the status, in the driver and in the runtime


@cache
def _module(file: str, _device: int) -> Any:
    import cupy

    return cupy.RawModule(code=source_of(file), options=("--std=c++17",))


@cache
def _function(name: str, device: int) -> Any:
    with compiling():
        return _module(all_kernels()[name].file, device).get_function(name)


@cache
def _elementwise(code: str, inputs: tuple[np.dtype, ...], outputs: tuple[np.dtype, ...]) -> Any:
    import cupy

    def declared(prefix: str, dtypes: Sequence[np.dtype]) -> str:
        return ", ".join(f"{dtype} {prefix}{k}" for k, dtype in enumerate(dtypes))

    return cupy.ElementwiseKernel(declared("in", inputs), declared("out", outputs), code, "fused")


class _CupyLane(Lane):
    def __init__(self, cupy: Any) -> None:
        super().__init__(self._sleep)
        self.stream = cupy.cuda.Stream(non_blocking=True)
        # A blocking event sleeps where a stream would spin, which leaves the core to decoding.
        self.done, *sent = (cupy.cuda.Event(block=True, disable_timing=True) for _ in range(3))
        self.buffers = [(np.empty(0, np.uint8), event) for event in sent]

    def _sleep(self) -> None:
        self.done.record(self.stream)
        self.done.synchronize()


def current_device() -> "Device":
    import cupy

    return _device(cupy.cuda.Device().id)


@cache
def _device(number: int) -> "Device":
    """A card's one `Device`. CuPy pools memory by stream, so new streams could not reuse it."""
    return Device(number)


class Device:
    """One card. The emulator of the tests has the same methods."""

    def __init__(self, number: int) -> None:
        import cupy

        self.xp = cupy
        self._pool = cupy.get_default_memory_pool()
        free_idle = cupy.get_default_pinned_memory_pool().free_all_blocks
        self.budget, self.file_budget = (PinnedBudget(self._pin, free_idle) for _ in range(2))
        self._errors = cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError
        self._card = cupy.cuda.Device(number)
        self.name = cupy.cuda.runtime.getDeviceProperties(self._card.id)["name"].decode()
        self._idle: LifoQueue[_CupyLane] = LifoQueue()
        self._thread = threading.local()

    def check(self) -> str:
        """Run one kernel and one cuCIM filter, and return the device's name."""
        with self.lane():
            gray = self.xp.empty((1, 2, 2), np.uint8)
            white = self.to_device(np.full(12, 255, np.uint8))
            self.run(all_kernels()["to_gray"], (1, 1, 1), (white, np.int32(1), gray))
            eroded = self.download(self.erosion(gray, (3, 3)))
            self.current.wait()
            if not (eroded == 255).all():
                raise RuntimeError("a test kernel gave a wrong result")
        return self.name

    def free_bytes(self) -> int:
        free = int(self._card.mem_info[0] + self._pool.free_bytes())
        return min(free, self._pool.get_limit() or free)

    def release(self) -> None:
        """Give the pool's idle memory back to the card."""
        with suppress(*self._errors):  # a device that has failed takes nothing back
            self._card.synchronize()
            self._pool.free_all_blocks()
            self.budget.release()
            self.file_budget.release()

    @contextmanager
    def lane(self) -> Iterator[None]:
        """Puts the thread's work on a stream of its own."""
        cuda = self.xp.cuda
        self._card.use()
        try:
            lane = self._idle.get_nowait()
        except Empty:
            lane = _CupyLane(self.xp)
        self._thread.lane = lane
        try:
            # The pool is named, since importing cuML replaces CuPy's allocator with a slow one.
            with lane.stream, cuda.using_allocator(self._pool.malloc):
                yield
        except self._errors as error:
            if error.status != _OUT_OF_MEMORY:
                raise
            self.release()  # what failed was outside the pool, which may be holding the room
            raise MemoryError(str(error)) from error
        finally:
            lane.end_batch()
            self._idle.put(lane)

    @property
    def current(self) -> _CupyLane:
        """The lane that this thread is in."""
        return self._thread.lane

    @contextmanager
    def staged(self, target: Array) -> Iterator[NDArray[np.uint8]]:
        """Pinned bytes to fill. They are then copied to `target` while the host goes on."""
        lane = self.current
        lane.buffers.reverse()  # one is filled while the other is on its way
        pinned, sent = lane.buffers[0]
        sent.synchronize()
        if len(pinned) < target.size:
            pinned = self.budget.empty(1 << (target.size - 1).bit_length())
            lane.buffers[0] = pinned, sent
        yield pinned[: target.size]
        target.set(pinned[: target.size], lane.stream)
        sent.record(lane.stream)

    def _pinned_like(self, array: Any) -> NDArray[Any]:
        return self.budget.empty(array.nbytes).view(array.dtype).reshape(array.shape)

    def _pin(self, size: int) -> NDArray[np.uint8] | None:
        import cupyx

        self._card.use()
        try:
            return cupyx.empty_pinned(size, np.uint8)
        except self._errors:  # WSL allows little of it, which says nothing about the card
            return None

    def send(self, target: Array, pinned: NDArray[np.uint8]) -> None:
        """Copies while the host goes on, so `pinned` must stay as it is until the next wait."""
        self.current.in_flight.append(pinned)
        target.set(pinned, self.current.stream)

    def adopt(self, array: Any) -> bool:
        if here := isinstance(array, self.xp.ndarray) and array.device.id == self._card.id:
            self._card.synchronize()  # the lanes' streams would not wait for the caller's
        return here

    def to_device(self, host: NDArray[Any], lasting: bool = False) -> Array:
        """Upload, without a wait up to LARGEST_TABLE. A `lasting` array outlives the batch."""
        # The pool would cut a lasting array from a large block, and could then never free that.
        with self.xp.cuda.using_allocator(None) if lasting else nullcontext():
            array = self.xp.empty(host.shape, host.dtype)
        if host.nbytes > LARGEST_TABLE:
            array.set(host, self.current.stream)  # returns once the driver has its own copy
        else:
            pinned = self._pinned_like(host)
            pinned[...] = host
            self.send(array, pinned)
        return array

    def download(self, array: Array) -> NDArray[Any]:
        """A host array, which is filled by the end of the lane's next wait."""
        pinned = self._pinned_like(array)
        self.current.in_flight.append(pinned)
        return array.get(out=pinned, blocking=False)

    def run(self, kernel: Kernel, grid: Grid, arguments: Sequence[Any]) -> None:
        _function(kernel.name, self._card.id)(grid, (kernel.threads,), tuple(arguments))

    def elementwise(self, code: str, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Run the code of an `expressions.Program` on each element. The inputs are broadcast."""
        dtypes = (tuple(array.dtype for array in arrays) for arrays in (inputs, outputs))
        _elementwise(code, *dtypes)(*inputs, *outputs)

    def erosion(self, stack: Array, box: Box) -> Array:
        """Erode by a box. cuCIM waits for the device three times to inspect other footprints."""
        from cucim.skimage.morphology import erosion

        return erosion(stack, (1, *box), mode="ignore")

    def dilation(self, stack: Array, box: Box) -> Array:
        from cucim.skimage.morphology import dilation

        return dilation(stack, (1, *box), mode="ignore")

    def median(self, stack: Array, size: int) -> Array:
        from cucim.skimage.filters import median

        return median(stack, (1, size, size), mode="nearest", algorithm="sorting")
