"""The fields of a model file of any format, as this release's model has them."""

from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.refusals import is_grey
from gpufeat.io.fingerprints import checked, from_texts
from gpufeat.learn.population import Population
from gpufeat.models.format1_target import target_in
from gpufeat.models.traces import Traces
from gpufeat.settings import Settings


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    stored["settings"] = Settings.from_dict(stored["settings"])
    if "question" not in stored:  # format 1
        stored |= {"question": target_in(stored["about"]["labels"]), "extra": {}}
    if "training" not in stored:
        columns, images = stored["columns"], stored["about"]["counts"]["images"]
        training = Population.from_scaling(stored["predictor"], len(columns), images)
        medians = pd.DataFrame(training.at(np.array(0.5)), columns=columns)
        stored |= {"training": training, "calibration": None}
        stored["knows_grey"] = bool(is_grey(medians)[0])
    if isinstance(stored["seen"], np.ndarray):  # formats 1 and 2
        stored["seen"] = [Traces(None, None, stored["seen"], np.empty(0, np.uint64))]
    stored["fingerprints"] = checked(stored.get("fingerprints", from_texts([])))
    return stored
