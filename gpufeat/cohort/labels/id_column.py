"""Which column of a label file names the images."""

import re
from collections import Counter
from collections.abc import Callable, Set
from dataclasses import dataclass

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import ID_COLUMNS, is_link_column, is_number, normalized
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.path_lists import dermoscopic_and_clinical

HEADER_WITHIN = 100  # rows

_SAMPLE = 2000  # cells
_OF_IMAGES = re.compile(r"image|img|photo|picture|file|path\b|isic")


class Ids:
    """The ids of images, lesions or patients in their `plain` form, and which a cell means."""

    def __init__(self, ids: Set[str], plain: Callable[[str], str] = canonical_id) -> None:
        self.all, self._plain = ids, plain
        changed = {key: loose for key in ids if (loose := _loose(key)) != key}
        alike = Counter(changed.values())
        self._meant = {
            loose: key for key, loose in changed.items() if alike[loose] == 1 and loose not in ids
        }

    def of(self, cell: str) -> str:
        if (key := cell.lower()) in self.all:
            return key
        key = self._plain(cell)
        if key in self.all or not key:
            return key
        loose = _loose(key)
        return loose if loose in self.all else self._meant.get(loose, key)


def _loose(key: str) -> str:
    """Spreadsheets drop leading zeros, add decimals and pick up no-break spaces."""
    whole = key.removesuffix(".0").removesuffix(",0")
    return (whole.lstrip("0") or "0") if whole.isdigit() else key.replace("\N{NO-BREAK SPACE}", " ")


@dataclass(frozen=True, eq=False)
class Candidate:
    column: int
    title: str
    ids: pd.Series  # canonical
    known: pd.Series  # whether each is an image of the table
    named: int  # how many images it names
    numbers: bool  # it names them by bare numbers, as an age or a row's number may by chance

    @property
    def is_headed(self) -> bool:
        return names_ids(self.title) or heads_images(self.title)

    @property
    def numbers_something_else(self) -> bool:
        """Rows or patients."""
        steps = pd.to_numeric(self.ids[self.known], errors="coerce").diff().iloc[1:]
        counts = (steps == 1).all() and not self.is_headed
        return self.numbers and (counts or is_link_column(normalized(self.title)))


def heads_images(title: str) -> bool:
    return bool(_OF_IMAGES.search(normalized(title)))


def names_ids(cell: str) -> bool:
    return normalized(cell) in ID_COLUMNS and not cell.endswith(":")


def find_id_column(
    name: str, cells: pd.DataFrame, images: Ids, chosen: str | None
) -> Candidate | None:
    top = cells.head(HEADER_WITHIN)
    if told := _told(top, chosen):
        found = _candidates(cells, told, images)
    else:
        # Beside a column that is headed as ids, a sample shows which others need a look.
        sample = cells.iloc[:: len(cells) // _SAMPLE + 1]
        likely = [
            column
            for column in cells
            if any(map(names_ids, top[column]))
            or not images.all.isdisjoint(map(images.of, sample[column].unique()))
        ]
        found = _candidates(cells, likely, images) or _candidates(cells, list(cells), images)
    if not found:
        return None
    best, *rivals = _credible(found)
    for rival in rivals:
        if (differs := rival.known & (rival.ids != best.ids)).any():
            raise GpufeatError(
                f"In {name}, both {best.title!r} and {rival.title!r} name images of the table, "
                f"and in row {differs.idxmax()} different ones. Choose one with "
                f"{option('--id-column')}."
            )
    return best


def _told(top: pd.DataFrame, chosen: str | None) -> list[int]:
    """The user's choice, else the dermoscopic one of two columns of photographs."""
    if chosen:
        headings = {c: {f"column {n}", *map(normalized, top[c])} for n, c in enumerate(top, 1)}
        if columns := [column for column in top if normalized(chosen) in headings[column]]:
            return columns
    for row in top.to_numpy():
        if pair := dermoscopic_and_clinical(row):
            return [top.columns[pair[0]]]
    return []


def _candidates(cells: pd.DataFrame, columns: list[int], images: Ids) -> list[Candidate]:
    found = []
    for column in columns:
        ids = map_distinct(cells[column], images.of)
        known = ids.map(images.all.__contains__).astype(bool)
        if known.any():
            numbers = all(map(is_number, cells[column][known]))
            above = cells[column][cells.index < known.idxmax()].head(HEADER_WITHIN)
            words = [cell for cell in above if cell and not re.search(r"\d", cell)]
            title = words[-1] if words else f"column_{cells.columns.get_loc(column) + 1}"
            found.append(Candidate(column, title, ids, known, ids[known].nunique(), numbers))
    return found


def _credible(found: list[Candidate]) -> list[Candidate]:
    """Those that may be the ids, the likeliest first."""
    if len(found) == 1:
        return found
    found = sorted(found, key=lambda one: (one.named, one.is_headed), reverse=True)
    most = found[0]
    # Ages and grades repeat. A column of ids does not, even if few of them are in the table.
    distinct = 0.7 * most.ids.nunique()
    found = [one for one in found if one.is_headed or one.ids.nunique() >= distinct]
    many = [one for one in found if 2 * one.named >= most.named]
    if spelled := [one for one in many if not one.numbers]:
        return spelled
    kept = [one for one in found if one in many or one.is_headed or not one.numbers]
    return [one for one in kept if not one.numbers_something_else] or kept
