"""A study's held-out scores as the contents of metrics.json and predictions.csv."""

from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.splits import Splits
from gpufeat.io.ids import canonical_id
from gpufeat.learn.libraries import versions
from gpufeat.learn.method import Method
from gpufeat.models.answers import score_columns
from gpufeat.models.model import NOTICE
from gpufeat.study import details
from gpufeat.study.conclusions import cautions, conclusions
from gpufeat.study.methods_text import TRAINED_ON, methods_paragraph
from gpufeat.study.metrics import Scored, are_probabilities
from gpufeat.study.provenance import data_hash, input_files, numbered_files
from gpufeat.study.shortcuts import FILE_CLUES, shortcut_aucs

FORMAT = 1  # of metrics.json


def summarise(
    cohort: Cohort,
    method: Method | None,
    scored: Scored,
    splits: Splits,
    arguments: dict[str, Any],
    particular: dict[str, Any],
) -> tuple[dict[str, Any], pd.DataFrame]:
    tested, classes = cohort.without(~splits.scored, TRAINED_ON), cohort.classes
    folds = details.by_fold(scored, splits)
    metrics = {
        "format": FORMAT,
        "notice": NOTICE,
        "kind": splits.kind,
        "question": cohort.target,
        "figures": scored.figures(),
        "counts": tested.counts(),
        "grouping": cohort.grouping(),
        "method": method and method.to_dict(),
        "classes": details.by_class(scored, classes) if scored.multiclass else [],
        "folds": folds,
        "pooled": scored.parts is None,
        "averaging": details.averaging(scored, folds),
        "shortcuts": shortcut_aucs(cohort, arguments["seed"], FILE_CLUES),
        "failures": details.failures(cohort),
        "subgroups": {by: details.by_subgroup(tested, scored, by) for by in arguments["by"]},
        "confusion": details.confusion(scored, len(classes)) if scored.has_calls else None,
        "roc": details.roc_curves(scored, classes, splits.names),
        "calibration": details.calibration(scored) if are_probabilities(scored.scores) else None,
        "fisher": details.fisher(cohort) if method else {},
        "worst_errors": details.worst_errors(tested, scored),
        "labels": cohort.notes,
        "summary": cohort.summary(),
        "settings": cohort.settings.to_dict(),
        "values_version": cohort.description.values_version,
        "given_outlines": int((cohort.quality.filter(["qc_given_mask"]) == 1).sum().sum()),
        "added_columns": list(map(str, cohort.added)),
        "arguments": arguments,
        "files": input_files(cohort),
        "numbered_files": numbered_files(tested.images),
        "data_sha256": data_hash(cohort),
        "versions": versions(
            method.library if method and "model" not in particular else "scikit-learn"
        ),
        **particular,
    }
    metrics |= {
        "conclusions": conclusions(metrics),
        "cautions": cautions(metrics),
        "methods": methods_paragraph(metrics),
    }
    return metrics, _predictions(tested, scored, splits)


def _predictions(cohort: Cohort, scored: Scored, splits: Splits) -> pd.DataFrame:
    folds = splits.folds[:, splits.scored]
    images, names = cohort.images, cohort.classes if cohort.multiclass else []
    each_repeat = images[["id"]].assign(label=cohort.stated_labels(), group=cohort.group_names())
    calls = pd.Series(scored.predicted.ravel() if scored.has_calls else [None] * folds.size)
    predictions = pd.concat([each_repeat] * len(folds), ignore_index=True).assign(
        repeat=np.repeat(np.arange(len(folds)), len(images)),
        fold=folds.ravel(),
        **score_columns(np.concatenate(scored.scores), calls, names),
    )
    if splits.names:
        predictions["site"] = np.array(splits.names, object)[folds.ravel()]
    # An image's namesake may be among the training images here, and be scored in another report.
    named = cohort.links[(cohort.links["kind"] == "id") & (cohort.links["row"] >= 0)]
    if (
        images["id"].map(canonical_id).duplicated().any()
        or named.drop_duplicates("key")["value"].duplicated().any()
    ):
        predictions["path"] = np.tile(images["path"], len(folds))
    # In the tables' order, or for shards in that of the whole table.
    places = images["rank" if (images["table"] != images["table_file"]).any() else "row"]
    order = np.lexsort((np.tile(places, len(folds)), predictions["repeat"]))
    return predictions.iloc[order].reset_index(drop=True)
