"""The charts of associations.html, as SVG."""

import textwrap

import matplotlib
import numpy as np
import pandas as pd

from gpufeat.cohort.outcomes import Outcome
from gpufeat.report.charts import BLUE, GREY, ORANGE, STYLE, as_svg, new_axes

_BINS = 6  # of a continuous outcome
_LETTERS = 30
_WIDTH = 4.4  # inches, so that the text can be read in a narrow window


@matplotlib.rc_context(STYLE)
def effects_chart(rows: pd.DataFrame) -> bytes:
    """A dot for each row's `effect`, by its `family`, and coloured if it was `found`."""
    families = dict(iter(rows.groupby("family", sort=False)))
    axes, spread = new_axes(_WIDTH, 1.4 + 0.25 * len(families)), np.random.default_rng(0)
    heights = rows["family"].map({name: row for row, name in enumerate(families)})
    heights += spread.uniform(-0.27, 0.27, len(rows))
    for label, color, chosen in (
        ("Negative, q < 0.05", ORANGE, rows["found"] & (rows["effect"] < 0)),
        ("Positive, q < 0.05", BLUE, rows["found"] & (rows["effect"] > 0)),
        ("q ≥ 0.05", GREY, ~rows["found"]),
    ):
        points = rows["effect"][chosen], heights[chosen]
        axes.plot(*points, "o", color=color, markersize=3.5, alpha=0.75, label=label)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(families)), list(families))
    axes.set(xlabel="Effect, in standard deviations", ylim=(len(families) - 0.4, -0.6))
    axes.grid(axis="y", color=GREY, alpha=0.2)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, handletextpad=0)
    return as_svg(axes)


@matplotlib.rc_context(STYLE)
def feature_chart(values: pd.Series, outcome: Outcome) -> bytes:
    """A box of the feature's values for each level of the outcome, or for each range of it."""
    steps = outcome.values
    if outcome.kind == "continuous":
        steps = (steps.rank() - 0.5) * _BINS // len(steps)
    boxes, names = [], []
    for _, part in outcome.values[np.isfinite(values)].groupby(steps):
        ends = part.idxmin(), part.idxmax()
        name = " to ".join(dict.fromkeys(outcome.texts[end][:_LETTERS] for end in ends))
        boxes.append(np.percentile(values[part.index], [5, 25, 50, 75, 95]))
        names.append(textwrap.fill(f"{name} (n\xa0=\xa0{len(part):,})", 24))
    axes = new_axes(_WIDTH, 0.8 + 0.32 * len(boxes))
    rows, (lowest, low, median, high, highest) = range(len(boxes)), np.transpose(boxes)
    axes.hlines(rows, lowest, highest, BLUE, linewidth=1, zorder=0)
    axes.barh(rows, high - low, 0.6, low, color="#e7f0f8", edgecolor=BLUE)
    axes.plot(median, rows, "|", color=ORANGE, markersize=12, mew=2)
    axes.set_yticks(rows, names)
    axes.use_sticky_edges = False
    axes.set(xlabel=str(values.name).replace("_", " "), ylabel=textwrap.fill(outcome.name, 20))
    return as_svg(axes)
