import io
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import treelite
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier

from gpufeat import GpufeatError, load_model
from gpufeat.learn.trees import Trees
from gpufeat.models.format1_trees import read_trees

FORMAT_1 = Path(__file__).parent / "format1" / "synthetic.model"
X = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] > 0).astype(int)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesRegressor])
def test_the_arrays_score_as_both_libraries_do(kind):
    forest = kind(300, min_samples_leaf=3, random_state=0).fit(X[:100], Y[:100])
    theirs = getattr(forest, "predict_proba", forest.predict)(X).reshape(len(X), -1)[:, -1]
    model = treelite.sklearn.import_model(forest)
    np.testing.assert_allclose(Trees.from_treelite(model)(X), theirs, atol=1e-5)
    format_1 = treelite.gtil.predict(model, X, nthread=1, pred_margin=True)[:, 0, -1]
    np.testing.assert_array_equal(Trees.from_treelite(model)(X), format_1)
    np.testing.assert_array_equal(read_trees(model.serialize_bytes())(X), format_1)


def with_array(source, target, chosen, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith(".npy") and chosen(array := np.load(io.BytesIO(data))):
                np.save(changed := io.BytesIO(), change(array))
                data = changed.getvalue()
            new.writestr(name, data)
    return target


@pytest.mark.parametrize(
    ("field", "wrong"), [("cleft", 2**30), ("cleft", 0), ("cright", -7), ("split_index", 2**30)]
)
def test_damaged_trees_of_either_format_are_refused(tmp_path, field, wrong):
    def damaged_checkpoint(array):
        model = treelite.Model.deserialize_bytes(array.tobytes())
        values = (tree := model.get_tree_accessor(0)).get_field(field).copy()
        values[0] = wrong
        tree.set_field(field, values)
        return np.frombuffer(model.serialize_bytes(), np.uint8)

    model = load_model(FORMAT_1)
    model.save(tmp_path / "2")
    trees = model.predictor.scorer.members[-1]
    right = trees.columns if field == "split_index" else trees.children

    def damaged_array(array):
        array.flat[int(field == "cright")] = wrong
        return array

    for path in (
        with_array(FORMAT_1, tmp_path / "a", lambda a: a.dtype == np.uint8, damaged_checkpoint),
        with_array(
            tmp_path / "2", tmp_path / "b", lambda a: np.array_equal(a, right), damaged_array
        ),
    ):
        with pytest.raises(GpufeatError, match=r"damaged.*trees"):
            load_model(path)


def test_arrays_that_do_not_fit_together_are_refused():
    forest = ExtraTreesRegressor(2, random_state=0).fit(X, Y)
    trees = Trees.from_treelite(treelite.sklearn.import_model(forest))
    for change in ({"numbers": trees.numbers[1:]}, {"roots": trees.roots[:0]}):
        with pytest.raises(ValueError, match="trees"):
            replace(trees, **change)


def test_format_1_needs_no_treelite(monkeypatch):
    monkeypatch.setitem(sys.modules, "treelite", None)
    assert load_model(FORMAT_1).values_version == 1


def test_no_byte_of_a_format_1_checkpoint_does_worse_than_raise():
    forest = RandomForestClassifier(2, max_depth=2, random_state=0).fit(X, Y)
    whole, refused = treelite.sklearn.import_model(forest).serialize_bytes(), 0
    for at in range(len(whole)):
        with pytest.raises(ValueError):
            read_trees(whole[:at])
        try:
            assert len(read_trees(whole[:at] + b"\x7f" + whole[at + 1 :])(X[:2])) == 2
        except (ValueError, LookupError, OverflowError):
            refused += 1
    assert refused > len(whole) / 4
