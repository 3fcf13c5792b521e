"""A trained model: what it needs of an image, and what it answers."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from gpufeat.errors import GpufeatError
from gpufeat.io.tables import column_names
from gpufeat.learn.model_file import read_model_file, write_model_file
from gpufeat.learn.scorers import Predictor
from gpufeat.learn.tables import as_list, open_table, require_same
from gpufeat.settings import Settings

NOTICE = "For research, not for diagnosis."
SIZE_MARGIN = 1.5  # a long side this many times beyond the training images' is unusual


def fingerprints(links: pd.DataFrame) -> np.ndarray:
    named = links["kind"] + ":" + links["value"]
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in named], np.uint64)


@dataclass(frozen=True)
class Model:
    """For research, not for diagnosis."""

    settings: Settings
    columns: list[str]
    predictor: Predictor
    long_sides: list[float]  # the least and the greatest among the training files
    seen: np.ndarray  # fingerprints of the training ids, files, lesions and patients
    about: dict[str, Any]  # method, engine, counts, cross-validated figures and versions

    def __repr__(self) -> str:
        return f"<Model: recipe {self.settings.recipe}, threshold {self.threshold:.3f}. {NOTICE}>"

    @property
    def threshold(self) -> float:
        return self.predictor.threshold

    def save(self, path: str | PathLike[str]) -> None:
        fields = {"notice": NOTICE, **vars(self), "settings": self.settings.to_dict()}
        write_model_file(fields, Path(path).expanduser())

    def predict(self, inputs: Any, **options: Any) -> pd.DataFrame:
        """Score a table (a path or a DataFrame), or images as `gpufeat.extract` takes them.

        Images are described with the model's own settings; `options` such as `masks`, `backend`
        and `workers` go to `gpufeat.extract`. A failed image keeps its row, without a score.
        """
        table, settings = open_table(self._table_of(inputs, options))
        ok = (table["status"] == "ok").to_numpy()
        scores = np.where(ok, self.score(table, settings), np.nan)
        return pd.DataFrame(
            {
                "id": table["id"],
                "status": table["status"],
                "score": scores,
                "predicted": pd.Series(scores >= self.threshold, table.index, "Int64").where(ok),
                "unusual_size": self.unusual_size(table),
                "no_lesion": table.get("qc_no_lesion", 0) == 1,
                "path": table["path"],
                "error": table["error"],
            }
        )

    def score(self, features: pd.DataFrame, settings: Settings) -> np.ndarray:
        require_same(settings, "The table", self.settings, "the model")
        if lacking := [name for name in self.columns if name not in features]:
            raise GpufeatError(
                f"The table lacks {len(lacking)} of the model's columns, such as {lacking[0]}. "
                f"Extract it again with gpufeat {self.about['versions']['gpufeat']}."
            )
        return self.predictor(features[self.columns].to_numpy(float))

    def unusual_size(self, images: pd.DataFrame) -> pd.Series:
        long_side = images[["width", "height"]].astype(float).max(axis=1)
        least, greatest = self.long_sides
        return (long_side * SIZE_MARGIN < least) | (long_side > greatest * SIZE_MARGIN)

    def _table_of(self, inputs: Any, options: dict[str, Any]) -> Path | pd.DataFrame:
        given = inputs if isinstance(inputs, list | tuple) else [inputs]
        masked = options.get("masks") is not None
        if tables := [one for one in given if _is_table(one)]:
            if len(given) > 1 or masked:
                raise GpufeatError("Give either one table, or images and their --masks.")
            return as_list(tables)[0]
        if masked != self.settings.given_masks:
            raise GpufeatError(
                "The model was trained on the lesions that gpufeat finds. Leave out --masks."
                if masked
                else "The model was trained on given lesion masks. Name these images' with --masks."
            )
        from gpufeat.run.extract import extract

        return extract(
            inputs,
            recipe=self.settings.recipe,
            features=self.settings.families,
            clean=self.settings.clean,
            size=self.settings.size,
            fast_decode=self.settings.fast_decode,
            **options,
        )


def load_model(path: str | PathLike[str]) -> Model:
    """Open a file that `gpufeat train` or `Model.save` wrote, in this release or an earlier one."""
    return read_model_file(path, _from_fields)


def _from_fields(fields: dict[str, Any]) -> Model:
    model = Model(
        Settings.from_dict(fields["settings"]),
        *(fields[name] for name in ("columns", "predictor", "long_sides", "seen", "about")),
    )
    if not np.isfinite(model.predictor(np.full((1, len(model.columns)), np.nan))).all():
        raise ValueError("its scores are not numbers")
    return model


def _is_table(given: Any) -> bool:
    """A CSV file may also be a list of images."""
    if not isinstance(given, str | PathLike):
        return isinstance(given, pd.DataFrame)
    path = Path(given).expanduser()
    if path.suffix.lower() == ".csv" and path.is_file():
        return {"hash", "status"} <= set(column_names(path))
    return path.suffix.lower() in (".parquet", ".pq")
