"""Vectors of integers for compiled loops, in LLVM's portable vector instructions.

Numba widens all arithmetic to 64 bits and keeps nothing in registers from one loop to the next, so
its own vectoriser leaves most of the processor idle. A `Vector` has Python's operators. They wrap
around in the vector's own type, and a number beside a vector stands for each of its lanes.
Nothing here checks bounds: every buffer needs room for a whole vector after its last element.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from gpufeat.jit import intrinsic

_INDEX = ir.IntType(32)


class Vector(types.Type):
    """Numba's type for a vector of `count` integers, or of booleans after a comparison."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.signed = getattr(dtype, "signed", False)
        self.native = ir.VectorType(ir.IntType(getattr(dtype, "bitwidth", 1)), count)
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.native)


def _resized(builder: Any, value: Any, signed: bool, wanted: Any) -> Any:
    have, want = (getattr(kind, "element", kind).width for kind in (value.type, wanted))
    change = builder.trunc if have > want else builder.sext if signed else builder.zext
    return value if have == want else change(value, wanted)


def _as_vector(builder: Any, value: Any, kind: Any, wanted: Vector) -> Any:
    signed, native = getattr(kind, "signed", False), wanted.native
    if isinstance(kind, Vector):
        return _resized(builder, value, signed, native)
    number = _resized(builder, value, signed, native.element)
    first = builder.insert_element(native(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, wanted.count)(None))


def _common(*kinds: Any) -> Any:
    """The one type of vector among these, of which the others are numbers."""
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _elementwise(function: Any, build: Callable[..., Any], compares: bool = False) -> None:
    @type_callable(function)
    def typer(_context: Any) -> Any:
        def result(one: Any, other: Any) -> Any:
            kind = _common(one, other)
            return Vector(types.boolean, kind.count) if kind and compares else kind

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Integer)
    @lower_builtin(function, types.Integer, Vector)
    def lower(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _common(*signature.args)
        pair = (_as_vector(builder, *each, kind) for each in zip(args, signature.args, strict=True))
        return build(builder, kind.signed, *pair)


def _instruction(signed_name: str, unsigned_name: str | None = None) -> Callable[..., Any]:
    names = {True: signed_name, False: unsigned_name or signed_name}
    return lambda builder, signed, one, other: getattr(builder, names[signed])(one, other)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, signed, one, other: (
        builder.icmp_signed if signed else builder.icmp_unsigned
    )(sign, one, other)


def _choice(sign: str) -> Callable[..., Any]:
    return lambda builder, signed, *pair: builder.select(
        _comparison(sign)(builder, signed, *pair), *pair
    )


def minimum(one: Any, other: Any) -> Any:
    """The smaller of each pair of lanes. It works only in compiled code."""


def maximum(one: Any, other: Any) -> Any:
    """The larger of each pair of lanes. It works only in compiled code."""


_ARITHMETIC = {
    "add": ["add"],
    "sub": ["sub"],
    "mul": ["mul"],
    "and": ["and_"],
    "or": ["or_"],
    "xor": ["xor"],
    "lshift": ["shl"],
    "rshift": ["ashr", "lshr"],
}
for _name, _instructions in _ARITHMETIC.items():
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _elementwise(getattr(operator, _spelling), _instruction(*_instructions))
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _elementwise(getattr(operator, _name), _comparison(_sign), compares=True)
_elementwise(minimum, _choice("<"))
_elementwise(maximum, _choice(">"))


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Vector) -> Any:
    assert signature.args[0].layout == "C", "vectors need a contiguous array"
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.native.as_pointer())


@intrinsic
def load(_typing: Any, array: Any, start: Any, count: Any) -> Any:
    """`count` elements of a contiguous array, from a flat index. Counts are constants."""
    kind = Vector(array.dtype, count.literal_value)
    return kind(array, types.int64, count), lambda context, builder, signature, args: builder.load(
        _address(context, builder, signature, args, kind), align=1
    )


@intrinsic
def store(_typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector at a flat index, with its lanes converted to the array's type."""
    kind = Vector(array.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, kind)
        builder.store(_as_vector(builder, args[2], vector, kind), address, align=1)

    return types.void(array, types.int64, vector), generate


@intrinsic
def as_type(_typing: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane to an integer type. True becomes 1."""
    kind = Vector(dtype.dtype, vector.count)
    return kind(vector, dtype), lambda _, builder, __, args: _as_vector(
        builder, args[0], vector, kind
    )


@intrinsic
def viewed(_typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits, as lanes of another width."""
    kind = Vector(dtype.dtype, vector.count * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return kind(vector, dtype), lambda _, builder, __, args: builder.bitcast(args[0], kind.native)


@intrinsic
def arange(_typing: Any, count: Any, dtype: Any) -> Any:
    kind = Vector(dtype.dtype, count.literal_value)
    return kind(count, dtype), lambda *_: kind.native(list(range(kind.count)))


@intrinsic
def where(_typing: Any, condition: Any, one: Any, other: Any) -> Any:
    kind = _common(one, other)

    def generate(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = zip(args[1:], signature.args[1:], strict=True)
        return builder.select(args[0], *(_as_vector(builder, *each, kind) for each in pair))

    return kind(condition, one, other), generate


@intrinsic
def lanes(_typing: Any, vector: Any, first: Any, count: Any, step: Any) -> Any:
    """Lanes first, first + step and so on, which are 0 beyond both ends."""
    places = [first.literal_value + k * step.literal_value for k in range(count.literal_value)]
    chosen = [place if 0 <= place < vector.count else vector.count for place in places]
    order = ir.VectorType(_INDEX, len(chosen))(chosen)
    return Vector(vector.dtype, len(chosen))(vector, first, count, step), (
        lambda _, builder, __, args: builder.shuffle_vector(args[0], vector.native(None), order)
    )


@intrinsic
def bits(_typing: Any, condition: Any) -> Any:
    """A word in which bit k tells whether lane k is true."""
    return types.uint64(condition), lambda _, builder, __, args: _resized(
        builder, builder.bitcast(args[0], ir.IntType(condition.count)), False, ir.IntType(64)
    )


@intrinsic
def unpacked(_typing: Any, word: Any) -> Any:
    """A vector of 64 booleans from the bits of a word, which reverses `bits`."""
    kind = Vector(types.boolean, 64)
    return kind(types.uint64), lambda _, builder, __, args: builder.bitcast(args[0], kind.native)


def _reduction(signed_name: str, unsigned_name: str) -> Any:
    def reduce(_typing: Any, vector: Any) -> Any:
        native, name = vector.native, signed_name if vector.signed else unsigned_name
        title = f"llvm.vector.reduce.{name}.v{vector.count}i{native.element.width}"

        def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(native.element, [native])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, title), args)

        return vector.dtype(vector), generate

    return intrinsic(reduce)


# Of all lanes together.
total, union = _reduction("add", "add"), _reduction("or", "or")
smallest, largest = _reduction("smin", "umin"), _reduction("smax", "umax")
