"""A user's choices of how to learn, with each recipe's defaults."""

from dataclasses import dataclass
from typing import Self

from gpufeat.errors import GpufeatError
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.engines import EngineName, choose_engine
from gpufeat.learn.scaling import ScalingName
from gpufeat.learn.selectors import SELECTORS

SELECTIONS = ("none", *SELECTORS)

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
    engine: EngineName

    @classmethod
    def of(
        cls,
        recipe: str,
        select: str | None = None,
        classifier: str | None = None,
        sensitivity: float | None = None,
        seed: int = 0,
        backend: str = "auto",
    ) -> Self:
        scaling, usual_select, usual_classifier = _DEFAULTS[recipe]
        select = (select or usual_select).lower()
        classifier = (classifier or usual_classifier).lower()
        for option, name, known in (
            ("--select", select, SELECTIONS),
            ("--classifier", classifier, tuple(CLASSIFIERS)),
        ):
            if name not in known:
                raise GpufeatError(f"{option} cannot be {name!r}. Choose from {', '.join(known)}.")
        if sensitivity is not None and not 0 < sensitivity <= 1:
            raise GpufeatError(
                f"--sensitivity is a share above 0 and up to 1, such as 0.95; got {sensitivity:g}."
            )
        if not 0 <= seed < 2**31:
            raise GpufeatError(f"--seed must be from 0 to {2**31 - 1}; got {seed}.")
        if not CLASSIFIERS[classifier].on_cuml:
            if backend == "cuda":
                raise GpufeatError(f"{classifier} runs on scikit-learn only. Use --backend cpu.")
            backend = "cpu" if backend == "auto" else backend
        return cls(scaling, select, classifier, sensitivity, seed, choose_engine(backend))

    def describe(self) -> str:
        selection = "all features" if self.select == "none" else f"{self.select} selection"
        return f"{CLASSIFIERS[self.classifier].title} with {selection}, on {self.engine}"
