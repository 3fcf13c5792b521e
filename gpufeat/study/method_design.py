"""Evaluating a method, which is fitted anew for each fold, site or fixed split."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import require_learnable
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import split_part
from gpufeat.cohort.splits import Splits
from gpufeat.learn.figures import difference_as_text, in_sentence, titles
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import mean_auc
from gpufeat.study.crossvalidation import CrossValidation, Progress, cross_validate
from gpufeat.study.examples import Examples, Study
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.importances import mean_importances
from gpufeat.study.metrics import NO_CALL, Scored
from gpufeat.study.subgroups import clinical_inputs
from gpufeat.wording import listed

_TELLING_AUC, _FAR_BETTER = 0.7, 0.05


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
        sentences, further = [], self.inputs[1:-1]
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
                f"Adding {row.name.removeprefix('Only ')} to {base} changes the {figure} by "
                f"{difference_as_text(gain)}. {verdict}"
            )
        return [*sentences, *super().conclusions()]

    def cautions(self) -> list[str]:
        stated = bool(self.arguments["split"] or self.arguments["leave-out"])
        return [*super().cautions(), *_memorised(self.cohort, self.splits, stated)]


def evaluate_method(
    study: Study,
    examples: Examples,
    splits: Splits,
    methods: list[Method],
    arguments: dict[str, Any],
    workers: int | None,
    progress: Progress | None,
) -> MethodFindings:
    """Of the first of `methods`. Any others are its rivals."""
    cohort = study.cohort
    for fit in splits.fits:
        require_learnable(cohort.extra, splits.train(*fit))
    (method, *rivals), methods = methods, list(dict.fromkeys(methods))
    fitted = cross_validate(examples, methods, splits, cohort.multiclass, workers, progress, method)
    own, results, crossed = fitted[0], dict(zip(methods, fitted, strict=True)), len(splits.fits) > 1
    names = {name: listed(name.split(", ")) for name in examples.sources}
    names["features"] = "the image features"
    if study.base:
        names[examples.sources[-1]] = f"the model {examples.sources[-1]}"
    models = [f"{word} {title}" for word in ("Only", "Without") for title in names.values()]
    others = dict(zip(models, own.alone, strict=False))  # two sources need no "Without"
    others |= {_method_title(rival): results[rival].scored for rival in rivals}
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
        base=study.base,
        others=others,
        inputs=_inputs(names, own.scored, others, crossed) if own.alone else [],
        rivals=_rivals({rival: results[rival] for rival in rivals}, crossed) if rivals else [],
    )


def _rivals(results: dict[Method, CrossValidation], crossed: bool) -> list[Row]:
    lead = next(iter(results.values())).scored.figure_names[0]
    best = max(results.values(), key=lambda result: result.scored.figures()[lead]["value"] or 0)
    rows = []
    for method, result in results.items():
        gap = None if result is best else result.scored.less(best.scored, crossed)
        features = float(result.selected.sum())
        stored = {"select": method.select, "classifier": method.classifier, "against_best": gap}
        stored |= {"engine": method.library, "features": features}
        note = f"{features:,.0f} features, on {method.library}"
        rows.append(Row(_method_title(method), result.scored.figures(), {}, gap, note, stored))
    return rows


def _inputs(
    names: dict[str, str], whole: Scored, others: dict[str, Scored], crossed: bool
) -> list[Row]:
    """In metrics.json, `gain` is what all others add to a row, and `adds` what it adds to them."""
    rows, alone = [], [others[f"Only {title}"] for title in names.values()]
    for (name, title), own, last in zip(names.items(), alone, alone[::-1], strict=True):
        adds = whole.less(others.get(f"Without {title}", last), crossed)
        stored = {"name": name, "gain": whole.less(own, crossed), "adds": adds}
        rows.append(Row(f"Only {title}", own.figures(), gap=adds, stored=stored))
    stored = {"name": "together", "gain": None, "adds": None}
    return [*rows, Row("All together", whole.figures(), stored=stored)]


def _method_title(method: Method) -> str:
    return f"{method.select} + {method.classifier}"


def _memorised(cohort: Cohort, splits: Splits, stated_design: bool) -> Iterator[str]:
    """Sentences on numeric inputs that fit the training images far better than the test images."""
    sides = [(splits.train(*fit), splits.test(*fit)) for fit in splits.fits if stated_design]
    if "split" in cohort.details:  # it shows what another model saw, whatever our design is
        parts = map_distinct(cohort.details["split"].fillna(""), split_part).to_numpy()
        sides.insert(0, (parts == "train", parts == "test"))
    for name, column in clinical_inputs(cohort).select_dtypes(float).items() if sides else ():
        known, values = column.notna().to_numpy(), column.to_numpy()
        labels = np.unique(cohort.labels[known])
        fits = {
            k: mean_auc(cohort.labels[known] == k, values[known]) for k in labels if labels[1:].size
        }
        if max(fits.values(), default=0) < _TELLING_AUC:
            continue
        positive = 1 * (cohort.labels == max(fits, key=fits.__getitem__))
        scored = Scored.of(
            positive, cohort.groups, values[None], np.full((1, len(values)), NO_CALL)
        )
        for pair in sides:
            train, test = (scored[side & known].estimates().get("auc") for side in pair)
            if train and test and train.low > test.high and train.value > test.value + _FAR_BETTER:
                yield (
                    f"The input {name} alone has an AUC of {train.value:.3f} on training images, "
                    f"but {test.value:.3f} on test images. If it is the score of a model that was "
                    "trained on those images, it gets too much weight, and figures on them are too "
                    "high. Give out-of-fold scores for the training images."
                )
                break
