"""Judging a method on a set of splits, or a frozen model on another archive."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.loading import Names, as_names
from gpufeat.cohort.mixing import describe_mixing
from gpufeat.cohort.subsets import subgroups
from gpufeat.cohort.tables import Tables
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.io.paths import user_path
from gpufeat.learn.figures import as_html, as_text, titles
from gpufeat.learn.method import SELECTIONS, Method
from gpufeat.models.model import NOTICE, Model, load_model
from gpufeat.study.crossvalidation import CrossValidation, Progress, cross_validate
from gpufeat.study.examples import Examples, study_dataset
from gpufeat.study.importances import importances, mean_importances
from gpufeat.study.splits import Splits, fixed_split, leaving_out, random_folds, split_parts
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
    dataset: Dataset
    method: Method

    def __repr__(self) -> str:
        auc = as_text(self.metrics["figures"]["auc"])
        return f"<Evaluation: {self.metrics['kind']}, AUC {auc}>"

    def _repr_html_(self) -> str:
        heading = f"Evaluation: {self.metrics['kind']}, {self.method.describe()}"
        return as_html(heading, self.metrics["figures"], [*self.metrics["summary"], NOTICE])


def evaluate(
    tables: Tables | Dataset,
    labels: Tables | None = None,
    *,
    multiclass: bool = False,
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
    backend: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
) -> Evaluation:
    """Cross-validate, keeping linked images in one fold, or with `model` validate that model.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    multiclass : bool
        Take the label column's own values as the classes.
    extra : str, path, DataFrame or list of them, optional
        Further inputs: names of the labels' columns, or tables that are keyed by image id.
    split : str, optional
        A column that says train, validation or test. The test images are scored once.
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
        Columns of the labels whose subgroups get figures of their own.
    model : Model or path, optional
        Test this model as it was trained, and fit nothing.
    backend : {"auto", "cuda", "cpu"}
        "auto" fits SVMs and forests with cuML where it works.
    workers : int, optional
        The cores to use; by default all. No score depends on it.
    progress : callable, optional
        Called with the number of fits done and the total.
    id_column : str, optional
        The column of the images' names; by default it is found.
    label_column : str, optional
        The column of diagnoses; by default it is found.
    positive : str, int or list of them, optional
        The values that count as positive; by default melanoma.
    group : str or list of str, optional
        Further columns of the labels whose equal values stay in one fold.
    not_group : str or list of str, optional
        Columns that speak of a patient or lesion, but do not identify one.
    where : str, optional
        A subset by the labels' columns, such as "age < 50".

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
    _check_design(model is not None, bool(fitting), split, leave_out, (folds, repeats) != (10, 1))
    file = None if model is None or isinstance(model, Model) else user_path(model)
    frozen = load_model(file) if file else model
    assert frozen is None or isinstance(frozen, Model)
    dataset = study_dataset(
        tables,
        labels,
        extra,
        frozen,
        multiclass=multiclass,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    arguments: dict[str, Any] = dataset.arguments | {
        "by": as_names(by),
        "seed": seed,
        "split": split,
    }
    for column in arguments["by"]:
        subgroups(dataset.details, column)  # a wrong name is said before the fitting
    if frozen:
        arguments["model"] = str(file or "MODEL")
        dataset = replace(dataset, files=[*dataset.files, file]) if file else dataset
        return _validate(frozen, dataset, arguments)

    if split:
        dataset, splits = fixed_split(dataset, split)
    elif leave_out:
        dataset, splits = leaving_out(dataset, leave_out)
    else:
        splits = random_folds(dataset, folds, repeats, seed)
        arguments |= {"folds": folds, "repeats": repeats}
    size = len(dataset.labels), len(dataset.classes)
    rest = sensitivity, seed, backend, *size
    method = Method.of(dataset.settings.recipe, select, classifier, *rest)
    rivals = [
        Method.of(dataset.settings.recipe, selection, rival, *rest)
        for selection in (SELECTIONS if compare else ())
        for rival in ("svm", "rf")
    ]
    methods, examples = list(dict.fromkeys([method, *rivals])), Examples.of(dataset)
    fitted = cross_validate(
        examples, methods, splits, dataset.multiclass, workers, progress, method
    )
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
        "inputs": _inputs(dataset, own, crossed),
        "importances": mean_importances(own.importances, examples.columns, dataset.classes),
        "archives": int(examples.archives.max()) + 1,
    }
    dataset = replace(dataset, notes=dataset.notes + describe_mixing(dataset, examples.archives))
    return Evaluation(
        *summarise(dataset, method, own.scored, splits, arguments, particular), dataset, method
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


def _validate(model: Model, dataset: Dataset, arguments: dict[str, Any]) -> Evaluation:
    dataset = as_the_model_asks(dataset, model)
    if column := arguments["split"]:
        others = (split_parts(dataset, column) != "test").to_numpy()
        dataset = dataset.without(others, f"not test images in {column}")
    dataset, overlapping = unseen(dataset, model)
    frozen = {"threshold": model.threshold, "long_sides": model.long_sides}
    values = inputs_for(model, dataset)
    refused = model.refusals(values, dataset.images["no_lesion"].to_numpy()) != ""
    with threadpool_limits(1):
        relied_on = importances(model.predictor, model.columns, values)
    particular = {
        "model": model.about | frozen,
        "overlapping": overlapping,
        "refused": int(refused.sum()),
        "advice": model.advice(values[~refused]),
        "importances": mean_importances([relied_on], model.columns, dataset.classes),
        "unusual_size": int(model.unusual_size(dataset.images).sum()),
        "selected": {model.columns[column]: 1.0 for column in model.predictor.selected},
    }
    method, scored = Method.from_dict(model.about["method"]), scored_by(model, dataset)
    splits = Splits("external validation", np.zeros(scored.predicted.shape, int), dataset.groups)
    return Evaluation(
        *summarise(dataset, method, scored, splits, arguments, particular), dataset, method
    )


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


def _inputs(dataset: Dataset, result: CrossValidation, crossed: bool) -> list[dict[str, Any]]:
    """The features alone, each further source alone, and last all together."""
    if not result.alone:
        return []
    rows = [
        {"name": name, "figures": alone.figures(), "gain": result.scored.less(alone, crossed)}
        for name, alone in zip(["features", *dataset.extra_sources], result.alone, strict=True)
    ]
    return [*rows, {"name": "together", "figures": result.scored.figures(), "gain": None}]
