"""A report's files with a row for each image, from which its figures can be recomputed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.study.details import answers
from gpufeat.study.findings import Findings
from gpufeat.study.shortcuts import CLUE_TITLES

_KEYS = ["id", "label", "group", "repeat", "fold"]


def predictions(found: Findings) -> pd.DataFrame:
    """Each scored image, once for each repeat."""
    cohort, splits, images = found.tested, found.splits, found.tested.images
    folds = splits.folds[:, splits.scored].ravel()
    label = images["outcome"] if cohort.has_outcome else cohort.stated_labels()
    each = np.tile(np.arange(len(images)), len(splits.folds))
    rows = images[["id"]].assign(label=label, group=cohort.group_names()).iloc[each]
    rows = rows.reset_index(drop=True).assign(
        repeat=np.arange(len(each)) // len(images),
        fold=found.fold_numbers[folds],
        **answers(found.scored, cohort),
    )
    if splits.names:
        rows["site"] = np.array(splits.names, object)[folds]
    # An image's namesake may be among the training images here, and be scored in another report.
    named = cohort.links[(cohort.links["kind"] == "id") & (cohort.links["row"] >= 0)]
    namesakes = images["key"], named.drop_duplicates("key")["value"]
    if any(names.duplicated().any() for names in namesakes):
        rows["path"] = images["path"].to_numpy()[each]
    for name, column in found.characteristics.items():
        rows[name] = column.to_numpy()[each]
    return rows.iloc[_order(found)].reset_index(drop=True)


def other_predictions(found: Findings, own: pd.DataFrame) -> pd.DataFrame:
    """The rows of `own` again for each model of `--with` or `--compare`, with its scores; and
    those of the checks for shortcuts, which have their own folds."""
    order, frames = _order(found), []
    for name, scored in found.others.items():
        scores = answers(scored, found.tested).iloc[order].set_axis(own.index)
        frames.append(own[_KEYS].assign(model=name, **scores))
    cohort = found.cohort
    images = cohort.images[["id"]].assign(label=cohort.stated_labels(), group=cohort.group_names())
    names = {n: f"score_{name}" for n, name in enumerate(cohort.classes)}
    for clue, held_out in found.shortcuts.scores.items():
        rows = held_out.rename(columns=names if cohort.multiclass else {1: "score"})
        rows = images.join(rows.filter(regex="^(fold|score)").dropna(), how="inner")
        frames.append(rows.assign(repeat=0, model=f"{CLUE_TITLES[clue]} alone"))
    columns = [*_KEYS, "model", *answers(found.scored, found.tested)]
    return pd.concat(frames, ignore_index=True).reindex(columns=columns)


def left_out(found: Findings) -> pd.DataFrame:
    """Each image that does not count, with its reason, and its score if it has one."""
    cohort, gone = found.tested, found.tested.gone
    # The scored images come first, so that their groups keep the names of predictions.csv.
    later = [gone.assign(rank=gone["rank"] + cohort.images["rank"].max() + 1)] if len(gone) else []
    everyone = replace(cohort, images=pd.concat([cohort.images, *later], ignore_index=True))
    images = everyone.images.rename(columns={"dropped": "reason"})
    label = images["outcome"] if cohort.has_outcome else everyone.stated_labels().convert_dtypes()
    images = images.assign(label=label, group=everyone.group_names()).iloc[len(cohort.images) :]
    columns = ["id", "reason", "label", "group", "fold", *answers(found.scored, cohort), "path"]
    return images.reindex(columns=columns).reset_index(drop=True)


def _order(found: Findings) -> np.ndarray:
    """The order of the rows in each repeat: that of the tables, with shards as one table."""
    images = found.tested.images
    places = images["rank" if (images["table"] != images["table_file"]).any() else "row"]
    starts = len(images) * np.arange(len(found.splits.folds))
    return (starts[:, None] + np.argsort(places.to_numpy(), kind="stable")).ravel()
