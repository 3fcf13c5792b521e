"""Which column of a label file names the images, or their lesions or patients."""

import re
from collections import Counter
from collections.abc import Callable, Set
from dataclasses import dataclass

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import is_listed, normalized, subject_of
from gpufeat.io.path_lists import dermoscopic_and_clinical

HEADER_WITHIN = 100  # rows

_SAMPLE = 2000  # cells
_OF_IMAGES = re.compile(r"image|img|photo|picture|file|path\b|isic")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that names some of the wanted ids."""

    column: int
    headings: list[str]  # its number, and then the cells above its first known id
    ids: pd.Series  # canonical
    known: pd.Series  # whether each is one of the wanted ids
    named: int  # how many of those it names
    numbers: bool  # it names them by bare numbers, as an age or a row's number may by chance

    @property
    def title(self) -> str:
        words = [cell for cell in self.headings if re.fullmatch(r"\D+( \d)?", cell)]
        return words[-1] if words else self.headings[0]

    @property
    def heads_images(self) -> bool:
        return bool(_OF_IMAGES.search(normalized(self.title)))

    @property
    def is_headed(self) -> bool:
        return names_ids(self.title) or self.heads_images

    @property
    def heads_groups(self) -> bool:
        return not self.is_headed and bool(subject_of(self.title) or self.is_called("group"))

    @property
    def numbers_something_else(self) -> bool:
        """True if these numbers count rows or patients, not images."""
        steps = pd.to_numeric(self.ids[self.known], errors="coerce").diff().iloc[1:]
        counts = (steps == 1).all() and not self.is_headed
        return self.numbers and bool(counts or subject_of(self.title))

    def is_called(self, name: str) -> bool:
        return normalized(name) in map(normalized, self.headings)


def names_ids(cell: str) -> bool:
    return is_listed("id header", cell) and not cell.endswith(":")


def _id_matcher(wanted: Set[str], plain: Callable[[str], str]) -> Callable[[str], str]:
    """From a cell to the id that it means. The `wanted` ids are in their `plain` form."""
    changed = {key: loose for key in wanted if (loose := _loose(key)) != key}
    alike = Counter(changed.values())
    meant = {loose: key for key, loose in changed.items() if alike[loose] == 1}

    def id_of(cell: str) -> str:
        if (key := cell.lower()) in wanted or (key := plain(cell)) in wanted or not key:
            return key
        loose = _loose(key)
        return loose if loose in wanted else meant.get(loose, key)

    return id_of


def _loose(key: str) -> str:
    """Spreadsheets drop leading zeros, add decimals and pick up no-break spaces."""
    whole = key.removesuffix(".0").removesuffix(",0")
    return (whole.lstrip("0") or "0") if whole.isdigit() else key.replace("\N{NO-BREAK SPACE}", " ")


def id_candidates(
    cells: pd.DataFrame, wanted: Set[str], plain: Callable[[str], str], chosen: str | None = None
) -> list[Candidate]:
    """The columns that name any of the `wanted` ids."""
    id_of, top = _id_matcher(wanted, plain), cells.head(HEADER_WITHIN)

    def among(columns: list[int]) -> list[Candidate]:
        found = []
        for column in columns:
            ids = map_distinct(cells[column], id_of)
            if (known := ids.map(wanted.__contains__).astype(bool)).any():
                headings = [f"column_{cells.columns.get_loc(column) + 1}"]
                headings += top[column][top.index < known.idxmax()].tolist()
                numbers = all(cell.removesuffix(".0").isdigit() for cell in cells[column][known])
                found.append(Candidate(column, headings, ids, known, ids[known].nunique(), numbers))
        return found

    if not chosen and (pair := next(filter(None, map(dermoscopic_and_clinical, top.values)), None)):
        return among([cells.columns[pair[0]]])
    # Beside a column that is headed as ids, a sample shows which others need a look.
    sample = cells.iloc[:: len(cells) // _SAMPLE + 1]
    likely = [
        column
        for column in cells
        if any(names_ids(cell) or (chosen and normalized(cell) == chosen) for cell in top[column])
        or not wanted.isdisjoint(map(id_of, sample[column].unique()))
    ]
    found = among(likely) or among(list(cells))
    return [one for one in found if chosen and one.is_called(chosen)] or found


def image_column(name: str, found: list[Candidate]) -> tuple[Candidate, str | None]:
    """The likeliest, and a sentence on any other column that names other images."""
    best, *rivals = _credible(found)
    for rival in rivals:
        if (differs := rival.known & (rival.ids != best.ids)).any():
            return best, (
                f"In {name}, both {best.title!r} and {rival.title!r} name images of the table, "
                f"and in row {differs.idxmax()} different ones."
            )
    return best, None


def _credible(found: list[Candidate]) -> list[Candidate]:
    """Those that may be the images' ids, the likeliest first."""
    found = sorted(found, key=lambda one: (one.named, one.is_headed), reverse=True)
    most = found[0]
    # Ages and grades repeat. A column of ids does not, even if few of them are in the table.
    distinct = 0.7 * most.ids.nunique()
    found = [one for one in found if one.is_headed or one.ids.nunique() >= distinct]
    many = [one for one in found if 2 * one.named >= most.named]
    if spelled := [one for one in many if not one.numbers]:
        # A lesion or group may be named after one of its images.
        return [one for one in spelled if not one.heads_groups] or spelled
    kept = [one for one in found if one in many or one.is_headed or not one.numbers]
    left = [one for one in kept if not one.numbers_something_else]
    return left if any(one.is_headed or one.named >= 0.9 * most.named for one in left) else kept
