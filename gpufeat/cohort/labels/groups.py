"""Which columns of the labels identify a patient or a lesion, and so tie images together."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    SUBFOLDER,
    has_id_word,
    is_missing,
    is_yes_or_no,
    link_kind,
    names_a_diagnosis,
    normalized,
    subject_of,
)
from gpufeat.errors import GpufeatError, option

_SAMPLE = 200  # distinct values
_MANY_BLANKS = 0.1
_BEYOND_CHANCE = 1e-6
_AGE = r"\b([aâ]ge|alter|edad|idade|et[aà]|years?)\b"
_DATE_OR_DECIMAL = (
    r"(\d{4}|\d\d?)[-/. ]+(\d\d?|[^\W\d]{3,9})[-/. ]+(\d{4}|\d\d?)(\D.*)?|.*\d:\d\d.*"
    r"|(19|20)\d\d(-?[01]\d([0-3]\d)?|\W?Q\d)|([^\W\d]{3,9} (\d\d?,? )?|\d\d?[/.])(19|20)\d\d"
    r"|\W*\d*[.,]\d+(?<![.,]0)(e-?\d+)?"
)
_SMALL_NUMBER = r"(-?\d{1,4}|4\d{4})([.,]0*)?"  # a spreadsheet counts today's dates in the 40,000s
_SIZE = r"\W*\d{1,3}([.,]\d+)?[^\d.,]+(\d\d?([.,]\d+)?\D*)?|\d+ ?[x×] ?\d+\D*"  # or a range
_CODE = r"(\S+ ){0,2}\S*\d\d\S*( \S+)?"
_NAME = r"(\w+[-,.' ]+){1,3}\w+\.?|[A-Z]{2,3}"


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


def identifies(title: str, column: pd.Series, rows: pd.DataFrame) -> bool:
    """Whether a column of `rows` holds ids. The less its values look like ids, the more of them it
    must have."""
    subject, plain = subject_of(title), normalized(title)
    if subject == "patient" or (link_kind(plain) and plain not in ("lesion", "case")):
        return True
    counts = column.value_counts()
    counts = counts.drop([value for value in counts.index[:10] if is_missing(value)])
    values = sorted(counts.index)[:: len(counts) // _SAMPLE + 1]
    if is_yes_or_no(values) or np.mean(list(map(names_a_diagnosis, values))) > 0.8:
        return False
    variety = len(counts) / math.sqrt(counts.sum()) * (counts.max() <= max(3, 0.3 * counts.sum()))

    def mostly(pattern: str) -> bool:
        return bool(np.mean([bool(re.fullmatch(pattern, value)) for value in values]) > 0.7)

    if subject or plain == "id":
        return variety > 0.75 or mostly(r"\D+\d+|\d{4,}")
    numbered, prefix = has_id_word(title), re.escape(values[0].rstrip("0123456789"))
    if not numbered and mostly(_DATE_OR_DECIMAL):
        return False
    if mostly(_SMALL_NUMBER):
        looks = variety > 1.5 if numbered else variety > 3 and _are_serial(counts)
    elif mostly(rf"{_CODE}|{prefix}\d") and (numbered or not mostly(_SIZE)):
        return variety > 0.75
    else:
        capitals = np.mean([value.istitle() or value.isupper() for value in values]) > 0.7
        looks = variety > 3 and capitals and mostly(_NAME)
    if re.search(_AGE, plain) and not numbered:  # children's ages count from the start too
        return False
    many = variety > (1.5 if mostly(r".*\d.*") else 3) and counts.max() <= 0.1 * counts.sum()
    return bool(looks or (many and _has_attributes(column[column.isin(values)], rows)))


def _are_serial(counts: pd.Series) -> bool:
    """Whether the numbers count from the start, or recur though far apart. Ages do neither."""
    numbers = np.unique(pd.to_numeric(counts.index.str.replace(",", "."), errors="coerce").dropna())
    gaps = np.diff(numbers).astype(int)
    apart = np.median(gaps) >= 3 * np.gcd.reduce(gaps) and len(counts) < 0.8 * counts.sum()
    days = 40_000 <= numbers[0] < 50_000
    return bool((apart and not days) or (numbers[0] % 100 <= 1 and np.mean(gaps == 1) > 0.9))


def _has_attributes(ids: pd.Series, rows: pd.DataFrame) -> bool:
    """Whether rows with one value agree in another column far beyond chance, as a patient's do in
    age and sex. A column that only bins or renames the values does not count."""
    ids = ids.sort_values(key=lambda values: values.str.zfill(20))
    repeats = (ids == ids.shift()).to_numpy()[1:]
    for _, other in rows.loc[ids.index].items():
        codes = other.factorize(use_na_sentinel=False)[0]
        same = codes[1:] == codes[:-1]
        chance = ((np.bincount(codes) / len(codes)) ** 2).sum() ** repeats.sum()
        scattered = (~same).sum() > codes.max() + 2
        if chance < _BEYOND_CHANCE and scattered and same[repeats].mean() > 0.95:
            return True
    return False


def link_columns(
    sheet: Sheet, details: pd.DataFrame, labels: pd.Series, settled: Collection[str]
) -> list[str]:
    """`details` and `labels` have the rows of all sheets. `settled` columns are passed over."""
    if SUBFOLDER in sheet.rows and SUBFOLDER not in settled:
        raise _undecided(sheet, SUBFOLDER)
    titles = {name: title for name, title in sheet.titles.items() if name not in settled}
    found, unsure, by_patient = [], {}, False
    for name in sorted(titles, key=lambda name: subject_of(titles[name]) != "patient"):
        subject = subject_of(titles[name])
        if not subject and (by_patient or name == sheet.id_column):
            continue
        column = details[name].dropna()
        size, first = column.nunique(), column.head(100).str
        # Record numbers that recur nowhere in this file may recur among a model's patients.
        lasting = has_id_word(titles[name]) and first.fullmatch(r"\D{0,3}\d{6,}").all()
        recurs = subject or lasting or size < len(column)
        if not recurs or not identifies(titles[name], column, details):
            continue
        if subject == "patient" or (subject and first.len().max() > 3):
            found.append(name)
            by_patient |= subject == "patient" and max(size, 0.9 * len(sheet.ids)) < len(column)
        elif subject or not _codes_the_label(column, labels):
            unsure[name] = size
    for name in sorted(unsure, key=unsure.__getitem__, reverse=True):
        rival = next((other for other in found if _cut_across(details[name], details[other])), None)
        if rival and 3 * unsure[name] <= details[rival].nunique():
            continue  # such as a doctor's number, or lesions that are counted for each patient
        if rival and not subject_of(titles[name]):
            raise _undecided(sheet, name)
        found.append(name)
    for name in found:
        check_filled(sheet, name)
    return [name for name in titles if name in found]


def _codes_the_label(column: pd.Series, labels: pd.Series) -> bool:
    """Whether each value has one class, and a class so few values that it could not be split."""
    pairs = pd.DataFrame({"value": column, "label": labels}).dropna().drop_duplicates()
    few = pairs["label"].value_counts().min() < 5 and len(column) > 4 * len(pairs)
    return few and pairs["value"].is_unique


def _cut_across(one: pd.Series, other: pd.Series) -> bool:
    """A lesion has one patient, so of two real ids one determines the other, but for slips."""
    pairs = pd.DataFrame({"one": one, "other": other}).dropna().drop_duplicates()
    return len(pairs) > 1.1 * pairs.nunique().max()


def _undecided(sheet: Sheet, name: str) -> GpufeatError:
    title, values = sheet.titles[name], sheet.rows[name]
    return GpufeatError(
        f"In {sheet.name}, column {title!r} (such as {values.max()!r}) may say which images show "
        f"one patient or lesion. If it does, give {option('--group')} {title!r}; if not, "
        f"{option('--not-group')} {title!r}."
    )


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
