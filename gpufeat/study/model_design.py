"""External validation: a trained model is tested unchanged, on images that it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.splits import Splits, only_test
from gpufeat.learn.figures import as_text
from gpufeat.learn.method import Method
from gpufeat.models.model import Model
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.importances import importances, mean_importances
from gpufeat.study.validation import inputs_for, is_refused, scored_by, unseen
from gpufeat.wording import abridged, counted


@dataclass(frozen=True, kw_only=True)
class ModelFindings(Findings):
    model: Model
    method: Method
    seen: pd.Series  # by id, what each left-out image shares with the model's own
    refused: int  # images that `predict` would not score
    unusual_size: int
    advice: str | None

    def particulars(self) -> dict[str, Any]:
        model = self.model
        frozen = {"threshold": model.threshold, "long_sides": model.long_sides}
        frozen |= {"settings": model.settings.to_dict(), "features": len(model.features)}
        return {
            "model": model.about | frozen | {"extra": list(model.extra)},
            "overlapping": len(self.seen),
            "overlapping_images": [{"id": i, "shares": why} for i, why in self.seen.items()],
            "refused": self.refused,
            "advice": self.advice,
            "importances": self.importances,
            "unusual_size": self.unusual_size,
        }

    def tables(self) -> list[Table]:
        earlier = Row("Cross-validated in training", self.model.about["figures"])
        rows = [Row("These images", self.figures), earlier]
        return [Table("training", "Compared with the training archive", rows), *super().tables()]

    def conclusions(self) -> list[str]:
        verdict = [] if self.model.outcome else [self._threshold_verdict()]
        return [*verdict, *super().conclusions()]

    def _threshold_verdict(self) -> str:
        """It has failed where a figure's whole interval lies below what the model promised."""
        figures, aim, binary = self.figures, self.method.sensitivity, not self.model.classes
        calibration = self.model.about.get("calibration")
        earlier = calibration["after"] if calibration else self.model.about["figures"]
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

    def cautions(self) -> list[str]:
        lines, (least, most) = super().cautions(), self.model.long_sides
        if len(self.seen):
            lines.append(
                f"The figures leave out {counted(len(self.seen), 'image')} overlapping with the "
                f"training set ({abridged(self.seen.index, 3)}). left_out.csv lists them all."
            )
        if self.unusual_size:
            lines.append(
                f"{self.unusual_size:,} of these images are much smaller or larger than the "
                f"training images, which have {least:,.0f} to {most:,.0f} pixels on the long side."
            )
        if self.refused:
            lines.append(
                f"`gpufeat predict` would give no score to {self.refused:,} of these images. They "
                "are scored and counted here, since leaving them out would flatter the model."
            )
        return [*lines, self.advice] if self.advice else lines


def evaluate_model(model: Model, cohort: Cohort, arguments: dict[str, Any]) -> ModelFindings:
    cohort.require_settings()
    if column := arguments["split"]:
        cohort = only_test(cohort, column)
    cohort, seen = unseen(cohort, model, arguments["patients"])
    values = inputs_for(model, cohort)
    refused = is_refused(model, cohort, values)
    with threadpool_limits(1):
        relied_on = importances(model.predictor, model.columns, values)
    return ModelFindings(
        cohort=cohort,
        splits=Splits("external validation", np.zeros((1, len(values)), int), cohort.groups),
        scored=scored_by(model, cohort),
        arguments=arguments,
        method=Method.from_dict(model.about["method"]),
        model=model,
        selected={model.columns[column]: 1.0 for column in model.predictor.selected},
        importances=mean_importances([relied_on], model.columns, cohort.classes),
        seen=seen,
        refused=int(refused.sum()),
        unusual_size=int(model.unusual_size(cohort.images).sum()),
        advice=model.advice(values[~refused]),
    )
