"""`gpufeat.evaluate`: checking its arguments, and choosing the design that they ask for."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Unpack

from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions, Names, as_names
from gpufeat.cohort.mixing import describe_mixing
from gpufeat.cohort.questions import one_stop
from gpufeat.cohort.splits import leaving_out, random_folds, stated_split
from gpufeat.cohort.subsets import subgroups
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.learn.method import SELECTIONS, Method
from gpufeat.learn.names import ClassifierName, Patients, Selection
from gpufeat.models.model import ModelOrPath
from gpufeat.settings import BackendName
from gpufeat.study.crossvalidation import Progress
from gpufeat.study.examples import Examples, Extra, read_study
from gpufeat.study.method_design import evaluate_method
from gpufeat.study.model_design import evaluate_model
from gpufeat.study.result import Evaluation
from gpufeat.study.scores_design import evaluate_scores
from gpufeat.wording import listed

_FITTING = {"select", "classifier", "folds", "repeats", "leave-out", "compare"}
_EXCLUDED = {
    "model": ("a model is tested as it was trained", _FITTING | {"sensitivity"}),
    "scores": ("nothing is fitted", _FITTING | {"with", "model"}),
    "split": ("the held-out images are given", {"leave-out", "folds", "repeats"}),
    "leave-out": ("the held-out images are given", {"folds", "repeats"}),
    "sensitivity": ("the threshold is chosen for you", {"threshold"}),
    "multiclass": ("the class with the top score is called", {"threshold", "score-column"}),
    "outcome": ("a value is predicted", {"threshold"}),
}


def evaluate(
    tables: Tables,
    labels: Tables,
    *,
    extra: Extra = (),
    outcome: str | None = None,
    order: Names | None = None,
    split: str | None = None,
    leave_out: str | None = None,
    select: Selection | None = None,
    classifier: ClassifierName | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    folds: int = 10,
    repeats: int = 1,
    compare: bool = False,
    by: Names = (),
    model: ModelOrPath | None = None,
    patients: Patients | None = None,
    scores: Table | None = None,
    score_column: str | None = None,
    threshold: float | None = None,
    backend: BackendName = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    on_summary: Callable[[list[str]], None] | None = None,
    **label_options: Unpack[LabelKeywords],
) -> Evaluation:
    """Cross-validate, keeping linked images in one fold, or test a `model` or its `scores`.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    extra : str, path, DataFrame, Model or list of them, optional
        Further inputs: names of the labels' columns, tables that are keyed by image id, or a
        model of other archives to start from.
    outcome : str, optional
        Predict this ordinal or continuous column of the labels, and not a class.
    order : str or list of str, optional
        The outcome's values from low to high, if they are words.
    split : str, optional
        A column that says train, validation or test, or that numbers the folds.
    leave_out : str, optional
        A column, or "table". Each of its values is scored by a model of the others.
    select : {"none", "fisher", "cfs", "fcbf"}, optional
        The feature selector; by default the recipe's.
    classifier : {"blend", "svm", "rf", "oneclass", "logistic"}, optional
        By default the recipe's.
    sensitivity : float, optional
        Aim the threshold at this sensitivity, not at the best balanced accuracy. With `scores`,
        it is chosen on the validation images of `split`.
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
        With a model, where it cannot be told: "match" if equal ids mean the patients that it was
        trained on, who are then left out, or "new" if these are other patients.
    scores : path or DataFrame, optional
        Judge these scores of your own model, and fit nothing. They are an id column and a column
        of scores, or a `score_<class>` for each class. With `split`, only test images need one.
    score_column : str, optional
        The column of `scores` to judge, if it has other columns too.
    threshold : float, optional
        The score from which `scores` call an image positive. By default it is 0.5 for scores
        between 0 and 1, and other scores get only the figures that need no threshold.
    backend : {"auto", "cuda", "cpu"}
        "auto" fits SVMs and forests with cuML where it works.
    workers : int, optional
        The cores to use; by default all. No score depends on it.
    progress : callable, optional
        Called with the number of fits done and the total.
    on_summary : callable, optional
        Called before any fitting, with the sentences that say how the labels were understood.
    **label_options
        The options that say how labels are read. See `LabelKeywords`.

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
    values = {"model": model, "scores": scores, "split": split, "leave-out": leave_out}
    values |= {"select": select, "classifier": classifier, "sensitivity": sensitivity}
    values |= {"threshold": threshold, "score-column": score_column, "outcome": outcome}
    changed = {"folds": folds != 10, "repeats": repeats != 1, "compare": compare}
    changed["with"] = not isinstance(extra, list | tuple) or len(extra) > 0
    changed["multiclass"] = label_options.get("multiclass", False)
    _check_design({n for n in values if values[n] is not None} | {n for n in changed if changed[n]})

    options, say = LabelOptions(**label_options), on_summary or (lambda lines: None)
    with one_stop():  # for the questions on the labels and on the scores
        study = read_study(tables, labels, options, extra, outcome, order, patients, model, split)
        cohort, found = study.cohort, None
        arguments = cohort.inputs.as_flags() | options.as_flags()
        arguments |= {"outcome": outcome, "order": list(as_names(order)), "patients": patients}
        arguments |= {"split": split, "by": list(as_names(by)), "seed": seed}
        for column in arguments["by"]:
            subgroups(cohort.attributes(), column)  # a wrong name is said before the fitting
        if scores is not None:
            arguments |= {n: values[n] for n in ("threshold", "sensitivity", "score-column")}
            arguments["scores"] = names_of(as_list(scores), "SCORES")
            found = evaluate_scores(scores, cohort, arguments)
    if ready := evaluate_model(study.frozen, cohort, arguments) if study.frozen else found:
        say(ready.cohort.summary())
        return Evaluation.of(ready)

    try:
        if split:
            cohort, splits = stated_split(cohort, split)
        elif leave_out:
            cohort, splits = leaving_out(cohort, leave_out)
        else:
            splits = random_folds(cohort, folds, repeats, seed)
            arguments |= {"folds": folds, "repeats": repeats}
        examples = Examples.of(cohort, study.base)
        cohort = replace(cohort, notes=cohort.notes + describe_mixing(cohort, examples.archives))
    finally:
        say(cohort.summary())  # it often explains why a design has too few cases
    choices = [(select, classifier), *(product(SELECTIONS, ("svm", "rf")) if compare else ())]
    methods = [Method.for_cohort(cohort, s, c, sensitivity, seed, backend) for s, c in choices]
    arguments |= {"leave-out": leave_out, "compare": bool(compare)}
    study = study._replace(cohort=cohort)
    fitted = evaluate_method(study, examples, splits, methods, arguments, workers, progress)
    return Evaluation.of(fitted)


def _check_design(given: set[str]) -> None:
    """Refuse options that cannot go together. They are named as on the command line."""
    for name, (reason, excluded) in _EXCLUDED.items():
        if name in given and (idle := sorted(given & excluded)):
            others = listed(option(f"--{one}") for one in idle)
            raise GpufeatError(f"With {option(f'--{name}')} {reason}. Leave out {others}.")
    if "scores" not in given and (idle := sorted(given & {"threshold", "score-column"})):
        raise GpufeatError(f"{option(f'--{idle[0]}')} needs {option('--scores')}.")
