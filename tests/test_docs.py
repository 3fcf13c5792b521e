"""The manual's examples run, its links lead somewhere, and it names every option."""

import os
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.cli import app
from gpufeat.features import FAMILIES
from gpufeat.features.family import describe
from gpufeat.prepare.scene import Sample, prepare
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests.cli.test_tools import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S
    )


def run_python(code, folder):
    (folder / "example.py").write_text(code)
    return runpy.run_path(str(folder / "example.py"))


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        {"gpufeat": run, "cd": os.chdir}[program](*arguments)
    assert "synthetic_003,ok" in Path("scores.csv").read_text().replace('"', "")
    names = run_python(*blocks("tutorial.md", "python"), tmp_path)
    assert len(names["table"]) == 120
    assert names["result"].metrics["figures"]["auc"]["value"] > 0.7
    assert all(
        Path(name).exists() for name in ("report/report.html", "model.gpufeat", "inspect.png")
    )


def test_the_example_of_a_family(tmp_path):
    family = run_python(*blocks("architecture.md", "python"), tmp_path)["FAMILY"]
    scene = prepare(CpuBackend(), Settings.of(), [Sample(draw_lesion(0).pixels)], True)
    assert 1 < describe(scene, [family]).item() < 30


def test_the_reference_names_every_command_and_option():
    text = (ROOT / "docs" / "reference.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        assert f"| `{name}" in text
        options = [word for option in command.params for word in option.opts if word[:2] == "--"]
        assert [option for option in options if f"`{option}`" not in text] == []


def test_the_dictionary_counts_the_columns():
    counts = re.findall(
        r"^\| `(\w+)` \| (\d+) \|", (ROOT / "docs" / "features.md").read_text(), re.M
    )
    assert counts == [(name, str(len(family.columns))) for name, family in FAMILIES.items()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
