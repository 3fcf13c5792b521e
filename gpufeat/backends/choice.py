"""Choosing between the CUDA and the CPU backend, and finding out why a GPU cannot be used."""

import os
import sys
from ctypes import CDLL, byref, c_int
from functools import cache
from importlib.util import find_spec

from gpufeat.backends.interface import Backend
from gpufeat.errors import GpufeatError, install_command, option

BACKENDS = ("auto", "cuda", "cpu")


def _driver() -> CDLL | None:
    try:
        driver = CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    no_device = 100
    return None if driver.cuInit(0) == no_device else driver


def driver_version() -> int | None:
    """The newest CUDA major version that the NVIDIA driver runs, if there is one and a card."""
    if (driver := _driver()) is None:
        return None
    driver.cuDriverGetVersion(byref(version := c_int()))
    return version.value // 1000


def compute_capability() -> int:
    """The first card's architecture, such as 75 for sm_75, or 90 if the driver cannot tell."""
    major, minor = c_int(9), c_int(0)
    if driver := _driver():
        for attribute, found in ((75, major), (76, minor)):  # from cuda.h
            driver.cuDeviceGetAttribute(byref(found), attribute, 0)
    return 10 * major.value + minor.value


def fitting_toolkit() -> int:
    """The CUDA major version to install. CUDA 13 cannot compile for cards below sm_75."""
    return 13 if (driver_version() or 0) >= 13 and compute_capability() >= 75 else 12


@cache
def find_gpu() -> tuple[str | None, str | None]:
    """The name of a GPU that works, or else why the one that is there does not."""
    version = driver_version()
    if version is None:
        return None, None
    if sys.platform == "win32":
        return None, "cuCIM has no Windows build; run gpufeat in WSL 2, which can use the GPU"
    if version < 12:
        return None, f"its driver runs CUDA {version}; update it to one for CUDA 12 or later"
    mend = install_command(f"cuda{fitting_toolkit()}")
    for module, package in (("cupy", "CuPy"), ("cucim", "cuCIM")):
        if find_spec(module) is None:
            return None, f"{package} is not installed; run {mend}"
    try:
        from gpufeat.backends.cuda.device import current_device

        return current_device().check(), None
    except Exception as error:  # a broken CUDA install fails in many ways, and each is a reason
        cause = f"{type(error).__name__}: {str(error).strip()}"
        return None, f"{cause}; try {mend}, in an environment with no other CuPy"


def other_gpus() -> list[str]:
    """The cards other than this thread's, as CUDA_VISIBLE_DEVICES would name it."""
    if _driver() is None:
        return []
    import cupy

    count, own = cupy.cuda.runtime.getDeviceCount(), cupy.cuda.Device().id
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else map(str, range(count))
    return [name for number, name in enumerate(names) if number != own]


def choose_backend(wanted: str) -> tuple[Backend, str | None]:
    """The backend, and a notice if a GPU is there but cannot be used."""
    if wanted not in BACKENDS:
        raise GpufeatError(f"There is no backend {wanted!r}. Choose from {', '.join(BACKENDS)}.")
    name, reason = (None, None) if wanted == "cpu" else find_gpu()
    if name:
        from gpufeat.backends.cuda.backend import CudaBackend
        from gpufeat.backends.cuda.device import current_device

        try:
            return CudaBackend(current_device()), None
        except RuntimeError as error:  # after an illegal address, every call in a process fails
            reason = f"it has failed in this process ({error})"
    if wanted == "cuda":
        raise GpufeatError(
            f"The CUDA backend cannot run: {reason or 'no NVIDIA GPU was found'}. See `gpufeat "
            f"doctor`, or use {option('--backend', 'cpu')}."
        )
    from gpufeat.backends.cpu.backend import CpuBackend

    return CpuBackend(), reason and f"A GPU is there but unusable: {reason}."
