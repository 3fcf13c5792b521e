from types import SimpleNamespace

from gpufeat.learn.method import Method
from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.weights import archive_weights
from gpufeat.settings import Settings


def balanced(X, y):
    return TrainingSet(X, y, archive_weights(y))


def method_for(rows=100, **choices):
    """The method for so many images of two classes."""
    known = {"settings": Settings.of(), "has_outcome": False, "classes": ["no", "yes"]}
    return Method.for_cohort(SimpleNamespace(labels=range(rows), **known), **choices)
