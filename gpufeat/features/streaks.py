"""Streaks: dark lines, side by side, that run outwards as the pigment fades."""

from gpufeat.backends.planes import Planes
from gpufeat.backends.stack import Array
from gpufeat.features.family import Floats, side_by_side
from gpufeat.features.patches import Patches, fields, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene


def _radial(p: Patches) -> list[Array]:
    """For fine and coarse lines: from 0.8 along the slope of lightness to -0.8 across it."""
    cosine, sine = fields(p.backend.bearings(p.surroundings))
    return [-(r.cosine * cosine + r.sine * sine) // r.strength for r in (p.fine, p.coarse)]


def _find(p: Patches, radial: Array) -> Planes:
    return p.all_of(
        ramp(radial, 0.2, 0.5),
        ramp(p.contrast, 1, 2.2),
        ramp(p.fine.polarity, 0.8, 0.6),  # a lone line, such as a missed hair, has no light ones
        ramp(p.lightness, 63, 47),
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    fine, coarse = _radial(p)
    found = await tally(p, _find(p, fine).data, fine, coarse)
    return side_by_side(found.extent(), found.unevenness(), found.parts[:, 1, 1:])


STREAKS = Structure("streaks", "streaks", lambda p: _find(p, _radial(p)[0]))

FAMILY = StructureFamily(
    STREAKS.columns
    | {
        "streaks_unevenness": "SD of the streaks' share between the lesion's eighths",
        "streaks_radial_fine": "How far the rim's fine lines run outwards, from -0.8 to 0.8",
        "streaks_radial_coarse": "How far the rim's coarse lines run outwards, from -0.8 to 0.8",
    },
    compute,
    structures=(STREAKS,),
)
