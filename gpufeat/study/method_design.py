"""Evaluating a method, which is fitted anew for each fold, site or fixed split."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import require_learnable
from gpufeat.cohort.splits import Splits
from gpufeat.learn.figures import difference_as_text, in_sentence, titles
from gpufeat.learn.method import Method
from gpufeat.study.crossvalidation import CrossValidation, Progress, cross_validate
from gpufeat.study.examples import Examples
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.importances import mean_importances
from gpufeat.wording import listed


@dataclass(frozen=True, kw_only=True)
class MethodFindings(Findings):
    tuned: list[dict[str, Any]]  # each fit's settings
    inputs: list[Row]  # the features alone, each further source alone, and all together
    rivals: list[Row]

    def design(self) -> str:
        folds, repeats, arguments = self.folds, len(self.splits.folds), self.arguments
        if not self.splits.scored.all():
            design = (
                f"One model was fitted to the {(~self.splits.scored).sum():,} training and "
                f"validation images, and scored the {len(self.scored.labels):,} test images once."
            )
        elif column := arguments["leave-out"]:
            design = (
                f"Each of the {len(folds)} values of {column} was scored by a model of the others, "
                "and figures are the unweighted mean over the "
                f"{sum(not row.stored['too_small'] for row in folds)} that had enough cases."
            )
        else:
            pooled, column = self.scored.parts is None, arguments["split"]
            source = "come from the pooled scores" if pooled else "are the mean of the folds"
            kind = (
                f"the folds given in the column {column}" if column else "stratified random folds"
            )
            mean = f", as the mean of {repeats} repeats" if repeats > 1 else ""
            count = len(folds) // repeats
            design = f"Figures {source} of a nested {count}-fold cross-validation on {kind}{mean}."
        return f"{design} No group was both trained on and scored."

    def particulars(self) -> dict[str, Any]:
        return {
            "tuned": self.tuned,
            "comparison": [row.to_dict() for row in self.rivals],
            "inputs": [row.to_dict() for row in self.inputs],
            "importances": self.importances,
            "archives": self.archives,
        }

    def tables(self) -> list[Table]:
        return [
            Table("inputs", "What each input adds", self.inputs, "Gain when added"),
            Table("comparison", "Methods compared", self.rivals, "Against the best"),
            *super().tables(),
        ]

    def conclusions(self) -> list[str]:
        sentences, further = super().conclusions(), self.inputs[1:-1]
        base = "the image features and the other inputs" if further[1:] else "the image features"
        figure = in_sentence(titles(self.figures)[self.lead])
        for row in further:
            if not (gain := (row.gap or {}).get(self.lead)):
                continue
            verdict = "That is within what chance can explain."
            if gain["p"] is None:
                verdict = "There are too few cases to tell that from chance."
            elif gain["p"] < 0.05:
                verdict = f"That is a {'gain' if gain['difference'] > 0 else 'loss'} beyond chance."
            sentences.append(
                f"Adding {_input_title(row.stored['name'])} to {base} changes the {figure} by "
                f"{difference_as_text(gain)}. {verdict}"
            )
        return sentences


def evaluate_method(
    cohort: Cohort,
    examples: Examples,
    splits: Splits,
    methods: list[Method],
    arguments: dict[str, Any],
    workers: int | None,
    progress: Progress | None,
) -> MethodFindings:
    """Of the first of `methods`. Any others are its rivals."""
    for fit in splits.fits:
        require_learnable(cohort.extra, splits.train(*fit))
    (method, *rivals), methods = methods, list(dict.fromkeys(methods))
    fitted = cross_validate(examples, methods, splits, cohort.multiclass, workers, progress, method)
    own, results, crossed = fitted[0], dict(zip(methods, fitted, strict=True)), len(splits.fits) > 1
    chosen = {name: getattr(method, name) for name in ("select", "classifier", "sensitivity")}
    return MethodFindings(
        cohort=cohort,
        splits=splits,
        scored=own.scored,
        arguments=arguments | chosen | {"backend": "cuda" if method.library == "cuML" else "cpu"},
        method=method,
        selected=dict(zip(examples.columns, own.selected.round(6).tolist(), strict=True)),
        importances=mean_importances(own.importances, examples.columns, cohort.classes),
        archives=int(examples.archives.max()) + 1,
        tuned=own.tuned,
        inputs=_inputs(["features", *cohort.extra_sources], own, crossed) if own.alone else [],
        rivals=_rivals({rival: results[rival] for rival in rivals}, crossed) if rivals else [],
    )


def _rivals(results: dict[Method, CrossValidation], crossed: bool) -> list[Row]:
    lead = next(iter(results.values())).scored.figure_names[0]
    best = max(results.values(), key=lambda result: result.scored.estimates()[lead].value)
    rows = []
    for method, result in results.items():
        gap = None if result is best else result.scored.less(best.scored, crossed)
        features, name = float(result.selected.sum()), f"{method.select} + {method.classifier}"
        stored = {"select": method.select, "classifier": method.classifier, "against_best": gap}
        stored |= {"engine": method.library, "features": features}
        note = f"{features:,.0f} features, on {method.library}"
        rows.append(Row(name, result.scored.figures(), {}, gap, note, stored))
    return rows


def _inputs(names: list[str], result: CrossValidation, crossed: bool) -> list[Row]:
    """In metrics.json, `gain` is what all others add to a row, and `adds` what it adds to them."""
    whole, alone = result.scored, result.alone[: len(names)]
    without = result.alone[len(names) :] if names[2:] else alone[::-1]
    rows = []
    for name, own, others in zip_longest(names, alone, without):
        adds = whole.less(others, crossed) if others else None
        stored = {"name": name, "gain": whole.less(own, crossed), "adds": adds}
        rows.append(Row(f"Only {_input_title(name)}", own.figures(), gap=adds, stored=stored))
    stored = {"name": "together", "gain": None, "adds": None}
    return [*rows, Row("All together", whole.figures(), stored=stored)]


def _input_title(name: str) -> str:
    """Several columns are one source."""
    return "the image features" if name == "features" else listed(name.split(", "))
