"""gpufeat doctor"""

import platform
import sys
from importlib import metadata

import typer

from gpufeat import __version__
from gpufeat.cli.output import echo
from gpufeat.errors import install_command

_REQUIRED = ("numpy", "numba", "opencv-python-headless", "simplejpeg", "pyarrow", "scikit-learn")


def _version(*names: str) -> str | None:
    found = (item for name in names for item in metadata.distributions(name=name))
    return next((f"{item.name} {item.version}" for item in found), None)


def doctor() -> None:
    """Show what is installed, test the kernels, and say how to install what is missing."""
    from gpufeat.backends.choice import driver_version, find_gpu, fitting_toolkit
    from gpufeat.diagnostics.self_test import self_test
    from gpufeat.run.engine import usable_cores

    def say(name: str, text: str) -> None:
        echo(f"{name + ':':11}{text}")

    say("gpufeat", f"{__version__} on Python {platform.python_version()}, {usable_cores()} cores")
    say("Libraries", ", ".join(filter(None, map(_version, _REQUIRED))))
    cuda = driver_version()
    optional = [
        ("Dask", ["distributed"], "dask"),
        ("DICOM", ["pydicom"], "dicom"),
        ("HEIC", ["pillow_heif"], "heic"),
    ]
    if cuda and sys.platform != "win32":
        major = fitting_toolkit()
        optional += [
            ("CuPy", ["cupy-cuda13x", "cupy-cuda12x", "cupy"], f"cuda{major}"),
            ("cuCIM", ["cucim-cu13", "cucim-cu12", "cucim"], f"cuda{major}"),
            ("cuML", ["cuml-cu13", "cuml-cu12", "cuml"], f"cuml{major}"),
        ]
    for name, packages, extra in optional:
        say(name, _version(*packages) or f"not installed; run {install_command(extra)}")

    gpu, reason = find_gpu()
    absent = f"unusable: {reason}" if reason else "none found; the CPU gives the same tables"
    say("GPU", f"{gpu}, driver for CUDA {cuda}" if gpu else absent)
    if sys.platform == "win32" and not reason:
        say("Windows", "an NVIDIA GPU can be used only from WSL 2")
    faults = []
    for backend in ["cpu", "cuda"] if gpu else ["cpu"]:
        faults.append(self_test(backend))
        say(f"Test {backend}", f"FAILED: {faults[-1]}" if faults[-1] else "passed")
    raise typer.Exit(2 if reason or any(faults) else 0)
