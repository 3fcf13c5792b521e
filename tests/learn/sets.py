from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.weights import archive_weights


def balanced(X, y):
    return TrainingSet(X, y, archive_weights(y))
