"""What a result belongs to. Nothing here starts CUDA."""

import platform
import re
import subprocess
from importlib.metadata import distributions
from pathlib import Path

from gpufeat.run.engine import usable_cores

LIBRARIES = ("cupy", "cucim", "torch", "nvidia", "numba", "numpy", "simplejpeg", "distributed")


def _printed(*command):
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def commit():
    return _printed("git", "describe", "--always", "--dirty", "--exclude=*")


def hardware():
    cards = _printed("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {each.name: each.version for each in distributions()}
    return {
        "gpus": [card.replace(", ", ", driver ") for card in cards.splitlines()],
        "cpu": model[1] if model else platform.machine(),
        "cores": usable_cores(),
        "libraries": {"Python": platform.python_version()}
        | {name: versions[name] for name in sorted(versions) if name.split("-")[0] in LIBRARIES},
    }
