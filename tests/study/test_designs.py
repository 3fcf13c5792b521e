"""Several classes, fixed splits, leaving out, mixed archives and paired comparisons."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from gpufeat import GpufeatError, compare, evaluate, load_model, train, write_report
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.mixing import mixed_archives
from gpufeat.learn.weights import archive_weights
from tests.tables import study, table_of

QUICK = {"classifier": "logistic", "backend": "cpu", "workers": 1}
NAMES = np.array(["bcc", "mel", "nv"])

pytestmark = pytest.mark.usefixtures("small_searches")


def value(result, name="auc"):
    return result.metrics["figures"][name]["value"]


def classes(lesions=90, signal=3.0, copies=1, seed=0, prefix="img"):
    """Each of three unequal classes is higher in a column of its own."""
    table, labels = study(lesions, copies, signal=0, seed=seed, prefix=prefix)
    kinds = np.repeat(np.minimum(np.arange(lesions) % 5, 2), copies)
    table[["glcm_0", "glcm_1", "glcm_2"]] += signal * np.eye(3)[kinds]
    return table, labels.assign(dx=NAMES[kinds])


@pytest.mark.parametrize("classifier", ["blend", "svm", "rf", "logistic"])
def test_several_classes_from_training_to_a_saved_models_test(tmp_path, classifier):
    options = QUICK | {"classifier": classifier, "select": "fisher"}
    train(*classes(45), multiclass=True, folds=2, **options).save(tmp_path / "model")
    table, labels = classes(seed=1, prefix="new")
    table.loc[0, "status"] = "failed"
    rows = load_model(tmp_path / "model").predict(table)
    scores = rows.filter(like="score")
    assert list(scores) == ["score_bcc", "score_mel", "score_nv"]
    assert rows.loc[0, ["predicted", "score_nv"]].isna().all()
    np.testing.assert_allclose(scores[1:].sum(axis=1), 1)
    result = evaluate(table, labels, model=tmp_path / "model")
    reference = metrics.balanced_accuracy_score(labels["dx"][1:], rows["predicted"][1:])
    assert value(result, "balanced_accuracy") == pytest.approx(reference)
    assert reference > 0.8


def test_the_report_of_several_classes_follows_from_its_predictions(tmp_path):
    result = evaluate(*classes(signal=1.5), multiclass=True, folds=3, by="dx", **QUICK)
    rows, found = result.predictions, result.metrics
    scores = rows.filter(like="score_")
    assert value(result) == pytest.approx(
        metrics.roc_auc_score(rows["label"], scores, multi_class="ovr")
    )
    assert found["confusion"] == metrics.confusion_matrix(rows["label"], rows["predicted"]).tolist()
    recalls = [row["figures"]["sensitivity"]["value"] for row in found["classes"]]
    assert recalls == pytest.approx(
        metrics.recall_score(rows["label"], rows["predicted"], average=None)
    )
    assert "Confusion matrix" in write_report(result, tmp_path).read_text(encoding="utf-8")
    assert set(compare(tmp_path, result)["difference"]) == {0}


def test_two_classes_are_a_case_of_several():
    plain, named = (evaluate(*study(), multiclass=m, folds=3, **QUICK) for m in (False, True))
    assert value(named) == pytest.approx(value(plain), abs=0.01)
    assert set(named.predictions["predicted"]) == {"mel", "nv"}


def test_an_archive_may_lack_a_models_class_but_not_add_one():
    model = train(*classes(), multiclass=True, folds=3, **QUICK)
    table, labels = classes(seed=1, prefix="new")
    assert value(evaluate(table, labels, model=model, where="dx != 'bcc'")) > 0.9
    with pytest.raises(GpufeatError, match="also have df"):
        evaluate(table, labels.replace({"bcc": "df"}), model=model)


def test_a_fixed_split_scores_its_test_rows_once_and_learns_nothing_from_them():
    table, labels = study(60, 2)
    labels["part"] = ["Train"] * 50 + ["val"] * 21 + ["test"] * 47 + [None] * 2
    result = evaluate(table, labels, split="part", **QUICK)
    assert list(result.predictions["id"]) == list(table["id"][72:118])
    assert result.metrics["counts"]["left_out"] == {
        "no part stated": 2,
        "test images that share a group with training images": 1,
        "trained on": 71,
    }
    model = train(table[:71], labels, folds=3, **QUICK)
    np.testing.assert_allclose(result.predictions["score"], model.predict(table[72:118])["score"])
    assert value(evaluate(table, labels, split="part", model=model)) == value(result)


def test_leaving_out_gives_each_hospitals_figures_and_their_mean():
    table, labels = study(90, 2, signal=2)
    hospital = np.minimum((np.arange(180) + 1) // 60, 2)  # two lesions are in two hospitals
    table["glcm_0"] += 3 * hospital
    labels["hospital"] = np.array(["A", "B", "C"])[hospital]
    labels.loc[0, "hospital"] = "a "
    result = evaluate(table, labels, leave_out="hospital", **QUICK)
    rows, folds = result.predictions, result.metrics["folds"]
    own = [
        metrics.roc_auc_score(part["label"], part["score"]) for _, part in rows.groupby(hospital)
    ]
    assert [fold["figures"]["auc"]["value"] for fold in folds] == pytest.approx(own)
    assert value(result) == pytest.approx(np.mean(own))
    assert [(fold["images"], fold["trained_on"]) for fold in folds] == [
        (59, 120),
        (60, 118),
        (61, 118),
    ]


@pytest.mark.parametrize(
    "design",
    [
        {"split": "part"},
        {"leave_out": "hospital"},
        {"multiclass": True, "folds": 3},
        {"extra": ["age", "hospital"], "folds": 3},
    ],
    ids=str,
)
def test_random_labels_score_at_chance(design):
    table, labels = study(240, 3, columns=60, signal=0)
    lesion = np.arange(720) // 3
    labels["dx"] = labels["dx"].mask((labels["dx"] == "nv") & (lesion % 2 == 0), "bcc")
    # Lesions lie across the parts and the hospitals, as they do in careless splits.
    labels["part"] = np.where((lesion < 100) | (np.arange(720) % 9 == 0), "train", "test")
    labels["hospital"] = np.arange(720) // 2 % 4
    labels["age"] = np.random.default_rng(0).integers(20, 90, 240)[lesion]
    result = evaluate(table, labels, **QUICK | design | {"classifier": "svm"})
    assert value(result) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"multiclass": True}, r"at least 10 independent groups, but .*: df \(3\).*`folds=3`"),
        ({"multiclass": True, "folds": 3, "classifier": "oneclass"}, "needs two classes"),
        ({"multiclass": True, "folds": 3, "sensitivity": 0.9}, "needs two classes"),
        ({"multiclass": True, "leave_out": "site"}, r"Without north.*df \(0\)"),
        ({"split": "site"}, "holds north, south"),
        ({"split": "site", "folds": 3}, "Leave out `folds`"),
        ({"leave_out": "lesion_id"}, "has 90"),
        ({"leave_out": "table"}, "has 1"),
    ],
)
def test_what_cannot_work_is_said_before_any_fitting(options, message):
    table, labels = classes()
    labels.loc[:2, "dx"], labels["site"] = "df", ["north"] * 45 + ["south"] * 45
    with pytest.raises(GpufeatError, match=message):
        evaluate(table, labels, progress=pytest.fail, **options)


def archive(name, rows, positives, look):
    """Column 0 shows the melanomas, and column 1 the archive."""
    positive = np.arange(rows) < positives
    values = np.random.default_rng(rows).normal(size=(rows, 2))
    table = table_of(values + np.c_[positive, np.full(rows, look)], prefix=name)
    return table, pd.DataFrame({"id": table["id"], "dx": np.where(positive, "mel", "nv")})


@pytest.mark.parametrize("classifier", ["blend", "svm"])
@pytest.mark.filterwarnings("ignore:As a whole")  # each archive alone is unlike their mix
def test_a_model_does_not_learn_the_archives_shares_of_melanoma(classifier):
    tables, labels = zip(archive("a", 300, 30, 0), archive("b", 120, 84, 5), strict=True)
    looks = [archive("new", 200, 100, look)[0] for look in (0, 5)]

    def gap(tables):
        model = train(tables, pd.concat(labels), folds=2, **QUICK | {"classifier": classifier})
        return np.diff([model.predict(table)["predicted"].mean() for table in looks]).item()

    assert abs(gap(tables)) < 0.2 < 0.5 < gap(pd.concat(tables))


def test_weights_of_archives():
    archives, labels = (
        np.repeat([0, 0, 1, 1], [360, 40, 50, 50]),
        np.repeat([0, 1, 0, 1], [360, 40, 50, 50]),
    )
    sums = pd.Series(archive_weights(labels, archives)).groupby([archives, labels]).sum()
    assert list(sums) == pytest.approx(np.array([2, 2, 1, 1]) * 500 / 6)
    # A table for each class is one archive in effect, and a lone melanoma carries no archive.
    assert np.bincount(labels, archive_weights(labels, labels)) == pytest.approx([250, 250])
    labels[361:400] = 0
    assert archive_weights(labels, archives)[360] < 50


def test_one_archive_in_several_tables_is_one():
    (table, labels), (other, others) = study(60, 2), study(60, prefix="other")
    for parts, given in (
        ([table[::2], table[1::2]], [labels[::2], labels[1::2]]),
        ([table[:60], table[60:]], [labels]),
    ):
        found = mixed_archives(read_dataset([*parts, other], [*given, others]))
        assert list(found) == [0] * 120 + [1] * 60


def test_compare_pairs_the_common_images(tmp_path):
    table, labels = study(150, 2)
    blind = table.assign(glcm_0=0.0, glcm_1=0.0)
    first = evaluate(blind[20:], labels, folds=3, repeats=2, **QUICK)
    second = evaluate(table[::-1], labels.drop(columns="lesion_id"), folds=3, **QUICK)
    write_report(first, tmp_path)
    found = compare(tmp_path, second)
    assert found.attrs == {"images": 280, "groups": 140, "others": [0, 20]}
    common = second.predictions[:280]
    auc = found.set_index("figure").loc["auc"]
    expected = metrics.roc_auc_score(common["label"], common["score"]) - value(first)
    assert auc["difference"] == pytest.approx(expected)
    assert 0 < auc["low"] < expected < auc["high"] and auc["p"] < 0.01
    with pytest.raises(GpufeatError, match="label 280 images differently"):
        compare(first, evaluate(table, labels, positive="nv", folds=3, **QUICK))
    with pytest.raises(GpufeatError, match="lacks a complete report"):
        compare(first, tmp_path / "absent")


@pytest.mark.parametrize("outside", [False, True])
def test_folds_keep_the_users_numbers(outside):
    table, labels = study()
    labels["fold"] = [7, 1, 1, 3, 3, 7] * 15
    options = {"scores": table[["id"]].assign(score=table["glcm_0"])} if outside else QUICK
    result = evaluate(table, labels, split="fold", **options)
    assert list(result.predictions["fold"]) == list(labels["fold"])
    assert [row["fold"] for row in result.metrics["folds"]] == [1, 3, 7]


def test_failed_files_are_counted_as_failed_under_where():
    table, labels = study()
    table.loc[:2, ["status", "width"]] = "failed", np.nan
    found = evaluate(table, labels, where="width > 100", folds=2, **QUICK).metrics
    assert found["counts"]["left_out"] == {"failed in extraction": 3}
    assert sum(side["failed"] for side in found["failures"].values()) == 3


def test_a_model_of_thick_against_thin_is_judged_on_a_column_of_0_and_1():
    def archive(values, **options):
        table, labels = study(signal=2, **options)
        return table, labels[["image_id"]].assign(thick=np.where(labels["dx"] == "mel", *values))

    model = train(*archive(("thick", "thin")), positive="thick", folds=2, **QUICK)
    assert value(evaluate(*archive((1, 0), seed=1, prefix="new"), model=model)) > 0.9


def test_outcomes_are_compared_with_each_other_but_not_with_classes(tmp_path):
    table, labels = study(120)
    labels["thickness"] = (3 + table["glcm_0"] + table["glcm_4"]).round(2)
    ours = evaluate(table, labels, outcome="thickness", folds=3, **QUICK)
    scores = table[["id"]].assign(score=3 + table["glcm_0"])
    theirs = evaluate(table, labels, outcome="thickness", scores=scores)
    write_report(theirs, tmp_path)
    found = compare(tmp_path, ours).set_index("figure")
    gaps = {name: value(ours, name) - value(theirs, name) for name in ("spearman", "mae", "r2")}
    assert found["difference"].to_dict() == pytest.approx(gaps)
    assert found.loc["mae", "high"] < 0 < found.loc["spearman", "low"]
    with pytest.raises(GpufeatError, match="an outcome and the second of two classes"):
        compare(ours, evaluate(table, labels, scores=scores))


@pytest.mark.parametrize("design", [{"folds": 2}, {"split": "part"}], ids=str)
def test_images_of_one_name_are_told_apart_by_their_paths(design):
    table, labels = study(60)
    folders = np.repeat(["a", "b"], 30)
    table["id"] = [f"img_{n % 30}" for n in range(60)]
    table["path"] = "/images/" + pd.Series(folders) + "/" + table["id"] + ".jpg"
    labels = labels.assign(image_id=table["path"], part=np.where(folders == "a", "train", "test"))
    result = evaluate(table, labels, not_group=["folder", "name_prefix"], **QUICK | design)
    assert result.predictions["path"].is_unique
    assert compare(result, result).attrs["images"] == len(result.predictions)
