"""Uniform rotation-invariant local binary patterns in the lesion (Ojala et al. 2002)."""

import numpy as np

from gpufeat.features.family import Family, Floats, columns, side_by_side
from gpufeat.features.lab import CHANNELS
from gpufeat.features.pyramid import LESION, SCALES, as_zone, cell_levels, lab_levels
from gpufeat.prepare.scene import Scene

# Finer patterns of colour tell more of how a JPEG was saved than of the lesion.
LEVELS = {"l": slice(0, 4), "a": slice(2, 3), "b": slice(2, 3)}

_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
CLASS_OF = np.where((np.roll(_BITS, 1, axis=1) != _BITS).sum(axis=1) <= 2, _BITS.sum(axis=1), 9)
_BY_CLASS = np.argsort(CLASS_OF, kind="stable")
_CLASS_STARTS = np.searchsorted(CLASS_OF[_BY_CLASS], range(10))


async def compute(scene: Scene) -> Floats:
    backend, labs, zones = scene.backend, scene.shared(lab_levels), scene.shared(cell_levels)
    asked = [
        backend.histograms(backend.local_patterns(lab.channel(channel)), cells, as_zone(LESION))
        for channel, levels in enumerate(LEVELS.values())
        for lab, cells in zip(labs[levels], zones[levels], strict=True)
    ]
    codes = [(await each)[:, 0, 0].take(_BY_CLASS, axis=1) for each in asked]
    counts = [np.add.reduceat(each, _CLASS_STARTS, axis=1) for each in codes]
    return side_by_side(*(each / each.sum(axis=1, keepdims=True) for each in counts))


_PATTERNS = ["a peak", "a ridge's end", "a ridge's corner", "the high side of an edge", "an edge"]
_PATTERNS += ["the low side of an edge", "a valley's corner", "a valley's end", "a pit or flat"]

FAMILY = Family(
    {
        name: meaning
        for channel, levels in LEVELS.items()
        for name, meaning in columns(
            f"lbp_{channel}_{{scale}}_{{pattern}}",
            f"share of the lesion where {CHANNELS[channel]} at {{scale}} forms {{pattern}}",
            scale=dict(list(SCALES.items())[levels]),
            pattern=dict(enumerate([*_PATTERNS, "no simple pattern"])),
        ).items()
    },
    compute,
    needs_lesion=True,
)
