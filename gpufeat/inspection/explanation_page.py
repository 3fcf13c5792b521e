"""explain.html: a card for each image, with its families, its strongest features and pictures."""

from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.cohort.target import in_words
from gpufeat.features import FAMILIES, MEANINGS
from gpufeat.inspection.family_pictures import Picture, family_pictures, lesion_picture
from gpufeat.inspection.findings import inspect_sample
from gpufeat.io.limits import ImageError
from gpufeat.io.walk import locate
from gpufeat.learn.contributions import Explainer
from gpufeat.learn.population import share_below
from gpufeat.models.model import NOTICE, Answers, Model
from gpufeat.report.pages import render
from gpufeat.run.engine import Engine
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item

MOST_CARDS = 50
_FAMILIES_SHOWN, _FEATURES_SHOWN, _FAMILIES_PICTURED = 7, 5, 4
_FULL_BAR = 0.5  # at least, in log odds: a trifle must not look large
_BOX = [1, 5, 10, 15, 19]  # of the quantiles: 5%, the quartiles and 95%
_IN_WORDS = {  # the other families' names speak for themselves
    "ks": "local change of grey",
    "subregion": "patchiness",
    "percolation": "winding regions",
    "sfta": "fractal borders",
    "glcm": "texture of the image",
    "lesion_glcm": "texture of the lesion",
    "variegation": "spread of colour",
    "lbp": "small patterns",
    "bands": "detail by scale",
}


def explanation_page(
    model: Model,
    explainer: Explainer,
    answers: Answers,
    shares: pd.DataFrame,
    items: list[Item],
    engine: Engine,
) -> str:
    """Of many images it shows those with the highest scores. `shares` is indexed by row number."""
    rows = answers.rows.reset_index(drop=True)
    cards = []
    for number in shares.sum(axis=1).nlargest(MOST_CARDS).index:
        row, own = rows.loc[number], shares.loc[number]
        families = own.drop("base").sort_values(key=abs, ascending=False)
        item = items[number] if items else None
        pictures = _pictures(item, answers.table.iloc[number], list(families.index), engine)
        asked = model.classes_asked(rows.loc[[number]])[0]
        cards.append(
            {
                "row": row.to_dict(),
                "score": row[f"score_{row['predicted']}" if model.classes else "score"],
                "base": own["base"],
                "total": own.sum(),
                "families": families[:_FAMILIES_SHOWN].to_dict(),
                "others": families[_FAMILIES_SHOWN:].tolist(),
                "features": _features(model, explainer, answers.values[number], asked, row),
                "pictures": pictures,
                "doubtful": answers.table.iloc[number].get("qc_doubt", 0) > DOUBTFUL,
            }
        )
    failed = rows[rows["status"] != "ok"]
    page = {
        "notice": NOTICE,
        "model": model,
        "in_words": _IN_WORDS,
        "advice": answers.advice,
        "scored": len(shares),
        "cards": cards,
        "longest": max([_FULL_BAR, *(abs(n) for card in cards for n in card["families"].values())]),
        "failed": len(failed),
        "failures": failed[:MOST_CARDS].to_dict("records"),
    }
    return render("explanation.html", page)


def _pictures(
    item: Item | None, row: pd.Series, leading: list[str], engine: Engine
) -> list[Picture]:
    """The lesion, then the leading families. A table's row has them while its file is unchanged."""
    if item is None:
        if engine.settings.given_masks or not isinstance(row["path"], str):
            return []
        try:
            item = Item(locate(row["path"]))
        except ImageError:
            return []
    loaded, sample = load_item(item, engine.settings)
    if sample is None or loaded.hash != row["hash"]:
        return []
    seen = inspect_sample(engine, sample)
    pictured = [name for name in leading if name in FAMILIES][:_FAMILIES_PICTURED]
    return [lesion_picture(seen), *family_pictures(seen, pictured)]


def _features(
    model: Model, explainer: Explainer, values: np.ndarray, asked: int, row: pd.Series
) -> list[dict[str, Any]]:
    effects = explainer.of_columns(model.predictor.scaled(values[None])[0])[:, asked]
    compared, features = _compared(model, asked, row), []
    for place in np.argsort(-abs(effects), kind="stable")[:_FEATURES_SHOWN]:
        if abs(effects[place]) > 1e-4:
            column = model.predictor.selected[place]
            name, value = model.columns[column], values[column]
            known = {who: q[column] for who, q in compared.items() if np.isfinite(q[column, 0])}
            ends = np.r_[value, *(points[_BOX] for points in known.values())]
            features.append(
                {
                    "name": name,
                    "meaning": MEANINGS.get(name, name.removeprefix("with_")),
                    "value": value,
                    "effect": effects[place],
                    "mark": _across(value, ends),
                    "among": [
                        {"who": who, "below": share_below(value, q), "box": _across(q[_BOX], ends)}
                        for who, q in known.items()
                    ],
                }
            )
    return features


def _compared(model: Model, asked: int, row: pd.Series) -> dict[str, np.ndarray]:
    """The training quantiles that a lesion is placed among, by their name."""
    by_class = model.training.by_class
    if not len(by_class):
        return {"all": model.training.quantiles}
    if model.classes:
        scores = np.array([row[f"score_{name}"] for name in model.classes])
        rival = next(k for k in np.argsort(-scores) if k != asked)
        return {model.classes[k]: by_class[k] for k in (rival, asked)}
    melanoma = in_words(model.question) == "melanoma"
    names = ("non-melanomas", "melanomas") if melanoma else ("negatives", "positives")
    return dict(zip(names, by_class, strict=True))


def _across(values: Any, ends: np.ndarray) -> Any:
    """From 0 to 100."""
    return (100 * (values - ends.min()) / (np.ptp(ends) or 1)).round(1).tolist()
