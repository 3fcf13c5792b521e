"""A study's methods as a paragraph for a paper, from what metrics.json holds."""

import re
from typing import Any

from gpufeat.cohort.target import in_words
from gpufeat.learn.classifiers import CLASSIFIERS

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
    "zou": "Zou GY, Donner A. Construction of confidence limits about effect measures: a general "
    "approach. Stat Med 2008;27:1693–1702.",
}
_RECIPES = {
    "full": "which extend those of Kruk et al.{kruk} and Jaworek-Korjakowska{jaworek}",
    "kruk2015": "after Kruk et al.{kruk}",
    "jaworek2016": "after Jaworek-Korjakowska{jaworek}",
}
_SCALINGS = {"rank": "rank-normalised", "standard": "standardised", "minmax": "scaled to 0–1"}
_SELECTORS = {
    "fisher": "Fisher's score",
    "cfs": "correlation-based selection",
    "fcbf": "the fast correlation-based filter",
}


def methods_paragraph(metrics: dict[str, Any]) -> dict[str, Any]:
    """The `text`, and the `references` that its numbers point to."""
    cited: list[str] = []

    def number(source: re.Match[str]) -> str:
        if source[1] not in cited:
            cited.append(source[1])
        return f" [{cited.index(source[1]) + 1}]"

    learning = [_learning(metrics)] if metrics["method"] else []
    text = " ".join([_data(metrics), design_sentence(metrics), *learning, _INTERVALS])
    text = re.sub(rf"\{{({'|'.join(_SOURCES)})\}}", number, text)
    return {"text": text, "references": [_SOURCES[name] for name in cited]}


def design_sentence(metrics: dict[str, Any]) -> str:
    arguments, folds = metrics["arguments"], metrics["folds"]
    if "model" in metrics:
        further = metrics["model"].get("calibration")
        later = f", and calibrated on {further['counts']['images']:,} more" if further else ""
        return (
            f"The model and its threshold were fixed beforehand on "
            f"{metrics['model']['counts']['images']:,} other images{later}; "
            f"{metrics['overlapping']:,} images that overlap with those were left out."
        )
    if both := metrics.get("with_repeats"):
        return (
            f"The scores were given, and nothing was fitted. Of {both['images']:,} test images, "
            f"{both['repeats']:,} share a lesion or patient with a training or validation image "
            "and were left out."
        )
    if not metrics["method"]:
        return (
            "The scores were given, and nothing was fitted. Whether the model that gave them was "
            "trained on any of these lesions was not checked."
        )
    if metrics["kind"] == "fixed split":
        design = (
            f"One model was fitted to the {folds[0]['trained_on']:,} training and validation "
            f"images, and scored the {folds[0]['images']:,} test images once."
        )
    elif column := arguments.get("leave-out"):
        design = (
            f"Each of the {len(folds)} values of {column} was scored by a model of the others, and "
            "figures are the unweighted mean over those for which they are defined."
        )
    else:
        repeats = f", as the mean of {n} repeats" if (n := folds[-1]["repeat"] + 1) > 1 else ""
        design = (
            f"Figures come from the pooled scores of a nested {len(folds) // n}-fold "
            f"cross-validation on {'given' if arguments.get('split') else 'stratified'} "
            f"folds{repeats}."
        )
    return f"{design} No group was both trained on and scored."


def _data(metrics: dict[str, Any]) -> str:
    settings, question = metrics["settings"], metrics["question"]
    size = f"scaled to {settings['size']} pixels" if settings["size"] else "kept at their own size"
    outlines = "given masks" if settings["given_masks"] else "automatic segmentation"
    task = f"name each image as {in_words(question)}"
    if "classes" not in question:
        task = f"tell images whose label says {in_words(question)} from all others"
    if not metrics["method"]:
        return (
            f"The task was to {task}. Images were grouped by gpufeat "
            f"{metrics['versions']['gpufeat']}. {metrics['grouping']}"
        )
    return (
        f"Images were {size} and described by gpufeat {metrics['versions']['gpufeat']}, with "
        f"{outlines}, in {len(metrics['fisher']):,} features {_RECIPES[settings['recipe']]}. "
        f"The task was to {task}. {metrics['grouping']}"
    )


def _learning(metrics: dict[str, Any]) -> str:
    method, several = metrics["method"], "classes" in metrics["question"]
    classifier = CLASSIFIERS[method["classifier"]].title
    engine = f" ({'cuML and ' * (method['engine'] == 'cuML')}scikit-learn{{sklearn}})"
    if method["classifier"] == "blend" and len(metrics["confusion"]) > 2:
        classifier, engine = "blend of kernel logistic regression and a small neural network", ""
    elif method["classifier"] == "blend":
        classifier = "blend of an SVM, logistic regression and, from 1,000 images, boosted trees"
    selection = (
        f", selected by {_SELECTORS[method['select']]}" if method["select"] != "none" else ""
    )
    aim = "the best balanced accuracy"
    if method["sensitivity"]:
        aim = f"{100 * method['sensitivity']:g}% sensitivity"
    sentences = [
        f"From training images alone, features were filled with medians, "
        f"{_SCALINGS[method['scaling']]}{selection} and given to a class-balanced {classifier}"
        f"{engine}. Inner grouped folds gave the calibration{{platt}} and the "
        f"{'decision rule' if several else 'threshold'} for {aim}."
    ]
    if further := [row["name"] for row in metrics.get("inputs", [])[1:-1]]:
        sentences.append(
            f"Further inputs ({'; '.join(further)}) got classifiers of their own, whose scores "
            "the calibration combined."
        )
    if metrics.get("archives", 1) > 1:
        sentences.append(
            f"Each of {metrics['archives']} archives was weighted by the root of its size, with "
            "equal classes."
        )
    return " ".join(sentences)


_INTERVALS = (
    "The 95% intervals are exact binomial ones{clopper} on an effective sample size{korn} that "
    "follows from the variance between groups{delong}; those of means combine their parts'{zou}."
)
