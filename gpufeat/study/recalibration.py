"""A new calibration and threshold for another clinic's images. The classifier stays as it is."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.loading import Names
from gpufeat.cohort.tables import Tables
from gpufeat.errors import GpufeatError
from gpufeat.learn import calibration
from gpufeat.learn.decision_functions import Predictor, chances
from gpufeat.learn.method import Method, checked_sensitivity
from gpufeat.learn.population import Population
from gpufeat.models.model import Model, as_model
from gpufeat.study.examples import study_dataset
from gpufeat.study.provenance import data_hash
from gpufeat.study.training import counts_of, traces_of
from gpufeat.study.validation import (
    added_fingerprints,
    as_the_model_asks,
    inputs_for,
    scored_by,
    unseen,
)

LEAST_GROUPS = 5  # of each class
_SHORTFALL = 0.05  # of sensitivity, that too few positives may cost on average


def calibrate(
    model: Model | str | PathLike[str],
    tables: Tables | Dataset,
    labels: Tables | None = None,
    *,
    sensitivity: float | None = None,
    extra: Tables = (),
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
) -> Model:
    """Set a model's calibration and threshold anew, from labelled images of another clinic.

    Parameters
    ----------
    model : Model or path
        It is not changed. The labels are asked its own question.
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, with the model's settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    sensitivity : float, optional
        Aim the threshold at this sensitivity; by default at what the model aimed at.
    extra : path, DataFrame or list of them, optional
        Files with the model's further inputs, unless the labels or the tables have them.
    id_column : str, optional
        The column of the images' names; by default it is found.
    label_column : str, optional
        The column of diagnoses; by default it is found.
    positive : str, int or list of them, optional
        This archive's codes for what the model calls positive.
    group : str or list of str, optional
        Further columns of the labels whose equal values are one group.
    not_group : str or list of str, optional
        Columns that speak of a patient or lesion, but do not identify one.
    where : str, optional
        A subset by the labels' columns, such as "age < 50".

    Returns
    -------
    Model
        With the same classifier. `about["calibration"]` says what it was calibrated on.

    Examples
    --------
    >>> import gpufeat, pandas as pd
    >>> labels = pd.read_csv("labels.csv")
    >>> model = gpufeat.train("features.parquet", labels[:60], classifier="logistic", folds=3)
    >>> model = gpufeat.calibrate(model, "features.parquet", labels[60:], sensitivity=0.8)
    >>> model.about["calibration"]["after"]["sensitivity"]["value"] >= 0.8
    True
    """
    model = as_model(model)
    dataset = study_dataset(
        tables,
        labels,
        extra,
        model,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    method = Method.from_dict(model.about["method"])
    if sensitivity is not None:
        method = replace(method, sensitivity=checked_sensitivity(sensitivity, len(dataset.classes)))
    dataset, _ = unseen(as_the_model_asks(dataset, model), model)
    refused = model.refusals(inputs_for(model, dataset), dataset.images["no_lesion"].to_numpy())
    dataset = dataset.without(refused != "", "getting no score from the model")
    _require_enough(dataset, method.sensitivity)

    values = inputs_for(model, dataset)
    predictor = recalibrated(model.predictor, values, dataset.labels, method.sensitivity)
    seen, fingerprints = traces_of(dataset)
    calibrated = replace(
        model,
        predictor=predictor,
        seen=np.union1d(model.seen, seen),
        fingerprints=np.concatenate([model.fingerprints, fingerprints]),
        calibration=Population.of(values, dataset.labels),
    )
    record = {
        "tables": [Path(name).name for name in dataset.arguments["tables"]],
        "where": dataset.arguments["where"],
        "data_sha256": data_hash(dataset),
        "counts": counts_of(dataset),
        "fingerprints": len(fingerprints) + added_fingerprints(model),
        "summary": dataset.summary(),
        "before": scored_by(model, dataset).figures(),
        "after": scored_by(calibrated, dataset).figures(),
    }
    about = model.about | {"method": method.to_dict(), "calibration": record}
    return replace(calibrated, about=about)


def recalibrated(
    predictor: Predictor, values: np.ndarray, labels: np.ndarray, sensitivity: float | None
) -> Predictor:
    margins = predictor.margins(values)
    (slope,), intercept = calibration.calibrate(margins[None], labels)
    scores = chances(slope * margins + intercept)
    if sensitivity is None:
        cut = calibration.threshold(scores, labels, None)
    else:
        # A further positive falls below the k-th lowest of n with a chance of k / (n + 1).
        cut = float(np.quantile(scores[labels == 1], 1 - sensitivity, method="weibull"))
    return replace(predictor, slope=float(slope), intercept=intercept, threshold=cut)


def _require_enough(dataset: Dataset, sensitivity: float | None) -> None:
    needed = np.full(len(dataset.classes), LEAST_GROUPS)
    if sensitivity:
        reach = sensitivity - _SHORTFALL
        needed[1] = max(LEAST_GROUPS, np.ceil(round(reach / (1 - reach), 6)))
    found = [len(np.unique(dataset.groups[dataset.labels == k])) for k in range(len(needed))]
    if short := [
        f"{name} has {has} of {needs}"
        for name, has, needs in zip(dataset.classes, found, needed, strict=True)
        if has < needs
    ]:
        aim = f" for a sensitivity of {sensitivity:g}" if sensitivity else ""
        problem = f"Too few cases to calibrate{aim}, in groups needed: {abridged(short, 20)}."
        raise GpufeatError("\n".join([problem, *dataset.summary(), "Label more images."]))
