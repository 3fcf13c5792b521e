"""A new calibration and threshold for another clinic's images. The classifier stays as it is."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import groups_by_class
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions
from gpufeat.cohort.tables import Tables
from gpufeat.errors import GpufeatError, option
from gpufeat.io.outputs import check_file
from gpufeat.io.paths import user_path
from gpufeat.learn.calibration import calibrated
from gpufeat.learn.decision_functions import Predictor
from gpufeat.learn.method import Method, checked_sensitivity
from gpufeat.learn.names import Patients
from gpufeat.learn.population import Population
from gpufeat.models.about import CalibrationRecord
from gpufeat.models.model import Model, ModelOrPath
from gpufeat.study.estimates import auc_error_by_chance
from gpufeat.study.examples import read_study
from gpufeat.study.metrics import Scored
from gpufeat.study.overlap import added_fingerprints
from gpufeat.study.provenance import data_hash
from gpufeat.study.training import counts_of, id_hider, memory_of
from gpufeat.study.validation import inputs_for, is_refused, scored_by, unseen
from gpufeat.wording import abridged

LEAST_GROUPS = 5  # of each class
_BEYOND_CHANCE = 1.645  # standard errors: a one-sided test at 5%
_SHORTFALL = 0.05  # of sensitivity, that too few positives may cost on average


def calibrate(
    model: ModelOrPath,
    tables: Tables,
    labels: Tables | None = None,
    *,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    sensitivity: float | None = None,
    extra: Tables = (),
    patients: Patients | None = None,
    **label_options: Unpack[LabelKeywords],
) -> Model:
    """Set a model's calibration and threshold anew, from labelled images of another clinic.

    Parameters
    ----------
    model : Model or path
        It is not changed. The labels are read with its definition of the classes.
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, with the model's settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    output : path, optional
        A file to save the new model in.
    overwrite : bool
        Whether an earlier file there may be replaced. An input never is.
    sensitivity : float, optional
        Aim the threshold at this sensitivity; by default at what the model aimed at.
    extra : path, DataFrame or list of them, optional
        Files with the model's further inputs, unless the labels or the tables have them.
    patients : {"match", "new"}, optional
        Whether equal ids mean the model's own patients, where that cannot be told.
    **label_options
        The options that say how labels are read. See `LabelKeywords`.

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
    study = read_study(tables, labels, LabelOptions(**label_options), extra=extra, model=model)
    assert study.frozen
    cohort, model = study.cohort, study.frozen
    if output is not None:
        check_file(user_path(output), overwrite, cohort.files)
    model.require_classes("calibrate")
    method = Method.from_dict(model.about["method"])
    if sensitivity is not None:
        method = replace(method, sensitivity=checked_sensitivity(sensitivity, len(cohort.classes)))
    cohort, _ = unseen(cohort, model, patients)
    values = inputs_for(model, cohort)
    refused = is_refused(model, cohort, values)
    values, cohort = values[~refused], cohort.without(refused, "getting no score from the model")
    _require_enough(cohort, method.sensitivity)
    before = scored_by(model, cohort)
    _require_better_than_chance(before, cohort)

    predictor = recalibrated(model.predictor, values, cohort.labels, method.sensitivity)
    seen, prints = memory_of(cohort, model)
    hide_ids = id_hider(cohort)
    local = Population.of(values, cohort.labels)
    new = replace(model, predictor=predictor, seen=seen, fingerprints=prints, calibration=local)
    record: CalibrationRecord = {
        "tables": [Path(name).name for name in cohort.inputs.tables],
        "where": cohort.options.where and hide_ids(cohort.options.where),
        "data_sha256": data_hash(cohort),
        "counts": counts_of(cohort),
        "fingerprints": len(prints) - len(model.fingerprints) + added_fingerprints(model),
        "summary": list(map(hide_ids, cohort.summary())),
        "before": before.figures(),
        "after": scored_by(new, cohort).figures(),
    }
    new = replace(new, about=model.about | {"method": method.to_dict(), "calibration": record})
    if output is not None:
        new.save(output)
    return new


def recalibrated(
    predictor: Predictor, values: np.ndarray, labels: np.ndarray, sensitivity: float | None
) -> Predictor:
    new = calibrated([predictor], predictor.margins(values)[None], labels, None)
    if sensitivity is None:
        return new
    # A further positive falls below the k-th lowest of n with a probability of k / (n + 1).
    cut = np.quantile(new(values[labels == 1]), 1 - sensitivity, method="weibull")
    return replace(new, threshold=float(cut))


def _require_better_than_chance(scored: Scored, cohort: Cohort) -> None:
    classes = np.unique(scored.labels)
    error = np.mean([auc_error_by_chance(scored.labels == k, scored.groups) for k in classes])
    auc, needed = scored.estimates["auc"].value, 0.5 + _BEYOND_CHANCE * error
    if auc < needed:
        cause = "They may be reversed" if auc <= 1 - needed else "They may belong to other images"
        problem = (
            f"On these images the model is no better than chance: its AUC is {auc:.3f}, and chance "
            f"alone can reach {needed:.3f} with so many cases. No threshold can correct that."
        )
        advice = (
            f"Check the labels and {option('--positive')}. {cause}. If they are right, label more "
            "images, or train a model on this clinic's images."
        )
        raise GpufeatError("\n".join([problem, *cohort.summary(), advice]))


def _require_enough(cohort: Cohort, sensitivity: float | None) -> None:
    needed = np.full(len(cohort.classes), LEAST_GROUPS)
    if sensitivity:
        reach = sensitivity - _SHORTFALL
        needed[1] = max(LEAST_GROUPS, np.ceil(round(reach / (1 - reach), 6)))
    found = groups_by_class(cohort.labels, cohort.groups, len(needed))
    if short := [
        f"{name} has {has} of {needs}"
        for name, has, needs in zip(cohort.classes, found, needed, strict=True)
        if has < needs
    ]:
        aim = f" for a sensitivity of {sensitivity:g}" if sensitivity else ""
        problem = (
            f"There are too few cases to calibrate{aim}. Of the independent groups that each class "
            f"needs, {abridged(short, 20)}."
        )
        raise GpufeatError("\n".join([problem, *cohort.summary(), "Label more images."]))
