"""The descriptor families. Each turns a backend's counts into named columns."""

from gpufeat.features import (
    asymmetry,
    bands,
    color,
    glcm,
    ks,
    lbp,
    lesion_glcm,
    percolation,
    sfta,
    shape,
    subregion,
    variegation,
)
from gpufeat.features.family import Family
from gpufeat.features.quality import quality_checks
from gpufeat.settings import Settings

FAMILIES: dict[str, Family] = {
    "ks": ks.FAMILY,
    "subregion": subregion.FAMILY,
    "percolation": percolation.FAMILY,
    "sfta": sfta.FAMILY,
    "glcm": glcm.FAMILY,
    "shape": shape.FAMILY,
    "variegation": variegation.FAMILY,
    "lesion_glcm": lesion_glcm.FAMILY,
    "color": color.FAMILY,
    "asymmetry": asymmetry.FAMILY,
    "lbp": lbp.FAMILY,
    "bands": bands.FAMILY,
}


def needs_lesions(settings: Settings) -> bool:
    return any(FAMILIES[name].needs_lesion for name in settings.families)


def table_families(settings: Settings) -> dict[str, Family]:
    """What a table holds, in its order: the quality checks, then the features."""
    features = {name: FAMILIES[name] for name in settings.families}
    return quality_checks(settings, needs_lesions(settings)) | features
