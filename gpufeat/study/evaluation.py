"""`gpufeat.evaluate`: checking its arguments, and choosing the design that they ask for."""

from os import PathLike
from typing import Any, Unpack

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.options import (
    LabelKeywords,
    LabelOptions,
    Names,
    as_names,
    takes_label_options,
)
from gpufeat.cohort.splits import (
    leaving_out,
    random_folds,
    stated_split,
)
from gpufeat.cohort.subsets import subgroups
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.learn.method import SELECTIONS, Method
from gpufeat.models.model import Model
from gpufeat.study.crossvalidation import Progress
from gpufeat.study.designs import evaluate_method, evaluate_model, evaluate_scores
from gpufeat.study.examples import study_cohort
from gpufeat.study.result import Evaluation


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
    patients: str | None = None,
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
    patients : {"match", "new"}, optional
        With `model`, where it cannot be told: "match" if equal ids mean the patients that it was
        trained on, who are then left out, or "new" if these are other patients.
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
    # An unfitted forest, given by mistake, has no truth value.
    fitting = select is not None or classifier is not None or sensitivity or compare or leave_out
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
    if patients is not None and model is None:
        raise GpufeatError(f"{option('--patients')} needs {option('--model')}.")
    options = LabelOptions(**label_options)
    cohort, frozen = study_cohort(tables, labels, options, extra, model, split)
    arguments: dict[str, Any] = {
        **cohort.inputs.as_flags(),
        **cohort.options.as_flags(),
        "by": list(as_names(by)),
        "seed": seed,
        "split": split,
    }
    for column in arguments["by"]:
        subgroups(cohort.attributes(), column)  # a wrong name is said before the fitting
    if frozen:
        return evaluate_model(frozen, cohort, arguments | {"patients": patients})
    if scores is not None:
        return evaluate_scores(scores, threshold, cohort, arguments)

    if split:
        cohort, splits = stated_split(cohort, split)
    elif leave_out:
        cohort, splits = leaving_out(cohort, leave_out)
    else:
        splits = random_folds(cohort, folds, repeats, seed)
        arguments |= {"folds": folds, "repeats": repeats}
    size = len(cohort.labels), len(cohort.classes)
    rest = sensitivity, seed, backend, *size
    method = Method.of(cohort.settings.recipe, select, classifier, *rest)
    rivals = [
        Method.of(cohort.settings.recipe, selection, rival, *rest)
        for selection in (SELECTIONS if compare else ())
        for rival in ("svm", "rf")
    ]
    arguments["leave-out"] = leave_out
    return evaluate_method(cohort, splits, method, rivals, arguments, workers, progress)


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
