"""The descriptor families. Each turns a backend's counts into named columns."""

from importlib import import_module

from gpufeat.features.family import Family
from gpufeat.features.quality import quality_checks
from gpufeat.settings import FAMILY_NAMES, Settings

FAMILIES: dict[str, Family] = {
    name: import_module(f"gpufeat.features.{name}").FAMILY for name in FAMILY_NAMES
}
MEANINGS = {name: text for family in FAMILIES.values() for name, text in family.columns.items()}


def needs_lesions(settings: Settings) -> bool:
    return any(FAMILIES[name].needs_lesion for name in settings.families)


def table_families(settings: Settings) -> dict[str, Family]:
    """What a table holds, in its order: the quality checks, then the features."""
    features = {name: FAMILIES[name] for name in settings.families}
    return quality_checks(settings, needs_lesions(settings)) | features


def column_roles(settings: Settings) -> dict[str, list[str]]:
    """The names of a table's values, by their role."""
    roles: dict[str, list[str]] = {"quality": [], "feature": []}
    for name, family in table_families(settings).items():
        roles["feature" if name in FAMILIES else "quality"] += family.columns
    return roles
