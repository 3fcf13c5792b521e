"""A user's choices of how to learn, with each recipe's defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, get_args

from gpufeat.cohort.cohort import Cohort
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.libraries import Library, choose_library
from gpufeat.learn.names import Selection
from gpufeat.learn.scaling import ScalingName

SELECTIONS: tuple[Selection, ...] = get_args(Selection)

_DEFAULTS: dict[str, tuple[ScalingName, str, str]] = {
    "full": ("rank", "none", "blend"),
    "kruk2015": ("standard", "fisher", "svm"),
    "jaworek2016": ("minmax", "cfs", "svm"),
}


@dataclass(frozen=True)
class Method:
    scaling: ScalingName
    select: str
    classifier: str
    sensitivity: float | None  # None: the threshold maximises balanced accuracy
    seed: int
    library: Library
    outcome: bool = False  # a regressor stands in for the classifier

    @classmethod
    def for_cohort(
        cls,
        cohort: Cohort,
        select: str | None = None,
        classifier: str | None = None,
        sensitivity: float | None = None,
        seed: int = 0,
        backend: str = "auto",
    ) -> Self:
        classes = 0 if cohort.has_outcome else len(cohort.classes)
        scaling, usual_select, usual_classifier = _DEFAULTS[cohort.settings.recipe]
        select = _chosen("--select", select, usual_select, SELECTIONS)
        classifier = _chosen("--classifier", classifier, usual_classifier, tuple(CLASSIFIERS))
        if sensitivity is not None:
            sensitivity = checked_sensitivity(sensitivity, classes)
        if classifier == "oneclass":
            _require_two(classes, option("--classifier", "oneclass"))
        seed = whole_number(seed, "--seed", 0, 2**31 - 1)
        if not (on_cuml := CLASSIFIERS[classifier].cuml_rows):
            if backend == "cuda":
                raise GpufeatError(
                    f"{classifier} runs on scikit-learn only. Use {option('--backend', 'cpu')}."
                )
            backend = "cpu" if backend == "auto" else backend
        library = choose_library(backend)
        # The approximate SVM runs on the CPU, as does the blend for several classes.
        if len(cohort.labels) > on_cuml or (classes > 2 and classifier == "blend"):
            library = "scikit-learn"
        return cls(scaling, select, classifier, sensitivity, seed, library, cohort.has_outcome)

    def to_dict(self) -> dict[str, Any]:
        return {"engine" if name == "library" else name: own for name, own in vars(self).items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{"library" if name == "engine" else name: stored[name] for name in stored})

    def describe(self) -> str:
        selection = "all features" if self.select == "none" else f"{self.select} selection"
        shared = self.library == "cuML" and self.classifier == "blend"
        fitter = "cuML (its SVM) and scikit-learn" if shared else self.library
        classifier = CLASSIFIERS[self.classifier]
        title = classifier.regressor if self.outcome else classifier.title
        return f"{title} with {selection}, on {fitter}"


def _chosen(flag: str, given: object, usual: str, known: tuple[str, ...]) -> str:
    advice = f"Choose from {', '.join(known)}."
    if not isinstance(given, str | None):
        raise GpufeatError(
            f"{option(flag)} takes a name, not an object of type {type(given).__name__}. {advice}"
        )
    if (name := (given or usual).lower()) not in known:
        raise GpufeatError(f"{option(flag)} cannot be {name!r}. {advice}")
    return name


def checked_sensitivity(sensitivity: float, classes: int) -> float:
    if not 0 < sensitivity <= 1:
        raise GpufeatError(
            f"{option('--sensitivity')} is a share above 0 and up to 1, such as 0.95; got "
            f"{sensitivity:g}."
        )
    _require_two(classes, option("--sensitivity"))
    return float(sensitivity)


def _require_two(classes: int, choice: str) -> None:
    if not classes:
        raise GpufeatError(f"{choice} needs two classes, and has no use with an outcome.")
    if classes > 2:
        raise GpufeatError(
            f"{choice} needs two classes, and {option('--multiclass')} found {classes}."
        )
