"""What a dermoscopic structure is here: a map of how surely it is present, and sums over it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpufeat.backends.interface import SECTORS
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Planes
from gpufeat.backends.stack import Array
from gpufeat.features.family import Family, Floats, ratio, sd_of_known, side_by_side
from gpufeat.features.moments import FIRST_ORDER, SECOND_ORDER, Moments
from gpufeat.features.patches import ONE, PARTS, PATCH_SIDE, Patches

_EXTENT = {
    "share": "Share of the lesion that shows {}",
    "core": "Share of the lesion's core that shows {}",
    "rim": "Share of the lesion's rim that shows {}",
    "peak": "Share that shows {}, in the eighth of the lesion that has most",
}


@dataclass(frozen=True)
class Structure:
    name: str  # begins its columns' names
    title: str
    find: Callable[[Patches], Planes]  # int16 from 0 to ONE, at any level of the pyramid

    @property
    def columns(self) -> dict[str, str]:
        """The names and meanings of the values that `Tally.extent` gives."""
        return {f"{self.name}_{key}": text.format(self.title) for key, text in _EXTENT.items()}


@dataclass(frozen=True)
class StructureFamily(Family):
    needs_lesion: bool = True
    structures: tuple[Structure, ...] = ()


class Tally:
    """Sums of three fields over the lesion's patches. Statistics are in units of ONE."""

    def __init__(self, sums: Counts) -> None:
        cells = sums.reshape(len(sums), PARTS, SECTORS, -1)
        parts = Moments(cells).over(slice(None))
        self._whole = parts.over(slice(None))
        self.mean = self._whole.mean() / ONE  # (images, 3)
        self.parts = parts.mean() / ONE  # (images, PARTS, 3)
        self._sectors = Moments(cells[:, 0] + cells[:, 1]).mean() / ONE

    def sd(self, field: int) -> Floats:
        return self._whole.sd()[:, field] / ONE

    def total(self, field: int) -> Floats:
        """A field's sum over the lesion's pixels, at the working size."""
        return self.mean[:, field] * self._whole.count[:, 0] * PATCH_SIDE**2

    def extent(self, field: int = 0) -> Floats:
        peak = np.fmax.reduce(self._sectors[..., field], axis=1)
        return side_by_side(self.mean[:, field], self.parts[..., field], peak)

    def unevenness(self, field: int = 0) -> Floats:
        return sd_of_known(self._sectors[..., field])

    def where_present(self) -> Floats:
        """(images, 2): the means of the other two fields, weighted by the first."""
        sums = self._whole.sums
        return ratio(sums[:, 7:9], sums[:, 1:2] * ONE)


def tally(patches: Patches, *fields: Array, second_order: bool = False) -> Pending[Tally]:
    """Sum one to three fields of patches, which fit 16 bits, over each part of the lesion.

    `Tally.sd` and `Tally.where_present` need `second_order`.
    """
    three, cells = patches.planes(*(fields * 3)[:3]), range(PARTS * SECTORS)
    terms = SECOND_ORDER if second_order else FIRST_ORDER
    return patches.backend.moments(three, patches.zones, cells, terms).then(Tally)
