"""The thumbnail operations that are a backend's operations on planes."""

from typing import Any

import numpy as np

from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import Array


def as_planes(backend: Any, stack: Array) -> Planes:
    """A stack viewed as a batch of planes, which lacks the layout's spare pixels at its end."""
    flat = backend.xp.ascontiguousarray(stack).reshape(1, -1)
    layout = Layout(np.tile(stack.shape[1:], (stack.shape[0], 1)), backend.table)
    return Planes(flat.view(np.uint8) if flat.dtype == bool else flat, layout)


def blur(backend: Any, stack: Array) -> Array:
    stack = backend.evaluate(stack)
    return backend.binomial(as_planes(backend, stack)).data[0, : stack.size].reshape(stack.shape)


def histogram(backend: Any, stack: Array, where: Array) -> Pending[Counts]:
    planes, inside = (as_planes(backend, backend.evaluate(each)) for each in (stack, where))
    return backend.histograms(planes, inside, range(1, 2)).then(lambda counts: counts[:, 0, 0])
