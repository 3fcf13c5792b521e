"""The manual's examples run, its links lead somewhere, and it names every option."""

import re
import runpy
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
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
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    """The language and code of each. Commands that cannot run here are marked `sh not-run`."""
    return re.findall(r"^```([^\n]*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def lines(code):
    return code.replace("\\\n", " ").splitlines()


def expanded(word):
    return sorted(Path().glob(word)) if "*" in word else [word]


def run_python(code, folder):
    (folder / "example.py").write_text(code)
    return runpy.run_path(str(folder / "example.py"))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "gpufeat-demo"
    run("demo", "-o", folder)
    return folder


@pytest.fixture
def follow(demo, tmp_path, monkeypatch):
    """Follow a task's page in a copy of the demo's folder. Gives its variables and output."""
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))

    def follow(task):
        names = {"printed": []}
        for language, code in blocks(DOCS / "tasks" / f"{task}.md"):
            assert language in ("sh", "python", "sh not-run")
            if language == "python" and ("import torch" not in code or find_spec("torch")):
                names |= run_python(code, tmp_path)
            for program, *words in map(shlex.split, lines(code) if language == "sh" else ()):
                assert program == "gpufeat"
                names["printed"].append(run(*(name for word in words for name in expanded(word))))
        return names

    return follow


def test_the_demo(demo):
    made = "audit/audit.html", "report/report.html", "model.gpufeat", "inspect.png"
    assert all((demo / name).exists() for name in made)


def test_every_task_is_followed():
    assert all(f"test_{page.stem}" in globals() for page in (DOCS / "tasks").iterdir())


def test_describe(follow):
    table = follow("describe")["table"]
    assert list(table["status"]) == ["ok"] * 120
    assert len(expanded("masks/*.png")) == 120 and Path("look.png").exists()


def test_split(follow):
    names = follow("split")
    rows = pd.read_csv("splits.csv")
    assert rows.groupby("group")["split"].nunique().max() == 1
    assert rows["dropped"].count() == 5  # two in conflict, two copies and a blank
    if find_spec("torch"):
        assert names["images"].shape == (16, 3, 224, 224)
        assert len(names["loader"].dataset) == sum(rows["split"] == "train")


def test_judge(follow):
    names = follow("judge")
    assert re.findall(r"This uses (\d+)|leaked", names["printed"][1]) == ["48"]
    scores = names["scores"].set_index("id")["score"]
    judged = pd.read_csv("mine/predictions.csv", index_col="id")["score"]
    assert judged.to_dict() == pytest.approx(scores.to_dict(), abs=1e-5)


def test_study(follow):
    assert follow("study")["result"].metrics["figures"]["auc"]["value"] > 0.7
    assert len(pd.read_csv("study/predictions.csv")) == 118


def test_associate(follow):
    assert follow("associate")["rows"]["q"].min() < 0.05
    assert len(pd.read_csv("effects/associations.csv")) == 511


def test_score(follow):
    score = follow("score")["scores"]["score"].item()
    assert pd.read_csv("scores.csv")["score"].item() == pytest.approx(score, abs=1e-5)
    assert Path("why/explain.html").exists()


def test_scale(follow):
    follow("scale")
    assert sorted(pd.read_csv("folds.csv")["split"].unique()) == [0, 1, 2, 3, 4]
    assert len(pd.read_csv("folds.csv")) == 120


@each_page
def test_commands_have_the_options_that_are_shown(page):
    shown = "\n".join(line for _, code in blocks(page) for line in lines(code))
    for name, rest in re.findall(r"(?:^|')gpufeat (\w+)(.*)", shown, re.M):
        known = {word for option in COMMANDS[name].params for word in option.opts}
        assert set(re.findall(r" (--?[a-z-]+)", rest)) <= known


def test_the_example_of_a_family(tmp_path):
    (code,) = [code for language, code in blocks(DOCS / "architecture.md") if language == "python"]
    scene = prepare(CpuBackend(), Settings.of(), [Sample(draw_lesion(0).pixels)], True)
    assert 1 < describe(scene, [run_python(code, tmp_path)["FAMILY"]]).item() < 30


def test_the_reference_names_every_command_and_option():
    text = (DOCS / "reference" / "commands.md").read_text("utf-8")
    for name, command in COMMANDS.items():
        assert f"| `{name}" in text
        options = [word for option in command.params for word in option.opts if word[:2] == "--"]
        assert [option for option in options if f"`{option}`" not in text] == []


def test_the_dictionary_counts_the_columns():
    text = (DOCS / "reference" / "features.md").read_text("utf-8")
    counts = re.findall(r"^\| `(\w+)` \| (\d+) \|", text, re.M)
    assert counts == [(name, str(len(family.columns))) for name, family in FAMILIES.items()]


@each_page
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
