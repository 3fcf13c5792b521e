"""explain.html: a card for each image, with its score and the reasons for it in plain words."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd

from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.cohort.target import in_words
from gpufeat.features import MEANINGS
from gpufeat.features.palette import PALETTE_COLOURS
from gpufeat.inspection.explanation_reasons import SLIGHT, Measurement, Reason, Reasons, is_cut_off
from gpufeat.inspection.explanation_terms import ASPECTS, REGIONS, Term
from gpufeat.inspection.findings import Inspection, Mask, inspect_sample
from gpufeat.inspection.named_structures import NAMES, named_structures
from gpufeat.inspection.reloading import reloaded
from gpufeat.inspection.sheet import outlined
from gpufeat.inspection.structure_maps import COLOURS, overlay
from gpufeat.learn.decision_functions import sigmoid
from gpufeat.learn.population import share_below
from gpufeat.models.inputs import Described
from gpufeat.models.model import Answers, Model
from gpufeat.report.pages import render
from gpufeat.report.thumbnails import as_thumbnail
from gpufeat.run.engine import Engine

MOST_CARDS = 50
_FULL_BAR = 1.0  # at least, in log odds: a trifle must not look large
_BOX = [1, 5, 10, 15, 19]  # of the quantiles: 5%, the quartiles and 95%
_USUAL_SKIN = 70, 12, 10  # in Lab, for a table that does not say
_BALANCED_SKIN = 76, 0, 0
_LARGE, _SMALL = 480, 280  # the long side of a picture


class Picture(NamedTuple):
    caption: str
    jpeg: bytes


def explanation_page(model: Model, given: Described, answers: Answers, shares: pd.DataFrame) -> str:
    """The page, with cards for the highest scores. `shares` is indexed by row number."""
    rows, reasons, cards = answers.rows.reset_index(drop=True), Reasons(model), []
    engine = Engine(model.settings, "cpu")  # a GPU's few pictures would each need checking
    for number in shares.sum(axis=1).nlargest(MOST_CARDS).index:
        answer, row, values = rows.loc[number], given.table.iloc[number], answers.values[number]
        asked = model.classes_asked(rows.loc[[number]])[0]
        sample = reloaded(row, model.settings, given.items[number] if given.items else None)
        seen = inspect_sample(engine, sample) if sample else None
        own = reasons.of(row, values, asked, bool(model.classes or answer["predicted"]))
        cards.append(Card(model, answer, row, values, asked, shares.loc[number], own, seen))
    return render(
        "explanation.html",
        {"aspects": ASPECTS, "regions": REGIONS, "meanings": MEANINGS},
        slight=SLIGHT,
        doubtful=DOUBTFUL,
        is_cut_off=is_cut_off,
        sigmoid=sigmoid,
        model=model,
        target=in_words(model.question),
        advice=answers.advice,
        scored=len(shares),
        cards=cards,
        longest=max([_FULL_BAR, *(abs(each.effect) for card in cards for each in card.reasons)]),
        failures=rows[rows["status"] != "ok"],
        most=MOST_CARDS,
    )


@dataclass(frozen=True)
class Card:
    """What the template asks of one image."""

    model: Model
    answer: pd.Series  # its row of `predict`
    row: pd.Series  # and of the table
    values: np.ndarray
    asked: int  # the class whose score is explained
    shares: pd.Series  # the log odds of `base` and of each family
    reasons: list[Reason]
    seen: Inspection | None

    def structures(self) -> list[str]:
        return [NAMES[name] for name in named_structures(self.row, self.model.settings)]

    def picture(self, of: Measurement | None = None) -> Picture | None:
        """The outlined lesion, or the region that a measurement is of."""
        if (seen := self.seen) is None:
            return None
        if of:
            return measurement_picture(seen, of.term)
        if seen.lesion is None:
            return Picture(
                "The model measured the whole image.", as_thumbnail(seen.original, _LARGE)
            )
        pixels = outlined(seen.original, seen.lesion)
        return Picture("The line is the outline that the model used.", as_thumbnail(pixels, _LARGE))

    def swatches(self, of: Measurement) -> list[str]:
        """The colour that a palette's column is named for, and the skin's, or neither."""
        colour = PALETTE_COLOURS.get(self.model.columns[of.column])
        skin = self.row.reindex([f"color_skin_mean_{each}" for each in "lab"]).to_numpy(float)
        beside = skin if np.isfinite(skin).all() else _USUAL_SKIN
        return [swatch(each, beside) for each in (colour.lab, _BALANCED_SKIN)] if colour else []

    def given(self, reason: Reason) -> dict[str, Any] | None:
        """What was given for a further input, unless it is a whole source such as an embedding."""
        model, column = self.model, reason.columns[0]
        title, is_category, _ = model.columns[column].partition("=")
        if any(model.columns[each].partition("=")[0] != title for each in reason.columns):
            return None
        text = place = None
        if is_category:
            named = np.array(model.columns)[self.values == 1].tolist()
            text = next((n.partition("=")[2] for n in named if n.startswith(f"{title}=")), None)
        elif not np.isnan(value := self.values[column]):
            is_high = share_below(value, model.training.quantiles[column]) >= 0.5
            text, place = f"{value:g}", self.place(column, 1, is_high)
        return {"text": text, "is_category": is_category, "place": place}

    def place(self, column: int, sign: int, is_high: bool) -> dict[str, Any]:
        """The value among each class of training lesions. Those that tie with it do not count."""
        value, compared = sign * self.values[column], _compared(self.model, self.asked, self.answer)
        known = {who: sign * quantiles[column][::sign] for who, quantiles in compared.items()}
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
    """Positions from 0 to 100, between the least and the greatest of `ends`."""
    return (100 * (values - ends.min()) / (np.ptp(ends) or 1)).round(1).tolist()


def measurement_picture(seen: Inspection, term: Term) -> Picture:
    """The region that is measured, with the rest of the image greyed or cropped away."""
    pixels, caption = seen.cleaned, f"This is {REGIONS[term.region].words}."
    region = _region(seen, term.region)
    if maps := [m for own in seen.structures.values() for m in own if m.name == term.pattern]:
        marked = overlay(pixels, [replace(maps[0], colour=COLOURS[0])])
        pixels = np.asarray(cv2.resize(marked, pixels.shape[1::-1]), np.uint8)
        caption = "Cyan marks what was counted."
    pixels = np.where(region[..., None], pixels, seen.cleaned // 8 + 110)
    x, y, width, height = cv2.boundingRect(region.view(np.uint8))
    margin = max(width, height) // 8 or max(region.shape)
    crop = pixels[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    return Picture(caption, as_thumbnail(np.ascontiguousarray(crop), _SMALL))


def _region(seen: Inspection, name: str) -> Mask:
    if seen.lesion is None or seen.outlines is None or name == "image":
        return np.ones(seen.cleaned.shape[:2], bool)
    outside, inside = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 5)
        for side in (~seen.lesion, seen.lesion)
    )
    radii = (outside - inside) * seen.outlines.perimeter[0] / (2 * seen.outlines.area[0])
    _, inner, outer = REGIONS[name]
    return np.asarray((inner <= radii) & (radii < outer) & ~np.asarray(seen.frame, bool))
