"""The cuML library. Without a GPU, the real package checks the calls and scikit-learn fits."""

import inspect
import sys
from dataclasses import replace
from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import pytest
import treelite
from sklearn.base import is_regressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC, SVR

from gpufeat import GpufeatError, load_model, train
from gpufeat.learn import libraries
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.training_set import TrainingSet
from gpufeat.study.crossvalidation import _processes
from tests.learn.sets import balanced, method_for
from tests.tables import study


@pytest.mark.parametrize(
    ("obstacle", "backend", "library"),
    [(None, "auto", "cuML"), (None, "cpu", "scikit-learn"), ("no GPU", "auto", "scikit-learn")],
)
def test_which_engine(monkeypatch, obstacle, backend, library):
    monkeypatch.setattr(libraries, "why_not_cuml", lambda: obstacle)
    assert libraries.choose_library(backend) == library


def test_cuda_never_falls_back(monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    with pytest.raises(GpufeatError, match=r"cuML is not installed.*backend=.cpu"):
        libraries.choose_library("cuda")


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("svm", "svm.SVC", SVC),
        ("svm", "svm.SVR", SVR),
        ("rf", "ensemble.RandomForestClassifier", RandomForestClassifier),
        ("rf", "ensemble.RandomForestRegressor", RandomForestRegressor),
    ],
)
def test_cuml_reads_our_parameters_as_scikit_learn_does(monkeypatch, name, ours, theirs):
    estimator, given = attrgetter(ours)(pytest.importorskip("cuml")), []
    assert "sample_weight" in inspect.signature(estimator.fit).parameters
    assert hasattr(estimator, "as_sklearn")  # needs a GPU even to convert parameters

    def fit(self, X, y, sample_weight):
        given.append(sample_weight)
        fitted = theirs(**self._params_to_cpu()).fit(X, y, sample_weight)
        if name == "rf":
            vars(self).update(self._attrs_from_cpu(fitted))
        for method in ("predict", "predict_proba", "decision_function"):
            vars(self)[method] = getattr(fitted, method, None)
        self.as_sklearn = lambda: fitted

    monkeypatch.setattr(estimator, "fit", fit)
    X = np.random.default_rng(0).normal(size=(90, 4)).astype(np.float32)
    data = balanced(X, (X[:, 0] * X[:, 1] > 0.3).astype(int))
    if is_regressor(theirs()):
        data = replace(data, targets=X[:, 0].astype(float))
    classifier = CLASSIFIERS[name]
    on_cuml, on_cpu = (
        classifier.fit_all(replace(data, library=library), classifier.choices[-1:])[0](X)
        for library in ("cuML", "scikit-learn")
    )
    np.testing.assert_array_equal(given, [data.weights])
    assert np.abs(on_cuml - on_cpu).mean() < (0.05 if name == "rf" else 0.001)


@pytest.mark.usefixtures("small_searches")
@pytest.mark.parametrize("name", ["svm", "rf"])
@pytest.mark.parametrize(
    ("cuts", "weights"), [([0], np.ones(90)), ([-0.4, 0.4], np.arange(1.0, 91) / 45)]
)
def test_an_export_that_differs_from_cumls_own_scores_stops_the_fit(
    monkeypatch, name, cuts, weights
):
    class Exporting:
        def fit(self, X, y, **options):
            self.exported = type(self).__bases__[1](**self.get_params())
            self.exported.fit(X, y[::step], **options)
            return super().fit(X, y, **options)

    class Svm(Exporting, SVC):
        def as_sklearn(self):
            return self.exported

    class Forest(Exporting, RandomForestClassifier):
        def as_treelite(self):
            return treelite.sklearn.import_model(self.exported)

    parts = {
        "svm": SimpleNamespace(SVC=Svm),
        "ensemble": SimpleNamespace(RandomForestClassifier=Forest),
    }
    monkeypatch.setitem(sys.modules, "cuml", SimpleNamespace(**parts))
    X = np.random.default_rng(0).normal(size=(90, 4)).astype(np.float32)
    y, step = np.digitize(X[:, 0], cuts), 1
    classifier, data = CLASSIFIERS[name], TrainingSet(X, y, weights, "cuML")
    (fitted,) = classifier.fit_all(data, classifier.choices[:1])
    assert mean_auc(y, fitted(X)) > 0.9
    step = -1
    with pytest.raises(GpufeatError, match="differs from its own scores"):
        classifier.fit_all(data, classifier.choices[:1])


def test_cuml_is_named_only_where_it_fits_and_leaves_the_folds_parallel(monkeypatch):
    monkeypatch.setattr(libraries, "why_not_cuml", lambda: None)
    method = method_for(rows=10_000)
    assert method.describe().endswith("cuML (its SVM) and scikit-learn")
    assert method_for(rows=60_000).library == "scikit-learn"
    assert _processes([method], 10, 10_000, classes=2, workers=4) == 4


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "likeness"), [("svm", 0.98), ("rf", 0.9)])
def test_a_model_from_the_gpu_follows_scikit_learns(tmp_path, name, likeness):
    if obstacle := libraries.why_not_cuml():
        pytest.skip(obstacle)
    unseen, truth = study(300, seed=1)
    scores = {}
    for backend, library in (("cuda", "cuML"), ("cpu", "scikit-learn")):
        train(*study(300), classifier=name, folds=3, backend=backend).save(tmp_path / backend)
        model = load_model(tmp_path / backend)
        assert model.about["method"]["engine"] == library
        scores[backend] = model.predict(unseen)["score"]
    assert roc_auc_score(truth["dx"] == "mel", scores["cuda"]) > 0.85
    assert scores["cuda"].corr(scores["cpu"]) > likeness
