"""Reads the image of a table's row again, so that a page can show its outline."""

import pandas as pd

from gpufeat.io.limits import ImageError
from gpufeat.io.walk import locate
from gpufeat.prepare.scene import Sample
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings


def reloaded(row: pd.Series, settings: Settings, item: Item | None = None) -> Sample | None:
    """None if the file is gone or changed, or if the row's mask was given and `item` lacks it."""
    if item is None:
        if row.get("qc_given_mask", settings.needs_masks) or not isinstance(row["path"], str):
            return None
        try:
            item = Item(locate(row["path"]))
        except ImageError:
            return None
    loaded, sample = load_item(item, settings)
    return sample if loaded.hash == row["hash"] else None
