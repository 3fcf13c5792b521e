"""From what a user gives a model to a table of features."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpufeat.cohort.alterations import with_telling_families
from gpufeat.cohort.refusals import as_the_model_needs
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.io.tables import column_names
from gpufeat.wording import abridged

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
    from gpufeat.run.arguments import found_among
    from gpufeat.run.extract import describe_found
    from gpufeat.run.fallback import warn
    from gpufeat.run.runner import Job

    found = found_among(inputs, masks, model.settings, each_named=True)
    if not model.settings.given_masks:  # a list may name some
        found = replace(found, items=[item._replace(mask=None) for item in found.items])
    if found.notice:
        warn(found.notice)
    job = Job(with_telling_families(model.settings), backend, workers)
    table = describe_found(found, job, client, progress)
    return as_the_model_needs(table, model.settings), found.items


def _table_among(model: "Model", inputs: Any, masked: bool) -> Path | pd.DataFrame | None:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if tables := [one for one in given if _is_table(one)]:
        if len(given) > 1 or masked:
            raise GpufeatError(f"Give either one table, or images and their {option('--masks')}.")
        return as_list(tables)[0]
    if masked and not model.settings.given_masks:
        raise GpufeatError(
            "The model was trained on the outlines that gpufeat finds. Leave out "
            f"{option('--masks')}. To score outlines that you corrected, extract a table with "
            f"{option('--masks')} and {option('--segment-missing')}, and give that table."
        )
    if model.settings.needs_masks and not masked:
        from gpufeat.io.find import lists_masks

        if not lists_masks(given):
            raise GpufeatError(
                "The model was trained on given lesion masks. Name the masks of these images "
                f"with {option('--masks')}."
            )
    return None


def _is_table(given: Any) -> bool:
    """True for a table of features. A CSV file may instead be a list of images."""
    if not isinstance(given, str | PathLike):
        return isinstance(given, pd.DataFrame)
    path = user_path(given)
    if path.suffix.lower() == ".csv" and path.is_file():
        return {"hash", "status"} <= set(column_names(path))
    return path.suffix.lower() in (".parquet", ".pq")
