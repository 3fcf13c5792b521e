"""One stop for all open questions, which ends with a command that works when it is pasted."""

import io
import json
import pickle
import shlex
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat import GpufeatError, load_dataset
from gpufeat.cli import main
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.loading import read_cohort, read_dataset, usable
from gpufeat.cohort.questions import OpenQuestions
from gpufeat.cohort.target import conflict, in_words
from gpufeat.io.tables import write_table
from tests.tables import table_with_ids

ROWS = np.arange(60)
IDS = [f"img_{n:03}" for n in ROWS]
TRUTH = (ROWS % 4 == 1).astype(int)
DX = np.where(TRUTH, "melanoma", "nevus")
TABLE = table_with_ids(IDS)
SPLIT = "gpufeat split table.parquet --labels 'my labels.csv' -o out.csv"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def paste(monkeypatch, capsys):
    """Run a command line, and give the one that it suggests, or None if it succeeds."""
    write_table(TABLE, Path("table.parquet"))

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stop:
            main()
        return capsys.readouterr().err.splitlines()[-1] if stop.value.code else None

    return run


def labels(**columns):
    return pd.DataFrame({"image": IDS} | columns)


def fill_in(file, answers):
    rows = pd.read_csv(file, dtype=str, keep_default_na=False)
    rows["class"] = rows["value"].map(answers).fillna(rows["class"])
    rows.to_csv(file, index=False)


def test_one_stop_asks_about_the_column_its_values_and_the_patients(paste):
    referral = np.where(TRUTH | (ROWS % 8 == 0), "melanoma", "nevus")
    columns = {"Referral": referral, "Lab's result": np.where(TRUTH, "X7", "nevus")}
    labels(**columns, donor=ROWS // 5).to_csv("my labels.csv", index=False)
    command = paste(SPLIT)
    assert shlex.split(command)[7:] == [
        *("--label-column", "Lab's result", "--classes", "classes.csv", "--group", "donor")
    ]
    assert Path("classes.csv").read_text() == "value,count,class\nX7,15,\nnevus,45,nevus\n"
    assert shlex.split(paste(command)) == shlex.split(command)  # an empty class is still open
    fill_in("classes.csv", {"X7": "melanoma"})
    assert paste(command) is None
    rows = pd.read_csv("out.csv")
    assert (list(rows["label"]), rows["group"].nunique()) == (list(TRUTH), 12)
    assert "classes-2.csv" in paste(f"{SPLIT} --overwrite")  # the answers are not replaced


def test_two_lesions_in_a_row_are_not_mixed_up(paste):
    columns = {
        "Image 1": IDS[::2],
        "Diagnosis 1": DX[1::2],
        "Image 2": IDS[1::2],
        "Diagnosis 2": DX[:30],
    }
    pd.DataFrame(columns).to_csv("my labels.csv", index=False)
    assert "--label-column 'Diagnosis 2'" in paste(f"{SPLIT} --id-column 'Image 2'")
    assert paste(paste(SPLIT)) is None
    assert list(pd.read_csv("out.csv")["label"][::2]) == list(TRUTH[1::2])


def test_python_gets_keywords_and_no_file():
    with pytest.raises(OpenQuestions, match=r"classes='classes\.csv', group='donor'$") as stop:
        load_dataset(TABLE, labels(dx=np.where(TRUTH, "X7", "nv"), donor=ROWS // 5))
    assert pickle.loads(pickle.dumps(stop.value)).keywords == stop.value.keywords
    assert not Path("classes.csv").exists()


def test_classes_merge_diagnoses_and_a_model_keeps_them():
    dx = np.resize(["SSM", "mole", "=wart", "LMM", "odd", ""], 60)
    with pytest.raises(OpenQuestions, match="has been written"):
        load_dataset(TABLE[:30], labels(dx=dx), classes="c.csv", multiclass=True)
    assert set(pd.read_csv("c.csv")["count"]) == {5}
    merged = {"SSM": "Bad", "LMM": "Bad", "mole": "fine", "'=wart": "fine", "odd": "unknown"}
    fill_in("c.csv", merged)
    for options, expected in (
        ({"multiclass": True}, ["Bad", "fine", "fine", "Bad"]),
        ({"positive": "Bad"}, [1, 0, 0, 1]),
    ):
        cohort = read_dataset(TABLE, labels(dx=dx), classes=Path("c.csv"), **options)
        assert list(cohort.stated_labels()) == expected * 10
        stored = json.loads(json.dumps(cohort.question))
        again = usable(read_cohort(TABLE, labels(dx=dx), LabelOptions(), stored))
        assert list(again.stated_labels()) == expected * 10
        assert not conflict(stored, again.question)
    with pytest.raises(OpenQuestions, match=r"mean: lentigo \(10\)\? Give each a row"):
        dx = np.where(dx == "odd", "lentigo", dx)
        load_dataset(TABLE, labels(dx=dx), classes="c.csv", multiclass=True)


def test_a_models_codes_do_not_explain_those_of_another_column():
    Path("c.csv").write_text("value;class\n1;melanoma\n2;nevus\n")
    stored = read_dataset(TABLE, labels(code=2 - TRUTH), classes="c.csv").question
    assert list(read_cohort(TABLE, labels(code=2 - TRUTH), LabelOptions(), stored).labels) == list(
        TRUTH
    )
    with pytest.raises(OpenQuestions):
        read_cohort(TABLE, labels(dx=1 + TRUTH), LabelOptions(), stored)


@pytest.mark.parametrize(
    ("column", "options"),
    [("label", {}), ("thick", {}), ("label", {"positive": 1}), ("deep", {"label_column": "deep"})],
)
def test_a_model_of_other_classes_is_judged_on_a_column_of_0_and_1(column, options):
    depths = labels(depth=np.where(TRUTH, "thick", "thin"))
    model = read_dataset(TABLE, depths, positive="thick").question
    cohort = read_cohort(TABLE, labels(**{column: TRUTH}), LabelOptions(**options), model)
    assert list(cohort.labels) == list(TRUTH) and not conflict(model, cohort.question)
    cohort = read_cohort(TABLE, labels(melanoma=TRUTH), LabelOptions(), model)
    assert conflict(model, cohort.question)


def test_the_positive_class_is_in_the_users_own_words():
    text = "melanoma (0.76 to 1.5 mm)"
    cohort = read_dataset(
        TABLE, labels(dx=np.where(TRUTH, text, "melanoma (in situ)")), positive=text
    )
    assert in_words(cohort.question) == text
    assert not conflict(cohort.question, {"column": None, "positive": ["melanoma 0 76 to 1 5 mm"]})


def at(paths):
    table = table_with_ids([Path(path).stem for path in paths])
    return table.assign(path=paths), pd.DataFrame({"path": paths, "dx": DX})


@pytest.mark.parametrize(
    ("form", "column"),
    [
        ("/d/Patient {p:03}/img_{k:03}.jpg", "folder"),
        ("/d/2023-01-0{k}/{dx}/M{p}/visit {k}/a{n}.jpg", "folder"),
        ("/d/clinic {c}/{name}/IMG_{n}.jpg", "folder"),
        ("/d/PAT_{p:03} lesion {k}.jpg", "name_prefix"),
        ("/d/2023010{k}_site{c}_P{p}_{k}.jpg", "name_prefix"),
        ("/d/{name}{k}.jpg", "name_prefix"),
    ],
)
def test_patients_in_folders_or_names_are_asked_about(form, column):
    parts = (
        {"p": n // 3, "k": n % 3 + 1, "c": n // 30, "name": f"Li{chr(97 + n // 3)}"} for n in ROWS
    )
    table, rows = at([form.format(n=n, dx=DX[n], **more) for n, more in enumerate(parts)])
    for given in (rows, None):
        with pytest.raises(OpenQuestions) as stop:
            gpufeat.split(table, given)
        assert stop.value.keywords == {"group": column}
        assert list(pd.factorize(gpufeat.split(table, given, group=column)["group"])[0]) == list(
            ROWS // 3
        )
    assert load_dataset(table, rows, not_group=column)[2].nunique() == 60  # names link nothing
    assert load_dataset(table, rows.assign(patient=ROWS // 2))[2].nunique() == 30


@pytest.mark.parametrize(
    "form",
    [
        "/d/{dx}/ISIC_{n:07}.jpg",
        "/d/shard-{p}.tar/{n}.jpg",
        "/d/IMG_202301{p:02}_{n}.jpg",
        "/d/{hash}.jpg",
    ],
)
def test_ordinary_paths_raise_no_question(form):
    hashes = np.random.default_rng(0).integers(2**62, 2**63, 60)
    table, rows = at(
        [form.format(n=n, dx=DX[n], p=n // 3 + 1, hash=f"{hashes[n]:x}") for n in ROWS]
    )
    assert load_dataset(table, rows)[2].nunique() == 60


def test_folders_and_prefixes_choose_subsets():
    table, rows = at(
        [f"/d/{['north', 'south'][n // 40]}/{'ab'[n // 20 % 2]}_{n}.jpg" for n in ROWS]
    )
    assert len(load_dataset(table, rows, where="folder == 'north' and name_prefix == 'b'")[1]) == 20


def test_a_label_of_an_absent_namesake_is_not_this_images():
    table, rows = at([f"/d/P{n // 30}/img_{n % 30}.jpg" for n in ROWS])
    assert list(load_dataset(table[30:], rows)[1]) == list(TRUTH[30:])


def test_files_that_are_named_for_parts_give_the_split():
    rows = labels(dx=DX, lesion_id=[f"L{n % 40}" for n in ROWS])
    rows[:40].to_csv("train.csv", index=False)
    rows[40:].to_csv("test_labels.csv", index=False)
    files, joined = (
        ["train.csv", "test_labels.csv"],
        rows.assign(split=np.repeat(["train", "test"], [40, 20])),
    )
    assert gpufeat.audit(TABLE, files).leaks == gpufeat.audit(TABLE, joined).leaks
    assert gpufeat.audit(TABLE, files).leaks["lesion"] == 20
    assert list(read_dataset(TABLE[40:], files).absent["split"]) == ["train"] * 40


@pytest.mark.parametrize(("name", "positive"), [("export.csv", 4), ("dermamnist_224.csv", None)])
def test_medmnists_export(name, positive):
    parts = np.where(ROWS < 45, "TRAIN", "TEST")
    Path(name).write_text("".join(f"{parts[n]},{IDS[n]}.png,{5 - TRUTH[n]}\n" for n in ROWS))
    cohort = read_dataset(TABLE, name, positive=positive)
    assert (list(cohort.labels), list(cohort.details["split"])) == (list(TRUTH), list(parts))


def test_fiftyones_labels():
    numbers = dict(zip(IDS, (1 - TRUTH).tolist(), strict=True)) | {IDS[0]: None}
    Path("labels.json").write_text(
        json.dumps({"classes": ["melanoma", "nevus"], "labels": numbers})
    )
    assert list(load_dataset(TABLE, "labels.json")[1]) == list(TRUTH[1:])


@pytest.mark.parametrize("kind", ["cls", "json"])
@pytest.mark.parametrize("ending", ["", ".image"])  # the ids of today's tables and of older ones
def test_webdatasets_members(tmp_path, kind, ending):
    with tarfile.open("shard.tar", "w") as tar:
        for n in ROWS:
            label = (
                json.dumps({"dx": DX[n], "patient_id": int(n // 2)})
                if kind == "json"
                else str(TRUTH[n])
            )
            for name, data in ((f"{IDS[n]}.image.jpg", b"x"), (f"{IDS[n]}.{kind}", label.encode())):
                member = tarfile.TarInfo(name)
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    table = table_with_ids([name + ending for name in IDS])
    table["path"] = [f"{tmp_path}/shard.tar/{name}.image.jpg" for name in IDS]
    for source in ("shard.tar", tmp_path):
        _, y, groups = load_dataset(table, source)
        assert (list(y), groups.nunique()) == (list(TRUTH), 30 if kind == "json" else 60)


def test_a_list_to_drop_must_hold_nothing_else():
    labels(exclude=np.where(ROWS < 3, "yes", "no"))[:20].to_csv("drop.csv", index=False)
    with pytest.raises(GpufeatError, match=r"further columns \(exclude\)"):
        load_dataset(TABLE, labels(dx=DX), drop="drop.csv")


@pytest.mark.parametrize("form", ["left arm {}", "Doe, J {}"])
def test_a_list_may_have_spaces_and_each_strange_entry_is_reported(form):
    names = list(map(form.format, ROWS))
    Path("drop.txt").write_text("\n".join(["lfet amr", names[3], "what?", names[7], "arm 99"]))
    cohort = read_dataset(
        table_with_ids(names), pd.DataFrame({"id": names, "dx": DX}), drop="drop.txt"
    )
    assert cohort.left_out == {"listed in drop.txt": 2}
    (note,) = (line for line in cohort.notes if "drop.txt" in line)
    assert all(entry in note for entry in ("lfet amr", "what?", "arm 99"))


def test_the_scores_column_is_asked_for_unless_it_is_alone():
    scores = (TRUTH + ROWS / 30) / 3
    arguments = {"tables": TABLE, "labels": labels(dx=DX)}
    alone = gpufeat.evaluate(**arguments, scores=labels(p=scores)).predictions["score"]
    several = labels(target=TRUTH, pred=scores, fold=ROWS % 5)
    with pytest.raises(OpenQuestions) as stop:
        gpufeat.evaluate(**arguments, scores=several)
    chosen = gpufeat.evaluate(**arguments, scores=several, **stop.value.keywords)
    assert list(chosen.predictions["score"]) == list(alone) == list(scores)
    top = labels(label=np.where(scores > 0.5, "melanoma", "nevus"), score=0.5 + abs(scores - 0.5))
    for chosen in (None, "score"):
        with pytest.raises(GpufeatError, match="'label' seems to hold the predicted class"):
            gpufeat.evaluate(**arguments, scores=top, score_column=chosen)
