"""The descriptor families. Each turns a backend's counts into named columns."""

from gpufeat.features import (
    glcm,
    ks,
    lesion_glcm,
    percolation,
    sfta,
    shape,
    subregion,
    variegation,
)
from gpufeat.features.family import Family

FAMILIES: dict[str, Family] = {
    "ks": ks.FAMILY,
    "subregion": subregion.FAMILY,
    "percolation": percolation.FAMILY,
    "sfta": sfta.FAMILY,
    "glcm": glcm.FAMILY,
    "shape": shape.FAMILY,
    "variegation": variegation.FAMILY,
    "lesion_glcm": lesion_glcm.FAMILY,
}
