"""Regression: pale, scar-like clearings inside the lesion, and grey peppering."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.interface import SECTORS
from gpufeat.backends.planes import Planes
from gpufeat.features.family import Floats, side_by_side
from gpufeat.features.patches import ONE, Patches, fields, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene


def _clearings(p: Patches) -> Planes:
    inside = p.smoothed(p.planes((lazy(p.zones.data) < SECTORS).astype(np.int16) * ONE))
    return p.all_of(
        np.maximum(ramp(p.rise, 0.5, 4.5), ramp(p.lightness, 70, 76)),
        ramp(p.brownness, 0.8, 0.4),
        ramp(p.lightness, 35, 45),
        ramp(p.coarse.strength, 5, 3),
        ramp(fields(inside)[0], 0.1, 0.5),  # the rim fades into the skin in any lesion
    )


def _peppering(p: Patches) -> Planes:
    return p.all_of(
        ramp(p.fine.dottiness, 0.01, 0.05),
        ramp(p.fine.dot, 0.01, 0.05),
        ramp(p.brownness, 0.45, 0.15),
        ramp(p.redness, 9, 3),
        ramp(p.lightness, 33, 43),
        ramp(p.lightness, 72, 64),
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    found = await tally(p, _clearings(p).data, _peppering(p).data)
    return side_by_side(found.extent(), found.total(0), found.extent(1))


CLEARINGS = Structure("regression", "pale clearings", _clearings)
PEPPERING = Structure("regression_peppering", "grey peppering", _peppering)

FAMILY = StructureFamily(
    CLEARINGS.columns
    | {"regression_area": "Area of the pale clearings, in pixels"}
    | PEPPERING.columns,
    compute,
    structures=(CLEARINGS, PEPPERING),
)
