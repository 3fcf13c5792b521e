"""One label from all the columns that could hold it, and the question that it answers."""

import re
from dataclasses import replace
from itertools import combinations

import pandas as pd

from gpufeat.cohort.labels.candidates import candidates, free_columns, witnesses
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.readings import (
    MAYBE,
    UNRECOGNISED,
    Reading,
    is_answers,
    kinds_asked,
    marks_melanoma,
    read_column,
    tallied,
)
from gpufeat.cohort.labels.sheet import SPLITS_TARGET, Sheet
from gpufeat.cohort.labels.vocabulary import (
    LABEL_COLUMNS,
    MALIGNANCY_COLUMNS,
    Meaning,
    heads_the_negative_class,
    is_yes_or_no,
    meaning,
    mentions_melanoma,
    names_a_diagnosis,
    normalized,
    usual_name,
)
from gpufeat.cohort.target import MELANOMA, Target, conflict, from_words, in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged

_OF_HISTOLOGY = re.compile(r"\bh?isto(?!r)|path?o|truth")
_OF_DIAGNOSES = re.compile(rf"{_OF_HISTOLOGY.pattern}|diagnos|\bdx\b|label")


def read_diagnoses(sheet: Sheet, options: LabelOptions, alone: bool = True) -> Reading:
    """Its labels are 1, 0 or NaN. All columns that could be the label must agree."""
    if sheet.is_splits and not options.label_column:  # its 1 is positive in any case
        if is_answers(sheet, "label") and "0" not in options.positive:
            options = replace(options, positive=())
        reading = read_column(sheet, "label", options)
        return reading.as_classes() if options.multiclass else _merged([reading], options)
    readings = candidates(sheet, options, alone)
    if options.multiclass:
        return _classes(sheet, [reading.as_classes() for reading in readings])
    if options.positive:  # a column without the value asked for answers some other question
        by_kind = all(kinds_asked([value]) for value in options.positive)
        apt = [r for r in readings if (r.labels == 1).any() or (by_kind and r.has_words)]
        readings = apt or readings
    if all(reading.doubt for reading in readings):
        return readings[0]
    if options.label_column:
        _check_choice(sheet, readings[0], options)
        return _merged(readings, options)
    if not options.positive:
        readings = [_unless_any_cancer(reading, readings) for reading in readings]
    readings.sort(key=lambda one: ((one.labels >= 0).sum(), one.has_words), reverse=True)
    for one, other in combinations(readings, 2):
        _require_agreement(sheet, one, other, _differ(one, other))
    merged = _merged(readings, options)
    _check_codes(sheet, merged)
    return merged


def _merged(readings: list[Reading], options: LabelOptions) -> Reading:
    """The first, with what the others know where it does not."""
    best, labels, values = readings[0], readings[0].labels, readings[0].values
    titles, doubt = [best.title], None
    for other in readings[1:]:
        if (better := other.labels > labels.fillna(UNRECOGNISED - 1)).any():
            labels, values = labels.mask(better, other.labels), values.mask(better, other.values)
            titles.append(other.title)
    for one in [] if options.positive else readings[::-1]:
        strange = (labels < 0) & (one.labels == UNRECOGNISED)
        # A remark beside a blank is no diagnosis, but a strange word beside "malignant" is.
        if strange.mean() > (0 if one is best or (labels[strange] == MAYBE).any() else 0.5):
            doubt = _cannot_tell(one, strange)
    labels = labels.mask((labels == UNRECOGNISED) & bool(options.positive), 0)
    columns = list(dict.fromkeys(name for one in readings for name in one.columns))
    return Reading(", then ".join(titles), columns, values, labels.where(labels >= 0), doubt)


def _cannot_tell(reading: Reading, rows: pd.Series) -> str:
    values = reading.values[rows].unique()
    doubt = (
        f"cannot tell whether {abridged(map(repr, values))} in {reading.title} (first in row "
        f"{rows.idxmax()}) means melanoma. Its values are {tallied(reading.values)}. Name each "
        f"positive one with {option('--positive')}, or another column with "
        f"{option('--label-column')}. The other values then count as negative, so blank any that "
        "stands for no result."
    )
    garbled = " If their letters look wrong, save the file as CSV (UTF-8) or xlsx."
    return doubt if all(map(str.isascii, values)) else doubt + garbled


def _classes(sheet: Sheet, readings: list[Reading]) -> Reading:
    """A column that is headed as the label outweighs one that only splits or joins its classes."""
    headed = [one for one in readings if one.columns[0] in LABEL_COLUMNS or one.columns[1:]]
    best = max(headed or readings, key=lambda one: (one.labels.count(), one.has_words))
    for other in readings:
        known = best.labels.notna() & other.labels.notna()
        ours, theirs = (map_distinct(one.values[known], usual_name) for one in (best, other))
        splits = theirs != theirs.groupby(ours).transform("first")
        joins = ours != ours.groupby(theirs).transform("first")
        if not headed or any(other is one for one in headed) or (splits.any() and joins.any()):
            _require_agreement(sheet, best, other, splits | joins)
    return best


def _differ(one: Reading, other: Reading) -> pd.Series:
    """Where their labels do, or where a strange diagnosis would have to be of both classes."""
    differs = one.labels.where(one.labels >= 0) + other.labels.where(other.labels >= 0) == 1
    if other.has_words:
        strange = other.values[(other.labels == UNRECOGNISED) & (one.labels >= 0)]
        strange = strange[~map_distinct(strange, mentions_melanoma).astype(bool)]
        differs[strange.index] = one.labels[strange.index].groupby(strange).transform("std") > 0
    return differs


def _check_codes(sheet: Sheet, reading: Reading) -> None:
    """Codes that follow the label but deny some of its positives may be the histology beside a
    clinical guess. A column that only says whether there is a histology denies none."""
    if any(map(_OF_HISTOLOGY.search, reading.columns)):
        return
    for name in filter(_OF_DIAGNOSES.search, free_columns(sheet)):
        codes = sheet.rows[name][reading.labels.notna()]
        codes = codes[map_distinct(codes, meaning) != Meaning.MISSING]
        short = is_answers(sheet, name) or codes.str.len().max() <= 3
        if short and name not in reading.columns and 1 < codes.nunique() <= len(codes) ** 0.5:
            said = reading.labels[codes.index] == 1
            implied = said.groupby(codes).transform("mean") > 0.5
            if implied.nunique() > 1 and said.corr(implied) > 0.5:
                other = Reading(f"column {sheet.titles[name]!r}", [name], codes, implied)
                _require_agreement(sheet, reading, other, said & ~implied)


def _require_agreement(sheet: Sheet, one: Reading, other: Reading, differs: pd.Series) -> None:
    if differs.any():
        row = differs.idxmax()
        raise GpufeatError(
            f"In {sheet.name}, {one.title} and {other.title} could both be the label, and they "
            f"disagree in row {row}: {one.values[row]!r} and {other.values[row]!r}. Choose one "
            f"with {option('--label-column')}."
        )


def _check_choice(sheet: Sheet, chosen: Reading, options: LabelOptions) -> None:
    """A chosen column's values do not become negative against the diagnoses beside them."""
    codes = not options.positive and marks_melanoma(chosen.columns[0]) and not chosen.has_words
    if not codes and not kinds_asked(options.positive):
        return
    for other in witnesses(sheet, options, chosen.columns):
        theirs = other.labels[other.labels >= 0]
        ours = chosen.labels[theirs.index]
        agrees = (ours == theirs)[ours >= 0]
        if codes:  # as when classes are numbered by the alphabet
            inverted = theirs.nunique() > 1 and len(agrees) and not agrees.any()
            against = chosen.values_of(0) if inverted else []
        else:  # a clinical guess errs here and there, but not on every row of a common value
            by_value = theirs[ours == UNRECOGNISED].groupby(chosen.values)
            sure = (by_value.min() == 1) & (agrees.all() | (by_value.size() > 4))
            against = sure.index[sure].tolist()
        if against:
            raise GpufeatError(
                f"In {sheet.name}, {abridged(map(repr, against))} in {chosen.title} would be "
                f"negative, but {other.title} makes those rows positive. Name the positive values "
                f"with {option('--positive')}, or choose that column with "
                f"{option('--label-column')}."
            )


def _unless_any_cancer(reading: Reading, others: list[Reading]) -> Reading:
    """Beside named carcinomas, "malignant" leaves the kind of cancer open."""
    name = reading.columns[0]
    worded = reading.has_words or name in MALIGNANCY_COLUMNS or meaning(name) is Meaning.MALIGNANT
    if worded and _includes_other_cancers(reading, others):
        return replace(reading, labels=reading.labels.replace(1, MAYBE))
    return reading


def _includes_other_cancers(reading: Reading, others: list[Reading]) -> bool:
    """Whether another column shows that a bare yes or "malignant" includes carcinomas."""
    if any(map(mentions_melanoma, [reading.columns[0], *reading.values_of(1)])):
        return False
    cancers = (map_distinct(other.values, meaning) == Meaning.OTHER_CANCER for other in others)
    return any((reading.labels[rows] == 1).mean() > 0.5 for rows in cancers)


def _target_of_splits(sheet: Sheet, asked: set[str]) -> Target | None:
    """What the file records, or else the diagnoses that were asked for."""
    named: Target | None = None
    if asked and all(map(names_a_diagnosis, asked)):
        named = {"column": None, "positive": sorted(asked)}
    if SPLITS_TARGET not in sheet.rows:
        return named
    recorded = from_words(sheet.rows[SPLITS_TARGET].max())
    if named and conflict(recorded, named):
        raise GpufeatError(
            f"In {sheet.name}, the label 1 means “{in_words(recorded)}”, and not "
            f"“{in_words(named)}”. Drop {option('--positive')}, or make the split again with it."
        )
    return recorded


def target_of(sheet: Sheet, reading: Reading, options: LabelOptions) -> Target:
    name, values, asked = reading.columns[0], reading.values.unique(), set(options.positive)
    named = set(filter(names_a_diagnosis, asked))
    if sheet.is_splits and name == "label" and (stated := _target_of_splits(sheet, asked)):
        return stated
    if is_yes_or_no(value for value in values if normalized(value) != "-1"):
        negative = heads_the_negative_class(name)
        if Meaning.NO in map(meaning, reading.values_of(1)):
            inverted = negative or not (options.label_column or marks_melanoma(name))
            return MELANOMA if inverted else {"column": name, "positive": ["no"]}
        if meaning(name) in (Meaning.OTHER_CANCER, Meaning.BENIGN):
            return {"column": None, "positive": [usual_name(name)]}
        if negative or (options.label_column and not marks_melanoma(name)):
            return {"column": name, "positive": ["yes"]}
    elif asked:
        codes = asked & set(map(usual_name, values)) - named
        spared = Meaning.MELANOMA in map(meaning, reading.values_of(0))
        if not spared and all(map(mentions_melanoma, named | codes)):
            return MELANOMA
        diagnoses = not codes or Meaning.MELANOMA in map(meaning, values)
        return {"column": None if diagnoses else name, "positive": sorted(named | codes)}
    others = witnesses(sheet, LabelOptions(), [name]) if options.label_column else []
    any_cancer = _includes_other_cancers(reading, others)
    return {"column": None, "positive": ["malignant"]} if any_cancer else MELANOMA
