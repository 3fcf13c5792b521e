"""CUDA's runtime and driver calls, as CuPy makes them, served from the host's memory.

Streams are as lazy as CUDA allows: their work runs only when something waits for it. So a missing
wait gives poisoned bytes. The methods have CuPy's names and arguments.
"""

import ctypes
import itertools
import threading
from collections import defaultdict, deque
from functools import partial

from cupy_backends.cuda.api import driver, runtime

OUT_OF_MEMORY, NOT_READY, ILLEGAL_ADDRESS = 2, 600, 700
# An H100's, by their numbers in cuda.h.
ATTRIBUTES = {1: 1024, 2: 1024, 3: 1024, 4: 64, 5: 2**31 - 1, 6: 65535, 7: 65535, 8: 49152}
ATTRIBUTES |= {10: 32, 16: 132, 75: 9, 76: 0, 97: 232448}

_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype = ctypes.c_void_p


class Memory:
    def __init__(self, limit):
        self.limit, self.blocks = limit, {}

    @property
    def free(self):
        return self.limit - sum(self.blocks.values())

    def allocate(self, size):
        if size > self.free:
            runtime.check_status(OUT_OF_MEMORY)
        address = _libc.aligned_alloc(
            ctypes.c_size_t(512), ctypes.c_size_t(size // 512 * 512 + 512)
        )
        ctypes.memset(address, 0xA5, size)
        self.blocks[address] = size
        return address

    def holds(self, address):
        return any(0 <= address - start < size for start, size in self.blocks.copy().items())


class MockCard:
    """A test may change the limits of `memory` and `pinned`, and set `lost` for a sticky error."""

    def __init__(self, load_kernel):
        """`load_kernel(source, name)` gives a function that binds a launch's arguments."""
        self.memory, self.pinned = Memory(8 * 2**30), Memory(2**40)
        self.lost, self.pageable_copies = False, 0
        self.compiling = threading.local()  # its `source` is that of the next module
        self._load_kernel, self._numbers, self._objects = load_kernel, itertools.count(100), {}
        self._streams, self._events, self._running = defaultdict(deque), {}, threading.RLock()

    def _check(self):
        if self.lost:
            runtime.check_status(ILLEGAL_ADDRESS)

    def _handle(self, *details):
        self._check()
        self._objects[number := next(self._numbers)] = details
        return number

    def _run(self, stream, is_done=lambda: False):
        self._check()
        with self._running:
            while self._streams[stream] and not is_done():
                self._streams[stream].popleft()()

    def _ignore(self, *_):
        pass

    # The card

    def getDeviceProperties(self, device):
        return {"name": b"mock card", "major": ATTRIBUTES[75], "minor": ATTRIBUTES[76]}

    def deviceGetAttribute(self, attribute, device):
        return ATTRIBUTES.get(attribute, 0)

    def deviceGetPCIBusId(self, device):
        return "0000:00:00.0"

    def getDevice(self):
        return 0

    def getDeviceCount(self):
        return 1

    def driverGetVersion(self):
        return 13000

    ctxGetDevice, ctxGetCurrent, runtimeGetVersion = getDevice, getDeviceCount, driverGetVersion
    setDevice = _ensure_context = _ignore

    # Memory

    def memGetInfo(self):
        self._check()
        return self.memory.free, self.memory.limit

    def malloc(self, size):
        self._check()
        return self.memory.allocate(size)

    def hostAlloc(self, size, flags):
        self._check()
        return self.pinned.allocate(size)

    def free(self, address):
        if not self.lost:
            self.deviceSynchronize()
            del (self.memory if address in self.memory.blocks else self.pinned).blocks[address]
            _libc.free(ctypes.c_void_p(address))

    freeHost = free

    def pointerGetMemoryType(self, address):
        return 2 if self.memory.holds(address) else int(self.pinned.holds(address))

    def memcpyAsync(self, target, source, size, kind, stream):
        """A pageable source is read at once, and a pageable target is waited for."""
        self._check()
        if not self.pointerGetMemoryType(source):
            source = ctypes.string_at(source, size)
            self.pageable_copies += 1
        self._streams[stream].append(partial(ctypes.memmove, target, source, size))
        if not self.pointerGetMemoryType(target):
            self._run(stream)
            self.pageable_copies += 1

    def memcpy(self, target, source, size, kind):
        self._run(0)
        ctypes.memmove(target, source, size)

    def memsetAsync(self, target, value, size, stream=0):
        self._streams[stream].append(partial(ctypes.memset, target, value, size))

    memset = memsetAsync

    # Streams and events

    streamCreate = streamCreateWithFlags = streamCreateWithPriority = _handle
    eventCreate = eventCreateWithFlags = _handle
    streamDestroy = eventDestroy = _ignore
    streamSynchronize = _run

    def streamIsCapturing(self, stream):
        return 0

    def deviceSynchronize(self):
        for stream in list(self._streams):
            self._run(stream)

    def eventRecord(self, event, stream):
        self._check()
        self._events[event] = stream, (reached := threading.Event()).is_set
        self._streams[stream].append(reached.set)

    def eventQuery(self, event):
        return NOT_READY if event in self._events and not self._events[event][1]() else 0

    def eventSynchronize(self, event):
        if event in self._events:
            self._run(*self._events[event])

    def streamWaitEvent(self, stream, event):
        if event in self._events:
            self._streams[stream].append(partial(self._run, *self._events[event]))

    # Kernels

    def moduleLoadData(self, binary):
        return self._handle(self.compiling.source)

    def moduleGetFunction(self, module, name):
        with self._running:
            return self._handle(self._load_kernel(*self._objects[module], name))

    def funcGetAttribute(self, attribute, function):
        return 1024 if attribute == driver.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK else 0

    moduleUnload = funcSetAttribute = _ignore

    def launchKernel(self, function, x, y, z, threads, _y, _z, shared, stream, arguments, extra):
        if self.lost:
            raise driver.CUDADriverError(ILLEGAL_ADDRESS)
        assert 0 < x < 2**31 and 0 < y < 2**16 and 0 < z < 2**16 and threads * _y * _z <= 1024
        (bind,) = self._objects[function]
        self._streams[stream].append(bind((x, y, z), threads, arguments))
