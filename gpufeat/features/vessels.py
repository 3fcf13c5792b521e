"""Vessels: lines and dots that are redder than both their sides, and milky-red areas."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.planes import Planes
from gpufeat.features.family import Floats, side_by_side
from gpufeat.features.lab import UNIT
from gpufeat.features.patches import ONE, Patches, fields, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene


def _vessels(p: Patches) -> Planes:
    lab = p.quarter_lab  # finer colour tells more of how a JPEG was saved than of the lesion
    channels = [lazy(lab.channel(k).data) for k in range(3)]
    lightness, redness, yellowness = ((each * (ONE // UNIT)).astype(np.int32) for each in channels)
    # Brown is red too, but twice as yellow.
    (red_line,) = fields(p.relief(p.planes(channels[2] // 2 - channels[1], level=lab)).channel(0))
    dark_line, light_line = (lazy(p.quarter_coarse.channel(k).data) for k in (0, 2))
    return p.all_of(
        ramp(red_line, 0.5, 1.5),
        ramp(red_line - dark_line // 2 - light_line, -0.1, 0.5),  # not pigment, nor a gap in it
        ramp(redness - yellowness // 2, -1, 5),
        ramp(redness, 2, 8),
        ramp(lightness, 45, 55),
        level=lab,
    )


def _milky_red(p: Patches) -> Planes:
    return p.all_of(
        ramp(p.redness - p.yellowness // 2, 2, 8),
        ramp(p.redness, 5, 11),
        ramp(p.lightness, 35, 45),
        ramp(p.fine.strength, 1.5, 0.5),
        ramp(abs(p.rise), 4, 2),  # red-brown fades into skin through pink
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    found = await tally(p, p.pooled(_vessels(p)).data, _milky_red(p).data)
    return side_by_side(found.extent(), found.extent(1))


VESSELS = Structure("vessels", "vessels", _vessels)
MILKY = Structure("vessels_milky", "milky-red areas", _milky_red)

FAMILY = StructureFamily(VESSELS.columns | MILKY.columns, compute, structures=(VESSELS, MILKY))
