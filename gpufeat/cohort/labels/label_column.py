"""Which column of a sheet is the label. Where two could be, the user is asked."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.labels import vocabulary as terms
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.layouts import layout_of, read_hierarchy
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.values import OPEN, Reading, Rules, holds_diagnoses, spelled_out
from gpufeat.cohort.labels.vocabulary import Meaning, has_word, is_listed, is_yes_or_no, meaning
from gpufeat.cohort.questions import ask
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged, tallied


def find_labels(sheets: dict[int, Sheet], rules: Rules) -> dict[int, Reading]:
    """By the sheet's number. A file of ages or lesion ids only describes what another labels."""
    found = {n: _find_label(one, rules) for n, one in sheets.items() if diagnosis_columns(one)}
    for number, sheet in sheets.items():
        if _free_columns(sheet) and _is_apart(sheet, [sheets[n] for n in found]):
            found[number] = _find_label(sheet, rules)
    if not found and not all(sheet.is_splits for sheet in sheets.values()):
        raise no_such_column(sheets.values(), "of labels", "--labels")
    if not (doubts := [doubt for _, doubt in found.values() if doubt]):
        return {number: reading for number, (reading, _) in found.items()}
    best = max(found, key=lambda number: _promise(sheets[number], found[number][0]))
    title, values = sheets[best].titles[found[best][0].columns[0]], tallied(found[best][0].written)
    question = f"Which column is the label? {' '.join(doubts)}"
    ask(f"{question} We suggest {title!r}, which holds {values}.", ("--label-column", title))
    return read_named(sheets, title, rules)


def read_named(sheets: dict[int, Sheet], title: str, rules: Rules) -> dict[int, Reading]:
    """A file of other images may have another header, if it has only one column of diagnoses."""
    name = terms.normalized(title)
    read = {n: read_column(one, name, rules) for n, one in sheets.items() if name in one.rows}
    having = [sheets[number] for number in read]
    diagnoses = any(holds_diagnoses(one.values) for one in read.values())
    for number, sheet in sheets.items():
        if _is_apart(sheet, having):
            if not diagnoses or len(others := diagnosis_columns(sheet)) != 1:
                lacking = [sheet] if read else list(sheets.values())
                raise no_such_column(lacking, repr(title), "--label-column")
            read[number] = rules.column(sheet, others[0])
    return read


def no_such_column(sheets: Iterable[Sheet], name: str, flag: str) -> GpufeatError:
    known = " ".join(f"The columns of {one.name} are {one.list_columns()}." for one in sheets)
    return GpufeatError(f"There is no column {name} for {option(flag)}. {known}")


def _is_apart(sheet: Sheet, others: list[Sheet]) -> bool:
    return all(other is not sheet and set(sheet.ids).isdisjoint(other.ids) for other in others)


def _free_columns(sheet: Sheet) -> list[str]:
    """The filled ones beside the ids and the split. `lesion` may be a diagnosis, and not an id."""
    titles = {"label": "label"} if sheet.is_splits else sheet.titles
    names = [n for n in titles if n not in (sheet.id_column, "split") and any(sheet.rows[n])]
    is_id = {n: n != "lesion" or not holds_diagnoses(sheet.rows[n]) for n in names}
    return [name for name in names if not (terms.subject_of(titles[name]) and is_id[name])]


def diagnosis_columns(sheet: Sheet) -> list[str]:
    """Those whose header or values say that they could be the label."""

    def could_be(name: str) -> bool:
        title, values = sheet.titles[name], spelled_out(sheet, name)
        ticks = terms.mentions_a_diagnosis(title) and is_yes_or_no(values.unique())
        return ticks or _of_laboratory(title) or _is_headed(title) or holds_diagnoses(values)

    return list(filter(could_be, _free_columns(sheet)))


def _of_laboratory(name: str) -> bool:
    return has_word("laboratory", name) and not has_word("procedure", name)


def _is_headed(title: str) -> bool:
    return is_listed("label header", title) or is_listed("histology header", title)


def read_column(sheet: Sheet, name: str, rules: Rules) -> Reading:
    """That column, or the hierarchy or the ticks that it is the main part of."""
    if sheet.is_splits and name == "label" and is_yes_or_no(sheet.rows[name].unique()):
        if rules.multiclass:
            raise GpufeatError(
                f"{sheet.name} holds only the labels 0 and 1. Leave out {option('--multiclass')}, "
                "or split again with it."
            )
        rules = Rules()  # its 1 is positive in any case
    if name == layout_of(sheet).get("label") == "diagnosis 2" and not rules.multiclass:
        return read_hierarchy(sheet, rules)
    ticks = _read_ticks(sheet, rules) if terms.mentions_melanoma(name) else None
    return ticks if ticks and name in ticks.columns else rules.column(sheet, name)


def _find_label(sheet: Sheet, rules: Rules) -> tuple[Reading, str | None]:
    """The label. Or else our best guess, and why it is in doubt."""
    free, known = _free_columns(sheet), layout_of(sheet).get("label")
    if known or len(free) == 1:
        return read_column(sheet, known or free[0], rules), None
    ticks = _read_ticks(sheet, rules)
    names = [name for name in diagnosis_columns(sheet) if not (ticks and name in ticks.columns)]
    found = [*([ticks] if ticks else []), *(rules.column(sheet, name) for name in names)]
    found = [one for one in found if _can_answer(one, rules)] or found
    headed = [one for one in found if one is ticks or _is_headed(sheet.titles[one.columns[0]])]
    doubt: str | None = f"The columns of {sheet.name} are {sheet.list_columns()}."
    if headed:
        best = max(headed, key=lambda one: (one.labels.count(), one.values.nunique()))
        rivals = [one for one in found if one is not best]
        doubts = (_disagreement(sheet, best, one, rules.multiclass) for one in rivals)
        if not (doubt := next(filter(None, doubts), None)):
            return best._replace(columns=sum((one.columns for one in rivals), best.columns)), None
    found = found or [rules.column(sheet, name) for name in free]
    return max(found, key=lambda one: _promise(sheet, one)), doubt


def _can_answer(reading: Reading, rules: Rules) -> bool:
    """Whether the column speaks of the positive class, or else has kinds that could be classes."""
    if rules.multiclass:
        return holds_diagnoses(reading.values) and Meaning.MALIGNANT not in reading.meanings(0)
    of_cancer = all(meaning(value) in terms.CANCERS for value in rules.positive)
    return reading.labels.isin([1, OPEN]).any() or (of_cancer and holds_diagnoses(reading.values))


def _disagreement(sheet: Sheet, best: Reading, other: Reading, multiclass: bool) -> str | None:
    """A value that is not understood cannot be said to agree."""
    ours, theirs = (
        map_distinct(r.values, terms.usual_name) if multiclass else r.labels for r in (best, other)
    )
    differs = ((ours != theirs) | (other.labels == OPEN)) & (best.labels + other.labels).notna()
    if Meaning.MALIGNANT in {meaning(other.columns[0]), *other.meanings(1)}:  # true of a carcinoma
        differs &= (theirs == 0) | (map_distinct(best.values, meaning) != Meaning.OTHER_CANCER)
    row = differs.idxmax()
    both = " and ".join(f"{one.title} has {one.values[row]!r}" for one in (best, other))
    return f"In row {row} of {sheet.name}, {both}." if differs[row] else None


def _promise(sheet: Sheet, reading: Reading) -> tuple[int, ...]:
    """The order of the suggestions. Of equals, the later column is likelier to be the result."""
    header = terms.bare_header(sheet.titles[reading.columns[0]])
    says_only_done = header.isalpha() and is_yes_or_no(reading.values.unique())
    return (
        header.split()[1:][-1:] == sheet.id_column.split()[1:][-1:] != [],  # Dx 2 for Image 2
        _of_laboratory(header) and not says_only_done,
        not has_word("provisional", header),
        holds_diagnoses(reading.values) + bool(reading.meanings(1)),
        holds_diagnoses(reading.values) or not has_word("attribute", header),
        sheet.rows.columns.get_loc(reading.columns[0]),
    )


def _read_ticks(sheet: Sheet, rules: Rules) -> Reading | None:
    """Columns of ticks that are named for diagnoses, as one column of those names. Others join
    them if they tick only the rows that those leave. None if a row has two of their ticks."""
    cells = {n: sheet.rows[n] for n in _free_columns(sheet) if is_yes_or_no(sheet.rows[n].unique())}
    bare = {name: terms.bare_header(sheet.titles[name]) for name in cells}
    melanoma = [name for name in cells if meaning(bare[name]) is Meaning.MELANOMA]
    names = [name for name in cells if terms.names_a_diagnosis(bare[name]) or name == "unk"]
    names = list(dict.fromkeys(melanoma + names)) or list(cells)
    said = pd.DataFrame({name: map_distinct(column, meaning) for name, column in cells.items()})
    ticks = (said[names] == Meaning.YES).sum(axis=1)
    if len(names) < 2 or not (melanoma or rules.multiclass) or ticks.max() > 1:
        return None
    names += [n for n in cells if n not in names and ticks[said[n] == Meaning.YES].max() == 0]
    # ISIC 2017 leaves its nevi unticked; a file with a column for unknowns ticks all it knows.
    ruled_out = (said[melanoma or names] == Meaning.NO).all(axis=1) & ("unk" not in names)
    titles = [sheet.titles[name] if bare[name] == name else bare[name] for name in names]
    titles += ["other" if rules.multiclass else "not melanoma", ""]
    first = np.c_[said[names] == Meaning.YES, ruled_out, np.ones(len(said), bool)].argmax(axis=1)
    if is_yes_or_no(rules.positive) and Meaning.NO not in map(meaning, rules.positive):
        rules = replace(rules, positive=())
    written = pd.Series(np.array(titles, object)[first], said.index, object)
    return rules.read(f"ticks under {abridged(titles[:-2], 9)}", names, written)
