"""A trained model: what it needs of an image, and what it answers."""

from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xxhash

from gpufeat.dataset.labels.sheet import some
from gpufeat.dataset.question import Question, in_words
from gpufeat.dataset.tables import Table, Tables, as_list, open_table, require_same
from gpufeat.errors import GpufeatError
from gpufeat.io.fingerprints import checked, from_texts
from gpufeat.io.paths import user_path
from gpufeat.io.tables import column_names
from gpufeat.learn.decision_functions import Predictor, by_class
from gpufeat.learn.figures import as_html
from gpufeat.learn.format1_question import question_in
from gpufeat.learn.model_file import read_model_file, write_model_file
from gpufeat.settings import Settings

if TYPE_CHECKING:
    from distributed import Client

    from gpufeat.dataset.extra import Inputs
    from gpufeat.run.arguments import Images
    from gpufeat.run.extract import Progress

NOTICE = "For research, not for diagnosis."
SIZE_MARGIN = 1.5  # a long side this many times beyond the training images' is unusual


def link_hashes(links: pd.DataFrame) -> np.ndarray:
    named = links["kind"] + ":" + links["value"]
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in named], np.uint64)


def score_columns(scores: np.ndarray, calls: pd.Series, classes: list[str]) -> dict[str, Any]:
    """`score` and `predicted`; or with named classes, the called one and each one's score."""
    if not classes:
        return {"score": scores, "predicted": calls}
    each = {f"score_{name}": own for name, own in zip(classes, by_class(scores).T, strict=True)}
    return {"predicted": calls.map(dict(enumerate(classes))), **each}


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
    seen: np.ndarray  # hashes of the training ids, files, lesions and patients
    about: dict[str, Any]  # method, counts, cross-validated figures and versions
    question: Question
    extra: "Inputs"
    fingerprints: (
        np.ndarray
    )  # of the training images, in no order of theirs; see io/fingerprints.py

    def __repr__(self) -> str:
        return f"<Model: recipe {self.settings.recipe}. {self.describe()} {NOTICE}>"

    def _repr_html_(self) -> str:
        counts = "{images:,} images in {groups:,} groups".format(**self.about["counts"])
        heading = f"Model of recipe {self.settings.recipe}, cross-validated on {counts}"
        return as_html(heading, self.about["figures"], [self.describe(), NOTICE])

    def describe(self) -> str:
        needs = f" It also takes {some(self.extra)}." if self.extra else ""
        if self.classes:
            return f"It names {in_words(self.question)}.{needs}"
        return f"Positive means: {in_words(self.question)}. Threshold: {self.threshold:.3f}.{needs}"

    @property
    def classes(self) -> list[str]:
        return list(self.question.get("classes", ()))

    @property
    def threshold(self) -> Any:
        cut = self.predictor.threshold
        return by_class(np.array([cut])).ravel().tolist() if self.classes else cut

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file, which holds no pickle.

        Parameters
        ----------
        path : path
            The file. One that is there is replaced in one step.
        """
        stored = {"notice": NOTICE, **vars(self), "settings": self.settings.to_dict()}
        write_model_file(stored, user_path(path))

    def predict(
        self,
        inputs: "Table | Images",
        *,
        masks: "Images | None" = None,
        extra: Tables = (),
        backend: str = "auto",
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
            A row for each image, with `score` and `predicted`. A failed image has neither.
            With `multiclass`, `predicted` is a class's name, and each class has a `score_<class>`.

        Examples
        --------
        >>> import gpufeat
        >>> scores = gpufeat.load_model("model.gpufeat").predict("images/synthetic_003.jpg")
        >>> scores[["id", "status"]]
                      id status
        0  synthetic_003     ok
        """
        files = as_list(extra)
        source = self._table_among(inputs, masks is not None)
        if (files and not self.extra) or (self.extra and not files and source is None):
            raise GpufeatError(
                f"The model also takes {some(self.extra)}. Give --with a file of them by image id."
                if self.extra
                else "The model takes nothing beside the images. Leave out --with."
            )
        if source is None:
            from gpufeat.run.arguments import items_of
            from gpufeat.run.extract import describe_items
            from gpufeat.run.runner import Job

            items = items_of(inputs, masks, each_named=True)
            if not self.settings.given_masks:  # a list may name some
                items = [item._replace(mask=None) for item in items]
            source = describe_items(items, Job(self.settings, backend, workers), client, progress)
        table, description = open_table(source)
        ok, further = (table["status"] == "ok").to_numpy(), self.further_inputs(table, files)
        scores = self.score(table, description.settings, further)
        calls = pd.Series(self.predictor.calls(scores), table.index, "Int64").where(ok)
        scores[~ok] = np.nan
        return pd.DataFrame(
            {
                "id": table["id"],
                "status": table["status"],
                **score_columns(scores, calls, self.classes),
                "unusual_size": self.unusual_size(table),
                "no_lesion": table.get("qc_no_lesion", 0) == 1,
                **({"blank_input": further.isna().any(axis=1)} if self.extra else {}),
                "path": table["path"],
                "error": table["error"],
            }
        )

    def further_inputs(self, table: pd.DataFrame, files: Tables) -> pd.DataFrame:
        """The columns that `extra` names, for each row of a table."""
        if not self.extra:
            return table[[]]
        from gpufeat.dataset.extra import read_inputs

        return read_inputs(self.extra, table, files)

    def values(self, table: pd.DataFrame, settings: Settings, further: pd.DataFrame) -> np.ndarray:
        """What the predictor takes, in the order of `columns`."""
        require_same(settings, "The table", self.settings, "the model", more_families=True)
        if self.extra:
            from gpufeat.dataset.extra import encode

            encoded = encode(further, self.extra)
            table = pd.concat([table.drop(columns=encoded, errors="ignore"), encoded], axis=1)
        if lacking := [name for name in self.columns if name not in table]:
            raise GpufeatError(
                f"The table lacks {len(lacking)} of the model's columns, such as {lacking[0]}. "
                f"Extract it again with gpufeat {self.about['versions']['gpufeat']}."
            )
        return table[self.columns].to_numpy(float)

    def score(self, table: pd.DataFrame, settings: Settings, further: pd.DataFrame) -> np.ndarray:
        return self.predictor(self.values(table, settings, further))

    def unusual_size(self, images: pd.DataFrame) -> pd.Series:
        long_side = images[["width", "height"]].astype(float).max(axis=1)
        least, greatest = self.long_sides
        return (long_side * SIZE_MARGIN < least) | (long_side > greatest * SIZE_MARGIN)

    def _table_among(self, inputs: Any, masked: bool) -> Path | pd.DataFrame | None:
        given = inputs if isinstance(inputs, list | tuple) else [inputs]
        if tables := [one for one in given if _is_table(one)]:
            if len(given) > 1 or masked:
                raise GpufeatError("Give either one table, or images and their --masks.")
            return as_list(tables)[0]
        if self.settings.given_masks and not masked:
            from gpufeat.io.find import lists_masks

            masked = lists_masks(given)
        if masked != self.settings.given_masks:
            raise GpufeatError(
                "The model was trained on the lesions that gpufeat finds. Leave out --masks."
                if masked
                else "The model was trained on given lesion masks. Name these images' with --masks."
            )
        return None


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
    return read_model_file(path, _from_fields)


def _from_fields(stored: dict[str, Any]) -> Model:
    stored["settings"] = Settings.from_dict(stored["settings"])
    if "question" not in stored:  # format 1
        stored |= {"question": question_in(stored["about"]["labels"]), "extra": {}}
    stored["fingerprints"] = checked(stored.get("fingerprints", from_texts([])))
    model = Model(**{each.name: stored[each.name] for each in fields(Model)})
    if not np.isfinite(model.predictor(np.full((1, len(model.columns)), np.nan))).all():
        raise ValueError("its scores are not numbers")
    return model


def _is_table(given: Any) -> bool:
    """A CSV file may also be a list of images."""
    if not isinstance(given, str | PathLike):
        return isinstance(given, pd.DataFrame)
    path = user_path(given)
    if path.suffix.lower() == ".csv" and path.is_file():
        return {"hash", "status"} <= set(column_names(path))
    return path.suffix.lower() in (".parquet", ".pq")
