"""A column of the label files that is read in place of the diagnosis."""

from dataclasses import dataclass, replace

from gpufeat.cohort.labels.label_column import no_such_column, read_column
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.values import Reading, Rules, holds_diagnoses
from gpufeat.cohort.labels.vocabulary import is_missing, is_yes_or_no, normalized, usual_name

NONE = ("none", "nil")  # of an outcome, these may be its lowest grade


@dataclass(frozen=True)
class OutcomeColumn:
    name: str
    order: tuple[str, ...] = ()  # its values from low to high, if the user stated them

    def read(self, sheets: dict[int, Sheet], rules: Rules) -> tuple[dict[int, Reading], Rules]:
        """Diagnoses are positive or negative, as they are everywhere. Other values are kept apart
        as classes are, and the rules that are returned say so."""
        name, grades = normalized(self.name), {*NONE, *map(usual_name, self.order)} - {""}
        read = {n: read_column(one, name, rules) for n, one in sheets.items() if name in one.rows}
        if not read:
            raise no_such_column(sheets.values(), repr(self.name), "--outcome")
        if not self.order and any(holds_diagnoses(one.values) for one in read.values()):
            return read, rules
        for number, one in read.items():
            # A legend's codes have an order, so the cells are taken as they are written.
            if self.order or not is_yes_or_no(one.values.unique()):
                one = rules.read(one.title, [name], sheets[number].rows[name])
            values = set(one.values)
            stated = {v for v in values if not is_missing(v) or usual_name(v) in grades}
            stated |= {"-", "−"} if "+" in values else set()
            read[number] = one._replace(labels=one.values.map(dict.fromkeys(stated, 0.0)))
        return read, replace(rules, multiclass=True)
