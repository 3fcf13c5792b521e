"""A column of the label files that is read in place of the diagnosis."""

from dataclasses import dataclass, replace

import pandas as pd

from gpufeat.cohort.labels.candidates import holds_diagnoses
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.diagnosis import read_diagnoses
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.readings import Reading, spelled_out
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import is_missing, is_yes_or_no, normalized, usual_name
from gpufeat.errors import GpufeatError, option

NONE = ("none", "nil")  # of an outcome, these may be its lowest grade


class _Values(Reading):
    def describe(self, multiclass: bool) -> str:
        return f"the outcome comes from {self.title}."


@dataclass(frozen=True)
class OutcomeColumn:
    name: str
    order: tuple[str, ...] = ()  # its values from low to high, if the user stated them

    def read(
        self, sheets: list[Sheet], options: LabelOptions
    ) -> tuple[dict[int, Reading], LabelOptions]:
        """By the sheet's number. Diagnoses are positive or negative, as they are everywhere. Other
        values are kept apart as classes are, and the options that are returned say so."""
        name = normalized(self.name)
        having = {number: sheet for number, sheet in enumerate(sheets) if name in sheet.rows}
        if not having:
            known = "; ".join(f"{sheet.name} has {sheet.list_columns()}" for sheet in sheets)
            raise GpufeatError(
                f"{option('--outcome')}: the labels have no column {self.name!r}. {known}."
            )
        options = replace(options, label_column=name)
        if self.order or not any(holds_diagnoses(spelled_out(s, name)) for s in having.values()):
            values = {number: self._values(sheet, name) for number, sheet in having.items()}
            return values, replace(options, multiclass=True, positive=())
        readings = {number: read_diagnoses(sheet, options) for number, sheet in having.items()}
        for number, reading in readings.items():
            if reading.doubt:
                raise GpufeatError(f"In {sheets[number].name}, {reading.doubt}")
        return readings, options

    def _values(self, sheet: Sheet, name: str) -> Reading:
        answers = spelled_out(sheet, name)
        values = answers if is_yes_or_no(answers.unique()) and not self.order else sheet.rows[name]
        grades = {*NONE, *map(usual_name, self.order)} - {""}
        signs = ("-", "−") if (values == "+").any() else ()
        unknown = map_distinct(
            values, lambda v: is_missing(v) and usual_name(v) not in grades and v not in signs
        )
        labels = pd.Series(0.0, values.index).mask(unknown.astype(bool))
        return _Values(f"column {sheet.titles[name]!r}", [name], values, labels)
