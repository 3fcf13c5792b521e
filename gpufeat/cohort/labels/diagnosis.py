"""Which column of a sheet holds the diagnosis, and which question it answers."""

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.readings import (
    Reading,
    marks_melanoma,
    read_column,
    read_hierarchy,
    read_ticks,
)
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    LABEL_COLUMNS,
    MALIGNANCY_COLUMNS,
    Meaning,
    heads_a_class,
    heads_the_negative_class,
    is_yes_or_no,
    meaning,
    mentions_melanoma,
    names_a_diagnosis,
    normalized,
    speaks_of_an_id,
    usual_name,
)
from gpufeat.cohort.target import MELANOMA, Target
from gpufeat.errors import GpufeatError, option

_FEW = 5000  # distinct values of a column: more are names or measurements, not diagnoses
_MELANOMAS = {Meaning.MELANOMA, Meaning.MALIGNANT}


class NoLabelColumn(GpufeatError):
    """The sheet may still serve for what it says about other sheets' images."""


def read_diagnoses(sheet: Sheet, options: LabelOptions) -> Reading:
    readings = _candidates(sheet, options)
    if options.multiclass:
        readings = [reading.as_classes() for reading in readings]
    if options.positive:
        readings = [reading for reading in readings if reading.labels.any()] or readings
    sound = [reading for reading in readings if not reading.doubt]
    if not sound:
        raise GpufeatError(f"In {sheet.name}, {readings[0].doubt}")
    for other in readings:
        if other is not sound[0] and (differs := _differ(sound[0], other, options)).any():
            raise GpufeatError(
                f"In {sheet.name}, {sound[0].title} and {other.title} could both be the label, "
                f"and they disagree in row {differs.idxmax()}. Choose one with "
                f"{option('--label-column')}."
            )
    best = max(sound, key=lambda reading: (reading.labels.count(), _has_words(reading)))
    chosen = options.label_column or options.positive or options.multiclass
    if not chosen and (witness := _shows_other_cancers(sheet, best)):
        raise GpufeatError(
            f"In {sheet.name}, {best.title} means any cancer, as column {witness!r} shows. For "
            f"melanoma, give {option('--label-column')} a column of diagnoses; for any cancer, "
            f"give {option('--label-column')} {sheet.titles[best.columns[0]]!r}."
        )
    if not (options.positive or options.multiclass) and (witness := _shows_inversion(sheet, best)):
        raise GpufeatError(
            f"In {sheet.name}, the melanomas of column {witness!r} are all negative by "
            f"{best.title}. Give {option('--label-column')} {witness!r}, or name its code with "
            f"{option('--positive')}."
        )
    return best


def target_of(sheet: Sheet, reading: Reading, options: LabelOptions) -> Target:
    name, values = reading.columns[0], reading.values.unique()
    found = reading.values[reading.labels == 1].unique()
    if is_yes_or_no(value for value in values if normalized(value) != "-1"):
        if any(meaning(value) is Meaning.NO for value in found):
            negative = heads_the_negative_class(name) or not options.label_column
            return (
                MELANOMA
                if negative and not marks_melanoma(name)
                else {"column": name, "positive": ["no"]}
            )
        if meaning(name) in (Meaning.OTHER_CANCER, Meaning.BENIGN):
            return {"column": None, "positive": [usual_name(name)]}
        if heads_the_negative_class(name) or (options.label_column and not marks_melanoma(name)):
            return {"column": name, "positive": ["yes"]}
    elif options.positive:
        named = {value for value in options.positive if names_a_diagnosis(value)}
        codes = set(options.positive) & set(map(usual_name, values)) - named
        others = reading.values[reading.labels == 0].unique()
        spares_melanomas = Meaning.MELANOMA in map(meaning, others)
        if not spares_melanomas and all(map(mentions_melanoma, named | codes)):
            return MELANOMA
        diagnoses = not codes or Meaning.MELANOMA in map(meaning, values)
        return {"column": None if diagnoses else name, "positive": sorted(named | codes)}
    any_cancer = _shows_other_cancers(sheet, reading)
    return {"column": None, "positive": ["malignant"]} if any_cancer else MELANOMA


def _differ(one: Reading, other: Reading, options: LabelOptions) -> pd.Series:
    if not options.multiclass:
        return (one.labels - other.labels).abs() == 1
    known = one.labels.notna() & other.labels.notna()
    ours, theirs = (
        map_distinct(reading.values[known], usual_name).factorize()[0] for reading in (one, other)
    )
    return pd.Series(ours != theirs, known.index[known])


def _has_words(reading: Reading) -> bool:
    return any(map(names_a_diagnosis, reading.values.unique()))


def _shows_other_cancers(sheet: Sheet, reading: Reading) -> str | None:
    """The title of a column in which a bare yes or "malignant" turns out to include carcinomas."""
    name, positive = reading.columns[0], reading.labels == 1
    if mentions_melanoma(name) or any(map(mentions_melanoma, reading.values[positive].unique())):
        return None
    for other in _free_columns(sheet):
        values = sheet.rows[other]
        sign = Meaning.YES if meaning(other) is Meaning.OTHER_CANCER else Meaning.OTHER_CANCER
        cancers = [value for value in values[positive].unique()[:_FEW] if meaning(value) is sign]
        if cancers and reading.labels[values.isin(cancers)].mean() > 0.5:
            return sheet.titles[other]
    return None


def _shows_inversion(sheet: Sheet, reading: Reading) -> str | None:
    """Classes that are numbered by the alphabet make melanoma 0 and nevus 1."""
    if not marks_melanoma(reading.columns[0]) or not is_yes_or_no(reading.values.unique()):
        return None
    for other in _free_columns(sheet):
        positive, negative = (
            set(map(meaning, sheet.rows[other][reading.labels == side].unique()[:_FEW]))
            for side in (1, 0)
        )
        if Meaning.BENIGN in positive and (negative - positive) & _MELANOMAS:
            return sheet.titles[other]
    return None


def _free_columns(sheet: Sheet) -> list[str]:
    """All that may hold diagnoses. `lesion` may; `patient` never does, whatever its initials."""
    others = (name for name in sheet.rows if name != sheet.id_column)
    return [name for name in others if name == "lesion" or not speaks_of_an_id(sheet.titles[name])]


def _candidates(sheet: Sheet, options: LabelOptions) -> list[Reading]:
    column = normalized(options.label_column or "")
    if column and column not in sheet.rows:
        raise NoLabelColumn(
            f"{sheet.name} has no column {column!r}. Give {option('--label-column')} one of: "
            f"{sheet.list_columns()}."
        )
    if column in ("", "diagnosis 2") and {"diagnosis 1", "diagnosis 2"} <= set(sheet.rows):
        return [read_hierarchy(sheet, options)]
    ticked = _ticked_columns(sheet, options.multiclass)
    melanoma = [name for name in ticked if meaning(name) is Meaning.MELANOMA]
    if column and (column not in melanoma or len(melanoma) > 1):
        return [read_column(sheet, column, options)]
    names = [] if column else _named(sheet, LABEL_COLUMNS - set(ticked))
    if len(ticked) > 1 if options.multiclass else melanoma:
        ticks = read_ticks(sheet, ticked, options)
        return [ticks, *(read_column(sheet, name, options) for name in names)]
    names = names or melanoma or _named(sheet, MALIGNANCY_COLUMNS) or _by_content(sheet, options)
    return [read_column(sheet, name, options) for name in names]


def _named(sheet: Sheet, wanted: frozenset[str]) -> list[str]:
    return [
        name for name, title in sheet.titles.items() if normalized(title.split("#")[0]) in wanted
    ]


def _by_content(sheet: Sheet, options: LabelOptions) -> list[str]:
    def wanted(value: str) -> bool:
        if options.positive:
            return usual_name(value) in options.positive or (
                "melanoma" in options.positive and meaning(value) is Meaning.MELANOMA
            )
        return names_a_diagnosis(value)

    others = _free_columns(sheet)
    found = [name for name in others if any(map(wanted, sheet.rows[name].unique()[:_FEW]))]
    found = found or [name for name in others if name != "lesion"]
    if len(found) != 1:
        raise NoLabelColumn(
            f"Cannot tell which column of {sheet.name} is the diagnosis. Give "
            f"{option('--label-column')} one of: {sheet.list_columns()}."
        )
    reading = read_column(sheet, found[0], options)
    if reading.doubt and not (options.multiclass and options.single_source):
        raise NoLabelColumn(f"In {sheet.name}, {reading.doubt}")
    return found


def _ticked_columns(sheet: Sheet, multiclass: bool) -> list[str]:
    """Columns of ticks that are named after a diagnosis, or that only tick what those leave."""

    def ticks(name: str) -> pd.Series:
        return map_distinct(sheet.rows[name], meaning) == Meaning.YES

    names = [name for name in _free_columns(sheet) if is_yes_or_no(sheet.rows[name].unique())]
    sure = [name for name in names if heads_a_class(sheet.titles[name])]
    unsure = [n for n in names if n not in sure and (multiclass or meaning(n) is Meaning.MELANOMA)]
    if unsure and len(sure + unsure) > 1:
        taken = sum(map(ticks, sure or unsure)) > (0 if sure else 1)
        sure += [name for name in unsure if ticks(name).any() and not (ticks(name) & taken).any()]
    return [name for name in names if name in sure]
