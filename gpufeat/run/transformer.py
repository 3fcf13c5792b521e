"""Extraction as the first step of a scikit-learn pipeline."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from gpufeat.errors import GpufeatError
from gpufeat.features import column_roles
from gpufeat.run.arguments import Images, one_item_each
from gpufeat.run.items import FoundItems, without_missing_masks
from gpufeat.run.runner import Job
from gpufeat.run.work import describe_found
from gpufeat.settings import BackendName, RecipeName, SegmenterName, Settings


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Images in, one row of features for each out, in the same order.

    It learns nothing. An image that fails raises an error: a dropped row would shift the labels.
    Undefined features are NaN.

    Parameters
    ----------
    recipe : {"full", "kruk2015", "jaworek2016"}
        The cleaning, the segmenter and the families.
    features : str or list of str, optional
        Families in place of the recipe's.
    clean : bool
        Whether noise, hair and frame are removed.
    size : int
        The long side that images are scaled to. 0 keeps each image's size.
    fast_decode : bool
        Let the JPEG decoder shrink large files, which changes the values.
    masks : path, optional
        A folder or ZIP of lesion masks, paired with the files by id.
    backend : {"auto", "cuda", "cpu"}
        "auto" takes a GPU that works.
    workers : int, optional
        The cores to use; by default all.
    segmenter : {"network", "contrast", "region_growing"}, optional
        What finds the lesion; by default the recipe's.
    segment_missing : bool
        With `masks`: segment the images that have no mask.

    Examples
    --------
    >>> import gpufeat
    >>> from gpufeat.synthetic import draw_lesion
    >>> images = [draw_lesion(seed).pixels for seed in range(2)]
    >>> gpufeat.FeatureExtractor("kruk2015").fit_transform(images).shape
    (2, 81)
    """

    def __init__(
        self,
        recipe: RecipeName = "full",
        features: str | Iterable[str] | None = None,
        clean: bool = True,
        size: int = 600,
        fast_decode: bool = False,
        masks: str | PathLike[str] | None = None,
        backend: BackendName = "auto",
        workers: int | None = None,
        segmenter: SegmenterName | None = None,
        segment_missing: bool = False,
    ) -> None:
        self.recipe = recipe
        self.features = features
        self.clean = clean
        self.size = size
        self.fast_decode = fast_decode
        self.masks = masks
        self.backend = backend
        self.workers = workers
        self.segmenter = segmenter
        self.segment_missing = segment_missing

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give an extractor from an earlier release's pickle the segmenter that it had then."""
        older = Settings.from_dict({"recipe": state["recipe"], "families": ()})
        super().__setstate__({"segmenter": older.segmenter, "segment_missing": False} | state)

    def fit(self, X: Images, y: object = None) -> Self:
        """Check the parameters. `X` and `y` are not used."""
        self._settings()
        return self

    def transform(self, X: Images) -> np.ndarray:
        """The features of the images in `X`, as (images, features)."""
        job = Job(self._settings(), self.backend, self.workers)
        items = without_missing_masks(one_item_each(X, self.masks), job.settings)
        table = describe_found(FoundItems(items), job)
        failed = table[table["status"] != "ok"]
        if len(failed):
            first = failed.iloc[0]
            raise GpufeatError(
                f"{len(failed):,} of {len(table):,} images failed, the first at index "
                f"{first.name} ({first['id']}): {first['error']}. Fix or remove them; "
                "`gpufeat.extract` lists them all."
            )
        return table[self.get_feature_names_out()].to_numpy(float)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names of the features. `input_features` is not used."""
        return np.array(column_roles(self._settings())["feature"], object)

    def _settings(self) -> Settings:
        choices = {name: getattr(self, name) for name in Settings().keywords()}
        return Settings.of(given_masks=choices.pop("masks") is not None, **choices)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
