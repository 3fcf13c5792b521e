"""Recipes, and the settings that decide a table's values."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, Self, get_args

from gpufeat.errors import GpufeatError, option, whole_number

# Raised by a release that changes any value of a table. A column never changes its meaning.
VALUES_VERSION = 4

# Limits of an image as it is described, after any scaling. The counters' widths rely on them.
MIN_SIDE = 17
MAX_SIDE = 32_000
MAX_PIXELS = 64_000_000
MAX_SIZE = 8_000

BackendName = Literal["auto", "cuda", "cpu"]
RecipeName = Literal["full", "kruk2015", "jaworek2016"]
SegmenterName = Literal["network", "contrast", "region_growing"]
SEGMENTERS: tuple[SegmenterName, ...] = get_args(SegmenterName)


@dataclass(frozen=True)
class Recipe:
    removes_frame: bool
    smoothing: Literal["median", "gaussian"]
    segmenter: str
    families: tuple[str, ...]


_KRUK = ("ks", "subregion", "percolation", "sfta", "glcm")
_JAWOREK = ("shape", "variegation", "lesion_glcm")
_OURS = ("color", "asymmetry", "lbp", "bands")
STRUCTURE_FAMILIES = (
    "network",
    "dots",
    "streaks",
    "blotches",
    "veil",
    "regression",
    "vessels",
    "parallel",
)

# Each is a module of `features`. Tables keep this order.
FAMILY_NAMES = _KRUK + _JAWOREK + _OURS + STRUCTURE_FAMILIES

RECIPES = {
    "full": Recipe(True, "median", "network", FAMILY_NAMES),
    "kruk2015": Recipe(False, "median", "contrast", _KRUK),
    "jaworek2016": Recipe(True, "gaussian", "region_growing", _JAWOREK),
}


@dataclass(frozen=True)
class Settings:
    """Everything that changes a table's values. The backend and the workers do not.

    A new field's default is what files stored without it mean, unless `from_dict` says otherwise.
    """

    recipe: str = "full"
    families: tuple[str, ...] = field(default=FAMILY_NAMES, metadata={"keyword": "features"})
    clean: bool = True
    size: int = 600
    fast_decode: bool = False
    given_masks: bool = field(default=False, metadata={"keyword": "masks"})
    segmenter: str = ""  # becomes the recipe's
    segment_missing: bool = False  # with `given_masks`: an image without one is segmented

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise GpufeatError(
                f"There is no recipe {self.recipe!r}. Choose from {', '.join(RECIPES)}."
            )
        object.__setattr__(self, "segmenter", str(self.segmenter or RECIPES[self.recipe].segmenter))
        if self.segmenter not in SEGMENTERS:
            raise GpufeatError(
                f"There is no segmenter {self.segmenter!r}. Choose from {', '.join(SEGMENTERS)}."
            )

    @classmethod
    def of(
        cls, recipe: str = "full", features: str | Iterable[str] | None = None, **choices: Any
    ) -> Self:
        """Check a user's choices. `features` names families, as a list or with commas.

        A `segmenter` of None is the recipe's.
        """
        given = cls(recipe, **choices)
        if given.segment_missing and not given.given_masks:
            raise GpufeatError(
                f"{option('--segment-missing')} segments the images that have no mask, but no "
                f"masks were given. Name them with {option('--masks')}, or leave it out."
            )
        try:
            size = whole_number(given.size, "--size", 0 if given.size == 0 else MIN_SIDE, MAX_SIZE)
        except ValueError:
            raise GpufeatError(
                f"{option('--size')} is the long side: a whole number from {MIN_SIDE} to "
                f"{MAX_SIZE}, or 0 to keep each image's own size; got {given.size!r}."
            ) from None
        switches = {f.name: bool(getattr(given, f.name)) for f in fields(cls) if f.type is bool}
        families = RECIPES[recipe].families if features is None else _families(features)
        return replace(given, families=families, size=size, **switches)  # type: ignore[arg-type]

    @property
    def has_whole_recipe(self) -> bool:
        return self.families == RECIPES[self.recipe].families

    @property
    def paints_frame(self) -> bool:
        return self.clean and RECIPES[self.recipe].removes_frame

    @property
    def needs_masks(self) -> bool:
        """Whether every image must come with its mask, so that the segmenter never runs."""
        return self.given_masks and not self.segment_missing

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"families": list(self.families)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        if unknown := set(stored) - {each.name for each in fields(cls)}:
            raise GpufeatError(f"This release has no setting {min(unknown)!r}. Upgrade gpufeat.")
        settings = cls(**{**stored, "families": tuple(stored["families"])})
        if "segmenter" not in stored and settings.segmenter == "network":
            return replace(settings, segmenter="contrast")  # the file is older than the network
        return settings

    def keywords(self) -> dict[str, Any]:
        """Each setting under the name that `gpufeat.extract` has for it."""
        return {f.metadata.get("keyword", f.name): getattr(self, f.name) for f in fields(self)}

    def differences(self, wanted: Self, more_families: bool = False) -> list[str]:
        """In words. With `more_families`, having all of the wanted ones is enough.

        Automatic outlines of which some were corrected count as automatic outlines.
        """
        ours, theirs = (each.keywords() | {"masks": each.needs_masks} for each in (self, wanted))
        del ours["segment_missing"]
        if self.needs_masks or wanted.needs_masks or self.recipe != wanted.recipe:
            del ours["segmenter"]
        if more_families and set(self.families) >= set(wanted.families):
            del ours["features"]
        return [
            f"{name.replace('_', ' ')} is {_shown(value)}, not {_shown(theirs[name])}"
            for name, value in ours.items()
            if value != theirs[name]
        ]


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _families(features: str | Iterable[str]) -> tuple[str, ...]:
    names = features.split(",") if isinstance(features, str) else features
    wanted = {name.strip().lower() for name in names} - {""}
    known = FAMILY_NAMES
    if not wanted or wanted - set(known):
        unknown = ", ".join(sorted(wanted - set(known))) or "none given"
        raise GpufeatError(f"Unknown feature family: {unknown}. Choose from {', '.join(known)}.")
    return tuple(name for name in known if name in wanted)
