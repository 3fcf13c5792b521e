"""Blue-white veil: a smooth blue-grey haze, no darker than the pigment around it."""

from gpufeat.backends.planes import Planes
from gpufeat.features.family import Floats, side_by_side
from gpufeat.features.patches import Patches, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene


def _find(p: Patches) -> Planes:
    return p.all_of(
        ramp(p.brownness, 0.22, -0.03),
        ramp(p.redness, 15, 7),
        ramp(p.lightness, 58, 46),
        ramp(p.lightness, 8, 18),
        ramp(p.rise, -6, -2),
        ramp(p.fine.strength, 3.5, 2),
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    found = await tally(p, _find(p).data, p.rise, second_order=True)
    return side_by_side(found.extent(), found.total(0), found.where_present()[:, 0])


VEIL = Structure("veil", "blue-white veil", _find)

FAMILY = StructureFamily(
    VEIL.columns
    | {
        "veil_area": "Area of the veil, in pixels",
        "veil_whiteness": "How much lighter the veil is than its surroundings",
    },
    compute,
    structures=(VEIL,),
)
