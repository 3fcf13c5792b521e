import pytest

from gpufeat.learn.classifiers import CLASSIFIERS


@pytest.fixture
def small_searches(monkeypatch):
    """The same code with fewer trees, settings and resamples."""
    monkeypatch.setitem(CLASSIFIERS["rf"].grid, "n_estimators", [10])
    monkeypatch.setitem(CLASSIFIERS["svm"].grid, "C", [2])
    monkeypatch.setitem(CLASSIFIERS["blend"].grid, "rounds", [5])
    monkeypatch.setattr("gpufeat.learn.metrics.RESAMPLES", 100)
