"""What an evaluation found, in sentences for the terminal and the report."""

from typing import Any

from gpufeat.learn.figures import as_text, difference_as_text, titles
from gpufeat.study.shortcuts import shortcut_warnings
from gpufeat.wording import listed


def conclusions(metrics: dict[str, Any]) -> list[str]:
    return [*_threshold(metrics), *_gains(metrics)]


def cautions(metrics: dict[str, Any]) -> list[str]:
    """What a reader must know before trusting the figures."""
    lines = [*shortcut_warnings(metrics["shortcuts"]), *metrics["averaging"]]
    if not metrics["method"]:
        lines.append(
            "Only the images of these tables were checked for overlap. If the model was trained or "
            "tuned on any others, they may show the same lesions or patients."
            if "with_repeats" in metrics
            else "These scores were not checked for overlap with the model's training images. If "
            "it has seen any of these lesions or patients, the figures are too high. To check, "
            "include its training images in the tables and name their split column with --split."
        )
        if metrics["threshold"] is None and not metrics["classes"]:
            lines.append(
                "The scores are not between 0 and 1, so sensitivity, specificity and accuracy need "
                "--threshold."
            )
    if (metrics["figures"]["auc"]["high"] or 1) < 0.5:
        lines.append(
            "The AUC is clearly below the 0.5 that guessing gives. Check whether the labels or the "
            "scores are reversed."
        )
    if count := metrics.get("unusual_size"):
        least, most = metrics["model"]["long_sides"]
        lines.append(
            f"{count:,} of these images are much smaller or larger than the training images, which "
            f"have {least:,.0f} to {most:,.0f} pixels on the long side."
        )
    if count := metrics.get("refused"):
        lines.append(
            f"`gpufeat predict` would give no score to {count:,} of these images. They are scored "
            "and counted here, since leaving them out would flatter the model."
        )
    return [*lines, *filter(None, [metrics.get("advice")])]


def input_title(name: str) -> str:
    """A row of `inputs` as it stands in a sentence. Several columns share one row."""
    return "the image features" if name == "features" else listed(name.split(", "))


def _threshold(metrics: dict[str, Any]) -> list[str]:
    """It has failed where a figure's whole interval lies below what the model promised."""
    if not (model := metrics.get("model")):
        return []
    figures, aim = metrics["figures"], metrics["method"]["sensitivity"]
    calibration = model.get("calibration")
    earlier = calibration["after"] if calibration else model["figures"]
    names = ["sensitivity", "specificity"] if "sensitivity" in figures else ["balanced_accuracy"]
    promised = {name: earlier[name]["value"] for name in names}
    subject = "The threshold" if names[1:] else "The decision rule"
    source = "on the calibration images" if calibration else "in cross-validation"
    gave = " and ".join(f"a {_words(name)} of {promised[name]:.3f}" for name in names)
    before = f"It gave {gave} {source}"
    if aim and names[1:]:
        promised, before = {"sensitivity": aim}, f"It was set for a sensitivity of {aim:g}"
    if any(figures[name]["high"] < promised[name] for name in promised):
        verdict = "did not hold on these images"
    elif any(figures[name]["value"] < promised[name] for name in promised):
        verdict = "fell short on these images, but by no more than chance can explain"
    else:
        verdict = "held on these images"
    here = " and ".join(f"a {_words(name)} of {as_text(figures[name])}" for name in names)
    advice = " `gpufeat calibrate` refits it." * verdict.startswith("did not")
    return [f"{subject} {verdict}. {before}, and here it gives {here}.{advice}"]


def _gains(metrics: dict[str, Any]) -> list[str]:
    lead, title = next(iter(titles(metrics["figures"]).items()))
    rows = metrics.get("inputs", [])[1:-1]
    base = "the image features" + " and the other inputs" * (len(rows) > 1)
    figure, sentences = title if lead == "auc" else _words(lead), []
    for row in (row for row in rows if row["adds"]):
        gain = row["adds"][lead]
        verdict = "That is within what chance can explain."
        if gain["p"] is None:
            verdict = "There are too few cases to tell that from chance."
        elif gain["p"] < 0.05:
            verdict = f"That is a {'gain' if gain['difference'] > 0 else 'loss'} beyond chance."
        sentences.append(
            f"Adding {input_title(row['name'])} to {base} changes the {figure} by "
            f"{difference_as_text(gain)}. {verdict}"
        )
    return sentences


def _words(name: str) -> str:
    return name.replace("_", " ")
