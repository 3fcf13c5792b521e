"""Judging a method on a set of splits, or a frozen model on another archive."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import require_learnable
from gpufeat.cohort.labels.options import (
    LabelKeywords,
    LabelOptions,
    Names,
    as_names,
    takes_label_options,
)
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.mixing import describe_mixing
from gpufeat.cohort.splits import (
    LEAKED,
    Splits,
    leaving_out,
    numbers_folds,
    only_test,
    random_folds,
    stated_split,
)
from gpufeat.cohort.subsets import subgroups
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.learn.figures import as_html, as_text, titles
from gpufeat.learn.method import SELECTIONS, Method
from gpufeat.models.model import NOTICE, Model
from gpufeat.study.crossvalidation import CrossValidation, Progress, cross_validate
from gpufeat.study.examples import Examples, study_cohort
from gpufeat.study.importances import importances, mean_importances
from gpufeat.study.outside_scores import read_scores
from gpufeat.study.summary import summarise
from gpufeat.study.validation import as_the_model_asks, inputs_for, scored_by, unseen


@dataclass(frozen=True)
class Evaluation:
    """What `gpufeat.evaluate` gives.

    Attributes
    ----------
    metrics : dict
        As in metrics.json: the figures, and all else that the report shows.
    predictions : pandas.DataFrame
        As in predictions.csv: each image's held-out score, once for each repeat.
    """

    metrics: dict[str, Any]
    predictions: pd.DataFrame
    cohort: Cohort
    method: Method | None  # None for outside scores

    def __repr__(self) -> str:
        auc = as_text(self.metrics["figures"]["auc"])
        return f"<Evaluation: {self.metrics['kind']}, AUC {auc}>"

    def _repr_html_(self) -> str:
        return as_html(self.heading(), self.metrics["figures"], [*self.metrics["summary"], NOTICE])

    def heading(self) -> str:
        kind = self.metrics["kind"].capitalize()
        return f"{kind}: {self.method.describe()}" if self.method else kind


@takes_label_options
def evaluate(
    tables: Tables | Cohort,
    labels: Tables | None = None,
    *,
    extra: Tables = (),
    split: str | None = None,
    leave_out: str | None = None,
    select: str | None = None,
    classifier: str | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    folds: int = 10,
    repeats: int = 1,
    compare: bool = False,
    by: Names = (),
    model: Model | str | PathLike[str] | None = None,
    scores: Table | None = None,
    threshold: float | None = None,
    backend: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    **label_options: Unpack[LabelKeywords],
) -> Evaluation:
    """Cross-validate, keeping linked images in one fold, or test a `model` or its `scores`.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    extra : str, path, DataFrame or list of them, optional
        Further inputs: names of the labels' columns, or tables that are keyed by image id.
    split : str, optional
        A column that says train, validation or test, or that numbers the folds.
    leave_out : str, optional
        A column, or "table". Each of its values is scored by a model of the others.
    select : {"none", "fisher", "cfs", "fcbf"}, optional
        The feature selector; by default the recipe's.
    classifier : {"blend", "svm", "rf", "oneclass", "logistic"}, optional
        By default the recipe's.
    sensitivity : float, optional
        Aim the threshold at this sensitivity, not at the best balanced accuracy.
    seed : int
        Decides the folds and all sampling.
    folds : int
        The folds of the cross-validation.
    repeats : int
        Average over so many different sets of folds.
    compare : bool
        Add every selector with the SVM and the forest, on the same folds.
    by : str or list of str, optional
        Columns of the labels, `width`, `height` or `qc_*`, whose subgroups get their own figures.
    model : Model or path, optional
        Test this model as it was trained, and fit nothing.
    scores : path or DataFrame, optional
        Judge these scores of your own model, and fit nothing. They are an id column and a column
        of scores, or a `score_<class>` for each class. With `split`, only test images need one.
    threshold : float, optional
        The score from which `scores` call an image positive. By default it is 0.5 for scores
        between 0 and 1, and other scores get only the figures that need no threshold.
    backend : {"auto", "cuda", "cpu"}
        "auto" fits SVMs and forests with cuML where it works.
    workers : int, optional
        The cores to use; by default all. No score depends on it.
    progress : callable, optional
        Called with the number of fits done and the total.

    Returns
    -------
    Evaluation
        With `metrics` and `predictions`. `gpufeat.write_report` writes its files.

    Examples
    --------
    >>> import gpufeat
    >>> result = gpufeat.evaluate("features.parquet", "labels.csv", classifier="logistic", folds=3)
    >>> result.metrics["figures"]["auc"]["value"] > 0.7
    True
    """
    seed = whole_number(seed, "--seed", 0, 2**31 - 1)
    folds, repeats = whole_number(folds, "--folds", 2), whole_number(repeats, "--repeats", 1)
    fitting = select or classifier or sensitivity or compare or leave_out
    folded = (folds, repeats) != (10, 1)
    _check_design(model is not None, bool(fitting), split, leave_out, folded)
    if scores is not None and (fitting or folded or model is not None or as_list(extra)):
        others = "select classifier sensitivity folds repeats leave-out compare with model"
        raise GpufeatError(
            f"With {option('--scores')} nothing is fitted. Leave out "
            f"{', '.join(option('--' + name) for name in others.split())}."
        )
    if threshold is not None and scores is None:
        raise GpufeatError(f"{option('--threshold')} needs {option('--scores')}.")
    options = LabelOptions(**label_options)
    cohort, frozen = study_cohort(tables, labels, options, extra, model, split)
    arguments: dict[str, Any] = {
        **cohort.arguments,
        **cohort.options.as_flags(),
        "by": list(as_names(by)),
        "seed": seed,
        "split": split,
    }
    for column in arguments["by"]:
        subgroups(cohort.attributes(), column)  # a wrong name is said before the fitting
    if frozen:
        return _validate(frozen, cohort, arguments)
    if scores is not None:
        return _judge(scores, threshold, cohort, arguments)

    if split:
        cohort, splits = stated_split(cohort, split)
    elif leave_out:
        cohort, splits = leaving_out(cohort, leave_out)
    else:
        splits = random_folds(cohort, folds, repeats, seed)
        arguments |= {"folds": folds, "repeats": repeats}
    for fit in splits.fits:
        require_learnable(cohort.extra, splits.train(*fit))
    size = len(cohort.labels), len(cohort.classes)
    rest = sensitivity, seed, backend, *size
    method = Method.of(cohort.settings.recipe, select, classifier, *rest)
    rivals = [
        Method.of(cohort.settings.recipe, selection, rival, *rest)
        for selection in (SELECTIONS if compare else ())
        for rival in ("svm", "rf")
    ]
    methods, examples = list(dict.fromkeys([method, *rivals])), Examples.of(cohort)
    fitted = cross_validate(examples, methods, splits, cohort.multiclass, workers, progress, method)
    own, results = fitted[0], dict(zip(methods, fitted, strict=True))
    arguments |= {
        "leave-out": leave_out,
        "select": method.select,
        "classifier": method.classifier,
        "sensitivity": method.sensitivity,
        "compare": bool(compare),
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


def _check_design(
    frozen: bool, fitting: bool, split: str | None, leave_out: str | None, folded: bool
) -> None:
    if frozen and (fitting or folded):
        raise GpufeatError(
            f"{option('--model')} is tested as it was trained. Leave out {option('--select')}, "
            f"{option('--classifier')}, {option('--sensitivity')}, {option('--folds')}, "
            f"{option('--repeats')}, {option('--leave-out')} and {option('--compare')}."
        )
    if bool(split) + bool(leave_out) + folded > 1:
        raise GpufeatError(
            f"{option('--split')}, {option('--leave-out')} and {option('--folds')} (with "
            f"{option('--repeats')}) each decide what is held out. Give only one of them."
        )


def _validate(model: Model, cohort: Cohort, arguments: dict[str, Any]) -> Evaluation:
    cohort = as_the_model_asks(cohort, model)
    if column := arguments["split"]:
        cohort = only_test(cohort, column)
    cohort, overlapping = unseen(cohort, model)
    frozen = {"threshold": model.threshold, "long_sides": model.long_sides}
    values = inputs_for(model, cohort)
    refused = model.refusals(values, cohort.images["no_lesion"].to_numpy()) != ""
    with threadpool_limits(1):
        relied_on = importances(model.predictor, model.columns, values)
    particular = {
        "model": model.about | frozen,
        "overlapping": overlapping,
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


def _judge(
    source: Table, threshold: float | None, cohort: Cohort, arguments: dict[str, Any]
) -> Evaluation:
    column, folds = arguments["split"], None
    if column and numbers_folds(cohort, column):
        cohort, folds = stated_split(cohort, column)
    elif column:
        cohort = only_test(cohort, column)
    cohort, scored, threshold = read_scores(source, cohort, threshold)
    particular: dict[str, Any] = {"threshold": threshold, "selected": {}}
    if column and not folds:
        leaked = cohort.images["repeats_training"].to_numpy()
        particular["with_repeats"] = {
            "images": len(leaked),
            "repeats": int(leaked.sum()),
            "figures": scored.figures(),
        }
        cohort, scored = cohort.without(leaked, LEAKED), scored[~leaked]
    require_both_classes(cohort, "`gpufeat split` makes a test set that repeats no lesion.")
    assigned = folds.folds if folds else np.zeros(scored.predicted.shape, int)
    splits = Splits("evaluation of outside scores", assigned, cohort.groups)
    arguments |= {"scores": cohort.arguments["scores"], "threshold": threshold}
    return Evaluation(*summarise(cohort, None, scored, splits, arguments, particular), cohort, None)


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
    """The features alone, each further source alone, and last all together."""
    if not result.alone:
        return []
    rows = [
        {"name": name, "figures": alone.figures(), "gain": result.scored.less(alone, crossed)}
        for name, alone in zip(["features", *cohort.extra_sources], result.alone, strict=True)
    ]
    return [*rows, {"name": "together", "figures": result.scored.figures(), "gain": None}]
