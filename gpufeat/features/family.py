"""What a family is, and arithmetic whose bits do not depend on the batch."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.pending import eager, results
from gpufeat.prepare.scene import Scene

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Family:
    columns: dict[str, str]  # each name's meaning
    # (images, columns); 0/0 is NaN without a warning
    compute: Callable[[Scene], Coroutine[Any, None, Floats]]
    needs_lesion: bool = False


def describe(scene: Scene, families: Iterable[Family]) -> Floats:
    """The families' values, side by side. They run in step, and share their waits for a GPU."""

    @eager
    async def values(family: Family) -> Floats:
        block = await family.compute(scene)
        if family.needs_lesion:
            return np.where(scene.lesions.outlines.area[:, None] > 0, block, np.nan)
        return block

    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.hstack(results(map(values, families)))
    except MemoryError:
        scene.forget()  # unfinished work and its scene hold each other, and the retry needs room
        raise


def columns(name: str, meaning: str, **axes: Mapping[Any, str]) -> dict[str, str]:
    """One column for each combination, last axis fastest: keys fill the name, values the text."""
    expanded = {}
    for choice in product(*(axis.items() for axis in axes.values())):
        keys, phrases = (dict(zip(axes, part, strict=True)) for part in zip(*choice, strict=True))
        text = meaning.format(**phrases)
        expanded[name.format(**keys)] = text[0].upper() + text[1:]
    return expanded


def side_by_side(*blocks: NDArray[Any]) -> Floats:
    return np.concatenate([block.reshape(len(block), -1) for block in blocks], 1, dtype=float)


def ratio(top: Any, bottom: Any) -> Floats:
    return np.where(bottom != 0, top / bottom, np.nan)


def total(values: Floats) -> Floats:
    """The sum over the last axis. NumPy adds in one fixed order only along contiguous memory."""
    return np.ascontiguousarray(values).sum(axis=-1)


def mean_of_known(values: Floats) -> Floats:
    """The mean over the last axis, without the NaN of an empty sector."""
    known = ~np.isnan(values)
    return total(np.where(known, values, 0)) / known.sum(axis=-1)


def sd_of_known(values: Floats) -> Floats:
    return np.sqrt(mean_of_known((values - mean_of_known(values)[..., None]) ** 2))


def log2(values: NDArray[Any]) -> Floats:
    """The logarithm, or NaN at 0. It copies, since NumPy rounds differently on strided memory."""
    return np.log2(np.ascontiguousarray(np.where(values > 0, values, np.nan), dtype=float))
