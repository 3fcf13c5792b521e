"""A study's methods as a paragraph for a paper, from what metrics.json holds."""

import re
from typing import Any

from gpufeat.cohort.target import in_words
from gpufeat.features import needs_lesions
from gpufeat.learn.classifiers import CLASSIFIERS, ROWS_FOR_BOOSTING
from gpufeat.learn.svm import EXACT_ROWS
from gpufeat.settings import RECIPES, Settings

TRAINED_ON = "trained on"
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


def methods_paragraph(metrics: dict[str, Any]) -> dict[str, Any]:
    """The `text`, and the `references` that its numbers point to."""
    cited: list[str] = []

    def number(source: re.Match[str]) -> str:
        if source[1] not in cited:
            cited.append(source[1])
        return f" [{cited.index(source[1]) + 1}]"

    learning = [*_images(metrics), *_learning(metrics)] if metrics["method"] else []
    text = " ".join([*_data(metrics), *learning, design_sentence(metrics), _INTERVALS])
    text = re.sub(rf"\{{({'|'.join(_SOURCES)})\}}", number, text)
    return {"text": text, "references": [_SOURCES[name] for name in cited]}


def design_sentence(metrics: dict[str, Any]) -> str:
    arguments, folds = metrics["arguments"], metrics["folds"]
    if model := metrics.get("model"):
        further = model.get("calibration")
        later = f" and calibrated on {further['counts']['images']:,} more" if further else ""
        overlap = "No overlap with those images was found."
        if count := metrics["overlapping"]:
            overlap = f"Images that overlap with those were left out ({count:,})."
        return (
            f"The model was trained beforehand on {model['counts']['images']:,} other images"
            f"{later}, and was tested unchanged. {overlap}"
        )
    given = "The scores came from another model, and nothing was fitted."
    averaged = " Figures are the unweighted mean of the folds." * (not metrics["pooled"])
    if both := metrics.get("with_repeats"):
        where = "an image of another fold" if folds[1:] else "a training or validation image"
        return (
            f"{given} Of {both['images']:,} test images, {both['repeats']:,} were found to share a "
            f"lesion or patient with {where} and were left out.{averaged}"
        )
    if not metrics["method"]:
        return f"{given} Whether it was trained on any of these lesions was not checked."
    if metrics["kind"] == "fixed split":
        design = (
            f"One model was fitted to the {folds[0]['trained_on']:,} training and validation "
            f"images, and scored the {folds[0]['images']:,} test images once."
        )
    elif column := arguments.get("leave-out"):
        design = (
            f"Each of the {len(folds)} values of {column} was scored by a model of the others, and "
            "figures are the unweighted mean over the "
            f"{sum(not row['too_small'] for row in folds)} that had enough cases of two classes."
        )
    else:
        repeats = f", as the mean of {n} repeats" if (n := folds[-1]["repeat"] + 1) > 1 else ""
        source = "come from the pooled scores" if metrics["pooled"] else "are the mean of the folds"
        kind = f"the folds given in the column {arguments['split']}" if arguments["split"] else ""
        design = (
            f"Figures {source} of a nested {len(folds) // n}-fold cross-validation on "
            f"{kind or 'stratified random folds'}{repeats}."
        )
    return f"{design} No group was both trained on and scored."


def _data(metrics: dict[str, Any]) -> list[str]:
    question, arguments, counts = metrics["question"], metrics["arguments"], metrics["counts"]
    task = f"name each image as {in_words(question)}"
    if "classes" not in question:
        task = f"tell images whose label says {in_words(question)} from all others"
    sentences = [f"The task was to {task}."]
    if arguments["where"]:
        sentences.append(f"The study was limited to images with {arguments['where']}.")
    subset = "that subset" if arguments["where"] else "the subset that was split"
    if reasons := [
        f"{reason.replace('--where', subset)}: {count:,}"
        for reason, count in counts["left_out"].items()
        if reason != TRAINED_ON
    ]:
        sentences.append(f"Images were left out for these reasons ({'; '.join(reasons)}).")
    version = metrics["versions"]["gpufeat"]
    return [*sentences, f"Linked images were grouped by gpufeat {version}.", metrics["grouping"]]


def _images(metrics: dict[str, Any]) -> list[str]:
    """A model may use fewer families than the table has."""
    settings, model = Settings.from_dict(metrics["settings"]), metrics.get("model")
    used = Settings.from_dict(model["settings"]) if model else settings
    size = f"scaled to {used.size} pixels on the long side" if used.size else "kept at their size"
    cleaning = "They were not cleaned."
    if used.clean:
        smoothing = _FILTERS[RECIPES[used.recipe].smoothing]
        frame = " Any frame was painted over." * used.paints_frame
        cleaning = f"Hair was removed, and noise was smoothed with a {smoothing} filter.{frame}"
    automatic = f"by {_SEGMENTERS[settings.segmenter]}"
    if not needs_lesions(used):
        outlines = "The features describe the whole image, without an outline of the lesion."
    elif settings.needs_masks:
        outlines = "Each lesion's outline came from a given mask."
    elif settings.segment_missing:
        outlines = (
            f"For {metrics['given_outlines']:,} images the outline came from a given mask, and "
            f"every other lesion was segmented {automatic}."
        )
    else:
        outlines = f"Each lesion was segmented {automatic}."
    origin = f"of the families {', '.join(used.families)}"
    count = model["features"] if model else len(metrics["fisher"])
    return [
        f"Images were {size}{', partly by the JPEG decoder' * used.fast_decode}.",
        cleaning,
        outlines,
        f"Each image was described by {count:,} features "
        f"{_RECIPES[used.recipe] if used.has_whole_recipe else origin}.",
    ]


def _learning(metrics: dict[str, Any]) -> list[str]:
    method, model = metrics["method"], metrics.get("model", {})
    selection = _SELECTORS.get(method["select"])
    sentences = [
        "Using training images alone, missing values were filled with medians, and features were "
        f"{_SCALINGS[method['scaling']]}{f', selected by {selection}' if selection else ''} and "
        f"given to {_classifier(metrics)}."
    ]
    if model.get("where"):
        sentences.append(f"Training was limited to images with {model['where']}.")
    if further := model.get("extra") or [row["name"] for row in metrics.get("inputs", [])[1:-1]]:
        sentences.append(
            f"Further inputs ({'; '.join(further)}) were classified separately from the features, "
            "and the scores were combined by logistic regression."
        )
    if metrics.get("archives", 1) > 1 or model.get("mixing"):
        sentences.append(
            "In training, each archive was weighted by the square root of its size, and its "
            "classes were weighted equally."
        )
    aim = "the best balanced accuracy"
    if method["sensitivity"]:
        aim = f"{100 * method['sensitivity']:g}% sensitivity"
    source = "grouped inner folds of the training images"
    if calibration := model.get("calibration"):
        subset = f" with {calibration['where']}" if calibration["where"] else ""
        source = f"{calibration['counts']['images']:,} separate calibration images{subset}"
    rule = "decision rule" if "classes" in metrics["question"] else "threshold"
    return [*sentences, f"The calibration{{platt}} and the {rule} for {aim} came from {source}."]


def _classifier(metrics: dict[str, Any]) -> str:
    method, name = metrics["method"], metrics["method"]["classifier"]
    if name == "blend" and len(metrics["confusion"]) > 2:
        return "a class-balanced blend of kernel logistic regression and a small neural network"
    rows = [row["trained_on"] for row in metrics["folds"]]
    if "model" in metrics:
        rows = [metrics["model"]["counts"]["images"]]
    title = CLASSIFIERS[name].title
    if name == "blend":
        title = "blend of an SVM and logistic regression"
        if max(rows) >= ROWS_FOR_BOOSTING:
            some = f", from {ROWS_FOR_BOOSTING:,} images," * (min(rows) < ROWS_FOR_BOOSTING)
            title = f"blend of an SVM, logistic regression and{some} boosted trees"
    if name in ("blend", "svm") and max(rows) > (exact := EXACT_ROWS[method["engine"]]):
        title += f", with the Nyström approximation of the SVM's kernel above {exact:,} images"
    engine = f"{'cuML and ' * (method['engine'] == 'cuML')}scikit-learn{{sklearn}}"
    return f"a {'class-balanced ' * (name != 'oneclass')}{title} ({engine})"


_INTERVALS = (
    "The 95% intervals are exact binomial intervals{clopper} on an effective sample size{korn}, "
    "which follows from the variance between groups{delong}. The interval of a mean combines those "
    "of its parts{zou}."
)
