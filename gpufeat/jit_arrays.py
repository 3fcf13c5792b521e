"""New arrays for compiled loops.

Numba compiles `np.empty` and `np.zeros` anew for each shape and type, which took an eighth of a
first run. These are written into the caller instead.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from gpufeat.jit import intrinsic

_ALIGNMENT = 64


def _allocator(zeroed: bool) -> Any:
    def allocate(_typing: Any, shape: Any, dtype: Any) -> Any:
        several = isinstance(shape, types.BaseTuple)
        kinds = list(shape) if several else [shape]
        kind = types.Array(dtype.dtype, len(kinds), "C")

        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            given = cgutils.unpack_tuple(builder, args[0]) if several else args[:1]
            sides = [
                context.cast(builder, *each, types.intp) for each in zip(given, kinds, strict=True)
            ]
            element = context.get_data_type(kind.dtype)
            itemsize = size = context.get_constant(types.intp, context.get_abi_sizeof(element))
            strides: list[Any] = []
            for side in reversed(sides):
                strides, size = [size, *strides], builder.mul(size, side)
            memory = context.nrt.meminfo_alloc_aligned(builder, size, _ALIGNMENT)
            data = context.nrt.meminfo_data(builder, memory)
            if zeroed:
                cgutils.memset(builder, data, size, 0)
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(data, element.as_pointer())
            context.populate_array(
                array, data=data, shape=sides, strides=strides, itemsize=itemsize, meminfo=memory
            )
            return array._getvalue()

        return kind(shape, dtype), generate

    return intrinsic(allocate)


empty, zeros = _allocator(zeroed=False), _allocator(zeroed=True)
