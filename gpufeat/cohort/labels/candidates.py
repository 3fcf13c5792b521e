"""Which columns of a sheet could hold the label."""

import re

import pandas as pd

from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.readings import (
    Reading,
    is_answers,
    read_column,
    read_hierarchy,
    read_ticks,
    spelled_out,
)
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    asks_for_melanoma,
    heads_a_class,
    heads_the_label,
    is_of_another_lesion,
    meaning,
    names_a_diagnosis,
    normalized,
    subject_of,
    usual_name,
)
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import has_image_extension

_COMMONEST = 100  # values, by which a column is judged
_OF_ANYTHING = ("other", "others", "miscellaneous", "normal", "healthy", "scar", "inf")


class NoLabelColumn(GpufeatError):
    """The sheet may still serve for what it says about other sheets' images."""

    def __init__(self, sheet: Sheet, problem: str) -> None:
        super().__init__(
            f"{problem} Give {option('--label-column')} one of: {sheet.list_columns()}."
        )


def candidates(sheet: Sheet, options: LabelOptions, alone: bool) -> list[Reading]:
    """The chosen column, or all that qualify. The sheet is `alone` if no other file is given."""
    chosen = normalized(options.label_column or "")
    if chosen and chosen not in sheet.rows:
        raise NoLabelColumn(sheet, f"{sheet.name} has no column {chosen!r}.")
    if chosen in ("", "diagnosis 2") and {"diagnosis 1", "diagnosis 2"} <= set(sheet.rows):
        return [read_hierarchy(sheet, options)]
    answers = [name for name in free_columns(sheet) if is_answers(sheet, name)]
    ticked = _ticked_columns(sheet, answers, options.multiclass)
    if chosen and [chosen] != [name for name in ticked if meaning(name) is Meaning.MELANOMA]:
        return [read_column(sheet, chosen, options)]
    found = [read_ticks(sheet, ticked, options)] if ticked else []
    if chosen:
        return found
    headed = [name for name in sheet.rows if heads_the_label(sheet.titles[name])]
    if not (options.multiclass and headed):
        headed += [name for name in answers if asks_for_melanoma(sheet.titles[name])]
    headed = [name for name in dict.fromkeys(headed) if name not in ticked]
    found += [read_column(sheet, name, options) for name in headed]
    found += witnesses(sheet, options, [*ticked, *headed])
    # Ticks for a carcinoma say nothing about the rows that they leave.
    telling = ticked or any(meaning(one.columns[0]) is not Meaning.OTHER_CANCER for one in found)
    return found if telling or (found and options.positive) else [_only(sheet, options, alone)]


def witnesses(sheet: Sheet, options: LabelOptions, but: list[str]) -> list[Reading]:
    """The other columns whose values name diagnoses, and ticks for other cancers."""
    names = [name for name in free_columns(sheet) if name not in but]
    cancers = [n for n in names if meaning(n) is Meaning.OTHER_CANCER and not options.multiclass]
    return [
        *(read_column(sheet, n, options) for n in names if holds_diagnoses(spelled_out(sheet, n))),
        *(read_ticks(sheet, [name], options) for name in cancers if is_answers(sheet, name)),
    ]


def free_columns(sheet: Sheet) -> list[str]:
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
    telling = [v for v in named if len(v.encode()) > 2 and normalized(v) not in _OF_ANYTHING]
    kinds = set(map(meaning, named))
    if all(value.startswith("C44") for value in telling):  # also the code for skin as a site
        return len(named) == len(common) and Meaning.MELANOMA in kinds and len(kinds) > 1
    if kinds == {Meaning.BENIGN} and not re.search("(?i)n.?.v|benign|erato", " ".join(telling)):
        return False  # a patient's other diseases
    recurs = any(named[value] > 1 and "melanom" in value.casefold() for value in telling)
    return recurs or sum(named[value] for value in telling) >= 0.3 * sum(common.values())


def _is_path(value: str) -> bool:
    return has_image_extension(value) or bool(re.search(r"[/\\].*[/\\]\S+$", value))


def _only(sheet: Sheet, options: LabelOptions, alone: bool) -> Reading:
    """The column with a value that was asked for, or else the only one that there is."""
    free, positive = free_columns(sheet), set(options.positive)
    asked = [n for n in free if positive & set(map(usual_name, sheet.rows[n].unique()[:5000]))]
    names = asked or [name for name in free if not subject_of(sheet.titles[name])]
    # Among several files, a lone column may as well hold ages.
    any_value_will_do = options.multiclass or (positive and not asked)
    if len(names) != 1 or (any_value_will_do and not alone):
        raise NoLabelColumn(sheet, f"Cannot tell which column of {sheet.name} is the diagnosis.")
    return read_column(sheet, names[0], options)


def _ticked_columns(sheet: Sheet, answers: list[str], multiclass: bool) -> list[str]:
    """Columns of ticks that are named after a diagnosis, or that only tick what those leave.
    There are none unless they answer the question."""

    def ticks(name: str) -> pd.Series:
        values = spelled_out(sheet, name)
        return values.isin([value for value in values.unique() if meaning(value) is Meaning.YES])

    melanoma = {name for name in answers if meaning(name) is Meaning.MELANOMA}
    sure = [name for name in answers if heads_a_class(sheet.titles[name])]
    unsure = [name for name in answers if name not in sure and (multiclass or name in melanoma)]
    if unsure and len(sure + unsure) > 1:
        taken = sum(map(ticks, sure or unsure)) > (0 if sure else 1)
        sure += [name for name in unsure if ticks(name).any() and not (ticks(name) & taken).any()]
    enough = len(sure) > 1 if multiclass else melanoma & set(sure)
    return [name for name in answers if enough and name in sure]
