"""Explainable dermoscopy descriptors and honest melanoma evaluation. For research only."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0.dev0"

# Imported on first use: `gpufeat --help` must not wait for pandas or scikit-learn.
_HOMES = {
    "GpufeatError": "gpufeat.errors",
    "extract": "gpufeat.run.extract",
    "audit": "gpufeat.report.audit",
    "load_dataset": "gpufeat.dataset.loading",
    "FeatureExtractor": "gpufeat.run.transformer",
    "FisherSelector": "gpufeat.learn.selectors",
    "CFSSelector": "gpufeat.learn.selectors",
    "FCBFSelector": "gpufeat.learn.selectors",
    "evaluate": "gpufeat.study.evaluation",
    "compare": "gpufeat.study.comparison",
    "write_report": "gpufeat.report.evaluation",
    "train": "gpufeat.study.training",
    "calibrate": "gpufeat.study.recalibration",
    "explain": "gpufeat.report.explanation",
    "load_model": "gpufeat.learn.model",
    "Model": "gpufeat.learn.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpufeat' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
