"""Which columns of a sheet hold the diagnosis, and which question they answer."""

import re
from dataclasses import replace

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.readings import (
    MAYBE,
    UNRECOGNISED,
    Reading,
    kinds_asked,
    marks_melanoma,
    read_column,
    read_hierarchy,
    read_ticks,
    spelled_out,
    tallied,
)
from gpufeat.cohort.labels.sheet import Sheet, abridged
from gpufeat.cohort.labels.sources import is_splits_file
from gpufeat.cohort.labels.vocabulary import (
    LABEL_COLUMNS,
    MALIGNANCY_COLUMNS,
    Meaning,
    asks_for_melanoma,
    heads_a_class,
    heads_the_negative_class,
    is_of_another_lesion,
    is_yes_or_no,
    meaning,
    mentions_melanoma,
    names_a_diagnosis,
    normalized,
    subject_of,
    usual_name,
)
from gpufeat.cohort.target import MELANOMA, Target
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import has_image_extension

_COMMONEST = 100  # values, by which a column is judged
_OF_ANYTHING = ("other", "others", "miscellaneous", "normal", "healthy", "scar", "inf")


class NoLabelColumn(GpufeatError):
    """The sheet may still serve for what it says about other sheets' images."""


def read_diagnoses(sheet: Sheet, options: LabelOptions) -> Reading:
    """Its labels are 1, 0 or NaN. All columns that could be the label must agree."""
    readings = _candidates(sheet, options)
    if options.multiclass:
        return _classes(sheet, [reading.as_classes() for reading in readings])
    if options.positive:  # a column without the value asked for answers some other question
        by_kind = all(kinds_asked([value]) for value in options.positive)
        apt = [r for r in readings if (r.labels == 1).any() or (by_kind and r.has_words)]
        readings = apt or readings
    if all(reading.doubt for reading in readings):
        return readings[0]
    if options.label_column:
        _hear_witnesses(sheet, readings[0], options)
    elif not options.positive:
        readings = [_unless_any_cancer(sheet, reading, readings) for reading in readings]
    readings.sort(key=lambda one: ((one.labels >= 0).sum(), one.has_words), reverse=True)
    for place, one in enumerate(readings):
        for other in readings[place + 1 :]:
            _require_agreement(sheet, one, other, _differ(one, other))
    return _merged(readings, options)


def read_split_labels(sheet: Sheet, options: LabelOptions) -> Reading:
    """In the file of `gpufeat split`, 1 is positive whatever the question was."""
    if _is_answers(sheet, "label") and "0" not in options.positive:
        options = replace(options, positive=())
    reading = read_column(sheet, "label", options)
    return reading.as_classes() if options.multiclass else _merged([reading], options)


def _merged(readings: list[Reading], options: LabelOptions) -> Reading:
    """The first, with what the others know where it does not."""
    best, labels, values = readings[0], readings[0].labels, readings[0].values
    titles, doubt = [best.title], None
    for other in readings[1:]:
        if (better := other.labels > labels.fillna(UNRECOGNISED - 1)).any():
            labels, values = labels.mask(better, other.labels), values.mask(better, other.values)
            titles.append(other.title)
    if options.positive:
        labels = labels.mask(labels == UNRECOGNISED, 0)
    for one in reversed(readings):
        strange = (labels == UNRECOGNISED) & (one.labels == UNRECOGNISED)
        if strange.mean() > (0 if one is best else 0.5):
            doubt = (
                f"cannot tell whether {abridged(map(repr, one.values[strange].unique()))} in "
                f"{one.title} (first in row {strange.idxmax()}) means melanoma. Its values are "
                f"{tallied(one.values)}. Name each positive one with {option('--positive')}, or "
                f"another column with {option('--label-column')}."
            )
            if not all(map(str.isascii, one.values[strange].unique())):
                doubt += " If their letters look wrong, save the file as CSV (UTF-8) or xlsx."
    columns = list(dict.fromkeys(name for one in readings for name in one.columns))
    return Reading(", then ".join(titles), columns, values, labels.where(labels >= 0), doubt)


def _classes(sheet: Sheet, readings: list[Reading]) -> Reading:
    """A column that is headed as the label outweighs one that only splits or joins its classes."""
    headed = [one for one in readings if one.columns[0] in LABEL_COLUMNS or one.columns[1:]]
    best = max(headed or readings, key=lambda one: (one.labels.count(), one.has_words))
    for other in readings:
        known = best.labels.notna() & other.labels.notna()
        ours, theirs = (map_distinct(one.values[known], usual_name) for one in (best, other))
        splits, joins = (
            a != a.groupby(b).transform("first") for a, b in [(theirs, ours), (ours, theirs)]
        )
        if not headed or any(other is one for one in headed) or (splits.any() and joins.any()):
            _require_agreement(sheet, best, other, splits | joins)
    return best


def _differ(one: Reading, other: Reading) -> pd.Series:
    """Where their labels do, or where a strange diagnosis would have to be of both classes."""
    differs = (one.labels + other.labels == 1) & (one.labels >= 0) & (other.labels >= 0)
    if other.has_words:
        strange = (other.labels == UNRECOGNISED) & (one.labels >= 0)
        values = other.values[strange]
        both = one.labels[strange].groupby(values).transform("nunique") > 1
        differs[strange] = both.to_numpy(bool) & ~map_distinct(values, mentions_melanoma).to_numpy(
            bool
        )
    return differs


def _require_agreement(sheet: Sheet, one: Reading, other: Reading, differs: pd.Series) -> None:
    if differs.any():
        row = differs.idxmax()
        raise GpufeatError(
            f"In {sheet.name}, {one.title} and {other.title} could both be the label, and they "
            f"disagree in row {row}: {one.values[row]!r} and {other.values[row]!r}. Choose one "
            f"with {option('--label-column')}."
        )


def _hear_witnesses(sheet: Sheet, chosen: Reading, options: LabelOptions) -> None:
    """A chosen column's codes are not read against the diagnoses beside them."""
    codes = not options.positive and marks_melanoma(chosen.columns[0]) and not chosen.has_words
    if not codes and not kinds_asked(options.positive):
        return
    for other in _witnesses(sheet, options, chosen.columns):
        positive = other.labels[other.labels >= 0]
        said = chosen.labels[positive.index]
        agrees = (said == positive)[said >= 0]
        if codes and positive.nunique() > 1 and len(agrees) and not agrees.any():
            raise GpufeatError(
                f"In {sheet.name}, the melanomas of {other.title} are all negative by "
                f"{chosen.title}. Choose the former with {option('--label-column')}, or name the "
                f"code with {option('--positive')}."
            )
        by_value = positive[said == UNRECOGNISED].groupby(chosen.values).agg(["min", "size"])
        # A clinical guess errs here and there, but not on every row of a common value.
        against = by_value.index[(by_value["min"] == 1) & (agrees.all() | (by_value["size"] > 4))]
        if options.positive and len(against):
            raise GpufeatError(
                f"In {sheet.name}, {abridged(map(repr, against))} in {chosen.title} would be "
                f"negative, but {other.title} makes those rows positive. Add them with "
                f"{option('--positive')}, or choose that column with {option('--label-column')}."
            )


def _unless_any_cancer(sheet: Sheet, reading: Reading, readings: list[Reading]) -> Reading:
    """Beside named carcinomas, "malignant" leaves the kind open, and a bare yes is ambiguous."""
    if not (witness := _includes_other_cancers(reading, readings)):
        return reading
    if (
        reading.has_words
        or (name := reading.columns[0]) in MALIGNANCY_COLUMNS
        or meaning(name) is Meaning.MALIGNANT
    ):
        return replace(reading, labels=reading.labels.mask(reading.labels == 1, MAYBE))
    raise GpufeatError(
        f"In {sheet.name}, {reading.title} means any cancer, as column "
        f"{sheet.titles[witness]!r} shows. For melanoma, give {option('--label-column')} a column "
        f"of diagnoses; for any cancer, give {option('--label-column')} "
        f"{sheet.titles[reading.columns[0]]!r}."
    )


def _includes_other_cancers(reading: Reading, others: list[Reading]) -> str | None:
    """A column which shows that a bare yes or "malignant" includes carcinomas."""
    if any(
        map(mentions_melanoma, [reading.columns[0], *reading.values[reading.labels == 1].unique()])
    ):
        return None
    for other in others:
        cancers = [v for v in other.values.unique() if meaning(v) is Meaning.OTHER_CANCER]
        if cancers and (reading.labels[other.values.isin(cancers)] == 1).mean() > 0.5:
            return other.columns[0]
    return None


def target_of(sheet: Sheet, reading: Reading, options: LabelOptions) -> Target:
    name, values = reading.columns[0], reading.values.unique()
    found = reading.values[reading.labels == 1].unique()
    if (
        is_splits_file(sheet.rows)
        and options.positive
        and all(map(names_a_diagnosis, options.positive))
    ):
        return {"column": None, "positive": sorted(options.positive)}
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
    any_cancer = options.label_column and _includes_other_cancers(
        reading, _witnesses(sheet, LabelOptions(), [name])
    )
    return {"column": None, "positive": ["malignant"]} if any_cancer else MELANOMA


def _free_columns(sheet: Sheet) -> list[str]:
    """All that may hold this lesion's diagnosis. `patient` never does, whatever its initials."""
    return [
        name
        for name, title in sheet.titles.items()
        if name != sheet.id_column
        and subject_of(title) != "patient"
        and not (subject_of(title) and name.endswith("id"))
        and not is_of_another_lesion(title)
    ]


def holds_diagnoses(values: pd.Series) -> bool:
    """Neither a remark here and there counts, nor `other`, nor initials such as MM and SK."""
    counts = values.value_counts()
    common = {v: n for v, n in counts[:_COMMONEST].items() if meaning(v) is not Meaning.MISSING}
    named = {v: n for v, n in common.items() if names_a_diagnosis(v) and not _is_path(v)}
    telling = [
        value
        for value in named
        if len(value.encode()) > 2 and normalized(value) not in _OF_ANYTHING
    ]
    kinds = set(map(meaning, named))
    if all(
        value.startswith("C44") for value in telling
    ):  # which is also the code for skin as a site
        return len(named) == len(common) and Meaning.MELANOMA in kinds and len(kinds) > 1
    if kinds == {Meaning.BENIGN} and not re.search("(?i)n.?.v|benign|erato", " ".join(telling)):
        return False  # a patient's other diseases
    recurs = any(named[value] > 1 and "melanom" in value.casefold() for value in telling)
    return recurs or sum(named[value] for value in telling) >= 0.3 * sum(common.values())


def _is_path(value: str) -> bool:
    return has_image_extension(value) or bool(re.search(r"[/\\].*[/\\]\S+$", value))


def _witnesses(sheet: Sheet, options: LabelOptions, but: list[str]) -> list[Reading]:
    """The other columns whose values name diagnoses, and ticks for other cancers."""
    names = [name for name in _free_columns(sheet) if name not in but]
    worded = [name for name in names if holds_diagnoses(spelled_out(sheet, name, []))]
    cancers = [n for n in names if meaning(n) is Meaning.OTHER_CANCER and not options.multiclass]
    return [read_column(sheet, name, options) for name in worded] + [
        read_ticks(sheet, [name], options) for name in cancers if _is_answers(sheet, name)
    ]


def _is_answers(sheet: Sheet, name: str) -> bool:
    return is_yes_or_no(spelled_out(sheet, name, []).unique())


def _candidates(sheet: Sheet, options: LabelOptions) -> list[Reading]:
    column = normalized(options.label_column or "")
    if column and column not in sheet.rows:
        raise NoLabelColumn(
            f"{sheet.name} has no column {column!r}. Give {option('--label-column')} one of: "
            f"{sheet.list_columns()}."
        )
    if column in ("", "diagnosis 2") and {"diagnosis 1", "diagnosis 2"} <= set(sheet.rows):
        return [read_hierarchy(sheet, options)]
    answers = [name for name in _free_columns(sheet) if _is_answers(sheet, name)]
    ticked = _ticked_columns(sheet, answers, options.multiclass)
    melanoma = [name for name in ticked if meaning(name) is Meaning.MELANOMA]
    if column and (column not in melanoma or len(melanoma) > 1):
        return [read_column(sheet, column, options)]
    found = []
    if len(ticked) > 1 if options.multiclass else melanoma:
        found = [read_ticks(sheet, ticked, options)]
    if column:
        return found or [read_column(sheet, column, options)]
    taken = ticked if found else []
    headers = {name: normalized(sheet.titles[name].split("#")[0]) for name in sheet.rows}
    headed = [n for n in headers if headers[n] in LABEL_COLUMNS | MALIGNANCY_COLUMNS]
    asking = [name for name in answers if asks_for_melanoma(sheet.titles[name])]
    headed += [] if options.multiclass and headed else asking
    headed = [name for name in dict.fromkeys(headed) if name not in taken]
    found += [read_column(sheet, name, options) for name in headed]
    found += _witnesses(sheet, options, [*taken, *headed])
    if all(meaning(one.columns[0]) is Meaning.OTHER_CANCER and not taken for one in found):
        return found if found and options.positive else [_only_column(sheet, options)]
    return found


def _only_column(sheet: Sheet, options: LabelOptions) -> Reading:
    """The one with a value that was asked for, or else the only one that there is."""
    free = _free_columns(sheet)
    asked = [
        n
        for n in free
        if set(options.positive) & set(map(usual_name, sheet.rows[n].unique()[:5000]))
    ]
    names = asked or [name for name in free if not subject_of(sheet.titles[name])]
    # Among several files, a lone column may as well hold ages.
    any_value_will_do = options.multiclass or (options.positive and not asked)
    if len(names) != 1 or (any_value_will_do and not options.single_source):
        raise NoLabelColumn(
            f"Cannot tell which column of {sheet.name} is the diagnosis. Give "
            f"{option('--label-column')} one of: {sheet.list_columns()}."
        )
    return read_column(sheet, names[0], options)


def _ticked_columns(sheet: Sheet, answers: list[str], multiclass: bool) -> list[str]:
    """Columns of ticks that are named after a diagnosis, or that only tick what those leave."""

    def ticks(name: str) -> pd.Series:
        return map_distinct(spelled_out(sheet, name, []), meaning) == Meaning.YES

    sure = [name for name in answers if heads_a_class(sheet.titles[name])]
    unsure = [
        n for n in answers if n not in sure and (multiclass or meaning(n) is Meaning.MELANOMA)
    ]
    if unsure and len(sure + unsure) > 1:
        taken = sum(map(ticks, sure or unsure)) > (0 if sure else 1)
        sure += [name for name in unsure if ticks(name).any() and not (ticks(name) & taken).any()]
    return [name for name in answers if name in sure]
