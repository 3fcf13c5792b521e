"""A study's methods as a paragraph for a paper."""

import re
from typing import NamedTuple

import numpy as np

from gpufeat.cohort.target import in_words
from gpufeat.features import needs_lesions
from gpufeat.learn.classifiers import CLASSIFIERS, ROWS_FOR_BOOSTING
from gpufeat.learn.fitting import (
    FIRST_MODEL_ROWS,
    GROUPS_FOR_ONE_FIT,
    ROWS_OF_A_CLASS,
    TIMES_THE_RAREST,
)
from gpufeat.learn.method import Method
from gpufeat.learn.svm import EXACT_ROWS
from gpufeat.settings import RECIPES
from gpufeat.study.details import given_outlines
from gpufeat.study.findings import Findings, aim_of

_SOURCES = {
    "kruk": "Kruk M et al. Melanoma recognition using extended set of descriptors and "
    "classifiers. EURASIP J Image Video Process 2015.",
    "jaworek": "Jaworek-Korjakowska J. Computer-aided diagnosis of micro-malignant melanoma "
    "lesions applying support vector machines. BioMed Res Int 2016.",
    "sklearn": "Pedregosa F et al. Scikit-learn: machine learning in Python. "
    "J Mach Learn Res 2011;12:2825–2830.",
    "platt": "Platt J. Probabilistic outputs for support vector machines and comparisons to "
    "regularized likelihood methods. Advances in Large Margin Classifiers 1999.",
    "clopper": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in "
    "the case of the binomial. Biometrika 1934;26:404–413.",
    "korn": "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number "
    "of positive counts estimated from survey data. Survey Methodology 1998;24:193–201.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
    "correlated receiver operating characteristic curves. Biometrics 1988;44:837–845.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565–574.",
    "zou": "Zou GY, Donner A. Construction of confidence limits about effect measures: a general "
    "approach. Stat Med 2008;27:1693–1702.",
}
_RECIPES = {
    "full": "that extend those of Kruk et al.{kruk} and Jaworek-Korjakowska{jaworek}",
    "kruk2015": "after Kruk et al.{kruk}",
    "jaworek2016": "after Jaworek-Korjakowska{jaworek}",
}
_FILTERS = {"median": "3×3 median", "gaussian": "5×5 Gaussian"}
_SEGMENTERS = {
    "network": "a small U-Net",
    "contrast": "thresholding its contrast with the skin",
    "region_growing": "region growing",
}
_SCALINGS = {"rank": "rank-normalised", "standard": "standardised", "minmax": "scaled to 0–1"}
_SELECTORS = {
    "fisher": "Fisher's score",
    "cfs": "correlation-based selection",
    "fcbf": "the fast correlation-based filter",
}


class Methods(NamedTuple):
    text: str
    references: list[str]  # which the text's numbers point to


def methods_paragraph(found: Findings) -> Methods:
    sentences = _data(found)
    if found.method:
        sentences += _images(found) if found.cohort.has_settings else []
        sentences += _learning(found, found.method)
    sentences += [found.design(), _OUTCOME_INTERVALS if found.cohort.has_outcome else _INTERVALS]
    if found.scored.binary and found.scored.probabilities:
        sentences.append(_CALIBRATION)
    text = " ".join(sentences)
    cited = list(dict.fromkeys(re.findall(rf"\{{({'|'.join(_SOURCES)})\}}", text)))
    for number, name in enumerate(cited, 1):
        text = text.replace(f"{{{name}}}", f" [{number}]")
    return Methods(text, [_SOURCES[name] for name in cited])


def _data(found: Findings) -> list[str]:
    cohort, question, where = found.cohort, in_words(found.cohort.target), found.arguments["where"]
    sentences = [f"The task was to tell images whose label says {question} from all others."]
    if cohort.multiclass:
        sentences = [f"The task was to name each image as {question}."]
    elif cohort.has_outcome:
        sentences = [f"The task was to predict the {cohort.target['outcome']} outcome {question}."]
    if where:
        sentences.append(f"The study was limited to images with {where}.")
    subset = "that subset" if where else "the subset that was split"
    if reasons := "; ".join(f"{reason}: {count:,}" for reason, count in cohort.left_out.items()):
        sentences.append(
            f"Images were left out for these reasons ({reasons.replace('--where', subset)})."
        )
    version = found.versions["gpufeat"]
    return [*sentences, f"Linked images were grouped by gpufeat {version}.", cohort.grouping()]


def _images(found: Findings) -> list[str]:
    """A model may use fewer families than the table has."""
    settings, model = found.cohort.settings, found.model
    used, features = (
        (model.settings, model.features) if model else (settings, found.cohort.features.columns)
    )
    size = f"scaled to {used.size} pixels on the long side" if used.size else "kept at their size"
    cleaning = "They were not cleaned."
    if used.clean:
        smoothing = _FILTERS[RECIPES[used.recipe].smoothing]
        frame = " Any frame was painted over." if used.paints_frame else ""
        cleaning = f"Hair was removed, and noise was smoothed with a {smoothing} filter.{frame}"
    outlines = f"Each lesion was segmented by {_SEGMENTERS[settings.segmenter]}."
    if not needs_lesions(used):
        outlines = "The features describe the whole image, without an outline of the lesion."
    elif settings.needs_masks:
        outlines = "Each lesion's outline came from a given mask."
    elif settings.segment_missing:
        given = f"For {given_outlines(found.cohort):,} images the outline came from a given mask."
        outlines = f"{given} {outlines.replace('Each', 'Every other')}"
    families = f"of the families {', '.join(used.families)}"
    origin = _RECIPES[used.recipe] if used.has_whole_recipe else families
    return [
        f"Images were {size}{', partly by the JPEG decoder' if used.fast_decode else ''}.",
        f"{cleaning} {outlines} Each image was described by {len(features):,} features {origin}.",
    ]


def _learning(found: Findings, method: Method) -> list[str]:
    about, selection = found.model.about if found.model else {}, _SELECTORS.get(method.select)
    sentences = [
        "Using training images alone, missing values were filled with medians, and features were "
        f"{_SCALINGS[method.scaling]}{f', selected by {selection}' if selection else ''} and "
        f"given to {_classifier(found, method)}."
    ]
    if about.get("where"):
        sentences.append(f"Training was limited to images with {about['where']}.")
    if further := found.model.extra if found.model else found.cohort.extra_sources:
        sentences.append(
            f"Further inputs ({'; '.join(further)}) were modelled separately from the features, "
            "and the scores were combined by regression."
        )
    if found.base or about.get("first_model"):
        first = found.base.about if found.base else about["first_model"]
        sentences.append(
            f"The scores of this model of n local images were standardised and blended, by the "
            f"weight n / (n + {FIRST_MODEL_ROWS}), with those of a model that was trained "
            f"beforehand on {first['counts']['images']:,} other images."
        )
    sizes = np.bincount(found.cohort.labels)
    if not found.model and sizes.max() > max(ROWS_OF_A_CLASS, TIMES_THE_RAREST * sizes.min()):
        sentences.append(
            f"In each fit, a class was thinned at random to at most {ROWS_OF_A_CLASS:,} images, or "
            f"{TIMES_THE_RAREST} times the rarest class if that was more."
        )
    if not found.model and sizes.min() >= GROUPS_FOR_ONE_FIT:
        sentences.append(
            f"Where every class had {GROUPS_FOR_ONE_FIT:,} training groups, one inner fold of 5% "
            "to 10% was held out, and the classifier was not refitted with it."
        )
    if found.archives > 1 or about.get("mixing"):
        sentences.append(
            "In training, each archive was weighted by the square root of its size, and its "
            "classes were weighted equally."
        )
    source = "grouped inner folds of the training images"
    if calibration := about.get("calibration"):
        subset = f" with {calibration['where']}" if calibration["where"] else ""
        source = f"{calibration['counts']['images']:,} separate calibration images{subset}"
    if method.outcome:
        return [*sentences, f"The predictions were rescaled by a line that came from {source}."]
    rule, aim = (
        "decision rule" if found.cohort.multiclass else "threshold",
        aim_of(method.sensitivity),
    )
    return [*sentences, f"The calibration{{platt}} and the {rule} for {aim} came from {source}."]


def _classifier(found: Findings, method: Method) -> str:
    name, title = method.classifier, CLASSIFIERS[method.classifier].title
    if method.outcome:
        title = CLASSIFIERS[name].regressor or title
    elif name == "blend" and len(found.cohort.classes) > 2:
        return "a class-balanced blend of kernel logistic regression and a small neural network"
    rows = [row.stored["trained_on"] for row in found.folds]
    if found.model:
        rows = [found.model.about["counts"]["images"]]
    if name == "blend" and not method.outcome:
        title = "blend of an SVM and logistic regression"
        if max(rows) >= ROWS_FOR_BOOSTING:
            some = f", from {ROWS_FOR_BOOSTING:,} images," if min(rows) < ROWS_FOR_BOOSTING else ""
            title = f"blend of an SVM, logistic regression and{some} boosted trees"
    if name in ("blend", "svm") and max(rows) > (exact := EXACT_ROWS[method.library]):
        title += f", with the Nyström approximation of the SVM's kernel above {exact:,} images"
    engine = "cuML and scikit-learn" if method.library == "cuML" else "scikit-learn"
    balanced = "" if name == "oneclass" or method.outcome else "class-balanced "
    return f"a {balanced}{title} ({engine}{{sklearn}})"


_INTERVALS = (
    "The 95% intervals are exact binomial intervals{clopper} on an effective sample size{korn}, "
    "which follows from the variance between groups{delong}. The interval of a mean combines those "
    "of its parts{zou}."
)
_CALIBRATION = (
    "The calibration slope is that of a logistic regression on the scores' log odds, and the "
    "intercept was fitted with a slope of 1. Both have cluster-robust Wald intervals. The decision "
    "curve shows the net benefit{vickers} at each threshold."
)
_OUTCOME_INTERVALS = (
    "The 95% intervals come from the cluster-robust variance between groups, on Fisher's z scale "
    "for the correlation and on the logarithm of the error for the other figures."
)
