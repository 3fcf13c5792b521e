"""External validation: a trained model is tested unchanged, on images that it has not seen."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.splits import Splits, only_test
from gpufeat.learn.figures import Figures, as_text
from gpufeat.learn.method import Method
from gpufeat.models.model import Model
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.importances import importances, mean_importances
from gpufeat.study.validation import inputs_for, is_refused, scored_by, unseen
from gpufeat.wording import abridged, counted


def evaluate_model(model: Model, cohort: Cohort, arguments: dict[str, Any]) -> Findings:
    cohort.require_settings()
    if column := arguments["split"]:
        cohort = only_test(cohort, column)
    cohort, seen = unseen(cohort, model, arguments["patients"])
    values = inputs_for(model, cohort)
    refused, scored = is_refused(model, cohort, values), scored_by(model, cohort)
    unusual, advice = int(model.unusual_size(cohort.images).sum()), model.advice(values[~refused])
    with threadpool_limits(1):
        measured = importances(model.predictor, model.columns, values)
    relied_on = mean_importances([measured], model.columns, cohort.classes)
    earlier = Row("Cross-validated in training", model.about["figures"])
    rows = [Row("These images", scored.figures()), earlier]
    frozen = {"threshold": model.threshold, "long_sides": model.long_sides}
    frozen |= {"settings": model.settings.to_dict(), "features": len(model.features)}
    return Findings(
        cohort=cohort,
        splits=Splits("external validation", np.zeros((1, len(values)), int), cohort.groups),
        scored=scored,
        arguments=arguments,
        method=Method.from_dict(model.about["method"]),
        model=model,
        selected={model.columns[column]: 1.0 for column in model.predictor.selected},
        importances=relied_on,
        particulars={
            "model": model.about | frozen | {"extra": list(model.extra)},
            "overlapping": len(seen),
            "overlapping_images": [{"id": name, "shares": why} for name, why in seen.items()],
            "refused": int(refused.sum()),
            "advice": advice,
            "importances": relied_on,
            "unusual_size": unusual,
        },
        own_tables=[Table("training", "Compared with the training archive", rows)],
        own_conclusions=[] if model.outcome else [_threshold_verdict(model, scored.figures())],
        own_cautions=[*_cautions(model, seen, unusual, refused.sum()), *filter(None, [advice])],
    )


def _threshold_verdict(model: Model, figures: Figures) -> str:
    """It has failed where a figure's whole interval lies below what the model promised."""
    aim, binary = model.about["method"]["sensitivity"], not model.classes
    calibration = model.about.get("calibration")
    earlier = calibration["after"] if calibration else model.about["figures"]
    names = ["sensitivity", "specificity"] if binary else ["balanced_accuracy"]
    words = {name: f"a {name.replace('_', ' ')} of" for name in names}
    promised = {name: earlier[name]["value"] for name in names}
    gave = " and ".join(f"{words[name]} {promised[name]:.3f}" for name in names)
    source = "on the calibration images" if calibration else "in cross-validation"
    before = f"It gave {gave} {source}"
    if aim and binary:
        promised, before = {"sensitivity": aim}, f"It was set for a sensitivity of {aim:g}"
    verdict, advice = "held on these images", ""
    if any(figures[name]["high"] < promised[name] for name in promised):
        verdict, advice = "did not hold on these images", " `gpufeat calibrate` refits it."
    elif any(figures[name]["value"] < promised[name] for name in promised):
        verdict = "fell short on these images, but by no more than chance can explain"
    here = " and ".join(f"{words[name]} {as_text(figures[name])}" for name in names)
    subject = "The threshold" if binary else "The decision rule"
    return f"{subject} {verdict}. {before}, and here it gives {here}.{advice}"


def _cautions(model: Model, seen: pd.Series, unusual: int, refused: int) -> Iterator[str]:
    if len(seen):
        yield (
            f"The figures leave out {counted(len(seen), 'image')} overlapping with the training "
            f"set ({abridged(seen.index, 3)}). left_out.csv lists them all."
        )
    if unusual:
        least, most = model.long_sides
        yield (
            f"{unusual:,} of these images are much smaller or larger than the training images, "
            f"which have {least:,.0f} to {most:,.0f} pixels on the long side."
        )
    if refused:
        yield (
            f"`gpufeat predict` would give no score to {refused:,} of these images. They are "
            "scored and counted here, since leaving them out would flatter the model."
        )
