"""A trained model: what it needs of an image, and what it answers."""

import warnings
from dataclasses import dataclass, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gpufeat.cohort.refusals import NO_LESION, has_no_lesion, refusals
from gpufeat.cohort.tables import Table, Tables, require_same
from gpufeat.cohort.target import Target, in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.learn.decision_functions import Predictor, by_class
from gpufeat.learn.figures import as_html
from gpufeat.learn.population import Population
from gpufeat.models import NOTICE
from gpufeat.models.about import About
from gpufeat.models.inputs import Described, described
from gpufeat.models.model_file import reading_model_file, write_model_file
from gpufeat.models.traces import Traces
from gpufeat.models.upgrades import upgraded
from gpufeat.settings import BackendName, Settings
from gpufeat.wording import abridged

if TYPE_CHECKING:
    from distributed import Client

    from gpufeat.cohort.extra import Inputs
    from gpufeat.run.arguments import Images
    from gpufeat.run.work import Progress

SIZE_MARGIN = 1.5  # a long side this many times beyond the training images' is unusual


class Answers(NamedTuple):
    rows: pd.DataFrame  # what `predict` gives
    values: np.ndarray  # what the predictor took
    advice: str | None


@dataclass(frozen=True)
class Model:
    """What `gpufeat.train` and `gpufeat.load_model` give. For research, not for diagnosis.

    Attributes
    ----------
    question : dict
        What `positive` meant in training, or its `classes`.
    threshold : float
        A score that reaches it is positive. With `multiclass`, see `classes`.
    classes : list of str
        With `multiclass`, their names; else empty. `threshold` then holds one for each, and the
        class whose score exceeds its own by the greatest factor is called.
    outcome : {"ordinal", "continuous"} or None
        The kind of outcome that it predicts in place of a class. It then has no threshold.
    levels : dict
        The number that stands for each grade of an ordinal outcome, from low to high.
    extra : dict
        The further inputs that it needs: each one's categories, or None for a number.
    columns : list of str
        The features that it reads, and then its further inputs as numbers.
    about : dict
        Its method, counts, cross-validated figures and library versions.
    """

    settings: Settings
    values_version: int  # that of the training tables
    columns: list[str]
    predictor: Predictor
    long_sides: list[float]  # the least and the greatest among the training files
    seen: list[Traces]  # of the training ids, files, lesions and patients
    about: About
    question: Target
    extra: "Inputs"
    fingerprints: np.ndarray  # of the training images, in no order of theirs
    training: Population
    knows_grey: bool  # it was trained on grey images, or on some
    calibration: Population | None  # the images of `gpufeat calibrate`

    def __repr__(self) -> str:
        return f"<Model: recipe {self.settings.recipe}. {self.describe()} {NOTICE}>"

    def _repr_html_(self) -> str:
        counts = "{images:,} images in {groups:,} groups".format(**self.about["counts"])
        heading = f"Model of recipe {self.settings.recipe}, cross-validated on {counts}"
        return as_html(heading, self.about["figures"], [self.describe(), NOTICE])

    def describe(self) -> str:
        needs = f" It also takes {abridged(self.extra)}." if self.extra else ""
        if self.calibration:
            needs += f" It was calibrated on {self.calibration.images:,} further images."
        if self.outcome:
            return f"The model predicts the outcome {in_words(self.question)}.{needs}"
        if self.classes:
            return f"The model classifies an image as {in_words(self.question)}.{needs}"
        positive = f"The model's positive class is “{in_words(self.question)}”"
        return f"{positive}, and its threshold is {self.threshold:.3f}.{needs}"

    @property
    def classes(self) -> list[str]:
        return list(self.question.get("classes", ()))

    @property
    def outcome(self) -> Literal["ordinal", "continuous"] | None:
        return self.question.get("outcome")

    @property
    def levels(self) -> dict[str, float]:
        return self.question.get("levels", {})

    @property
    def features(self) -> list[str]:
        return [name for name in self.columns if not name.startswith("with_")]

    @property
    def threshold(self) -> Any:
        cut = None if self.outcome else self.predictor.threshold
        return by_class(np.array([cut])).ravel().tolist() if self.classes else cut

    def require_classes(self, command: str) -> None:
        """Stop a command that is about probabilities if the model predicts an outcome."""
        if self.outcome:
            raise GpufeatError(
                f"`{command}` works on the probabilities of classes, and this model predicts the "
                f"outcome {self.question['column']}. `evaluate` shows what it relies on, and "
                f"`train` with {option('--with', 'MODEL')} adapts it to another clinic."
            )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file, which holds no pickle.

        Parameters
        ----------
        path : path
            The file. One that is there is replaced in one step.
        """
        stored = {"notice": NOTICE, **vars(self), "settings": self.settings.to_dict()}
        stored["seen"] = [traces.with_key() for traces in self.seen]
        write_model_file(stored, user_path(path))

    def predict(
        self,
        inputs: "Table | Images",
        *,
        masks: "Images | None" = None,
        extra: Tables = (),
        backend: BackendName = "auto",
        workers: int | None = None,
        client: "Client | None" = None,
        progress: "Progress | None" = None,
    ) -> pd.DataFrame:
        """Score images, which are described with the model's own settings, or a table.

        Parameters
        ----------
        inputs : path, array, list of them, or DataFrame
            Images as `gpufeat.extract` takes them, or one table. A file that is named twice
            gets two rows.
        masks : path, array or list of them, optional
            Lesion masks, if the model was trained with given ones.
        extra : path, DataFrame or list of them, optional
            Files with the model's further inputs by image id, unless the table has them.
        backend : {"auto", "cuda", "cpu"}
            Where images are described.
        workers : int, optional
            The cores to use; by default all.
        client : distributed.Client, optional
            A Dask cluster whose workers describe the images.
        progress : callable, optional
            Called with the number of images done and the total.

        Returns
        -------
        pandas.DataFrame
            A row for each image, with `score` and `predicted`. One that could not be read,
            shows no lesion, is in BGR order or is far outside the training images has neither,
            and an `error`.
            With `multiclass`, `predicted` is a class's name, and each class has a `score_<class>`.
            For an outcome, `score` is its value, and `predicted` the nearest grade if it has any.
            A warning says when the images as a whole are unlike the training images.

        Examples
        --------
        >>> import gpufeat
        >>> scores = gpufeat.load_model("model.gpufeat").predict("images/synthetic_003.jpg")
        >>> scores[["id", "status"]]
                      id status
        0  synthetic_003     ok
        """
        needs = self.settings, self.extra
        given = described(*needs, inputs, masks, extra, backend, workers, client, progress)
        rows, _, advice = self.answers(given)
        if advice:
            warnings.warn(advice, stacklevel=2)
        return rows

    def answers(self, given: Described) -> Answers:
        """Each row's score and class. One that failed, or that is refused, gets the reason."""
        table, values = given.table, self.values(given.table, given.settings, given.further)
        read, scores = (table["status"] == "ok").to_numpy(), self.predictor(values).copy()
        reasons = np.where(read, self.why_refused(values, table), "")
        ok = read & (reasons == "")
        calls = pd.Series(self.predictor.calls(scores), table.index, "Int64").where(ok)
        scores[~ok] = np.nan
        own = {"score": scores} if self.outcome else score_columns(scores, calls, self.classes)
        if steps := list(self.levels.values()):
            nearest = np.array(list(self.levels))[np.abs(scores[:, None] - steps).argmin(axis=1)]
            own["predicted"] = pd.Series(nearest, table.index).where(ok)
        rows = pd.DataFrame({"id": table["id"], "status": np.where(ok, "ok", "failed"), **own})
        rows = rows.assign(
            unusual_size=self.unusual_size(table),
            no_lesion=has_no_lesion(table),
            path=table["path"],
            error=table["error"].mask(reasons != "", reasons),
            outlier=(reasons != "") & (reasons != NO_LESION),
        )
        if self.extra:
            rows["blank_input"] = given.further.isna().any(axis=1)
        return Answers(rows, values, self.advice(values[ok]))

    def why_refused(self, values: np.ndarray, table: pd.DataFrame) -> np.ndarray:
        """For each row, why it gets no score, or an empty text. `table` has the same rows, with
        their `qc_` columns and any features that the model does not read."""
        features = pd.DataFrame(values[:, : len(self.features)], columns=self.features)
        return refusals(features, table, self.training.quantiles, self.settings, self.knows_grey)

    def advice(self, values: np.ndarray) -> str | None:
        """A warning if these rows as a whole are unlike those that placed the calibration."""
        if (self.calibration or self.training).shift(values[:, : len(self.features)]) <= 1:
            return None
        known = "calibration" if self.calibration else "training"
        remedy = "" if self.outcome else ", and `gpufeat calibrate` refits its threshold"
        return (
            f"As a whole, these images are unlike the model's {known} images, so its scores may be "
            f"far off. With labelled images, `gpufeat train --with MODEL` adapts it{remedy}."
        )

    def classes_asked(self, scored: pd.DataFrame) -> np.ndarray:
        """For rows of `predict`, the class whose score is to be explained."""
        if not self.classes:
            return np.ones(len(scored), int)
        return pd.Index(self.classes).get_indexer(scored["predicted"])

    def values(self, table: pd.DataFrame, settings: Settings, further: pd.DataFrame) -> np.ndarray:
        """The array that the predictor takes, in the order of `columns`."""
        require_same(settings, "The table", self.settings, "the model", more_families=True)
        if self.extra:
            from gpufeat.cohort.extra import encode

            encoded = encode(further, self.extra)
            table = pd.concat([table.drop(columns=encoded, errors="ignore"), encoded], axis=1)
        if lacking := [name for name in self.columns if name not in table]:
            raise GpufeatError(
                f"The table lacks {len(lacking)} of the model's columns, such as {lacking[0]}. "
                f"Extract it again with gpufeat {self.about['versions']['gpufeat']}."
            )
        return table[self.columns].to_numpy(float)

    def unusual_size(self, images: pd.DataFrame) -> pd.Series:
        """True for each image whose long side lies far outside those of the training files."""
        long_side = images[["width", "height"]].astype(float).max(axis=1)
        least, greatest = self.long_sides
        return (long_side * SIZE_MARGIN < least) | (long_side > greatest * SIZE_MARGIN)


def score_columns(scores: np.ndarray, calls: pd.Series, classes: list[str]) -> dict[str, Any]:
    """`score` and `predicted`; or with named classes, the called one and each one's score."""
    if not classes:
        return {"score": scores, "predicted": calls}
    each = {f"score_{name}": own for name, own in zip(classes, by_class(scores).T, strict=True)}
    return {"predicted": calls.map(dict(enumerate(classes))), **each}


def load_model(path: str | PathLike[str]) -> Model:
    """Open a model of this release or an earlier one. A damaged file is refused.

    Parameters
    ----------
    path : path
        A file that `gpufeat train` or `Model.save` wrote.

    Returns
    -------
    Model
        Ready to `predict`.

    Examples
    --------
    >>> import gpufeat
    >>> gpufeat.load_model("model.gpufeat").about["counts"]["images"]
    120
    """
    with reading_model_file(path) as stored:
        stored = upgraded(stored)
        model = Model(**{each.name: stored[each.name] for each in fields(Model)})
        if not np.isfinite(model.predictor(model.training.at(np.array(0.5)))).all():
            raise ValueError("its scores are not numbers")
    return model


ModelOrPath = Model | str | PathLike[str]


def as_model(given: ModelOrPath) -> Model:
    return given if isinstance(given, Model) else load_model(given)
