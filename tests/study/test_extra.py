"""Further inputs, and the question that a model remembers."""

import numpy as np
import pandas as pd
import pytest

from gpufeat import GpufeatError, evaluate, load_model, train
from gpufeat.cohort.extra import with_extra
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.target import MELANOMA
from gpufeat.models.upgrades import target_in
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 3, "backend": "cpu", "workers": 1}


def patients(lesions=240, **options):
    """Age says as much as 200 features, and sex nothing. Both have blanks."""
    table, labels = study(lesions, columns=200, signal=0.9, **options)
    draw = np.random.default_rng(lesions)
    labels["Age (years)"] = draw.normal(45 + 16 * (labels["dx"] == "mel"), 12).round()
    labels["sex"] = draw.choice(["Male", "male", "female", "unknown"], lesions)
    labels.loc[::17, "Age (years)"] = np.nan
    return table, labels


def aucs(result):
    return {row["name"]: row["figures"]["auc"]["value"] for row in result.metrics["inputs"]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("extra") / "model"
    train(*patients(), extra=["age_years", "sex"], **QUICK).save(path)
    return load_model(path)


def test_a_clinical_column_does_not_drown():
    found = aucs(evaluate(*patients(), extra=["age_years", "sex"], **QUICK))
    assert found["features"] == evaluate(*patients(), **QUICK).metrics["figures"]["auc"]["value"]
    assert found["together"] > found["age years, sex"] > 0.78
    assert found["together"] > found["features"] + 0.08


@pytest.mark.parametrize("form", ["frame", "indexed", "csv", "large csv", "parquet", "merged"])
def test_a_table_is_joined_by_id_in_any_form(tmp_path, monkeypatch, form):
    table, labels = study(60, signal=0)
    values = (
        np.random.default_rng(0).normal(size=(60, 2)) + 1.2 * (labels[["dx"]] == "mel").to_numpy()
    )
    given = pd.DataFrame(values, columns=["e0", "e1"]).assign(file=table["id"] + ".jpg")[:0:-1]
    expected = evaluate(table, labels.join(given[["e0", "e1"]]), extra=["e0", "e1"], **QUICK)
    if form == "indexed":
        given = given.set_index("file")
    elif form == "parquet":
        given.to_parquet(given := tmp_path / "e.parquet")
    elif "csv" in form:
        monkeypatch.setattr("gpufeat.cohort.keyed._BYTES_AS_TEXT", 0 if "large" in form else 1e9)
        given.to_csv(given := str(tmp_path / "e.csv"))
    elif form == "merged":
        table, attrs = table.join(given[["e0", "e1"]]).assign(note=1), table.attrs
        table.attrs, given = attrs, ["e0", "e1"]
    result = evaluate(table, labels, extra=given, **QUICK)
    np.testing.assert_allclose(result.predictions["score"], expected.predictions["score"])
    assert ("not used: note." in " ".join(result.metrics["summary"])) == (form == "merged")


@pytest.mark.parametrize(
    ("column", "make", "message"),
    [
        ("dx", None, "it is the label"),
        ("dx_type", lambda mel, n: np.where(n % 2, "histo", "consensus"), "with the diagnosis"),
        ("how", lambda mel, n: np.where(mel | (n % 2), "histo", "follow_up"), "holds follow up"),
        ("code", lambda mel, n: 3 + 4 * mel, "leaks the label"),
        ("depth", lambda mel, n: np.where(mel, n, np.nan), "leaks the label"),
        ("risk", lambda mel, n: 1000 * mel + n, "a threshold on it"),
        ("age", lambda mel, n: np.where(n == 5, "old", n % 30), "also old"),
        ("lesion_id", None, "120 different texts"),
        ("case_num", lambda mel, n: n, "it is an id"),
        ("size", lambda mel, n: [f"1.{k:03}" if k % 2 else 900 + k % 9 for k in n], "thousands"),
        ("height", None, "No column gives the input height"),
    ],
)
def test_what_is_no_honest_input_is_a_stop(column, make, message):
    table, labels = study(120)
    if make:
        labels[column] = make(labels["dx"] == "mel", np.arange(120))
    with pytest.raises(GpufeatError, match=message):
        evaluate(table, labels, label_column="dx", extra=column, progress=pytest.fail)


def test_a_model_remembers_its_inputs_and_asks_for_them(model):
    table, labels = patients(60, seed=1, prefix="new")
    assert model.extra == {"age years": None, "sex": ["female", "male"]}
    for inputs in (table, "images"):
        with pytest.raises(GpufeatError, match=r"age.years, sex.*`extra`"):
            model.predict(inputs)
    rows = model.predict(table, extra=labels.drop(columns="dx")[::-1])
    assert list(rows["blank_input"]) == list(
        labels["Age (years)"].isna() | (labels["sex"] == "unknown")
    )
    np.testing.assert_allclose(
        rows["score"], evaluate(table, labels, model=model).predictions["score"]
    )
    with pytest.raises(GpufeatError, match="never saw m as sex"):
        model.predict(table, extra=labels.replace({"male": "M"}))


def test_models_and_results_display_as_html(model):
    result = evaluate(*study(prefix="<b>"), **QUICK)
    assert "positive class is “melanoma”" in model._repr_html_()
    assert f"{result.metrics['figures']['auc']['value']:.3f}" in result._repr_html_()


def test_a_model_is_tested_on_its_own_question():
    (table, labels), (new, theirs) = study(), study(seed=1, prefix="new")
    for frame in (labels, theirs):
        frame["dx"] = frame["dx"].replace({"mel": "bcc"}).mask(frame.index % 10 == 0, "mel")
    model = train(table, labels, positive="bcc", **QUICK)
    assert "positive class is “basal cell carcinoma”" in repr(model)
    assert list(evaluate(new, theirs, model=model).predictions["label"]) == list(
        theirs["dx"] == "bcc"
    )
    for other in ({"positive": "mel"}, {"multiclass": True}):
        with pytest.raises(GpufeatError, match="define the classes differently"):
            evaluate(new, theirs, model=model, **other)


@pytest.mark.parametrize(
    ("account", "expected"),
    [
        ("column 'dx'; positive: mel (1,113); negative: nv (6,705), bcc (514)", MELANOMA),
        ("column 'target'; positive: 1 (5); negative: 0 (9); unknown: blank (1)", MELANOMA),
        ("ticks under MEL, NV; positive: MEL (5); negative: NV (9)", MELANOMA),
        (
            "column 'd'; positive: melanoma (in situ) (5), Melanoma, NOS (2); negative: x (9)",
            MELANOMA,
        ),
        (
            "column 'dx'; positive: mel (5), bcc (4); negative: nv (9)",
            {"column": None, "positive": ["basal cell carcinoma", "melanoma"]},
        ),
        (
            "column 'sex'; positive: Female (5); negative: male (9)",
            {"column": "sex", "positive": ["female"]},
        ),
        (
            "column 'ulcer'; positive: 1 (5); negative: 0 (9)",
            {"column": "ulcer", "positive": ["yes"]},
        ),
    ],
)
def test_a_format_1_models_question_is_read_from_its_account(account, expected):
    assert target_in([f"a.csv: {account}.", "b.csv: names no image of the table."]) == expected


def test_plain_numbers_are_no_evidence_of_overlap():
    def numbered(prefix, seed):
        table, labels = study(seed=seed, prefix=prefix)
        table["id"] = labels["image_id"] = [str(n) for n in range(1, 91)]
        return table, labels.assign(lesion_id=range(101, 191), patient_id=np.arange(90) // 2 + 200)

    model, (table, labels) = train(*numbered("ours", 0), **QUICK), numbered("theirs", 1)
    assert evaluate(table, labels, model=model, patients="new").metrics["overlapping"] == 0
    table.loc[0, "hash"] = "ours-bytes-7"
    assert evaluate(table, labels, model=model, patients="new").metrics["overlapping"] == 2


def test_each_of_two_further_sources_shows_what_it_adds_to_all_the_rest():
    table, labels = study(150, signal=0.5)
    draw = np.random.default_rng(1)
    labels["age"] = (50 + 15 * (labels["dx"] == "mel") + 10 * draw.normal(size=150)).round(1)
    noise = pd.DataFrame({"id": table["id"], "e": draw.normal(size=150)})
    both, one = (
        evaluate(table, labels, extra=e, **QUICK).metrics for e in (["age", noise], [noise])
    )
    gap = both["figures"]["auc"]["value"] - one["figures"]["auc"]["value"]
    assert both["inputs"][1]["adds"]["auc"]["difference"] == pytest.approx(gap)
    assert gap > 0.05 > abs(both["inputs"][2]["adds"]["auc"]["difference"])


def test_signs_are_part_of_a_category_or_a_fold():
    table, labels = study()
    labels["band"] = ["<50", ">50", "50-60"] * 30
    labels["stain"] = ["+", "-"] * 45
    model = train(table, labels, extra=["band", "stain"], **QUICK)
    assert model.extra == {"band": ["50 60", "< 50", "> 50"], "stain": ["+"]}
    twice = pd.concat([table.assign(band="<50", stain=["+", None] * 45)] * 2)
    assert model.predict(twice)["score"].notna().all()
    folds = evaluate(table, labels, leave_out="band", classifier="logistic").metrics["folds"]
    assert len(folds) == 3


def test_rows_that_disagree_about_an_image_are_a_stop(tmp_path):
    table, labels = study()
    ages = pd.DataFrame({"id": table["id"], "age": np.arange(90.0) % 7 + 0.5})
    assert train(table, labels, extra=pd.concat([ages, ages]), **QUICK).extra == {"age": None}
    torn = pd.concat([ages, ages.assign(age=1.0)[:1]])
    torn.to_csv(tmp_path / "ages.csv", index=False)
    for source in (torn, tmp_path / "ages.csv"):
        with pytest.raises(GpufeatError, match="different values for one image: img00000"):
            train(table, labels, extra=source, **QUICK)


def test_a_model_without_fingerprints_knows_its_rows_under_other_names():
    model = train(*study(), **QUICK)
    (table, labels), (other, more) = study(prefix="again"), study(seed=1, prefix="new")
    found = evaluate([table, other], [labels, more], model=model).metrics
    assert found["overlapping"] == 90
    assert any("No fingerprints were compared" in line for line in found["labels"])


@pytest.mark.parametrize("patients", [6, 20, 60])
@pytest.mark.parametrize(
    "copy",
    [
        lambda mel, n: 1 * mel,
        lambda mel, n: np.where(mel, "high", "low"),
        lambda mel, n: np.where(n % 5, 1.0 * mel, np.nan),
        lambda mel, n: mel + n / 1000,
    ],
)
def test_a_copy_of_the_label_is_refused_however_few_the_patients(patients, copy):
    table, labels = study(120, columns=3)
    rows = np.arange(120)
    labels = labels.assign(patient_id=rows % patients, flag=copy(labels["dx"] == "mel", rows))
    with pytest.raises(GpufeatError, match="flag leaks the label"):
        with_extra(read_dataset(table, labels), "flag")


def test_an_input_that_no_training_image_has_points_to_scores():
    table, labels = study(60, columns=3)
    labels["split"] = ["train"] * 40 + ["test"] * 20
    scores = pd.DataFrame({"id": table["id"], "cnn": np.linspace(0, 1, 60)})[40:]
    with pytest.raises(GpufeatError, match=r"cnn is blank for every training image.*`scores`"):
        evaluate(table, labels, extra=scores, split="split", classifier="logistic")
