"""Which library fits the SVM and the forest: cuML on a GPU, or scikit-learn."""

from importlib import import_module
from importlib.util import find_spec
from typing import Literal

from gpufeat import __version__
from gpufeat.backends.choice import BACKENDS, find_gpu
from gpufeat.errors import GpufeatError, install_command

EngineName = Literal["scikit-learn", "cuML"]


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


def choose_engine(backend: str) -> EngineName:
    if backend not in BACKENDS:
        raise GpufeatError(f"There is no backend {backend!r}. Choose from {', '.join(BACKENDS)}.")
    if backend == "cpu":
        return "scikit-learn"
    obstacle = why_not_cuml()
    if obstacle and backend == "cuda":
        raise GpufeatError(f"Cannot fit on a GPU: {obstacle}. --backend cpu uses scikit-learn.")
    return "scikit-learn" if obstacle else "cuML"


def versions(engine: EngineName) -> dict[str, str]:
    packages = ["numpy", "sklearn", *(["cuml"] if engine == "cuML" else [])]
    return {"gpufeat": __version__} | {name: import_module(name).__version__ for name in packages}
