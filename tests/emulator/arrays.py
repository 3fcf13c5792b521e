"""Device arrays that are as strict as CuPy's: bare NumPy would hide a missing transfer.

They have no arithmetic, so that all of it goes through `evaluate`, and is fused.
"""

import weakref

import numpy as np


def _operand(value):
    if isinstance(value, DeviceArray):
        return value.memory
    if isinstance(value, np.ndarray | list):
        raise TypeError("a host array was used as a device operand")
    return value


class DeviceArray:
    def __init__(self, memory, xp):
        self.memory, self._xp = memory, xp
        self.shape, self.dtype, self.size = memory.shape, memory.dtype, memory.size
        self.flags = memory.flags

    def __array__(self, *_, **__):
        raise TypeError("a device array was converted implicitly")

    __bool__ = __int__ = __float__ = __index__ = __eq__ = __array__

    def __len__(self):
        return len(self.memory)

    def __getitem__(self, index):
        for part in index if isinstance(index, tuple) else [index]:
            assert not isinstance(part, DeviceArray | np.ndarray | list), "only slices are allowed"
        return self._xp.wrap(self.memory[index])


def _method(function):
    def call(self, *arguments, **options):
        return self._xp.wrap(function(self.memory, *map(_operand, arguments), **options))

    return call


for _name in ("reshape", "view", "swapaxes"):
    setattr(DeviceArray, _name, _method(getattr(np.ndarray, _name)))


class Namespace:
    """Stands in for the `cupy` module, with a limit on memory."""

    ndarray = DeviceArray

    def __init__(self, limit):
        self.limit, self.used, self.peak = limit, 0, 0

    def wrap(self, memory):
        assert memory.dtype.kind in "biu", "floats must stay on the host"
        if memory.base is None:
            if self.used + memory.nbytes > self.limit:
                raise MemoryError
            self._take(memory.nbytes)
            weakref.finalize(memory, self._take, -memory.nbytes)
        return DeviceArray(memory, self)

    def _take(self, size):
        self.used += size
        self.peak = max(self.peak, self.used)

    def empty(self, shape, dtype):
        array = self.wrap(np.empty(shape, dtype))
        array.memory.view(np.uint8)[...] = 0xA5
        return array

    def concatenate(self, arrays, axis=0):
        return self.wrap(np.concatenate([_operand(array) for array in arrays], axis))

    def ascontiguousarray(self, array):
        return array if array.flags.c_contiguous else self.copy(array)

    def copy(self, array):
        return self.wrap(_operand(array).copy())

    def max(self, array, axis):
        return self.wrap(_operand(array).max(axis))

    def zeros(self, shape, dtype):
        return self.wrap(np.zeros(shape, dtype))
