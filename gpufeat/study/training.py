"""Training a model on all rows, with the cross-validated figures that it carries."""

import re
from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any, Unpack

import numpy as np

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import inputs_of
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions, Names
from gpufeat.cohort.labels.vocabulary import normalized, split_part
from gpufeat.cohort.mixing import describe_mixing
from gpufeat.cohort.refusals import is_grey
from gpufeat.cohort.splits import random_folds
from gpufeat.cohort.tables import Tables
from gpufeat.errors import option, whole_number
from gpufeat.io.fingerprints import from_texts
from gpufeat.io.ids import canonical_id
from gpufeat.io.outputs import check_file
from gpufeat.io.paths import user_path
from gpufeat.learn.libraries import versions
from gpufeat.learn.method import Method
from gpufeat.learn.names import ClassifierName, Patients, Selection
from gpufeat.learn.population import Population
from gpufeat.models.about import About
from gpufeat.models.model import Model
from gpufeat.models.traces import Traces
from gpufeat.settings import BackendName
from gpufeat.study.crossvalidation import Progress, cross_validate
from gpufeat.study.examples import Examples, Extra, Study, read_study
from gpufeat.study.pooling import FOLDS_AVERAGED
from gpufeat.study.recognition import traces_of
from gpufeat.wording import counted

_COUNTS = "images", "positive", "negative", "classes", "groups"
_OF_A_BASE = "method", "counts", "versions"
_GREY_SHARE = 0.05  # a stray grey image teaches a model nothing of them


def train(
    tables: Tables,
    labels: Tables | None = None,
    *,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    extra: Extra = (),
    outcome: str | None = None,
    order: Names | None = None,
    patients: Patients | None = None,
    select: Selection | None = None,
    classifier: ClassifierName | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    folds: int = 10,
    backend: BackendName = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    on_summary: Callable[[list[str]], None] | None = None,
    **label_options: Unpack[LabelKeywords],
) -> Model:
    """Cross-validate a method as `gpufeat.evaluate` does, then fit it to all rows.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    output : path, optional
        A file to save the model in. It is checked before any fitting.
    overwrite : bool
        Whether an earlier file there may be replaced. An input never is.
    extra : str, path, DataFrame, Model or list of them, optional
        Further inputs: names of the labels' columns, or tables that are keyed by image id. One may
        be a model of other archives to start from. The images that it has seen are left out.
    outcome : str, optional
        Predict this ordinal or continuous column of the labels in place of a class.
    order : str or list of str, optional
        The outcome's values from low to high, as a list or with commas between them.
    patients : {"match", "new"}, optional
        With a model in `extra`: whether equal ids mean its patients, where that cannot be told.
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
    Model
        With the cross-validated figures in `about`. For research, not for diagnosis.

    Examples
    --------
    >>> import gpufeat
    >>> model = gpufeat.train("features.parquet", "labels.csv", classifier="logistic", folds=3)
    >>> model.save("logistic.gpufeat")
    """
    options = LabelOptions(**label_options)
    study = read_study(tables, labels, options, extra, outcome, order, patients)
    if on_summary:
        on_summary([*study.cohort.summary(), *_test_images(study.cohort)])
    if output is not None:
        check_file(user_path(output), overwrite, study.cohort.files)
    method = Method.for_cohort(study.cohort, select, classifier, sensitivity, seed, backend)
    model = train_on(study, method, folds, workers, progress)
    if output is not None:
        model.save(output)
    return model


def _test_images(cohort: Cohort) -> Iterator[str]:
    if tests := sum(split_part(str(part)) == "test" for part in cohort.details.get("split", ())):
        yield (
            f"The model also learns from {counted(tests, 'image')} that the column split marks for "
            f"testing. To keep a test set, choose the training images with {option('--where')}."
        )


def train_on(
    study: Study, method: Method, folds: int, workers: int | None, progress: Progress | None
) -> Model:
    """Cross-validate the method on a study that has been read, and fit it to all rows."""
    study.cohort.require_settings()
    cohort, base, examples = study.cohort, study.base, Examples.of(study.cohort, study.base)
    folds = whole_number(folds, "--folds", 2)
    splits = random_folds(cohort, folds, 1, method.seed)
    (result,) = cross_validate(cohort, examples, [method], splits, workers, progress, final=True)
    assert result.final

    long_sides = cohort.images[["width", "height"]].max(axis=1)
    seen, fingerprints = memory_of(cohort, base)
    hide_ids = id_hider(cohort)
    about: About = {
        "method": method.to_dict(),
        "tuned": result.final.tuned,
        "labels": list(map(hide_ids, cohort.notes)),
        "where": cohort.options.where and hide_ids(cohort.options.where),
        "counts": counts_of(cohort),
        "mixing": describe_mixing(cohort, examples.archives),
        "folds": folds,
        "averaging": [] if result.scored.parts is None else [FOLDS_AVERAGED],
        "figures": result.scored.figures(),
        "versions": versions(method.library),
    }
    if base:
        about["first_model"] = {name: own for name, own in base.about.items() if name in _OF_A_BASE}
    return Model(
        cohort.settings,
        cohort.description.values_version,
        examples.columns,
        result.final.predictor,
        [float(long_sides.min()), float(long_sides.max())],
        seen,
        about,
        cohort.target,
        base.extra if base and base.extra else inputs_of(cohort.extra),
        fingerprints,
        Population.of(examples.values, examples.labels),
        bool(is_grey(cohort.features).mean() >= _GREY_SHARE),
        None,
    )


def counts_of(cohort: Cohort) -> dict[str, Any]:
    return {name: count for name, count in cohort.counts().items() if name in _COUNTS}


def memory_of(cohort: Cohort, earlier: Model | None) -> tuple[list[Traces], np.ndarray]:
    """The hashes and fingerprints that recognise these images, after those of an earlier model."""
    links = cohort.links[cohort.links["group"].isin(cohort.groups)]
    prints = sorted(set(cohort.images["fingerprint"]) - {""})
    if earlier is None:
        return traces_of(links), from_texts(prints)
    fingerprints = np.concatenate([earlier.fingerprints, from_texts(prints)])
    return [*earlier.seen, *traces_of(links)], fingerprints


def id_hider(cohort: Cohort) -> Callable[[str], str]:
    """A function that removes the cohort's ids from a text, such as `--where`, that is stored."""
    ids = {value for value in cohort.links["value"] if len(value) > 3}

    def hidden(word: re.Match[str]) -> str:
        return "…" if ids & {normalized(word[0]), canonical_id(word[0])} else word[0]

    return lambda text: re.sub(r"\w+(?:[-./]\w+)*", hidden, text)
