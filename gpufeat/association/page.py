"""associations.html, and its charts in figures/."""

import re
import textwrap
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd

from gpufeat import __version__
from gpufeat.association.effects import Associations
from gpufeat.cohort.outcomes import Outcome
from gpufeat.features import MEANINGS
from gpufeat.inspection.reloading import reloaded
from gpufeat.inspection.sheet import outlined
from gpufeat.learn.contributions import family_of
from gpufeat.report.charts import BLUE, GREY, ORANGE, STYLE, as_svg, new_axes
from gpufeat.report.pages import render
from gpufeat.report.thumbnails import as_thumbnail, thumbnail
from gpufeat.run.engine import Engine

_LEADING, _EXAMPLES, _LISTED = 6, 6, 20
_LONG_SIDE = 600  # so that a picture can be enlarged
_BINS = 6  # of a continuous outcome
_LETTERS = 30
_WIDTH = 4.4  # inches, so that the text can be read in a narrow window


def write_page(result: Associations, path: Path) -> None:
    features, tested = result.features, result.table.dropna()
    rows = tested.assign(
        name=tested.index,
        family=[
            family_of(name) if name in result.cohort.features else "with" for name in tested.index
        ],
        meaning=[MEANINGS.get(name, "") for name in tested.index],
        found=tested.index.isin(result.found.index),
        images=features.count(),
    )
    leading = rows[rows["found"]].drop_duplicates("family").head(_LEADING).index
    charts = {name: _feature_chart(features[name], result.outcome) for name in leading}
    charts["effects"] = _effects_chart(rows)
    page = render(
        "associations.html",
        {"result": result, "version": __version__, "charts": charts},
        families=rows.groupby("family", sort=False)["found"],
        leading=rows.loc[leading].to_dict("records"),
        examples={name: _examples(result, name) for name in leading},
        listed=rows.head(_LISTED).to_dict("records"),
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
    (figures := path.with_name("figures")).mkdir()
    for name, chart in charts.items():
        stem = re.sub(r"\W", "_", name)  # a user's column may have any name
        (figures / f"association_{stem}.svg").write_bytes(chart)


def _examples(result: Associations, name: str) -> list[dict[str, Any]]:
    """Images at even steps through the feature's distinct values, whatever their outcome."""
    images, values = result.cohort.images, result.features[name]
    values = values[images["rank"].sort_values().index]
    values = values[np.isfinite(values)].drop_duplicates().sort_values()
    places = np.unique(np.linspace(0, len(values) - 1, _EXAMPLES).round().astype(int))
    engine, examples = Engine(result.cohort.settings, "cpu"), []
    has_outlines = engine.finds_lesions and result.cohort.has_settings
    picture: bytes | None
    for number, value in values.iloc[places].items():
        row = pd.concat([images.loc[number], result.cohort.quality.loc[number]])
        if has_outlines and (sample := reloaded(row, engine.settings)):
            mask = engine.prepare([sample]).lesions.on_host()[0]
            picture = as_thumbnail(outlined(sample.pixels, mask), _LONG_SIDE)
        else:
            picture = thumbnail(row["path"], row["hash"], _LONG_SIDE)
        examples.append({"row": row, "value": value, "picture": picture})
    return examples


@matplotlib.rc_context(STYLE)
def _effects_chart(rows: pd.DataFrame) -> bytes:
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
def _feature_chart(values: pd.Series, outcome: Outcome) -> bytes:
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
