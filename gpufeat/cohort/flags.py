"""What may be wrong with single images, from the cohort alone."""

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.refusals import (
    BGR,
    BLACK_SKIN,
    FAR,
    GREY,
    NO_LESION,
    archive_refusals,
    can_tell,
)

BLANK_BLUR, BLANK_ENERGY = 0.93, 0.99
BLURRED = 0.5  # of the median detail in an image's table
DOUBTFUL = 0.05
OVEREXPOSED = 95  # the skin's lightness L*, of 100
ODD, ODD_SIZE, LEAST_FOR_ODD = 2.25, 2, 20
_SDS_IN_90_PERCENT, _FARTHEST = 3.29, 10
_ROWS_FOR_QUANTILES = 10_000
_REFUSALS = {
    NO_LESION: "No lesion was found.",
    GREY: "It has no colour.",
    BGR: "Its red and blue seem to be swapped.",
    BLACK_SKIN: "Its skin seems to be painted black.",
    FAR: "It may not be dermoscopy.",
}


# Each with the words that follow "3 images".
FLAGS = {
    "conflicting_labels": "with conflicting labels",
    "failed": "that failed",
    "blank": "with a blank picture",
    "blurred": "with a blurred picture",
    "overexposed": "with an overexposed picture",
    "refused": "that a model would refuse",
    "odd": "unlike the others",
    "no_lesion": "with no lesion found",
    "doubtful_outline": "with a doubtful outline",
}


def find_flags(cohort: Cohort) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The images within `--where`, with their measures; and for each flag that the cohort can
    tell, its details by row, the worst first."""
    images = cohort.images.join(cohort.quality)[cohort.images["chosen"]]
    features = cohort.features
    features = features if len(images) == len(features) else features.loc[images.index]
    images = _measured(images, features)
    found = _quality_flags(images, features)
    if can_tell([*cohort.quality, *features], cohort.settings):
        table = features.join(cohort.quality)
        reasons = pd.Series("", images.index, object)
        for rows in images[images["status"] == "ok"].groupby("table").groups.values():
            own = table if len(rows) == len(table) else table.loc[rows]
            reasons[rows] = archive_refusals(own, cohort.settings)
        reasons = reasons.mask(images["no_lesion"] & (reasons == ""), NO_LESION)
        found["refused"] = reasons[reasons != ""].map(_REFUSALS)
    if cohort.question:
        found["conflicting_labels"] = _conflicts(images)
    return images, {name: found[name] for name in FLAGS if name in found}


def _conflicts(images: pd.DataFrame) -> pd.Series:
    """Images that are labelled twice, and then those whose lesion is. To leave out one side does
    not show which class is right, so only a decision on the class ends a conflict."""
    twice = images["conflict"].dropna()
    known = images.dropna(subset="label").sort_values(["lesion", "rank"])
    torn = known[known.groupby("lesion")["label"].transform("nunique") > 1]
    rows = torn[["lesion", "label", "id", "diagnosis"]]
    sides = rows.drop_duplicates(["lesion", "label"])
    rows = rows[~torn["decided"]].drop(twice.index, errors="ignore").reset_index(names="row")
    rows = rows.merge(sides, on="lesion").query("label_x != label_y").drop_duplicates("row")
    text = "It is labelled {}, but {} of the same lesion is labelled {}."
    details = map(text.format, rows["diagnosis_x"], rows["id_y"], rows["diagnosis_y"])
    return pd.Series([*twice, *details], [*twice.index, *rows["row"]], dtype=object)


def _measured(images: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """`images` with `sharpness`, where it has `qc_blur`, and `oddness`."""
    if "qc_blur" in images:
        # A frame has no detail, and says nothing of the focus.
        field = 1 - images.get("qc_frame", 0)
        detail = (1 / images["qc_blur"] - 1) / np.maximum(field, 0.05)
        usual = detail.groupby(images["table"]).transform("median")
        images = images.assign(sharpness=detail / usual.where(usual > 0))
    return images.join(_oddness(features, images["rank"]))


def _quality_flags(images: pd.DataFrame, features: pd.DataFrame) -> dict[str, pd.Series]:
    failed = images["status"] != "ok"
    found = {"failed": images["error"][failed]}
    energy = features.filter(regex=r"^glcm_._0_energy$")
    if "qc_blur" in images or not energy.empty:
        blank = (energy.min(axis=1) >= BLANK_ENERGY) | (images.get("qc_blur", 0) >= BLANK_BLUR)
        found["blank"] = pd.Series("It is almost one colour.", images.index[blank & ~failed])
        failed |= blank
    rest = images[~failed]
    if "sharpness" in rest:
        soft = rest["sharpness"][rest["sharpness"] < BLURRED].sort_values(kind="stable")
        found["blurred"] = soft.map("It has {:.0%} of the usual fine detail.".format)
    if "color_skin_mean_l" in features:
        skin = features["color_skin_mean_l"][rest.index]
        white = skin[skin >= OVEREXPOSED].sort_values(ascending=False, kind="stable")
        found["overexposed"] = white.map("Its skin has a lightness of {:.0f} out of 100.".format)
    if len(rest) >= LEAST_FOR_ODD:
        found["odd"] = _odd(rest)
    if "qc_no_lesion" in rest:
        none = rest["qc_no_lesion"] == 1
        found["no_lesion"], rest = pd.Series("No lesion was found.", rest.index[none]), rest[~none]
    if "qc_doubt" in rest:
        doubt = rest["qc_doubt"][rest["qc_doubt"] > DOUBTFUL]
        worst_first = doubt.sort_values(ascending=False, kind="stable")
        found["doubtful_outline"] = worst_first.map(
            "The chance of a wrong outline is {:.2f}.".format
        )
    return found


def _oddness(features: pd.DataFrame, ranks: pd.Series) -> pd.DataFrame:
    """The root mean square of each row's distances from the medians, in robust SDs; and the
    column that lies farthest. One column at a time, which needs no copy of the table."""
    sample = ranks.to_numpy().argsort()[:: len(ranks) // _ROWS_FOR_QUANTILES + 1]
    squares, counts, largest = np.zeros((3, len(features)), np.float32)
    places = np.full(len(features), -1)
    for place, (_, column) in enumerate(features.items()):
        values = column.to_numpy()
        if len(usual := values[sample][np.isfinite(values[sample])]) < LEAST_FOR_ODD:
            continue
        low, median, high = np.quantile(usual, [0.05, 0.5, 0.95])
        if high > low:
            far = np.abs((values - median).astype(np.float32))
            far *= _SDS_IN_90_PERCENT / (high - low)
            known = np.isfinite(far)
            far[~known] = 0
            squares += np.minimum(far, _FARTHEST) ** 2
            counts += known
            places[far > largest] = place
            np.maximum(far, largest, out=largest)
    oddness = np.sqrt(squares.astype(float) / np.where(counts > 0, counts, np.nan))
    farthest = np.array([*features, ""], object)[places]
    return pd.DataFrame({"oddness": oddness, "farthest": farthest}, features.index)


def _odd(images: pd.DataFrame) -> pd.Series:
    far = images[images["oddness"] > ODD].sort_values("oddness", ascending=False, kind="stable")
    details = {
        row.Index: f"Its oddness is {row.oddness:.1f}, and {row.farthest} is most unusual."
        for row in far.itertuples()
    }
    sides = images[["width", "height"]]
    for what, values in {
        "size": sides.max(axis=1),
        "shape": sides.max(axis=1) / sides.min(axis=1),
    }.items():
        by_table = values.groupby(images["table"])
        low, high = (by_table.transform("quantile", share) for share in (0.05, 0.95))
        for row in sides[(values < low / ODD_SIZE) | (values > high * ODD_SIZE)].itertuples():
            text = (
                f"Its {what} of {row.width:.0f} × {row.height:.0f} pixels is unusual in its table."
            )
            details.setdefault(row.Index, text)
    return pd.Series(details, dtype=object)
