"""How long each library takes to fit, for `gpufeat bench`."""

from time import perf_counter

import numpy as np

from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.libraries import Library, why_not_cuml
from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.weights import archive_weights


def time_classifiers(rows: int = 2000, columns: int = 200) -> dict[tuple[str, str], float]:
    """Seconds for one fit on random numbers, by classifier ("svm", "rf") and available library."""
    draw = np.random.default_rng(0)
    labels = (np.arange(rows) % 5 == 0).astype(int)
    scaled = (draw.normal(size=(rows, columns)) + 0.15 * labels[:, None]).astype(np.float32)
    libraries: list[Library] = ["scikit-learn"] if why_not_cuml() else ["scikit-learn", "cuML"]
    seconds = {}
    for name in ("svm", "rf"):
        classifier = CLASSIFIERS[name]
        choice = [classifier.choices[len(classifier.choices) // 2]]
        for library in libraries:
            for count in (20, rows):  # the first fit loads the libraries
                start, known = perf_counter(), labels[:count]
                training = TrainingSet(scaled[:count], known, archive_weights(known), library)
                classifier.fit_all(training, choice)
            seconds[name, str(library)] = perf_counter() - start
    return seconds
