"""Imports point down the layers, so the packages form no cycle."""

import re
from pathlib import Path

import pytest

import gpufeat

ROOT = Path(gpufeat.__file__).parent
LAYERS = """cli diagnostics association auditing inspection report study models learn cohort
    matching extraction run features prepare backends workers io synthetic settings jit
    first_run errors wording""".split()  # noqa: SIM905


def imported_by(layer):
    files = [*(ROOT / layer).rglob("*.py"), *ROOT.glob(f"{layer}.py")]
    texts = (file.read_text(encoding="utf-8") for file in files)
    return {name for text in texts for name in re.findall(r"^ *from gpufeat\.(\w+)", text, re.M)}


def test_every_package_is_a_layer():
    assert {file.parent.name for file in ROOT.glob("*/__init__.py")} <= set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    assert imported_by(layer) <= set(LAYERS[LAYERS.index(layer) :])


@pytest.mark.parametrize("layer", ["report", "study", "learn", "cohort", "matching"])
def test_these_run_no_engine(layer):
    assert not imported_by(layer) & {"run", "extraction"}
