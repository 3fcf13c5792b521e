"""Recipes, and the settings that decide a table's values."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from gpufeat.errors import GpufeatError

# Limits of an image as it is described, after any scaling. The counters' widths rely on them.
MIN_SIDE = 17
MAX_SIDE = 32_000
MAX_PIXELS = 64_000_000
MAX_SIZE = 8_000


@dataclass(frozen=True)
class Recipe:
    removes_frame: bool
    smoothing: Literal["median", "gaussian"]
    segmenter: Literal["contrast", "region_growing"]
    families: tuple[str, ...]


_KRUK = ("ks", "subregion", "percolation", "sfta", "glcm")
_JAWOREK = ("shape", "variegation", "lesion_glcm")
_OURS = ("color", "asymmetry", "lbp", "bands")

RECIPES = {
    "full": Recipe(True, "median", "contrast", _KRUK + _JAWOREK + _OURS),
    "kruk2015": Recipe(False, "median", "contrast", _KRUK),
    "jaworek2016": Recipe(True, "gaussian", "region_growing", _JAWOREK),
}


@dataclass(frozen=True)
class Settings:
    """Everything that changes a table's values. The backend and the workers do not."""

    recipe: str
    families: tuple[str, ...]
    clean: bool
    size: int
    fast_decode: bool
    given_masks: bool

    @classmethod
    def of(
        cls,
        recipe: str = "full",
        features: str | Iterable[str] | None = None,
        clean: bool = True,
        size: int = 600,
        fast_decode: bool = False,
        given_masks: bool = False,
    ) -> Self:
        """Check a user's choices. `features` names families, as a list or with commas."""
        if recipe not in RECIPES:
            raise GpufeatError(f"There is no recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
        if size != int(size) or (size and not MIN_SIDE <= size <= MAX_SIZE):
            raise GpufeatError(
                f"--size must be a whole number from {MIN_SIDE} to {MAX_SIZE}, "
                f"or 0 to keep each image's own size; got {size}."
            )
        families = RECIPES[recipe].families if features is None else _families(features)
        return cls(recipe, families, bool(clean), int(size), bool(fast_decode), given_masks)

    @property
    def paints_frame(self) -> bool:
        return self.clean and RECIPES[self.recipe].removes_frame

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"families": list(self.families)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "families": tuple(stored["families"])})


def _families(features: str | Iterable[str]) -> tuple[str, ...]:
    names = features.split(",") if isinstance(features, str) else features
    wanted = {name.strip().lower() for name in names} - {""}
    known = RECIPES["full"].families
    if not wanted or wanted - set(known):
        unknown = ", ".join(sorted(wanted - set(known))) or "none given"
        raise GpufeatError(f"Unknown feature family: {unknown}. Choose from {', '.join(known)}.")
    return tuple(name for name in known if name in wanted)
