"""Integer arithmetic that is written once, for NumPy, and runs on a GPU as one kernel.

`lazy` wraps a device array, so that operators and a few NumPy functions only record what is asked.
A backend's `evaluate` then computes the whole expression in one pass, with NumPy's types, wrapping
and rounding. On the CPU, `lazy` gives the array itself, and NumPy computes each step at once.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gpufeat.backends.stack import Array

# C computes all of these as int, which loses nothing.
C_TYPES = {"?": "bool", "b": "signed char", "B": "unsigned char", "h": "short", "i": "int"}
_C_TEMPLATES: dict[Any, str] = {
    np.add: "{0} + {1}",
    np.subtract: "{0} - {1}",
    np.multiply: "{0} * {1}",
    np.floor_divide: "{1} ? {0} / {1} - ({0} % {1} && ({0} ^ {1}) < 0) : 0",
    np.negative: "-{0}",
    np.absolute: "{0} < 0 ? -{0} : {0}",
    np.invert: "~{0}",
    np.logical_not: "!{0}",
    np.bitwise_and: "{0} & {1}",
    np.bitwise_or: "{0} | {1}",
    np.right_shift: "{0} >> {1}",
    np.equal: "{0} == {1}",
    np.less: "{0} < {1}",
    np.less_equal: "{0} <= {1}",
    np.greater: "{0} > {1}",
    np.greater_equal: "{0} >= {1}",
    np.minimum: "{0} < {1} ? {0} : {1}",
    np.maximum: "{0} > {1} ? {0} : {1}",
    np.clip: "{0} < {1} ? {1} : {0} > {2} ? {2} : {0}",
    np.where: "{0} ? {1} : {2}",
}


class Expression(NDArrayOperatorsMixin):
    """One step of C, whose operands are other steps, device arrays and Python integers."""

    def __init__(self, dtype: Any, template: str, *operands: Any) -> None:
        self.dtype, self.template, self.operands = np.dtype(dtype), template, operands

    def astype(self, dtype: Any) -> "Expression":
        return Expression(dtype, "{0}", self)

    def __array_ufunc__(self, function: Any, _method: Any, *operands: Any) -> "Expression":
        return self.__array_function__(function, (), operands, {})

    def __array_function__(self, function: Any, _: Any, operands: Any, __: Any) -> "Expression":
        dtype = _result_type(function, *[getattr(each, "dtype", None) for each in operands])
        if function is np.invert and dtype.kind == "b":
            function = np.logical_not
        return Expression(dtype, _C_TEMPLATES[function], *operands)


def lazy(array: Array) -> Array:
    """Begin an expression. A device array may follow an expression as an operand, but not lead."""
    is_ready = isinstance(array, np.ndarray | Expression)
    return array if is_ready else Expression(array.dtype, "{0}", array)


@cache
def _result_type(function: Callable[..., Any], *dtypes: Any) -> np.dtype:
    return function(*(1 if dtype is None else np.ones(1, dtype) for dtype in dtypes)).dtype


class Program:
    """The C statements that take the elements in0, in1... of `inputs` to out0, out1..."""

    def __init__(self, results: Sequence[Array]) -> None:
        self.inputs: list[Array] = []
        self._names: dict[int, str] = {}
        self._steps: list[str] = []
        ends = [f"out{k} = {self._name(result)};" for k, result in enumerate(results)]
        self.code = "\n".join(self._steps + ends)

    def _name(self, value: Any) -> str:
        if isinstance(value, int):
            return f"({value:d})"
        if name := self._names.get(id(value)):
            return name
        if isinstance(value, Expression):
            text = value.template.format(*map(self._name, value.operands))
            name = f"step{len(self._steps)}"
            self._steps.append(f"const {C_TYPES[value.dtype.char]} {name} = {text};")
        else:
            name = f"in{len(self.inputs)}"
            self.inputs.append(value)
        self._names[id(value)] = name
        return name
