"""Uniform rotation-invariant local binary patterns in the lesion (Ojala et al. 2002)."""

import numpy as np

from gpufeat.features.family import Family, Floats, columns, side_by_side
from gpufeat.features.lab import CHANNELS
from gpufeat.features.pyramid import SCALES, lab_levels, lesion_levels
from gpufeat.prepare.scene import Scene

LEVELS = {"l": 4, "a": 2, "b": 2}

_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
CLASS_OF = np.where((np.roll(_BITS, 1, axis=1) != _BITS).sum(axis=1) <= 2, _BITS.sum(axis=1), 9)
_BY_CLASS = np.argsort(CLASS_OF)
_CLASS_STARTS = np.searchsorted(CLASS_OF[_BY_CLASS], np.arange(10))


def compute(scene: Scene) -> Floats:
    backend, labs, lesions = scene.backend, scene.shared(lab_levels), scene.shared(lesion_levels)
    codes = np.hstack(
        [
            backend.histograms(backend.local_patterns(labs[level].channel(k)), lesions[level])[:, 0]
            for k, levels in enumerate(LEVELS.values())
            for level in range(levels)
        ]
    )
    counts = np.add.reduceat(codes[..., _BY_CLASS], _CLASS_STARTS, axis=2)
    return side_by_side(counts / counts.sum(axis=2, keepdims=True))


_PATTERNS = ["a peak", "a ridge's end", "a ridge's corner", "the high side of an edge", "an edge"]
_PATTERNS += ["the low side of an edge", "a valley's corner", "a valley's end", "a pit or flat"]

FAMILY = Family(
    {
        name: meaning
        for channel, levels in LEVELS.items()
        for name, meaning in columns(
            f"lbp_{channel}_{{scale}}_{{pattern}}",
            f"share of the lesion where {CHANNELS[channel]} at {{scale}} forms {{pattern}}",
            scale=dict(list(SCALES.items())[:levels]),
            pattern=dict(enumerate([*_PATTERNS, "no simple pattern"])),
        ).items()
    },
    compute,
    needs_lesion=True,
)
