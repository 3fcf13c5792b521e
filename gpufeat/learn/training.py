"""Training a model on all rows, with the cross-validated figures that it carries."""

from dataclasses import asdict
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gpufeat.learn.crossvalidation import Progress, cross_validate
from gpufeat.learn.dataset import Dataset, as_dataset
from gpufeat.learn.engines import versions
from gpufeat.learn.fitting import fit
from gpufeat.learn.folds import outer_folds
from gpufeat.learn.method import Method
from gpufeat.learn.model import Model, fingerprints
from gpufeat.learn.tables import Sources


def train(
    tables: Sources | Dataset,
    labels: Sources | None = None,
    *,
    select: str | None = None,
    classifier: str | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    folds: int = 10,
    backend: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    **label_options: Any,
) -> Model:
    """Fit a model, for research and not for diagnosis. `Model.save` writes it.

    The options are those of `gpufeat.evaluate`, and the model's figures are the ones it reports.
    """
    dataset = as_dataset(tables, labels, **label_options).without_added_columns()
    method = Method.of(dataset.settings.recipe, select, classifier, sensitivity, seed, backend)
    splits = outer_folds(dataset.labels, dataset.groups, folds, 1, seed)
    (result,) = cross_validate(dataset, [method], splits, workers, progress)
    everything = np.ones(len(dataset.labels), bool)
    with threadpool_limits(1):  # as in the folds, so that the model does not depend on the cores
        predictor, tuned = fit(
            dataset.features.to_numpy(), dataset.labels, dataset.groups, everything, method
        )

    long_sides = dataset.images[["width", "height"]].max(axis=1)
    links = dataset.links[dataset.links["group"].isin(dataset.groups)]
    counts = dataset.counts()
    about = {
        "method": asdict(method),
        "tuned": tuned,
        "labels": dataset.notes,
        "where": dataset.arguments["where"],
        "counts": {name: counts[name] for name in ("images", "positive", "negative", "groups")},
        "folds": folds,
        "figures": result.figures(dataset, seed),
        "versions": versions(method.engine),
    }
    return Model(
        dataset.settings,
        list(dataset.features),
        predictor,
        [float(long_sides.min()), float(long_sides.max())],
        np.unique(fingerprints(links)),
        about,
    )
