"""Which columns identify a patient or a lesion, and so tie images together."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from gpufeat.cohort.labels import vocabulary as terms
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import PATTERNS, has_id_word, has_word, normalized, subject_of
from gpufeat.cohort.questions import ask
from gpufeat.errors import option
from gpufeat.io.ids import has_image_extension
from gpufeat.wording import abridged

MANY = 10  # so many recurring values may be patients
_LIKE_AN_ID = r".*\d.*|[A-Z]\S+ [A-Z].*|([A-Z]\.?){2,3}"  # a code, a person's name or initials


def link_values(column: pd.Series) -> pd.Series:
    """Those that are stated, in plain form. Among initials, NA is a patient."""
    values = map_distinct(column.dropna(), terms.normalized_id)
    distinct = values.unique().tolist()
    missing = {value for value in distinct if not value[-1:].isdigit() and terms.is_missing(value)}
    initials = re.compile(r"([^\W\d] ?){2,3}").fullmatch
    if len(missing) < len(distinct) and all(initials(v) for v in distinct if v not in missing):
        missing = {value for value in missing if not initials(value)}
    return values[~values.isin(missing)]


def _mostly(column: pd.Series, pattern: str) -> bool:
    values = column.head(1000).unique()
    return sum(bool(re.fullmatch(pattern, value)) for value in values) > 0.7 * len(values)


def is_attribute(title: str, column: pd.Series) -> bool:
    """Whether a column is known to identify nobody: a listed header, dates, sizes or diagnoses."""
    if has_id_word(title) and not has_word("code", title):
        return False
    known = column.head(200).map(lambda v: terms.names_a_diagnosis(v) or has_image_extension(v))
    measured = _mostly(column, rf"{PATTERNS['date']}(\D.*)?|{PATTERNS['measurement']}")
    # `Patient age` holds small numbers, and `Patient and visit` does not.
    personal = "patient" in map(subject_of, normalized(title).split())
    listed = has_word("attribute", title) and (not personal or _mostly(column, r"\d{1,3}(\.0)?"))
    return listed or measured or known.sum() >= 0.7 * len(known)


def _is_listed(title: str, column: pd.Series) -> bool:
    """Under `lesion` or `case` there may also be a site, or a number that each patient counts."""
    if subject_of(title) != "lesion" or (column := column.dropna()).empty:
        return subject_of(title) == "patient"
    has_codes = normalized(title) not in ("lesion", "case") or _mostly(column, r".*\d.*")
    return has_codes and column.value_counts().max() <= max(6, 0.3 * len(column))


def group_columns(
    rows: pd.DataFrame, titles: Mapping[str, str], chosen: Sequence[str], has_patient: pd.Series
) -> list[str]:
    """Those that were `chosen`, and those with `titles` that are known to be ids. The others are
    asked about if they may name the patients of the rows that have none."""
    found = [*(name for name in titles if _is_listed(titles[name], rows[name])), *chosen]
    if any(subject_of(name) != "lesion" for name in chosen) or has_patient.all():
        return found
    rows = rows[~has_patient]
    stated = {n: rows[n].dropna() for n in titles if n not in found}
    stated = {n: column for n, column in stated.items() if not is_attribute(titles[n], column)}
    codes = [name for name, column in stated.items() if _mostly(column, PATTERNS["long code"])]
    asked = {name: column for name, column in stated.items() if _recurs(column, name in codes)}
    # Record numbers that recur nowhere in this file may recur among a model's patients.
    found += [name for name in codes if name not in asked and has_id_word(titles[name])]
    sure = [name for name in codes if name in asked and asked[name].nunique() ** 2 >= len(rows)]
    # A few long codes, such as SNOMED's, may be diagnoses.
    return found + (sure if len(sure) == 1 else _ask_about(asked, titles))


def _recurs(column: pd.Series, are_codes: bool) -> bool:
    """Fewer values than `MANY` will do if they are long codes or say so, as `Patient 3` does."""
    says_so = all(subject_of(re.sub(r"\d+", "", value)) for value in column.head(MANY))
    values = link_values(column[column.duplicated()].drop_duplicates())
    return len(values) >= (1 if are_codes or says_so else MANY)


def _ask_about(columns: dict[str, pd.Series], titles: Mapping[str, str]) -> list[str]:
    """The suggested groups. Of the columns that look like ids, they are those whose repeats mostly
    stand in the next row, or else the one with the most values."""
    columns = dict(sorted(columns.items(), key=lambda item: -item[1].nunique()))
    ids = {n: c for n, c in columns.items() if c.nunique() > len(c) / 8 or _mostly(c, _LIKE_AN_ID)}
    groups = [n for n, c in ids.items() if 2 * (c == c.shift()).sum() > c.duplicated().sum()]
    groups = groups or list(ids)[:1]
    for name, column in columns.items():
        ask(
            f"Does {titles[name]!r} say which images show one patient or lesion? Its "
            f"{column.nunique():,} values include {abridged(column.unique()[:3])}. If so, give it "
            f"to {option('--group')}, and if not, to {option('--not-group')}.",
            ("--group" if name in groups else "--not-group", titles[name]),
        )
    return groups


def check_filled(sheet: Sheet, name: str) -> None:
    """Merged cells that were saved as CSV leave each id in the first of its rows."""
    blank = sheet.rows[name].isin(["", '"'])
    gaps, stated = (blank & ~blank.shift(fill_value=False)).sum(), sheet.rows[name][~blank]
    merged = not blank.iloc[0] and gaps > 1 and blank.mean() >= 0.1 and stated.is_unique
    if merged and not stated.str.match(r"(IL|IP|HAM|BCN|MSK\d)_").all():  # ISIC's own
        ask(
            f"In {sheet.name}, column {sheet.titles[name]!r} has {blank.sum():,} blanks, first in "
            f"row {blank.idxmax()}, and no value twice. If a blank means the same as above, fill "
            f"it in; if it means unknown, give {option('--not-group', sheet.titles[name])}."
        )
