"""evaluate, train and predict as users run them, and the report."""

import csv
import errno
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import gpufeat
from gpufeat.cli import main
from gpufeat.io.tables import write_table
from gpufeat.report.thumbnails import thumbnail
from tests.tables import study

LEARN = "table.parquet --labels labels.csv --folds 3 --backend cpu --workers 1"
PLAIN = {"features": "glcm", "clean": False, "size": 32, "backend": "cpu"}

pytestmark = pytest.mark.usefixtures("small_searches")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["gpufeat", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def images(tmp_path):
    """Eighteen files of noise, of which every other one is rougher."""
    (tmp_path / "images").mkdir()
    paths = [tmp_path / "images" / f"{n:02}.png" for n in range(18)]
    for n, path in enumerate(paths):
        pixels = np.random.default_rng(n).integers(120 + 100 * (n % 2), size=(40, 50, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    return paths


def write(table, labels):
    write_table(table, "table.parquet")
    labels.to_csv("labels.csv", index=False)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_evaluate_writes_a_report_whose_command_reproduces_it(run):
    table, labels = study(45, signal=0.7)
    write(table, labels.assign(sex=["f", "m", "m", "m", ""] * 9))
    status, said = run(f"evaluate {LEARN} -o out --by sex --seed 3 --where \"sex != 'x'\"")
    assert status == 0
    assert "'dx'" in said
    assert "The positive values are mel (15). The negative values are nv (30)." in said

    metrics, page = json.loads(Path("out/metrics.json").read_text()), Page("out/report.html")
    for figure in metrics["figures"].values():
        assert re.search("{value:.3f} ?{low:.3f}(–| to ){high:.3f}".format(**figure), page.text)
    for words in ("For research, not for diagnosis.", "By sex", "not stated", "not at hand"):
        assert words in page.text
    assert len(page.sources) == 4
    assert all(source.startswith("data:") for source in page.sources)

    assert f"{hashlib.sha256(Path('labels.csv').read_bytes()).hexdigest()}  /" in page.text
    os.chdir("out")
    assert run(re.search("gpufeat (evaluate .*)", page.text)[1])[0] == 0
    assert Path("REPORT/predictions.csv").read_bytes() == Path("predictions.csv").read_bytes()
    os.chdir("..")
    status, said = run(f"evaluate {LEARN} -o out")
    assert status == 2
    assert "--overwrite" in said


def test_compare_gives_every_selector_with_both_classifiers(run):
    write(*study(30))
    assert run(f"evaluate {LEARN} -o out --compare --select cfs --classifier rf")[0] == 0
    metrics = json.loads(Path("out/metrics.json").read_text())
    rows = {(row["select"], row["classifier"]): row for row in metrics["comparison"]}
    assert len(rows) == 8
    assert rows["cfs", "rf"]["figures"] == metrics["figures"] != rows["none", "svm"]["figures"]
    assert rows["none", "svm"]["features"] == pytest.approx(8)
    assert "fcbf" in Page("out/report.html").text
    best = max(row["figures"]["auc"]["value"] for row in rows.values())
    gaps = [(row["against_best"], row["figures"]["auc"]["value"] - best) for row in rows.values()]
    assert [gap["auc"]["difference"] for gap, _ in gaps if gap] == [own for gap, own in gaps if gap]
    assert sum(gap is None for gap, _ in gaps) == 1


def test_a_study_with_further_inputs_from_its_report_to_its_model(run):
    table, labels = study(60)
    write(table, labels.assign(age=np.arange(60) % 23, split=["train", "test"] * 30))
    table[["id"]].assign(e=np.arange(60) % 7).to_csv("more.csv", index=False)
    plain = "table.parquet --labels labels.csv --classifier logistic"
    assert run(f"evaluate {plain} --split split")[0] == 0
    assert run(f"evaluate {plain} --split split --with age --with more.csv -o more")[0] == 0
    assert run(re.search("gpufeat (evaluate .*)", Page("more/report.html").text)[1])[0] == 0
    assert Path("REPORT/predictions.csv").read_bytes() == Path("more/predictions.csv").read_bytes()
    assert "30 common images" in run("compare report more -o gaps.csv")[1]
    gain = json.loads(Path("more/metrics.json").read_text())["inputs"][0]["gain"]["auc"]
    assert pd.read_csv("gaps.csv", index_col="figure").loc["auc"].to_dict() == pytest.approx(gain)

    assert run(f"train {plain} --folds 3 --with age --multiclass -o model")[0] == 0
    assert "input age" in run("predict model table.parquet -o scores.csv")[1]
    status, said = run("predict model table.parquet --with labels.csv -o scores.csv")
    assert (status, "an image as one of mel, nv. It also takes age." in said) == (0, True)


def test_a_report_is_replaced_whole_and_never_over_an_input(run, monkeypatch):
    write(*study(30))
    line = "evaluate table.parquet --classifier logistic --folds 3 -o . --overwrite"
    assert run(f"{line} --labels labels.csv")[0] == 0
    before = contents()
    status, said = run(f"{line} --labels predictions.csv")
    assert (status, "is one of the inputs" in said) == (2, True)

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    assert run(f"{line} --labels labels.csv --seed 1")[0] == 2
    assert contents() == before


def test_users_text_stays_text(run):
    table, labels = study(30, signal=0, prefix="=<script>alert(1)")
    write(table, labels.assign(site="<marquee>"))
    assert run(f"evaluate {LEARN} -o out --by site")[0] == 0
    page = Page("out/report.html")
    assert not page.tags & {"script", "marquee"}
    assert "=<script>alert(1)0" in page.text
    with Path("out/predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row[column][:2] for row in rows for column in ("id", "group")} == {"'="}


def test_from_images_to_a_model_and_back(run, images):
    table = gpufeat.extract(images, **PLAIN)
    labels = pd.DataFrame({"image": table["id"], "label": np.arange(18) % 2})
    write(table[:12], labels)
    assert run(f"train {LEARN} -o model --sensitivity 0.95")[0] == 0
    assert run(f"train {LEARN} -o model")[0] == 2
    assert "Cannot write in model" in run(f"train {LEARN} -o model/inside")[1]

    Path("images/broken.jpg").write_bytes(b"no image")
    assert run("predict model images -o scores.csv --backend cpu")[0] == 1
    scores = pd.read_csv("scores.csv")
    assert list(scores["status"]) == ["ok"] * 18 + ["failed"]
    assert list(scores["predicted"][:18]) == list(labels["label"])
    np.testing.assert_allclose(
        scores["score"][:18], gpufeat.load_model("model").predict(table)["score"]
    )

    # Wrong labels make errors, whose pictures the report shows.
    write(table, labels.assign(label=1 - labels["label"]))
    status, said = run("evaluate table.parquet --labels labels.csv --model model -o out")
    assert status == 0
    assert "leave out 12 images overlapping" in said
    page = Page("out/report.html")
    assert sum("image/jpeg" in source for source in page.sources) == 6
    assert re.search(r"The same file.* \(12\)00, 01, 02", page.text)


def test_thumbnails_come_from_zips_but_not_from_changed_files(images, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(images[0], "part/a.png")
    row = gpufeat.extract(tmp_path / "all.zip", **PLAIN).iloc[0]
    assert thumbnail(row["path"], row["hash"]).startswith(b"\xff\xd8")
    assert thumbnail(str(images[1]), row["hash"]) is None


def test_predicting_from_a_table_loads_no_learning_library(run):
    write(*study(30))
    assert run(f"train {LEARN} -o model")[0] == 0
    script = (
        "import sys, gpufeat; gpufeat.load_model(sys.argv[1]).predict(sys.argv[2]);"
        "print(*{'sklearn', 'scipy', 'matplotlib', 'numba'} & set(sys.modules))"
    )
    files = [Path(name).resolve() for name in ("model", "table.parquet")]
    root = Path(gpufeat.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script, *files], cwd=root).strip() == b""


def test_the_extractor_in_a_pipeline(images):
    labels = np.arange(18) % 2
    steps = gpufeat.FeatureExtractor(**PLAIN), gpufeat.FisherSelector(), LogisticRegression()
    pipeline = clone(make_pipeline(*steps)).set_output(transform="pandas")
    assert pipeline.fit(images[:12], labels[:12]).score(images[12:], labels[12:]) == 1

    order = [3, 0, 3]
    rows = pipeline[0].transform([images[n] for n in order])
    expected = gpufeat.extract(images, **PLAIN).filter(like="glcm_").iloc[order]
    pd.testing.assert_frame_equal(rows, expected.reset_index(drop=True), check_column_type=False)
    with pytest.raises(gpufeat.GpufeatError, match=r"1 of 2 images failed.*index 1 .absent"):
        pipeline.predict([images[0], "absent.png"])


def test_a_reader_that_stops_early_costs_no_report(run, monkeypatch):
    write(*study(30))
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        status, _ = run(f"evaluate {LEARN} --classifier logistic -o out")
    assert status == 0
    assert len(pd.read_csv("out/predictions.csv")) == 30


def test_no_input_is_overwritten(run):
    write(*study(30))
    assert run(f"train {LEARN} --classifier logistic -o m")[0] == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line in (f"train {LEARN} -o labels.csv", "predict m table.parquet -o table.parquet"):
        status, said = run(f"{line} --overwrite")
        assert (status, "one of the inputs" in said) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "extract images -o file/t.csv",
        "extract images -o t.csv --save-masks file",
        "inspect images/00.png -o file/look.png",
        "demo -o file",
    ],
)
def test_a_place_that_cannot_be_written_is_named_first(run, images, line):
    Path("file").touch()
    status, said = run(line)
    assert (status, "it is a file. Name another place" in said) == (2, True)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    write(*study(30))
    model = gpufeat.train("~/table.parquet", "~/labels.csv", classifier="logistic", folds=3)
    model.save("~/m")
    assert len(gpufeat.load_model("~/m").predict("~/table.parquet")) == 30
    assert {path.name for path in tmp_path.iterdir()} == {"table.parquet", "labels.csv", "m"}


def test_associate_shows_only_the_options_that_it_takes(run):
    shown = run("associate --help")[1]
    assert "--positive" in shown
    assert not re.search("--multiclass|--label-column", shown)


def test_training_on_test_images_is_pointed_out(run):
    table, labels = study(60)
    write_table(table, Path("table.parquet"))
    labels.assign(split=["train", "train", "test"] * 20).to_csv("labels.csv", index=False)
    assert "learns from 20 images that the column split" in run(f"train {LEARN} -o all")[1]
    assert "learns from" not in run(f"train {LEARN} --where 'split == \"train\"' -o some")[1]


def test_python_saves_a_model_as_the_commands_do(run):
    table, labels = study(120, signal=2)
    write(table, labels[:60])
    said, files = [], ("table.parquet", "labels.csv")
    gpufeat.train(*files, output="m", classifier="logistic", folds=3, on_summary=said.extend)
    assert any("This uses 60 images" in line for line in said)
    with pytest.raises(gpufeat.GpufeatError, match="m exists"):
        gpufeat.train(*files, output="m")
    with pytest.raises(gpufeat.GpufeatError, match="one of the inputs"):
        gpufeat.calibrate("m", table, labels[60:], output="m", overwrite=True)
    gpufeat.calibrate("m", table, labels[60:], output="new")
    assert gpufeat.load_model("new").about["calibration"]["counts"]["images"] == 60
