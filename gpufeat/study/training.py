"""Training a model on all rows, with the cross-validated figures that it carries."""

from typing import Any

import numpy as np

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.extra import inputs_of
from gpufeat.cohort.loading import Names
from gpufeat.cohort.mixing import describe_mixing
from gpufeat.cohort.tables import Tables
from gpufeat.errors import whole_number
from gpufeat.io.fingerprints import from_texts
from gpufeat.learn.libraries import versions
from gpufeat.learn.method import Method
from gpufeat.learn.population import Population
from gpufeat.models.model import Model, link_hashes
from gpufeat.models.outliers import is_grey
from gpufeat.study.crossvalidation import Progress, cross_validate
from gpufeat.study.examples import Examples, study_dataset
from gpufeat.study.splits import random_folds

_COUNTS = "images", "positive", "negative", "classes", "groups"
_GREY_SHARE = 0.05  # a stray grey image teaches a model nothing of them


def train(
    tables: Tables | Dataset,
    labels: Tables | None = None,
    *,
    multiclass: bool = False,
    extra: Tables = (),
    select: str | None = None,
    classifier: str | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    folds: int = 10,
    backend: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
) -> Model:
    """Cross-validate a method as `gpufeat.evaluate` does, then fit it to all rows.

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
    Model
        With the cross-validated figures in `about`. For research, not for diagnosis.

    Examples
    --------
    >>> import gpufeat
    >>> model = gpufeat.train("features.parquet", "labels.csv", classifier="logistic", folds=3)
    >>> model.save("logistic.gpufeat")
    """
    dataset = study_dataset(
        tables,
        labels,
        extra,
        multiclass=multiclass,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    examples, size = Examples.of(dataset), (len(dataset.labels), len(dataset.classes))
    method = Method.of(
        dataset.settings.recipe, select, classifier, sensitivity, seed, backend, *size
    )
    folds = whole_number(folds, "--folds", 2)
    splits = random_folds(dataset, folds, 1, method.seed)
    (result,) = cross_validate(examples, [method], splits, dataset.multiclass, workers, progress)
    predictor, tuned, _ = examples.fit(np.ones(len(dataset.labels), bool), method)

    long_sides = dataset.images[["width", "height"]].max(axis=1)
    seen, fingerprints = traces_of(dataset)
    about = {
        "method": method.to_dict(),
        "tuned": tuned,
        "labels": dataset.notes,
        "where": dataset.arguments["where"],
        "counts": counts_of(dataset),
        "mixing": describe_mixing(dataset, examples.archives),
        "folds": folds,
        "figures": result.scored.figures(),
        "versions": versions(method.library),
    }
    return Model(
        dataset.settings,
        dataset.description.values_version,
        examples.columns,
        predictor,
        [float(long_sides.min()), float(long_sides.max())],
        seen,
        about,
        dataset.question,
        inputs_of(dataset.extra),
        fingerprints,
        Population.of(examples.values, examples.labels),
        bool(is_grey(dataset.features).mean() >= _GREY_SHARE),
        None,
    )


def counts_of(dataset: Dataset) -> dict[str, Any]:
    return {name: count for name, count in dataset.counts().items() if name in _COUNTS}


def traces_of(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """What a model knows these images again by: their links' hashes, and their fingerprints."""
    links = dataset.links[dataset.links["group"].isin(dataset.groups) & dataset.links["portable"]]
    prints = sorted(set(dataset.images["fingerprint"]) - {""})
    return np.unique(link_hashes(links)), from_texts(prints)
