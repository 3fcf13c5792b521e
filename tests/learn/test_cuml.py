"""The cuML engine. Without a GPU, the real package checks the calls and scikit-learn fits."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from gpufeat import GpufeatError, load_model, train
from gpufeat.learn import engines
from gpufeat.learn.classifiers import CLASSIFIERS
from tests.learn.tables import study


@pytest.mark.parametrize(
    ("obstacle", "backend", "engine"),
    [(None, "auto", "cuML"), (None, "cpu", "scikit-learn"), ("no GPU", "auto", "scikit-learn")],
)
def test_which_engine(monkeypatch, obstacle, backend, engine):
    monkeypatch.setattr(engines, "why_not_cuml", lambda: obstacle)
    assert engines.choose_engine(backend) == engine


def test_cuda_never_falls_back(monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    with pytest.raises(GpufeatError, match=r"cuML is not installed.*--backend cpu"):
        engines.choose_engine("cuda")


@pytest.mark.usefixtures("small_searches")
@pytest.mark.parametrize("name", ["svm", "rf"])
def test_cuml_reads_our_parameters_as_scikit_learn_does(monkeypatch, name):
    cuml = pytest.importorskip("cuml")

    assert callable(cuml.svm.SVC.as_sklearn)  # needs a GPU even to convert parameters

    def fit_svm(svm, X, y):
        return SimpleNamespace(as_sklearn=lambda: SVC(**svm._params_to_cpu()).fit(X, y))

    def fit_forest(forest, X, y):
        fitted = RandomForestClassifier(**forest._params_to_cpu()).fit(X, y)
        vars(forest).update(forest._attrs_from_cpu(fitted))
        return forest

    monkeypatch.setattr(cuml.svm.SVC, "fit", fit_svm)
    monkeypatch.setattr(cuml.ensemble.RandomForestClassifier, "fit", fit_forest)
    monkeypatch.setattr("gpufeat.learn.trees._ROWS_FOR_A_TREE", 60)
    X = np.random.default_rng(0).normal(size=(90, 4)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] > 0.3).astype(int)
    classifier = CLASSIFIERS[name]
    ours, theirs = (
        classifier.fit(X, y, classifier.choices[-1:], engine, 0)[0](X)
        for engine in ("cuML", "scikit-learn")
    )
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "likeness"), [("svm", 0.98), ("rf", 0.9)])
def test_a_model_from_the_gpu_follows_scikit_learns(tmp_path, name, likeness):
    if obstacle := engines.why_not_cuml():
        pytest.skip(obstacle)
    unseen, truth = study(300, seed=1)
    scores = {}
    for backend, engine in (("cuda", "cuML"), ("cpu", "scikit-learn")):
        train(*study(300), classifier=name, folds=3, backend=backend).save(tmp_path / backend)
        model = load_model(tmp_path / backend)
        assert model.about["method"]["engine"] == engine
        scores[backend] = model.predict(unseen)["score"]
    assert roc_auc_score(truth["dx"] == "mel", scores["cuda"]) > 0.85
    assert scores["cuda"].corr(scores["cpu"]) > likeness
