"""From what a user gives a model to a table of features."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.io.tables import column_names

if TYPE_CHECKING:
    from distributed import Client

    from gpufeat.models.model import Model
    from gpufeat.run.arguments import Images
    from gpufeat.run.extract import Progress
    from gpufeat.run.rows import Item


def table_of(
    model: "Model",
    inputs: "Table | Images",
    masks: "Images | None",
    extra: Tables,
    backend: str,
    workers: int | None,
    client: "Client | None" = None,
    progress: "Progress | None" = None,
) -> "tuple[Path | pd.DataFrame, list[Item]]":
    """The given table; or the images' table, and the item of each of its rows."""
    files = as_list(extra)
    source = _table_among(model, inputs, masks is not None)
    if (files and not model.extra) or (model.extra and not files and source is None):
        raise GpufeatError(
            f"The model also takes {abridged(model.extra)}. Give {option('--with')} a file of "
            "them by image id."
            if model.extra
            else f"The model takes nothing beside the images. Leave out {option('--with')}."
        )
    if source is not None:
        return source, []
    from gpufeat.run.arguments import items_of
    from gpufeat.run.extract import describe_items
    from gpufeat.run.runner import Job

    items = items_of(inputs, masks, each_named=True)
    if not model.settings.given_masks:  # a list may name some
        items = [item._replace(mask=None) for item in items]
    return describe_items(items, Job(model.settings, backend, workers), client, progress), items


def _table_among(model: "Model", inputs: Any, masked: bool) -> Path | pd.DataFrame | None:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if tables := [one for one in given if _is_table(one)]:
        if len(given) > 1 or masked:
            raise GpufeatError(f"Give either one table, or images and their {option('--masks')}.")
        return as_list(tables)[0]
    if model.settings.given_masks and not masked:
        from gpufeat.io.find import lists_masks

        masked = lists_masks(given)
    if masked != model.settings.given_masks:
        raise GpufeatError(
            "The model was trained on the lesions that gpufeat finds. Leave out "
            f"{option('--masks')}."
            if masked
            else (
                "The model was trained on given lesion masks. Name these images' with "
                f"{option('--masks')}."
            )
        )
    return None


def _is_table(given: Any) -> bool:
    """A CSV file may also be a list of images."""
    if not isinstance(given, str | PathLike):
        return isinstance(given, pd.DataFrame)
    path = user_path(given)
    if path.suffix.lower() == ".csv" and path.is_file():
        return {"hash", "status"} <= set(column_names(path))
    return path.suffix.lower() in (".parquet", ".pq")
