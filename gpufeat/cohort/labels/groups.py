"""Which columns of the labels tie images together."""

import re
from collections.abc import Collection

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    SUBFOLDER,
    is_link_column,
    is_missing,
    is_yes_or_no,
    names_a_diagnosis,
    normalized,
    speaks_of_a_group,
    speaks_of_an_id,
)
from gpufeat.errors import GpufeatError, option

_MANY_BLANKS = 0.1


def link_values(column: pd.Series) -> pd.Series:
    """Those that are stated, in plain form. Among initials, NA is a patient."""
    values = map_distinct(column.dropna(), normalized)
    distinct = values.unique().tolist()
    missing = {value for value in distinct if not value[-1:].isdigit() and is_missing(value)}
    stated = [value for value in distinct if value not in missing]
    if stated and all(map(_is_initials, stated)):
        missing = {value for value in missing if not _is_initials(value)}
    return values[~values.isin(missing)]


def _is_initials(value: str) -> bool:
    return bool(re.fullmatch(r"([^\W\d] ?){2,3}", value))


def link_columns(sheet: Sheet, details: pd.DataFrame, settled: Collection[str]) -> list[str]:
    """`details` has the rows of all sheets. `settled` columns are labels or no groups."""
    found = []
    for name, title in sheet.titles.items():
        if name in settled or not _may_link(title, details[name]):
            continue
        if is_link_column(name):
            found.append(name)
        elif name != sheet.id_column and link_values(details[name]).duplicated().any():
            raise _undecided(sheet, name)
        check_filled(sheet, name)
    if SUBFOLDER in sheet.rows and SUBFOLDER not in settled:
        raise _undecided(sheet, SUBFOLDER)
    return found


def _may_link(title: str, column: pd.Series) -> bool:
    """No value unmakes a column of ids. A bare `lesion` may hold diagnoses."""
    if speaks_of_an_id(title) and normalized(title) != "lesion":
        return True
    return speaks_of_a_group(title) and not _describes(column)


def _undecided(sheet: Sheet, name: str) -> GpufeatError:
    title, values = sheet.titles[name], sheet.rows[name]
    return GpufeatError(
        f"In {sheet.name}, column {title!r} (such as {values.max()!r}) may say which images show "
        f"one patient or lesion. If it does, give {option('--group')} {title!r}; if not, "
        f"{option('--not-group')} {title!r}."
    )


def _describes(column: pd.Series) -> bool:
    """Whether it holds only answers, only diagnoses or only measurements."""
    values = [value for value in column.dropna().unique()[:1000] if not is_missing(value)]
    diagnoses = all(names_a_diagnosis(value) and not re.search(r"\d", value) for value in values)
    fractions = any(re.fullmatch(r"-?\d+\.\d{3,}", normalized(value)) for value in values)
    return is_yes_or_no(values) or diagnoses or fractions


def check_filled(sheet: Sheet, name: str) -> None:
    """Merged cells that were saved as CSV leave each id in the first of its rows."""
    values = sheet.rows[name]
    blank = values.isin(["", '"'])
    gaps = (blank & ~blank.shift(fill_value=False)).sum()
    if blank.iloc[0] or gaps < 2 or blank.mean() < _MANY_BLANKS:
        return
    stated = values[~blank]
    if stated.is_unique and not stated.str.match(r"(IL|IP|HAM|BCN|MSK\d)_").all():  # ISIC's own
        raise GpufeatError(
            f"In {sheet.name}, column {sheet.titles[name]!r} has {blank.sum():,} blanks, first in "
            f"row {blank.idxmax()}, and no value twice. If a blank means the same as above, fill "
            f"it in; if it means unknown, give {option('--not-group')} {sheet.titles[name]!r}."
        )
