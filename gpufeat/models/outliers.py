"""Moved to gpufeat.cohort.refusals."""

from typing import Any

from gpufeat.cohort import refusals as moved
from gpufeat.cohort.refusals import NO_LESION, as_the_model_needs, has_no_lesion, is_grey

__all__ = ["NO_LESION", "as_the_model_needs", "has_no_lesion", "is_grey", "refusals"]


def refusals(features: Any, table: Any, training: Any, settings: Any, knows_grey: bool) -> Any:
    return moved.refusals(features, table, training.quantiles, settings, knows_grey)
