"""What every design finds: held-out scores, with the tables and sentences that follow from them.

The terminal, the report and metrics.json are all rendered from these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.splits import Splits
from gpufeat.cohort.subsets import subgroups
from gpufeat.learn.figures import Figures
from gpufeat.learn.libraries import versions
from gpufeat.learn.method import Method
from gpufeat.models.model import Model
from gpufeat.study import details
from gpufeat.study.importances import MeanImportances
from gpufeat.study.metrics import Scored
from gpufeat.study.pooling import FOLDS_AVERAGED, NO_PART
from gpufeat.study.provenance import InputFile, data_hash, input_files
from gpufeat.study.shortcuts import FILE_CLUES, Shortcuts, check_shortcuts, shortcut_warnings
from gpufeat.study.subgroups import clinical_inputs, cohort_table, differences
from gpufeat.wording import abridged, counted

TRAINED_ON = "trained on"
_RANKING = "auc", "pr_auc", "specificity_at_95_sensitivity", "spearman"
_OWN_COLUMNS = "id", "label", "group", "repeat", "fold", "predicted", "path"  # of predictions.csv


def aim_of(sensitivity: float | None) -> str:
    """What a threshold was chosen for."""
    return f"{100 * sensitivity:g}% sensitivity" if sensitivity else "the best balanced accuracy"


@dataclass(frozen=True)
class Row:
    """A line of a table: the figures of some of the images, or of another model."""

    name: str
    figures: Figures
    sizes: dict[str, int] = field(default_factory=dict)  # images, groups, and the positive ones
    gap: Figures | None = None  # the paired differences that the table's `gap_title` names
    note: str = ""
    stored: dict[str, Any] = field(default_factory=dict)  # its further keys in metrics.json

    @classmethod
    def of(cls, name: str, scored: Scored) -> Self:
        return cls(name, scored.figures(), scored.sizes())

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, **self.sizes, "figures": self.figures, **self.stored}


class Table(NamedTuple):
    key: str
    title: str
    rows: Sequence[Row]
    gap_title: str = ""
    printed: tuple[str, ...] = ()  # the figures that the terminal shows; by default the leading one


@dataclass(frozen=True, kw_only=True)
class Findings:
    cohort: Cohort  # with the images that were only trained on
    splits: Splits
    scored: Scored
    arguments: dict[str, Any]  # by command-line option
    method: Method | None = None  # None for outside scores
    model: Model | None = None  # if a trained one was tested
    selected: dict[str, float] = field(default_factory=dict)  # the share of fits that used a column
    importances: MeanImportances | None = None  # None for outside scores
    base: Model | None = None  # if training started from one
    others: dict[str, Scored] = field(default_factory=dict)  # the models in the tables, by name
    # What only one design has.
    particulars: dict[str, Any]  # its further keys in metrics.json
    own_tables: list[Table]
    own_conclusions: list[str]
    own_cautions: list[str]

    def conclusions(self) -> list[str]:
        if not (self.scored.binary and self.scored.has_calls):
            return self.own_conclusions
        mean = f"the mean over the {'sites' if self.splits.names else 'folds'}"
        whose = "that of these images" if self.scored.parts is None else mean
        lines = [line for by in self._by.items() for line in differences(self.scored, *by)]
        prevalence = f"{details.prevalence(self.scored):.1%}"
        lines.append(f"PPV and NPV assume a prevalence of {prevalence}, which is {whose}.")
        return [*self.own_conclusions, *lines]

    def heading(self) -> str:
        kind = self.splits.kind.capitalize()
        return f"{kind}: {self.method.describe()}" if self.method else kind

    @cached_property
    def tested(self) -> Cohort:
        return self.cohort.without(~self.splits.scored, TRAINED_ON)

    @cached_property
    def figures(self) -> Figures:
        return self.scored.figures()

    @cached_property
    def files(self) -> list[InputFile]:
        return input_files(self.cohort)

    @cached_property
    def data_sha256(self) -> str:
        return data_hash(self.cohort)

    @cached_property
    def versions(self) -> dict[str, str]:
        return versions(self.method.library if self.method and not self.model else "scikit-learn")

    @cached_property
    def fisher(self) -> dict[str, float]:
        return details.fisher(self.cohort) if self.method else {}

    @cached_property
    def shortcuts(self) -> Shortcuts:
        return check_shortcuts(self.cohort, self.arguments["seed"], FILE_CLUES)

    @property
    def told_apart(self) -> str:
        """Words to follow a shortcut's AUC, since an outcome has no classes."""
        return " for the outcome's upper half against its lower" if self.cohort.has_outcome else ""

    @cached_property
    def classes(self) -> list[Row]:
        """Each of several classes against the rest."""
        names = self.cohort.classes if self.scored.multiclass else []
        return [self._part(name, self.scored.against_rest(k)) for k, name in enumerate(names)]

    @cached_property
    def subgroups(self) -> dict[str, list[Row]]:
        return {
            by: [self._part(n, self.scored[(names == n).to_numpy()]) for n in names.cat.categories]
            for by, names in self._by.items()
        }

    @cached_property
    def _by(self) -> dict[str, pd.Series]:
        return {by: subgroups(self.tested.attributes(), by) for by in self.arguments["by"]}

    def _part(self, name: str, scored: Scored) -> Row:
        """A subset's pooled figures: a mean over sites would let one melanoma count as a site."""
        row = Row.of(name, replace(scored, parts=None))
        if scored.parts is None or self.splits.names:
            return row
        undefined = dict.fromkeys(("value", "low", "high"))  # pooling distorts these folds' ranks
        figures = {n: undefined if n in _RANKING else one for n, one in row.figures.items()}
        return replace(row, figures=figures)

    @cached_property
    def characteristics(self) -> pd.DataFrame:
        """The columns of `--by` and `--with`, under their names in predictions.csv."""
        inputs = clinical_inputs(self.tested)
        columns = {f"with_{name.replace(' ', '_')}": inputs[name] for name in inputs}
        taken = {*_OWN_COLUMNS, *columns, "site" if self.splits.names else ""}
        names = [f"by_{n}" if n in taken or n.startswith("score") else n for n in self._by]
        return pd.DataFrame(
            dict(zip(names, self._by.values(), strict=True)) | columns, inputs.index
        )

    @cached_property
    def cohort_table(self) -> dict[str, dict[str, list[Any]]]:
        return cohort_table(self.tested, self.characteristics)

    @cached_property
    def fold_numbers(self) -> np.ndarray:
        """The number that is shown for each fold: the user's own, if a column gave the folds."""
        return np.unique(self.cohort.images.get("fold", self.splits.folds.clip(0))).astype(int)

    @cached_property
    def folds(self) -> list[Row]:
        return [self._fold(*fit) for fit in self.splits.fits]

    def _fold(self, repeat: int, fold: int) -> Row:
        splits, parts = self.splits, self.scored.parts
        held, trained = splits.test(repeat, fold), int(splits.train(repeat, fold).sum())
        linked, rows = int((~held).sum()) - trained, held[splits.scored]
        site, number = splits.names[fold] if splits.names else None, int(self.fold_numbers[fold])
        name = f"fold {number}, repeat {repeat}" if len(splits.folds) > 1 else f"fold {number}"
        small = parts is not None and NO_PART in parts[repeat, rows]  # to be in the mean
        stored = {"name": site, "repeat": repeat, "fold": number, "linked": linked}
        return replace(
            Row.of(site or name, self.scored.repeat(repeat)[rows]),
            note=f"{linked:,} linked images were not used to train its model." if linked else "",
            stored=stored | {"trained_on": trained, "too_small": small},
        )

    def tables(self) -> list[Table]:
        """The tables of the terminal and the report. Those without rows are not shown."""
        shown = ("auc", "sensitivity", "specificity") if self.scored.binary else ()
        sites = f"Each {self.arguments.get('leave-out')}, scored by a model of the others"
        return [
            *self.own_tables,
            Table("sites", sites, self.folds if self.splits.names else []),
            Table("classes", "Each class against the rest", self.classes, printed=("sensitivity",)),
            *(Table("by", f"By {by}", rows, printed=shown) for by, rows in self.subgroups.items()),
        ]

    def averaging(self) -> list[str]:
        """Sentences on why the folds' figures are averaged, and on the parts that are not."""
        lines = [] if self.scored.parts is None or self.splits.names else [FOLDS_AVERAGED]
        small = (row for row in self.folds if row.stored["too_small"])
        if names := abridged(
            (f"{r.name} ({counted(r.sizes['images'], 'image')})" for r in small), 50
        ):
            lines.append(f"These have too few cases, and are not in the mean: {names}.")
        return lines

    def cautions(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        lines = shortcut_warnings(self.shortcuts.aucs, 0, self.told_apart) + self.averaging()
        name, guess = ("spearman", 0) if self.cohort.has_outcome else ("auc", 0.5)
        if (self.figures[name]["high"] or 1) < guess:
            lines.append(
                f"The {'AUC' if guess else 'correlation'} is clearly below the {guess} that "
                "guessing gives. Check whether the labels or the scores are reversed."
            )
        return [*lines, *self.own_cautions]
