"""Files, folders and DataFrames as sheets whose rows name images, directly or by a lesion or
patient."""

from collections.abc import Iterable, Set
from dataclasses import replace
from pathlib import Path

import pandas as pd
from xxhash import xxh32_hexdigest

from gpufeat.cohort.labels.cells import read_cells
from gpufeat.cohort.labels.companions import namesake, with_split
from gpufeat.cohort.labels.folders import read_folder
from gpufeat.cohort.labels.groups import identifies, link_values
from gpufeat.cohort.labels.id_column import Ids, heads_images
from gpufeat.cohort.labels.sheet import Sheet, abridged, find_rows, shapes
from gpufeat.cohort.labels.vocabulary import is_number, normalized, subject_of
from gpufeat.errors import GpufeatError, option

SPLITS_COLUMNS = ["id", "path", "label", "group", "split", "dropped"]


def is_splits_file(rows: pd.DataFrame) -> bool:
    return list(rows.columns[: len(SPLITS_COLUMNS)]) == SPLITS_COLUMNS


def read_sheets(
    sources: Iterable[Path | pd.DataFrame],
    images: Set[str],
    id_column: str | None,
    known: Iterable[Sheet] = (),
) -> tuple[list[Sheet], list[str]]:
    """Those that name any of `images`, and a note on each of the others. A file that names lesions
    or patients gets its images from the other sheets, or from `known` ones."""
    found: dict[str, Sheet | None] = {}
    unjoined: dict[str, tuple[Path | None, pd.DataFrame]] = {}
    example, ids = "", Ids(images)
    for number, source in enumerate(sources, 1):
        path = source if isinstance(source, Path) else None
        contents = read_cells(source)
        if path and path.is_dir() and not contents:
            found[f"{path}/"] = read_folder(path, images)
        for name, cells in contents.items():
            name = str(path or f"{name} {number}") if name in found else name
            own = cells.head(1).to_numpy().ravel().tolist()[:6] == SPLITS_COLUMNS
            sheet = found[name] = find_rows(path, name, cells, ids, "id" if own else id_column)
            if sheet and is_splits_file(sheet.rows):
                found[name] = _as_splits(sheet)
            elif not sheet or _may_number_patients(sheet):
                unjoined[name] = path, cells
            if len(cells):
                example = f"; a row of it holds {abridged(cells.iloc[len(cells) // 2], 3)}"
    direct = [one for one in found.values() if one]
    bridges = [
        *known,
        *(s for s in direct if s.name not in unjoined or not subject_of(s.id_column)),
    ]
    if not bridges and not direct:  # MILK10k's ground truth names only lesions
        for path in filter(None, {namesake(path) for path, _ in unjoined.values()}):
            bridges += read_sheets([path], images, None)[0]
            found[path.name] = bridges[-1]
    for bridge in bridges:  # the list grows, so lesions can lead on to patients
        for name, (path, cells) in list(unjoined.items()):
            if name != bridge.name and (sheet := _through(bridge, path, name, cells, found[name])):
                found[name] = sheet
                bridges.append(sheet)
                del unjoined[name]
    sheets = [with_split(sheet) for sheet in found.values() if sheet]
    if not sheets:
        raise GpufeatError(
            f"No image of the table is named in {abridged(found)}. The table has ids such as "
            f"{abridged(sorted(images)[:3])}{example}. Give a file with a column of these images' "
            f"names. A file of lesions or patients needs {option('--labels')} with their images."
        )
    chosen = normalized(id_column or "")
    if chosen and all(sheet.id_column != chosen for sheet in sheets):
        raise GpufeatError(
            f"{sheets[0].name} has no column {id_column!r} that names images of the table. Give "
            f"{option('--id-column')} one of: {sheets[0].list_columns()}."
        )
    unused = (name for name, sheet in found.items() if not sheet)
    return sheets, [f"{name} names no image of the table." for name in unused]


def _as_splits(sheet: Sheet) -> Sheet:
    """Every such file has a group g000001, so its groups get a mark of the file."""
    groups, paths = sheet.rows["group"], sheet.rows["path"]
    mark = xxh32_hexdigest("\n".join(sorted(paths + groups)).encode())
    rows = sheet.rows.assign(group=groups.mask(groups != "", groups + f" of {mark}"))
    return replace(sheet, rows=rows, names=paths.mask(paths == "", sheet.names))


def _may_number_patients(sheet: Sheet) -> bool:
    """Patient 7 is not image 7, though both are numbered from 1."""
    return all(map(is_number, sheet.names.head(100))) and not heads_images(sheet.id_column)


def _through(
    bridge: Sheet, path: Path | None, name: str, cells: pd.DataFrame, as_images: Sheet | None
) -> Sheet | None:
    """The rows that name lesions or patients of `bridge`, each with the images of that one."""
    joins = []
    for key, title in bridge.titles.items():
        column = bridge.rows[key][bridge.rows[key] != ""]
        if key == bridge.id_column or key.startswith("column ") or not identifies(title, column):
            continue
        keys = link_values(column)
        wanted = Ids(set(keys), normalized)
        sheet = find_rows(path, name, cells, wanted, title)
        if sheet and _is_keyed(sheet, bridge, key):
            joins.append((sheet.ids.nunique(), sheet, keys))
    if not joins:
        return None
    _, sheet, keys = max(joins, key=lambda join: join[0])  # lesions outnumber their patients
    if (
        as_images
        and as_images.rows[as_images.id_column].nunique() > sheet.rows[sheet.id_column].nunique()
    ):
        return None
    images = pd.DataFrame({"id": bridge.ids, "name": bridge.names}).join(
        keys.rename("key"), how="inner"
    )
    pairs = sheet.ids.to_frame("key").join(
        images.drop_duplicates().set_index("key"), on="key", how="inner"
    )
    return replace(sheet, ids=pairs["id"], names=pairs["name"]) if len(pairs) else None


def _is_keyed(sheet: Sheet, bridge: Sheet, key: str) -> bool:
    """Short numbers need a header that agrees. A list of other images is no list of patients."""
    ours, theirs = subject_of(sheet.titles[sheet.id_column]), subject_of(bridge.titles[key])
    short = sheet.ids.head(100).str.fullmatch(r"\d{1,4}").all()
    if short and sheet.id_column != key and not (ours and theirs in (ours, None)):
        return False
    others = sheet.rows.head(100).drop(columns=sheet.id_column)
    like_images = set(shapes(bridge.names.head(100))) - {"0"}
    return bridge.id_column not in others and not any(
        shapes(others[name]).isin(like_images).mean() > 0.5 for name in others
    )
