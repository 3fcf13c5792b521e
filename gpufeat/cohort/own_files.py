"""Reading back a splits file or a decisions file, whose images may have moved since."""

from pathlib import Path

import pandas as pd

from gpufeat.cohort.archives import ISIC_ID
from gpufeat.cohort.labels.cells import read_cells
from gpufeat.cohort.labels.vocabulary import normalized
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id

_HEADER_WITHIN = 30  # rows, since a title may come first
_SPREADSHEET_GUARD = r"^'(['\s]*[=+\-@])"


def read_columns(source: Path | pd.DataFrame, required: list[str], flag: str) -> pd.DataFrame:
    """The text below the header that has the `required` columns, indexed by row number."""
    found = []
    for cells in read_cells(source).values():
        for line, *titles in cells.head(_HEADER_WITHIN).itertuples():
            if set(required) <= set(names := list(map(normalized, titles))):
                rows = cells[(cells.index > line) & (cells != titles).any(axis=1)]
                found.append(rows.set_axis(names, axis=1).loc[:, ~pd.Index(names).duplicated()])
                break
    if len(found) != 1:
        name = source if isinstance(source, Path) else "the DataFrame"
        raise GpufeatError(
            f"{option(flag)} needs one table with the columns {', '.join(required)}, and {name} "
            f"has {len(found) or 'none'}."
        )
    text = found[0].astype("string[pyarrow]")
    return text.apply(lambda c: c.str.replace(_SPREADSHEET_GUARD, r"\1", regex=True)).astype(object)


def find_again(listed: pd.DataFrame, images: pd.DataFrame) -> pd.DataFrame:
    """For each row of `listed` whose file is still among the `images`, that `row`.

    A file is known by its `path` and `hash`, then by either, and last by the end of its path, which
    sets `by_name`. A name alone is enough only where no two images of the table share a name.
    """
    found = pd.DataFrame({"row": -1, "by_name": False}, listed.index)

    def match(theirs: pd.Series, ours: pd.Series, by_name: bool = False) -> None:
        """Equal keys are paired in order, among the rows that are still free."""
        sides = theirs[found["row"][theirs.index] < 0], ours[~ours.index.isin(found["row"])]
        keys = [pd.DataFrame({"key": s, "nth": s.groupby(s).cumcount()})[s != ""] for s in sides]
        both = keys[0].reset_index(names="line").merge(keys[1].reset_index(names="row"))
        found.loc[both["line"], "row"] = both["row"].to_numpy()
        found.loc[both["line"], "by_name"] = by_name

    match(listed["path"] + listed["hash"], images["path"] + images["hash"])
    if (found["row"] < 0).any():
        # Copies share a hash, and a move keeps them in the order of their paths.
        listed, images = listed.sort_values("path", kind="stable"), images.sort_values("path")
        for name in ("hash", "path"):
            match(listed[name], images[name])
    if (lost := listed[found["row"][listed.index] < 0]).empty:
        return found
    theirs, ours = _steps(lost), _steps(images)
    names = ours.str[-1]
    names_tell = not names[~images["original"].duplicated()].duplicated().any()
    ours = ours[names.isin(theirs.str[-1])]
    for depth in range(theirs.str.len().max(), 0, -1):
        ends = [steps.str[-depth:].str.join("/").astype(object) for steps in (theirs, ours)]
        if depth == 1 and not names_tell:
            ends[0] = ends[0][ends[0].str.fullmatch(ISIC_ID).astype(bool)]
        match(ends[0].drop_duplicates(keep=False), ends[1].drop_duplicates(keep=False), True)
    return found[found["row"] >= 0]


def _steps(files: pd.DataFrame) -> pd.Series:
    """Each file's folders, and then its canonical id."""
    paths = files["path"].mask(files["path"] == "", files["id"])
    steps = [[*p.replace("\\", "/").casefold().split("/")[:-1], canonical_id(p)] for p in paths]
    return pd.Series(steps, files.index, object)
