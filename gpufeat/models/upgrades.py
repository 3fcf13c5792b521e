"""The fields of a model file of any format, as this release's model has them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    meaning,
    mentions_melanoma,
    names_a_diagnosis,
    normalized,
    usual_name,
)
from gpufeat.cohort.refusals import is_grey
from gpufeat.cohort.target import MELANOMA, Target, common_target, heads_any_label
from gpufeat.io.fingerprints import checked, from_texts
from gpufeat.learn.population import Population
from gpufeat.models.traces import Traces
from gpufeat.settings import Settings

_ACCOUNT = re.compile(r": (?:column ['\"](.*)['\"]|ticks under .*); positive: (.*); negative: (.*)")
_VALUE = re.compile(r"(?:^|, )(.+?) \([\d,]+\)(?=, |;|$| and [\d,]+ more)")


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


def target_in(notes: list[str]) -> Target:
    """The question of a format 1 model, which stored only an account of its label files."""
    questions = []
    for account in filter(None, map(_ACCOUNT.search, notes)):
        positive, negative = (
            _VALUE.findall(side.split("; unknown: ")[0]) for side in account.groups()[1:]
        )
        if positive:
            questions.append(_question(normalized(account[1] or ""), positive, negative))
    return common_target(questions) if questions else MELANOMA


def _question(column: str, positive: list[str], negative: list[str]) -> Target:
    meanings, spares_melanomas = (
        set(map(meaning, positive)),
        Meaning.MELANOMA in map(meaning, negative),
    )
    usual = heads_any_label(column) or "malignant" in column or mentions_melanoma(column)
    if meanings == {Meaning.YES}:
        return MELANOMA if usual else {"column": column, "positive": ["yes"]}
    if meanings == {Meaning.MALIGNANT} and column != "diagnosis 1":  # the ISIC Archive's any cancer
        return MELANOMA
    kinds = {
        "melanoma" if mentions_melanoma(value) and not spares_melanomas else usual_name(value)
        for value in positive
    }
    diagnoses = "melanoma" in kinds or spares_melanomas or all(map(names_a_diagnosis, kinds))
    return {"column": None if diagnoses else column, "positive": sorted(kinds)}
