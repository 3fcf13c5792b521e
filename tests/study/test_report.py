"""The report's commands, its charts as files, and its page on paper."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gpufeat import evaluate, train, write_report
from tests.browser import system_browser
from tests.cli.test_commands import Page
from tests.cli.test_tools import run
from tests.container_files import pack
from tests.image_files import encoded, put
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 2, "backend": "cpu", "workers": 1}
PLAIN = "--features glcm --no-clean --size 32 --backend cpu --workers 1"
A4_WIDTH = int((210 - 2 * 14) / 25.4 * 96)  # CSS pixels within the page's margins


def noise(number):
    return np.random.default_rng(number).integers(150 + 70 * (number % 2), size=(40, 50, 3))


@pytest.mark.parametrize("kind", ["list", "list with masks", "shards", "containers"])
def test_the_printed_commands_rebuild_the_study(kind, tmp_path, monkeypatch):
    (home := tmp_path / "it's here").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setattr("gpufeat.report.charts.as_svg", lambda axes: b"<svg/>")  # they take longest
    files = {f"p{n:02}.png": encoded(noise(n).astype(np.uint8), "PNG") for n in range(20)}
    Path("all").mkdir()
    for name, data in files.items():
        Path("all", name).write_bytes(data)
    names = list(files)[:16]
    pd.DataFrame({"image": list(files), "label": np.arange(20) % 2}).to_csv("l.csv", index=False)
    inputs = ["all --shard 0/2", "all --shard 1/2"]
    if kind.startswith("list"):
        Image.fromarray(np.pad(np.full((20, 30), 255, np.uint8), 10)).save("outline.png")
        listed = pd.DataFrame({"path": [f"all/{name}" for name in names], "mask": "outline.png"})
        listed[["path", "mask"] if "masks" in kind else ["path"]].to_csv("some.csv", index=False)
        inputs = ["some.csv"]
    elif kind == "containers":
        packed = ["a.zip", "b.tar.gz", "c.parquet", "d.hdf5"]
        for n, name in enumerate(packed):
            pack(Path(name), {own.replace("png", "jpg"): files[own] for own in names[n::4]})
        inputs = [" ".join(packed[:2]), " ".join(packed[2:])]
    tables = [f"t{n}.parquet" for n in range(len(inputs))]
    for given, table in zip(inputs, tables, strict=True):
        run("extract", *f"{given} {PLAIN} -o {table}".split())
    run("evaluate", *tables, "--labels", "l.csv", "--classifier", "logistic", "--folds", 2)

    monkeypatch.chdir(tmp_path)
    steps = re.findall(r"^gpufeat (.*)", Page(home / "report/report.html").text, re.MULTILINE)
    assert [step.split()[0] for step in steps[-2:]] == ["extract", "evaluate"]
    for step in steps[1:]:
        run(*shlex.split(step), "--workers", 1)
    first, again = (
        pd.read_csv(Path(folder, "predictions.csv"))
        for folder in (home / "report", "REPORT-FROM-IMAGES")
    )
    assert len(first) == (20 if kind == "shards" else 16)
    pd.testing.assert_frame_equal(first, again, check_exact=True)


def test_the_printed_command_finds_its_inputs_however_they_were_spelt(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    for n in range(20):
        put(Path("all", ["nevus", "melanoma"][n % 2], f"p{n}.png"), encoded(noise(n).astype("u1")))
    Path("bad.txt").write_text("p0\n")
    run("extract", *f"all {PLAIN} -o t.parquet".split())
    run("evaluate", *shlex.split("t.parquet --labels all/ --drop ./bad.txt --folds 2 --workers 1"))
    monkeypatch.chdir(tmp_path)
    step = re.findall(r"^gpufeat (.*)", Page(home / "report/report.html").text, re.MULTILINE)[0]
    run(*shlex.split(step), "--workers", 1)
    assert len(pd.read_csv("REPORT/predictions.csv")) == 19


def test_charts_are_files_and_stale_ones_go(tmp_path):
    table, labels = study(30)
    page = Page(write_report(evaluate(table, labels, **QUICK), tmp_path))
    assert "rebuild it from the images" not in page.text  # a DataFrame's images are unknown
    charts = {path.stem: ElementTree.parse(path) for path in tmp_path.glob("figures/*.svg")}
    assert set(charts) == {"flow", "roc", "calibration", "decision", "confusion", "importance"}
    assert "Sensitivity" in charts["roc"].getroot().itertext()
    (tmp_path / "figures/mine.svg").touch()
    scores = pd.DataFrame({"id": table["id"], "logit": 9 * table["glcm_0"]})
    path = write_report(evaluate(table, labels, scores=scores), tmp_path, overwrite=True)
    assert "not checked for overlap" in Page(path).text
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"flow", "roc", "mine"}


# Firefox cannot be told to emulate printing, so the rules for it are switched on.
AS_PRINTED = """for (const rule of document.styleSheets[0].cssRules)
    if (rule.media?.mediaText == "print") rule.media.mediaText = "all";"""


def test_printing_on_a4_loses_no_column_and_no_bar(tmp_path):
    table, labels = study(120)
    labels = labels.assign(
        age=35 + labels.index % 23, site=["Dermatologie_" * 6, "b", "b", "c"] * 30
    )
    kinds = labels.assign(dx=[f"dermatofibrosarcoma type {n % 12}" for n in range(120)])
    results = [
        evaluate(table, labels, extra="age", by="site", **QUICK),
        evaluate(table, kinds, multiclass=True, label_column="dx", **QUICK),
    ]
    with system_browser() as browser:
        page = browser.new_page(viewport={"width": A4_WIDTH, "height": 1000})
        for number, result in enumerate(results):
            page.goto(write_report(result, tmp_path / str(number)).as_uri())
            page.evaluate(AS_PRINTED)
            edges = page.eval_on_selector_all(
                "td, th, img, pre, .bar", "all => all.map(e => e.getBoundingClientRect().right)"
            )
            assert A4_WIDTH - 20 < max(edges) <= A4_WIDTH + 0.5
            bar = page.eval_on_selector(".bar i", "e => getComputedStyle(e).printColorAdjust")
            assert bar == "exact"
            assert (
                page.eval_on_selector_all(
                    "table:has(tr:nth-child(4)):not(:has(thead))", "t => t.length"
                )
                == 0
            )


def test_printing_keeps_the_count_of_a_folded_list(tmp_path):
    table, labels = study(150)
    model = train(table[:110], labels, **QUICK)
    with system_browser() as browser:
        page = browser.new_page()
        page.goto(write_report(evaluate(table, labels, model=model), tmp_path).as_uri())
        page.evaluate(AS_PRINTED)
        assert page.get_by_text(re.compile(r"The same .*\(110\)")).is_visible()
        assert not page.get_by_text("How well each single feature").is_visible()


def test_long_names_reach_the_charts_whole_and_the_flow_adds_up(tmp_path):
    table, labels = study(90)
    names = [f"Department of Dermatology of the University Hospital of {c}" for c in ("Ax", "Bu")]
    labels["hospital"] = [None] * 4 + names * 43
    write_report(evaluate(table, labels, leave_out="hospital", **QUICK | {"folds": 10}), tmp_path)
    roc, flow = (
        " ".join(
            " ".join(ElementTree.parse(tmp_path / f"figures/{n}.svg").getroot().itertext()).split()
        )
        for n in ("roc", "flow")
    )
    assert all(name in roc for name in names)
    assert re.search("90 files.* 4: no hospital stated.* 86 images scored", flow)


def test_the_positive_class_is_shown_in_the_users_own_words(tmp_path):
    table, labels = study(30)
    own = "melanoma (0.76 to 1.5 mm)"
    result = evaluate(table, labels.replace({"mel": own}), positive=own, **QUICK)
    assert f"The positive class is {own}." in Page(write_report(result, tmp_path)).text
    assert own in result.metrics["methods"]["text"]
