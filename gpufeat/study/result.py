"""What `gpufeat.evaluate` gives: the findings as the contents of a report's files."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from gpufeat.learn.figures import as_html, as_text, titles
from gpufeat.learn.method import Method
from gpufeat.models.model import NOTICE
from gpufeat.study import details
from gpufeat.study.findings import Findings
from gpufeat.study.image_rows import predictions
from gpufeat.study.methods_text import methods_paragraph
from gpufeat.study.provenance import numbered_files

FORMAT = 1  # of metrics.json


@dataclass(frozen=True)
class Evaluation:
    """What `gpufeat.evaluate` gives.

    Attributes
    ----------
    metrics : dict
        As in metrics.json: the figures, and all else that the report shows.
    predictions : pandas.DataFrame
        As in predictions.csv: each image's held-out score, once for each repeat.
    """

    metrics: dict[str, Any]
    predictions: pd.DataFrame
    method: Method | None  # None for outside scores
    findings: Findings

    @classmethod
    def of(cls, found: Findings) -> Self:
        return cls(_metrics(found), predictions(found), found.method, found)

    def __repr__(self) -> str:
        found, lead = self.findings, self.findings.scored.lead
        figure = f"{titles(found.figures)[lead]} {as_text(found.figures[lead])}"
        return f"<Evaluation: {found.splits.kind}, {figure}>"

    def _repr_html_(self) -> str:
        found = self.findings
        lines = [*found.conclusions(), *found.cautions(), *found.cohort.summary(), NOTICE]
        return as_html(found.heading(), found.figures, lines)


def _metrics(found: Findings) -> dict[str, Any]:
    cohort, tested, scored = found.cohort, found.tested, found.scored
    return {
        "format": FORMAT,
        "notice": NOTICE,
        "kind": found.splits.kind,
        "question": cohort.target,
        "figures": found.figures,
        "counts": tested.counts(),
        "grouping": cohort.grouping(),
        "method": found.method and found.method.to_dict(),
        "classes": [row.to_dict() for row in found.classes],
        "folds": [row.to_dict() for row in found.folds],
        "pooled": scored.parts is None,
        "averaging": found.averaging(),
        "shortcuts": found.shortcuts.aucs,
        "failures": details.failures(cohort),
        "subgroups": {by: [r.to_dict() for r in rows] for by, rows in found.subgroups.items()},
        "confusion": details.confusion(scored, cohort),
        "roc": details.roc_curves(scored, cohort.classes, found.splits.names),
        "calibration": details.calibration(scored),
        "decision_curve": details.decision_curve(scored),
        "prevalence": details.prevalence(scored),
        "cohort_table": found.cohort_table,
        "fisher": found.fisher,
        "worst_errors": details.worst_errors(tested, scored),
        "labels": cohort.notes,
        "summary": cohort.summary(),
        "settings": cohort.settings.to_dict(),
        "values_version": cohort.description.values_version,
        "given_outlines": details.given_outlines(cohort),
        "added_columns": list(map(str, cohort.added)),
        "arguments": found.arguments,
        "files": found.files,
        "numbered_files": numbered_files(tested.images),
        "data_sha256": found.data_sha256,
        "versions": found.versions,
        "selected": found.selected,
        **found.particulars,
        "conclusions": found.conclusions(),
        "cautions": found.cautions(),
        "methods": methods_paragraph(found)._asdict(),
    }
