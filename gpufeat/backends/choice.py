"""Which backend to use."""

from ctypes import CDLL, byref, c_int
from functools import cache
from importlib.util import find_spec

from gpufeat.backends.interface import Backend
from gpufeat.errors import GpufeatError, install_command

BACKENDS = ("auto", "cuda", "cpu")


def driver_version() -> int | None:
    """The newest CUDA major version that the NVIDIA driver runs, if there is one and a card."""
    try:
        driver = CDLL("libcuda.so.1")
    except OSError:
        return None
    version = c_int()
    no_device = 100
    if driver.cuInit(0) == no_device:
        return None
    driver.cuDriverGetVersion(byref(version))
    return version.value // 1000


@cache
def find_gpu() -> tuple[str | None, str | None]:
    """The name of a GPU that works, or else why the one that is there does not."""
    version = driver_version()
    if version is None:
        return None, None
    if version < 12:
        return None, f"its driver runs CUDA {version}; update it to one for CUDA 12 or later"
    mend = install_command(f"cuda{min(version, 13)}")
    for module, package in (("cupy", "CuPy"), ("cucim", "cuCIM")):
        if find_spec(module) is None:
            return None, f"{package} is not installed; run {mend}"
    try:
        from gpufeat.backends.cuda.device import current_device

        return current_device().check(), None
    except Exception as error:  # a broken CUDA install fails in many ways, and each is a reason
        return None, f"{type(error).__name__}: {str(error).strip()}; try {mend}"


def choose_backend(wanted: str) -> tuple[Backend, str | None]:
    """The backend, and a notice if a GPU is there but cannot be used."""
    if wanted not in BACKENDS:
        raise GpufeatError(f"There is no backend {wanted!r}. Choose from {', '.join(BACKENDS)}.")
    name, reason = (None, None) if wanted == "cpu" else find_gpu()
    if name:
        from gpufeat.backends.cuda.backend import CudaBackend
        from gpufeat.backends.cuda.device import current_device

        return CudaBackend(current_device()), None
    if wanted == "cuda":
        raise GpufeatError(
            f"The CUDA backend cannot run: {reason or 'no NVIDIA GPU was found'}. "
            "See `gpufeat doctor`, or use --backend cpu."
        )
    from gpufeat.backends.cpu.backend import CpuBackend

    return CpuBackend(), reason and f"A GPU is there but unusable: {reason}."
