"""Extraction as the first step of a scikit-learn pipeline."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from gpufeat.errors import GpufeatError
from gpufeat.features import FAMILIES
from gpufeat.run.extract import extract_each
from gpufeat.settings import Settings


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Image files or arrays in, one row of features for each out, in the same order.

    It learns nothing. An image that fails raises an error: a dropped row would shift the labels.
    Undefined features are NaN. The parameters are those of `gpufeat.extract`.
    """

    def __init__(
        self,
        recipe: str = "full",
        features: str | Iterable[str] | None = None,
        clean: bool = True,
        size: int = 600,
        fast_decode: bool = False,
        masks: str | PathLike[str] | None = None,
        backend: str = "auto",
        workers: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.features = features
        self.clean = clean
        self.size = size
        self.fast_decode = fast_decode
        self.masks = masks
        self.backend = backend
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> Self:
        self._settings()
        return self

    def transform(self, X: Any) -> np.ndarray:
        table = extract_each(X, self._settings(), self.backend, self.workers, self.masks)
        failed = table[table["status"] != "ok"]
        if len(failed):
            first = failed.iloc[0]
            raise GpufeatError(
                f"{len(failed):,} of {len(table):,} images failed, the first at index "
                f"{first.name} ({first['id']}): {first['error']}. Mend or remove them; "
                "`gpufeat.extract` lists them all."
            )
        return table[self.get_feature_names_out()].to_numpy(float)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        families = self._settings().families
        return np.array([name for family in families for name in FAMILIES[family].columns], object)

    def _settings(self) -> Settings:
        masked = self.masks is not None
        return Settings.of(
            self.recipe, self.features, self.clean, self.size, self.fast_decode, masked
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
