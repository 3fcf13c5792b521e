"""What a user said about how to read the labels."""

from dataclasses import dataclass, field, replace
from typing import Self

from gpufeat.cohort.labels.vocabulary import normalized
from gpufeat.cohort.target import MELANOMA, Target


@dataclass(frozen=True)
class LabelOptions:
    id_column: str | None = None
    label_column: str | None = None
    positive: list[str] = field(default_factory=list)  # under their usual names
    multiclass: bool = False
    group: list[str] = field(default_factory=list)
    not_group: list[str] = field(default_factory=list)
    single_source: bool = True  # among several files, one may hold only ages or the like

    def asking(self, question: Target | None) -> Self:
        """With a model's question, unless these options ask another."""
        if not question or question == MELANOMA or self.positive:
            return self
        column = self.label_column or question["column"]
        if "classes" in question:
            return replace(self, multiclass=True, label_column=column)
        if self.multiclass:
            return self
        if question["column"] not in (None, normalized(column or "")):
            return self
        return replace(self, label_column=column, positive=question["positive"])
