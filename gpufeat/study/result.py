"""What an evaluation gives."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.learn.figures import as_html, as_text
from gpufeat.learn.method import Method
from gpufeat.models.model import NOTICE

_SHOWN = "conclusions", "cautions", "summary"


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
    cohort: Cohort
    method: Method | None  # None for outside scores

    def __repr__(self) -> str:
        auc = as_text(self.metrics["figures"]["auc"])
        return f"<Evaluation: {self.metrics['kind']}, AUC {auc}>"

    def _repr_html_(self) -> str:
        lines = (line for part in _SHOWN for line in self.metrics[part])
        return as_html(self.heading(), self.metrics["figures"], [*lines, NOTICE])

    def heading(self) -> str:
        kind = self.metrics["kind"].capitalize()
        return f"{kind}: {self.method.describe()}" if self.method else kind
