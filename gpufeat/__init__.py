"""Explainable dermoscopy descriptors and honest melanoma evaluation. For research only."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0.dev0"

# Imported on first use: `gpufeat --help` must not wait for pandas or scikit-learn.
_HOMES = {
    "GpufeatError": "gpufeat.errors",
    "extract": "gpufeat.resume.extract",
    "preprocess": "gpufeat.run.preprocess",
    "audit": "gpufeat.inspection.audit",
    "split": "gpufeat.cohort.split_file",
    "load_dataset": "gpufeat.cohort.loading",
    "FeatureExtractor": "gpufeat.run.transformer",
    "FisherSelector": "gpufeat.learn.selectors",
    "CFSSelector": "gpufeat.learn.selectors",
    "FCBFSelector": "gpufeat.learn.selectors",
    "evaluate": "gpufeat.study.evaluation",
    "compare": "gpufeat.study.comparison",
    "write_report": "gpufeat.report.evaluation",
    "associate": "gpufeat.report.associations",
    "train": "gpufeat.study.training",
    "calibrate": "gpufeat.study.recalibration",
    "explain": "gpufeat.inspection.explanation",
    "load_model": "gpufeat.models.model",
    "Model": "gpufeat.models.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpufeat' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
