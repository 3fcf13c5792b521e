"""Telling pooled archives apart. Each may have its own image 1 and its own patient 1."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.io.paths import absolute
from gpufeat.matching.graph import connected

ISIC_ID = r"isic_\d{7}"  # the only name that means one image everywhere


def components(one_end: np.ndarray, other_end: np.ndarray) -> np.ndarray:
    """For each edge between two sets of nodes, both numbered from 0, its connected part."""
    edges = pd.DataFrame({"a": one_end, "b": other_end + one_end.max() + 1})
    return connected(edges["b"].max() + 1, edges)[one_end]


def shared_folders(paths: Iterable[str]) -> str:
    """What all begin with, each name with a slash after it. A table's paths may be any system's."""
    plain = [path.replace("\\", "/") + "/" for path in paths]
    pairs = zip(min(plain).split("/")[:-1], max(plain).split("/"), strict=False)
    return "".join(f"{name}/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _tables_share_names(images: pd.DataFrame) -> bool:
    namesakes = images[images["key"].duplicated(keep=False)]
    return bool(namesakes.drop_duplicates(["key", "table"])["key"].duplicated().any())


def home_tables(images: pd.DataFrame, sheets: Sequence[Sheet]) -> list[set[str]] | None:
    """Where tables use one name for different images: the tables that lie nearest to each sheet.

    None if there is no such name, or if the sheets' places tell nothing.
    """
    if not _tables_share_names(images):
        return None
    places = {
        table: [shared_folders(paths), absolute(str(table))]
        for table, paths in images.groupby("table")["path"]
    }

    def nearness(sheet: Sheet, place: str) -> int:
        return shared_folders([absolute(sheet.path), place]).count("/") if sheet.path else 0

    homes = []
    for sheet in sheets:
        ranks = {table: [nearness(sheet, place) for place in places[table]] for table in places}
        homes.append({str(table) for table in ranks if ranks[table] == max(ranks.values())})
    return homes if any(home != homes[0] for home in homes) else None


def archives_of(
    sheets: Sequence[Sheet], rows: pd.DataFrame, images: pd.DataFrame, tables: pd.Series
) -> pd.Series:
    """Each label row's archive, as a number. `tables` has those of the rows' images.

    Sheets that name images of one table are one archive. So are sheets with the same columns,
    such as `train.csv` and `test.csv`, unless the tables give one name to different images.
    """
    named = pd.DataFrame({"sheet": rows["sheet"][tables.index], "tie": tables}).drop_duplicates()
    apart = _tables_share_names(images)
    forms = [str(n if apart else sorted(sheet.rows)) for n, sheet in enumerate(sheets)]
    ties = pd.factorize(pd.Series([*forms, *named["tie"]]))[0]
    archive = components(np.array([*range(len(sheets)), *named["sheet"]]), ties)
    return pd.Series(archive[rows["sheet"]], rows.index)
