"""The report's charts, as SVG."""

import io
import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpufeat.cohort.target import in_words
from gpufeat.learn.contributions import family_of
from gpufeat.learn.figures import Figures
from gpufeat.learn.selectors import FISHER_CUT
from gpufeat.study import details
from gpufeat.study.findings import Findings

BLUE, ORANGE, GREY = "#1f5f99", "#c8551b", "#98a2ad"
_CURVES_NAMED, _LETTERS = 10, 48
_POINTS_DRAWN = 1500
STYLE: Any = {
    "text.parse_math": False,  # names are the user's
    "svg.fonttype": "none",
    "svg.hashsalt": "gpufeat",
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def new_axes(width: float, height: float) -> Axes:
    return Figure((width, height), layout="constrained").add_subplot()


def as_svg(axes: Axes) -> bytes:
    out = io.BytesIO()
    axes.figure.savefig(out, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return out.getvalue()


@matplotlib.rc_context(STYLE)
def charts_of(found: Findings) -> dict[str, bytes]:
    scored, cohort, drawn = found.scored, found.cohort, {}
    if curves := details.roc_curves(scored, cohort.classes, found.splits.names):
        drawn["roc"] = _roc(curves, found.figures)
    if means := details.calibration(scored):
        drawn["calibration"] = _calibration(means, scored.multiclass)
    if benefits := details.decision_curve(scored):
        drawn["decision"] = _decision(benefits)
    if counts := details.confusion(scored, cohort):
        drawn["confusion"] = _confusion(counts, details.class_names(cohort))
    if cohort.has_outcome:
        drawn["outcome"] = _outcome(scored.labels, scored.scores[0], in_words(cohort.target))
    if found.importances:
        unit = "the predicted value" if cohort.has_outcome else "log odds"
        drawn["importance"] = _importance(found.importances["families"], unit)
    if found.method and found.method.select != "none":
        drawn["fisher"] = _fisher(found.fisher)
    return {name: as_svg(axes) for name, axes in drawn.items()}


def _wrapped(name: str) -> str:
    return textwrap.fill(name, _LETTERS)


def _unit_square(across: str, up: str) -> Axes:
    axes = new_axes(3.4, 3.4)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up, aspect="equal")
    return axes


def _roc(curves: list[dict[str, Any]], figures: Figures) -> Axes:
    axes = _unit_square("1 − specificity", "Sensitivity")
    named = curves[0]["name"] is not None and len(curves) <= _CURVES_NAMED
    for curve in curves:
        label = f" {_wrapped(curve['name'])}" if named else None
        style: Any = {"color": None if named else BLUE, "label": label, "linewidth": 1.3}
        axes.plot(curve["false_positive_rate"], curve["sensitivity"], **style)
    if has_threshold := figures.get("sensitivity", {}).get("value") is not None:
        specificity, sensitivity = (figures[n]["value"] for n in ("specificity", "sensitivity"))
        color = "black" if named else ORANGE
        axes.plot(1 - specificity, sensitivity, "o", color=color, label="At the threshold")
    if named:  # below the curves, since names may be long
        legend = axes.figure.legend(loc="outside lower center", fontsize=8)
        axes.figure.set_figheight(3.7 + legend.get_window_extent().height / axes.figure.dpi)  # type: ignore[union-attr]
    elif has_threshold:
        axes.legend(loc="lower right")
    return axes


def _calibration(means: dict[str, list[float]], multiclass: bool) -> Axes:
    axes = _unit_square(
        "Mean score", f"Share that is {'of that class' if multiclass else 'positive'}"
    )
    axes.plot(means["score"], means["label"], "o-", color=BLUE, linewidth=1.3, markersize=4)
    return axes


def _decision(curve: dict[str, list[float]]) -> Axes:
    axes, top = new_axes(3.4, 3.4), max(*curve["model"], *curve["all"], 0.01)
    axes.plot(curve["threshold"], curve["model"], color=BLUE, linewidth=1.3, label="By the score")
    axes.plot(curve["threshold"], curve["all"], color=ORANGE, linewidth=1, label="Act on all")
    axes.axhline(0, color=GREY, linestyle=":", linewidth=1, label="Act on none")
    axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.25 * top))
    axes.set(xlabel="Threshold probability", ylabel="Net benefit")
    axes.legend(loc="upper right")
    return axes


def _outcome(truth: np.ndarray, predicted: np.ndarray, name: str) -> Axes:
    axes, draw = new_axes(3.4, 3.4), np.random.default_rng(0)
    rows = draw.permutation(len(truth))[:_POINTS_DRAWN]
    step = np.diff(np.unique(truth)).min()  # equal values are spread a little, to show their number
    across = truth[rows] + step * draw.uniform(-0.2, 0.2, len(rows))
    axes.plot(across, predicted[rows], "o", color=BLUE, markersize=2.5, alpha=0.4, mew=0)
    axes.plot(*[[truth.min(), truth.max()]] * 2, color=GREY, linestyle=":", linewidth=1)
    axes.set(xlabel=_wrapped(name), ylabel="Predicted value")
    return axes


def _confusion(counts: list[list[float]], classes: list[str]) -> Axes:
    side, cells = 2.4 + 0.45 * len(classes), np.array(counts)
    axes, names = new_axes(side, side), list(map(_wrapped, classes))
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-9)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.8)  # light enough for black digits
    for (row, column), count in np.ndenumerate(cells):
        text = f"{count:,.1f}".removesuffix(".0")
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center")
    places = np.arange(len(names)) + 0.5
    axes.set_xticks(places, names, rotation=45, ha="right")
    axes.set_yticks(places, names)
    axes.set(xlabel="Predicted", ylabel="Label", ylim=(len(names), 0), aspect="equal")
    return axes


def _importance(families: dict[str, float], unit: str) -> Axes:
    axes = new_axes(4.5, 0.8 + 0.22 * len(families))
    axes.barh(list(map(_wrapped, families)), list(families.values()), color=BLUE)
    axes.set(xlabel=f"Mean change in {unit}", ylim=(len(families) - 0.4, -0.6))
    return axes


def _fisher(features: dict[str, float]) -> Axes:
    families: dict[str, list[float]] = {}
    for name, score in features.items():
        families.setdefault(family_of(name), []).append(score)
    axes = new_axes(10, 0.8 + 0.27 * len(families))
    spread = np.random.default_rng(0)
    for row, scores in enumerate(map(np.array, families.values())):
        heights = row + spread.uniform(-0.27, 0.27, len(scores))
        for side, color in ((scores >= FISHER_CUT, BLUE), (scores < FISHER_CUT, GREY)):
            axes.plot(scores[side], heights[side], "o", color=color, markersize=3, alpha=0.75)
    axes.axvline(FISHER_CUT, color=ORANGE, linewidth=1)
    axes.set_yticks(range(len(families)), [f"{n} ({len(s)})" for n, s in families.items()])
    axes.set(xlabel="Fisher score", ylim=(len(families) - 0.4, -0.6), xlim=(0, None))
    return axes
