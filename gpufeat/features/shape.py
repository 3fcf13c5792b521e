"""The lesion's outline (Jaworek-Korjakowska 2.3.1)."""

from gpufeat.features.family import Family, Floats
from gpufeat.prepare.outline import SHAPE_COLUMNS
from gpufeat.prepare.scene import Scene


async def compute(scene: Scene) -> Floats:
    return scene.lesions.outlines.shape


FAMILY = Family(
    {f"shape_{name}": meaning for name, meaning in SHAPE_COLUMNS.items()},
    compute,
    needs_lesion=True,
)
