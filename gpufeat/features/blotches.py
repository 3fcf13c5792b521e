"""Blotches: pigment so dense that it hides all structure."""

from gpufeat.backends.planes import Planes
from gpufeat.features.family import Floats, side_by_side
from gpufeat.features.patches import Patches, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene


def _find(p: Patches) -> Planes:
    return p.all_of(
        ramp(p.lightness, 30, 14), ramp(p.fine.strength, 1.7, 0.7), ramp(p.yellowness, -9, -3)
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    found = await tally(p, _find(p).data)
    return side_by_side(found.extent(), found.total(0))


BLOTCHES = Structure("blotches", "blotches", _find)

FAMILY = StructureFamily(
    BLOTCHES.columns | {"blotches_area": "Area of the blotches, in pixels"},
    compute,
    structures=(BLOTCHES,),
)
