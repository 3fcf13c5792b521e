"""explain.html: a card for each image, with its score and the reasons for it in plain words."""

from typing import Any

import cv2
import numpy as np
import pandas as pd

from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.cohort.target import in_words
from gpufeat.features import MEANINGS
from gpufeat.features.palette import PALETTE_COLOURS
from gpufeat.inspection.explanation_reasons import SLIGHT, Measurement, Reason, Reasons
from gpufeat.inspection.explanation_terms import ASPECTS, degree_of
from gpufeat.inspection.family_pictures import family_picture, lesion_picture
from gpufeat.inspection.findings import Inspection, inspect_sample
from gpufeat.io.limits import ImageError
from gpufeat.io.walk import locate
from gpufeat.learn.contributions import family_of
from gpufeat.learn.decision_functions import sigmoid
from gpufeat.learn.population import share_below
from gpufeat.models.model import NOTICE, Answers, Model
from gpufeat.report.pages import render
from gpufeat.run.engine import Engine
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item

MOST_CARDS = 50
_FULL_BAR = 1.0  # at least, in log odds: a trifle must not look large
_CLEAR, _STRONG = 0.4, 1.0  # log odds from which an aspect moved the score, and did so strongly
_BOX = [1, 5, 10, 15, 19]  # of the quantiles: 5%, the quartiles and 95%
_USUAL_SKIN = 70, 12, 10  # in Lab, for a table that does not say
_BALANCED_SKIN = 76, 0, 0


def explanation_page(
    model: Model, answers: Answers, shares: pd.DataFrame, items: list[Item], engine: Engine
) -> str:
    """Of many images it shows those with the highest scores. `shares` is indexed by row number."""
    rows, reasons = answers.rows.reset_index(drop=True), Reasons(model)
    cards: list[dict[str, Any]] = []
    for number in shares.sum(axis=1).nlargest(MOST_CARDS).index:
        row, own, described = rows.loc[number], shares.loc[number], answers.table.iloc[number]
        asked, values = model.classes_asked(rows.loc[[number]])[0], answers.values[number]
        seen = _inspected(items[number] if items else None, described, engine)
        is_called = bool(model.classes or row["predicted"])
        card = _Card(model, row, described, values, asked, seen)
        cards.append(
            {
                "row": row.to_dict(),
                "score": row[f"score_{row['predicted']}" if model.classes else "score"],
                "is_called": is_called,
                "classes": {name: row[f"score_{name}"] for name in model.classes},
                "base": own["base"],
                "usual_score": sigmoid(own["base"]),
                "total": own.sum(),
                "families": own.drop("base").sort_values(key=abs, ascending=False).to_dict(),
                "reasons": [card.reason(each) for each in reasons.of(values, asked, is_called)],
                "picture": seen and lesion_picture(seen),
                "doubtful": described.get("qc_doubt", 0) > DOUBTFUL,
            }
        )
    effects = [abs(reason["effect"]) for card in cards for reason in card["reasons"]]
    failed = rows[rows["status"] != "ok"]
    page = {
        "notice": NOTICE,
        "model": model,
        "target": in_words(model.question),
        "advice": answers.advice,
        "scored": len(shares),
        "cards": cards,
        "longest": max([_FULL_BAR, *effects]),
        "failed": len(failed),
        "failures": failed[:MOST_CARDS].to_dict("records"),
    }
    return render("explanation.html", page)


def _inspected(item: Item | None, row: pd.Series, engine: Engine) -> Inspection | None:
    """A table's row has pictures while its file is unchanged, unless its outline was given."""
    if item is None:
        has_given_mask = row.get("qc_given_mask", engine.settings.needs_masks)
        if has_given_mask or not isinstance(row["path"], str):
            return None
        try:
            item = Item(locate(row["path"]))
        except ImageError:
            return None
    loaded, sample = load_item(item, engine.settings)
    if sample is None or loaded.hash != row["hash"]:
        return None
    return inspect_sample(engine, sample)


class _Card:
    """Puts one image's reasons as the template takes them."""

    def __init__(
        self,
        model: Model,
        row: pd.Series,
        described: pd.Series,
        values: np.ndarray,
        asked: int,
        seen: Inspection | None,
    ) -> None:
        self._model, self._values, self._seen = model, values, seen
        self._compared = _compared(model, asked, row)
        skin = described.reindex([f"color_skin_mean_{each}" for each in "lab"]).to_numpy(float)
        self._skin = skin if np.isfinite(skin).all() else _USUAL_SKIN
        self._captions: set[str] = set()

    def reason(self, reason: Reason) -> dict[str, Any]:
        size, is_aspect = abs(reason.effect), reason.name in ASPECTS
        verb = "raised" if reason.effect > 0 else "lowered"
        degree = "strongly " if size >= _STRONG else "slightly " if size < _CLEAR else ""
        shown = {
            "name": reason.name.removeprefix("with_").replace("_", " "),
            "is_aspect": is_aspect,
            "effect": reason.effect,
            "way": np.sign(reason.effect) if size >= SLIGHT else 0,
            "verdict": f"{degree}{verb} the score" if size >= SLIGHT else "made little difference",
            "measurements": [self._measurement(each) for each in reason.measurements],
            "input": None if is_aspect else self._input(reason.columns),
            "picture": None,
        }
        if self._seen and reason.measurements:
            family = family_of(self._model.columns[reason.measurements[0].column])
            if (picture := family_picture(self._seen, family)).caption not in self._captions:
                self._captions.add(picture.caption)
                shown["picture"] = picture
        return shown

    def _measurement(self, found: Measurement) -> dict[str, Any]:
        name = self._model.columns[found.column]
        colour = PALETTE_COLOURS.get(name)
        return vars(found) | {
            "degree": degree_of(found.words, found.is_high),
            "name": name,
            "meaning": MEANINGS.get(name, name),
            "value": self._values[found.column],
            "swatch": colour and swatch(colour.lab, self._skin),
            "skin": swatch(_BALANCED_SKIN, self._skin),
            "place": self._place(found.column, found.sign, found.is_high),
        }

    def _input(self, columns: np.ndarray) -> dict[str, Any] | None:
        """What was given for a further input, unless it is a whole source such as an embedding."""
        model = self._model
        titles = {model.columns[column].partition("=")[0] for column in columns}
        if len(titles) > 1:
            return None
        prefix = f"{titles.pop()}="
        named = zip(model.columns, self._values, strict=True)
        categories = {name.removeprefix(prefix): v for name, v in named if name.startswith(prefix)}
        if categories:
            given = next((name for name, value in categories.items() if value == 1), None)
            return {"given": given, "is_category": True, "place": None}
        if np.isnan(value := self._values[columns[0]]):
            return {"given": None, "is_category": False, "place": None}
        is_high = share_below(value, model.training.quantiles[columns[0]]) >= 0.5
        place = self._place(columns[0], 1, is_high)
        return {"given": f"{value:g}", "is_category": False, "place": place}

    def _place(self, column: int, sign: int, is_high: bool) -> dict[str, Any]:
        """The value among each class of training lesions. Those that tie with it do not count."""
        value = sign * self._values[column]
        known = {who: sign * q[column][::sign] for who, q in self._compared.items()}
        known = {who: points for who, points in known.items() if np.isfinite(points[0])}
        ends = np.r_[value, *(points[_BOX] for points in known.values())]
        beside = np.nextafter(value, -np.inf if is_high else np.inf)
        among = []
        for who, points in known.items():
            below = share_below(beside, points)
            passed = min(below if is_high else 1 - below, 0.99)
            among.append({"who": who, "passed": passed, "box": _across(points[_BOX], ends)})
        return {"is_high": is_high, "mark": _across(value, ends), "among": among}


def swatch(balanced: tuple[float, ...], skin: Any) -> str:
    """A balanced colour as it looks beside this skin, in CSS. Both are in Lab."""
    lab = np.array([[balanced, skin, _BALANCED_SKIN]], np.float32)
    colour, beside, grey = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)[0]
    return "#" + (255 * colour * beside / grey).clip(0, 255).round().astype("u1").tobytes().hex()


def _compared(model: Model, asked: int, row: pd.Series) -> dict[str, np.ndarray]:
    """The training quantiles that a lesion is placed among, by their name."""
    by_class = model.training.by_class
    if not len(by_class):
        return {"all training lesions": model.training.quantiles}
    if model.classes:
        scores = np.array([row[f"score_{name}"] for name in model.classes])
        rival = next(k for k in np.argsort(-scores) if k != asked)
        return {f"{model.classes[k]} lesions": by_class[k] for k in (rival, asked)}
    if in_words(model.question) == "melanoma":
        return dict(zip(("non-melanomas", "melanomas"), by_class, strict=True))
    return dict(zip(("negative lesions", "positive lesions"), by_class, strict=True))


def _across(values: Any, ends: np.ndarray) -> Any:
    """From 0 to 100."""
    return (100 * (values - ends.min()) / (np.ptp(ends) or 1)).round(1).tolist()
