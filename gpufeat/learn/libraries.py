"""Which library fits the SVM and the forest: cuML on a GPU, or scikit-learn."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

import numpy as np

from gpufeat import __version__
from gpufeat.backends.choice import BACKENDS, find_gpu
from gpufeat.errors import GpufeatError, install_command, option

Library = Literal["scikit-learn", "cuML"]

_ROWS_CHECKED = 256


def why_not_cuml() -> str | None:
    if find_spec("cuml") is None:
        return f"cuML is not installed; run {install_command('cuml13')}, or cuml12 for CUDA 12"
    gpu, reason = find_gpu()
    if gpu is None:
        return reason or "there is no GPU"
    try:
        import_module("cuml")
    except Exception as error:  # beside the wrong NumPy or driver it fails in many ways
        return f"cuML does not load ({error})"
    return None


def choose_library(backend: str) -> Library:
    if backend not in BACKENDS:
        raise GpufeatError(f"There is no backend {backend!r}. Choose from {', '.join(BACKENDS)}.")
    if backend == "cpu":
        return "scikit-learn"
    obstacle = why_not_cuml()
    if obstacle and backend == "cuda":
        raise GpufeatError(
            f"Cannot fit on a GPU: {obstacle}. {option('--backend', 'cpu')} uses scikit-learn."
        )
    return "scikit-learn" if obstacle else "cuML"


def versions(library: Library) -> dict[str, str]:
    packages = ["numpy", "sklearn", *(["cuml"] if library == "cuML" else [])]
    return {"gpufeat": __version__} | {name: import_module(name).__version__ for name in packages}


def check_export(
    exported: Callable[[np.ndarray], np.ndarray],
    own: Callable[[np.ndarray], np.ndarray],
    scaled: np.ndarray,
) -> None:
    """All scoring is done by the arrays that cuML exports, so they must give its own scores."""
    rows = np.ascontiguousarray(scaled[:: len(scaled) // _ROWS_CHECKED + 1])
    ours = exported(rows)
    theirs = np.reshape(own(rows), ours.shape)
    # cuML sums in single precision.
    if not (gap := np.abs(ours - theirs).max()) <= 2e-3 * (1 + np.abs(theirs).max()):
        raise GpufeatError(
            f"A model that cuML exported differs from its own scores by up to {gap:.3g}. Use "
            f"{option('--backend', 'cpu')}, and report this."
        )
