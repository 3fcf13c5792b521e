"""Files, folders and DataFrames as sheets whose rows name images, directly or by a lesion or
patient."""

from collections.abc import Iterable, Set
from dataclasses import replace
from pathlib import Path

import pandas as pd
from xxhash import xxh32_hexdigest

from gpufeat.cohort.labels.cells import PARQUET, read_cells
from gpufeat.cohort.labels.folders import read_folder, read_samples
from gpufeat.cohort.labels.groups import MANY, is_attribute, link_values
from gpufeat.cohort.labels.id_column import Candidate, id_candidates, image_column
from gpufeat.cohort.labels.layouts import adapted, beside
from gpufeat.cohort.labels.sheet import SPLITS_COLUMNS, Sheet, find_rows, shapes
from gpufeat.cohort.labels.vocabulary import normalized, part_in, subject_of
from gpufeat.errors import GpufeatError, option
from gpufeat.io.containers import is_container
from gpufeat.io.ids import canonical_id
from gpufeat.wording import abridged


def read_sheets(
    sources: Iterable[Path | pd.DataFrame],
    images: Set[str],
    id_column: str | None,
    known: Iterable[Sheet] = (),
    whole_lines: bool = False,
) -> tuple[list[Sheet], list[str]]:
    """Those that name any of `images`, and a note on each of the others. A file that names lesions
    or patients gets its images from the other sheets, or from `known` ones."""
    found: dict[str, Sheet | None] = {}
    unjoined: dict[str, tuple[Path | None, pd.DataFrame]] = {}
    example, chosen, bridges = "", normalized(id_column or ""), list(known)
    for number, source in enumerate(sources, 1):
        path = source if isinstance(source, Path) else None
        packed = path and is_container(path.name) and path.suffix.lower() not in PARQUET
        contents = {} if packed else read_cells(source, whole_lines)
        if path and not contents:
            contents = read_samples(path)
        if path and not contents:
            found[f"{path}/"] = read_folder(path, images)
        for name, cells in contents.items():
            name = str(path or f"{name} {number}") if name in found else name
            found[name], sure = _by_images(path, name, cells, images, chosen)
            if not sure:
                unjoined[name] = path, cells
            if len(cells):
                example = f"; a row of it holds {abridged(cells.iloc[len(cells) // 2], 3)}"
    direct = [one for one in found.values() if one and not one.rival]
    bridges += [one for one in direct if one.name not in unjoined or not subject_of(one.id_column)]
    if not bridges and not direct:  # MILK10k's ground truth names only lesions
        for path in filter(None, {beside(path, "*Metadata.csv") for path, _ in unjoined.values()}):
            bridges += read_sheets([path], images, None)[0]
            found[path.name] = bridges[-1]
    for bridge in bridges:  # the list grows, so lesions can lead on to patients
        for name, (path, cells) in list(unjoined.items()):
            sheet = _through(bridge, path, name, cells) if name != bridge.name else None
            if sheet and _distinct_ids(sheet) >= _distinct_ids(found[name]):
                found[name] = sheet
                bridges.append(sheet)
                del unjoined[name]
    sheets = [adapted(sheet) for sheet in found.values() if sheet]
    if not sheets:
        raise GpufeatError(
            f"No image of the table is named in {abridged(found)}. The table has ids such as "
            f"{abridged(sorted(images)[:3])}{example}. Give a file with a column of these images' "
            f"names. A file of lesions or patients needs {option('--labels')} with their images."
        )
    if chosen and all(sheet.id_column != chosen for sheet in sheets):
        raise GpufeatError(
            f"{sheets[0].name} has no column {id_column!r} that names images of the table. Give "
            f"{option('--id-column')} one of: {sheets[0].list_columns()}."
        )
    unused = (name for name, sheet in found.items() if not sheet)
    notes = [f"{name} names no image of the table." for name in unused]
    absent = (_headed_like(sheets, name, *unjoined[name]) for name in unjoined if not found[name])
    return _with_named_parts([*sheets, *filter(None, absent)]), notes


def _part_of(name: str, path: Path | None) -> str | None:
    """By the worksheet's name, or else the file's, or else its folder's."""
    places = [name.rpartition("[")[2], path.stem, path.parent.name] if path else []
    return next(filter(None, map(part_in, places)), None)


def _with_named_parts(sheets: list[Sheet]) -> list[Sheet]:
    """Files such as `train.csv` and `test.csv` give the column `split`."""
    parts = [None if one.is_folder else _part_of(one.name, one.path) for one in sheets]
    if len(set(parts) - {None}) < 2:
        return sheets
    return [
        one.with_column("split", part) if part and "split" not in one.rows else one
        for one, part in zip(sheets, parts, strict=True)
    ]


def _headed_like(
    sheets: list[Sheet], name: str, path: Path | None, cells: pd.DataFrame
) -> Sheet | None:
    """Another part of a split, none of whose images is in the table. Its ids still show leaks."""
    header = [normalized(cell) for cell in cells.head(1).to_numpy().ravel()]
    like = next((one for one in sheets if list(one.titles) == header), None)
    if not like or not _part_of(name, path):
        return None
    rows = cells[1:].set_axis(header, axis=1)
    rows = rows[rows[like.id_column] != ""]
    names = rows[like.id_column]
    return Sheet(path, name, rows, like.titles, like.id_column, names.map(canonical_id), names)


def _by_images(
    path: Path | None, name: str, cells: pd.DataFrame, images: Set[str], chosen: str
) -> tuple[Sheet | None, bool]:
    """The rows that name images, and whether they surely do. Patient 7 is not image 7."""
    header = cells.head(1).to_numpy().ravel()[: len(SPLITS_COLUMNS)]
    own = list(map(normalized, header)) == SPLITS_COLUMNS
    if not (found := id_candidates(cells, images, canonical_id, "id" if own else chosen)):
        return None, False
    column, rival = image_column(name, found)
    sheet = find_rows(path, name, cells, column)
    if rival:  # it may still be a file of lesions or patients, whose numbers only look like images'
        return replace(sheet, rival=rival), not all(one.numbers for one in found)
    if sheet.is_splits:
        return _as_splits(sheet), True
    return sheet, column.heads_images or not column.numbers


def _as_splits(sheet: Sheet) -> Sheet:
    """Every such file has a group g000001, so its groups get a mark of the file."""
    groups, paths = sheet.rows["group"], sheet.rows["path"]
    mark = xxh32_hexdigest("\n".join(sorted(paths + groups)).encode())
    rows = sheet.rows.assign(group=groups.mask(groups != "", groups + f" of {mark}"))
    return replace(sheet, rows=rows, names=paths.mask(paths == "", sheet.names))


def _distinct_ids(sheet: Sheet | None) -> int:
    return sheet.rows[sheet.id_column].nunique() if sheet and not sheet.rival else 0


def _shared_key(bridge: Sheet, cells: pd.DataFrame) -> tuple[Candidate, pd.Series] | None:
    """The column of `cells` that names lesions or patients of `bridge`, and their ids there."""
    joins = []
    for key, title in bridge.titles.items():
        column = bridge.rows[key][bridge.rows[key] != ""]
        named = key != bridge.id_column and not key.startswith("column ")
        subject = subject_of(title)
        if not named or not (
            subject or (column.nunique() >= MANY and not is_attribute(title, column))
        ):
            continue
        keys = link_values(column)
        for one in id_candidates(cells, set(keys), normalized, key):
            own, short = subject_of(one.title), one.ids[one.known].str.fullmatch(r"\d{1,4}")
            agrees = one.is_called(key) or bool(own and own == subject)
            if agrees or (own and not subject) or not short.all():  # short numbers match by chance
                joins.append((agrees, one.named, one, keys))
    # Lesions outnumber their patients, and tell more.
    return max(joins, key=lambda join: join[:2])[2:] if joins else None


def _through(bridge: Sheet, path: Path | None, name: str, cells: pd.DataFrame) -> Sheet | None:
    """The rows that name lesions or patients of `bridge`, each with the images of that one."""
    if not (shared := _shared_key(bridge, cells)):
        return None
    found, keys = shared
    sheet = find_rows(path, name, cells, found)
    if _names_other_images(sheet, bridge):
        return None
    images = pd.DataFrame({"id": bridge.ids, "name": bridge.names}).join(keys.rename("key"))
    pairs = sheet.ids.rename_axis("line").reset_index(name="key")
    pairs = pairs.merge(images.reset_index(names="bridge line"), on="key")
    if not sheet.ids.is_unique:  # lesions that are counted for each patient need both numbers
        for key in filter(subject_of, set(sheet.rows) & set(bridge.rows) - {sheet.id_column}):
            ours = link_values(sheet.rows[key]).reindex(pairs["line"]).to_numpy()
            theirs = link_values(bridge.rows[key]).reindex(pairs["bridge line"]).to_numpy()
            pairs = pairs[(ours == theirs) | pd.isna(ours) | pd.isna(theirs)]
    pairs = pairs.drop_duplicates(["line", "id", "name"]).set_index("line").rename_axis(None)
    return replace(sheet, ids=pairs["id"], names=pairs["name"]) if len(pairs) else None


def _names_other_images(sheet: Sheet, bridge: Sheet) -> bool:
    """A list of other images is no list of their patients."""
    others = sheet.rows.head(100).drop(columns=sheet.id_column)
    like_images = set(shapes(bridge.names.head(100))) - {"0"}
    return bridge.id_column in others or any(
        shapes(others[name]).isin(like_images).mean() > 0.5 for name in others
    )
