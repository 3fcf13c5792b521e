"""The three kinds of evaluation: of a method, of a frozen model and of outside scores."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import require_learnable
from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.mixing import describe_mixing
from gpufeat.cohort.splits import (
    LEAKED,
    Splits,
    only_stated,
    only_test,
)
from gpufeat.cohort.tables import Table, as_list
from gpufeat.learn.figures import titles
from gpufeat.learn.method import Method
from gpufeat.models.model import Model
from gpufeat.study.crossvalidation import CrossValidation, Progress, cross_validate
from gpufeat.study.examples import Examples
from gpufeat.study.importances import importances, mean_importances
from gpufeat.study.metrics import Scored
from gpufeat.study.outside_scores import read_scores
from gpufeat.study.pooling import parts_to_average
from gpufeat.study.result import Evaluation
from gpufeat.study.summary import summarise
from gpufeat.study.validation import as_the_model_asks, inputs_for, scored_by, unseen


def evaluate_method(
    cohort: Cohort,
    splits: Splits,
    method: Method,
    rivals: list[Method],
    arguments: dict[str, Any],
    workers: int | None,
    progress: Progress | None,
) -> Evaluation:
    for fit in splits.fits:
        require_learnable(cohort.extra, splits.train(*fit))
    methods, examples = list(dict.fromkeys([method, *rivals])), Examples.of(cohort)
    fitted = cross_validate(examples, methods, splits, cohort.multiclass, workers, progress, method)
    own, results = fitted[0], dict(zip(methods, fitted, strict=True))
    arguments |= {
        "select": method.select,
        "classifier": method.classifier,
        "sensitivity": method.sensitivity,
        "compare": bool(rivals),
        "backend": "cuda" if method.library == "cuML" else "cpu",
    }
    crossed = len(splits.fits) > 1
    particular = {
        "tuned": own.tuned,
        "selected": dict(zip(examples.columns, own.selected.round(6).tolist(), strict=True)),
        "comparison": _comparison({rival: results[rival] for rival in rivals}, crossed),
        "inputs": _inputs(cohort, own, crossed),
        "importances": mean_importances(own.importances, examples.columns, cohort.classes),
        "archives": int(examples.archives.max()) + 1,
    }
    cohort = replace(cohort, notes=cohort.notes + describe_mixing(cohort, examples.archives))
    return Evaluation(
        *summarise(cohort, method, own.scored, splits, arguments, particular), cohort, method
    )


def evaluate_model(model: Model, cohort: Cohort, arguments: dict[str, Any]) -> Evaluation:
    cohort = as_the_model_asks(cohort, model)
    if column := arguments["split"]:
        cohort = only_test(cohort, column)
    cohort, overlapping = unseen(cohort, model, arguments["patients"])
    frozen = {
        "threshold": model.threshold,
        "long_sides": model.long_sides,
        "settings": model.settings.to_dict(),
        "features": len(model.features),
        "extra": list(model.extra),
    }
    values = inputs_for(model, cohort)
    refused = model.why_refused(values, cohort.features.join(cohort.quality)) != ""
    with threadpool_limits(1):
        relied_on = importances(model.predictor, model.columns, values)
    particular = {
        "model": model.about | frozen,
        "overlapping": len(overlapping),
        "overlapping_images": [{"id": i, "shares": why} for i, why in overlapping.items()],
        "refused": int(refused.sum()),
        "advice": model.advice(values[~refused]),
        "importances": mean_importances([relied_on], model.columns, cohort.classes),
        "unusual_size": int(model.unusual_size(cohort.images).sum()),
        "selected": {model.columns[column]: 1.0 for column in model.predictor.selected},
    }
    method, scored = Method.from_dict(model.about["method"]), scored_by(model, cohort)
    splits = Splits("external validation", np.zeros(scored.predicted.shape, int), cohort.groups)
    return Evaluation(
        *summarise(cohort, method, scored, splits, arguments, particular), cohort, method
    )


def evaluate_scores(
    source: Table, threshold: float | None, cohort: Cohort, arguments: dict[str, Any]
) -> Evaluation:
    column, advice = arguments["split"], "`gpufeat split` makes a test set that repeats no lesion."
    if "fold" in cohort.images:
        cohort = only_stated(cohort, column, "--split")
    elif column:
        cohort = only_test(cohort, column)
    require_both_classes(cohort, advice)
    cohort, scored, threshold = read_scores(source, cohort, threshold)
    particular: dict[str, Any] = {"threshold": threshold, "selected": {}}
    if column:
        leaked = cohort.images["repeats_training"].to_numpy()
        particular["with_repeats"] = {
            "images": len(leaked),
            "repeats": int(leaked.sum()),
            "figures": _in_folds(cohort, scored)[0].figures(),
        }
        cohort, scored = cohort.without(leaked, LEAKED), scored[~leaked]
        require_both_classes(cohort, advice)
    scored, assigned = _in_folds(cohort, scored)
    splits = Splits("evaluation of outside scores", assigned, cohort.groups)
    arguments |= {"scores": names_of(as_list(source), "SCORES"), "threshold": threshold}
    return Evaluation(*summarise(cohort, None, scored, splits, arguments, particular), cohort, None)


def _in_folds(cohort: Cohort, scored: Scored) -> tuple[Scored, np.ndarray]:
    """Outside scores, to be averaged over their folds if those cannot be pooled; and the folds."""
    numbers = cohort.images.get("fold", np.zeros(len(cohort.labels)))
    folds = pd.factorize(numbers, sort=True)[0][None]
    parts = parts_to_average(cohort.labels, cohort.groups, folds, False)
    return replace(scored, parts=parts), folds


def _comparison(results: dict[Method, CrossValidation], crossed: bool) -> list[dict[str, Any]]:
    """Each row, and its difference from the one with the best leading figure."""
    figures = {method: result.scored.figures() for method, result in results.items()}
    leading = {
        method: found[next(iter(titles(found)))]["value"] for method, found in figures.items()
    }
    best = max(leading, key=leading.__getitem__, default=None)
    return [
        {
            "select": method.select,
            "classifier": method.classifier,
            "engine": method.library,
            "features": float(result.selected.sum()),
            "figures": figures[method],
            "against_best": result.scored.less(results[best].scored, crossed)
            if best and method != best
            else None,
        }
        for method, result in results.items()
    ]


def _inputs(cohort: Cohort, result: CrossValidation, crossed: bool) -> list[dict[str, Any]]:
    """The features alone, each further source alone, and last all together.

    `gain` is what all the other rows add to this one, and `adds` is what this one adds to them.
    """
    if not result.alone:
        return []
    names = ["features", *cohort.extra_sources]
    alone = result.alone[: len(names)]
    without = result.alone[len(names) :] if names[2:] else alone[::-1]
    rows = [
        {
            "name": name,
            "figures": own.figures(),
            "gain": result.scored.less(own, crossed),
            "adds": others and result.scored.less(others, crossed),
        }
        for name, own, others in zip_longest(names, alone, without)
    ]
    whole = {"name": "together", "figures": result.scored.figures(), "gain": None, "adds": None}
    return [*rows, whole]
