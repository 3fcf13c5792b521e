"""The lesion's outline (Jaworek-Korjakowska 2.3.1)."""

from gpufeat.features.family import Family
from gpufeat.prepare.outline import SHAPE_COLUMNS

FAMILY = Family(
    {f"shape_{name}": meaning for name, meaning in SHAPE_COLUMNS.items()},
    lambda scene: scene.lesions.outlines.shape,
    needs_lesion=True,
)
