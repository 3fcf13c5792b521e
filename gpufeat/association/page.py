"""associations.html, and its charts in figures/."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpufeat import __version__
from gpufeat.association.charts import effects_chart, feature_chart
from gpufeat.association.effects import Associations
from gpufeat.features import MEANINGS
from gpufeat.inspection.reloading import reloaded
from gpufeat.inspection.sheet import outlined
from gpufeat.learn.contributions import family_of
from gpufeat.report.pages import render
from gpufeat.report.thumbnails import as_thumbnail, thumbnail
from gpufeat.run.engine import Engine

_LEADING, _EXAMPLES, _LISTED = 6, 6, 20
_LONG_SIDE = 600  # so that a picture can be enlarged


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
    charts = {name: feature_chart(features[name], result.outcome) for name in leading}
    charts["effects"] = effects_chart(rows)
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
