"""Files, folders and DataFrames as sheets whose rows name images, or their lesions or patients."""

from collections.abc import Iterable, Set
from pathlib import Path

import pandas as pd
from xxhash import xxh32_hexdigest

from gpufeat.cohort.labels.cells import read_cells
from gpufeat.cohort.labels.folders import read_folder
from gpufeat.cohort.labels.groups import MANY, is_attribute, link_values
from gpufeat.cohort.labels.layouts import adapted, beside
from gpufeat.cohort.labels.sheet import Sheet, find_rows, id_columns, image_columns, shapes
from gpufeat.cohort.labels.vocabulary import (
    has_word,
    normalized,
    normalized_id,
    part_in,
    subject_of,
)
from gpufeat.errors import GpufeatError, option
from gpufeat.io.containers import is_container
from gpufeat.io.containers.parquet import Parquet
from gpufeat.io.ids import canonical_id
from gpufeat.wording import abridged

_Cells = tuple[Path | None, str, pd.DataFrame]  # with their file, and a name for messages


def read_sheets(
    sources: Iterable[Path | pd.DataFrame],
    images: Set[str],
    id_column: str | None,
    known: Iterable[Sheet] = (),
    whole_lines: bool = False,
) -> tuple[list[Sheet], list[str]]:
    """Those that name any of `images`, and a note on each of the others. A file that names lesions
    or patients gets its images from the other sheets, or from `known` ones."""
    given, chosen = _open(sources, whole_lines), normalized(id_column or "")
    found: dict[str, Sheet | None] = {}
    unsure: dict[str, _Cells] = {}
    for name, cells in given.items():
        found[name], sure = _by_images(cells, images, chosen)
        unsure |= {} if sure else {name: cells}
    direct = [one for one in found.values() if one and not one.rival]
    bridges = [*known, *(s for s in direct if s.name not in unsure or not subject_of(s.id_column))]
    if not bridges and not direct:  # MILK10k's ground truth names only lesions
        for path in filter(None, {beside(path, "*Metadata.csv") for path, _, _ in unsure.values()}):
            bridges += read_sheets([path], images, None)[0]
            found[path.name] = bridges[-1]
    for bridge in bridges:  # the list grows, so lesions can lead on to patients
        for name in [name for name in unsure if name != bridge.name]:
            sheet, own = _through(bridge, unsure[name]), found[name]
            to_beat = own.names.nunique() if own and not own.rival else 0
            if sheet and sheet.rows[sheet.id_column].nunique() >= to_beat:
                found[name] = sheet
                bridges.append(sheet)
                del unsure[name]
    if not (sheets := [adapted(sheet) for sheet in found.values() if sheet]):
        rows = (abridged(c.iloc[len(c) // 2], 3) for _, _, c in given.values() if len(c))
        raise GpufeatError(
            f"No image of the table is named in {abridged(found)}. The table has ids such as "
            f"{abridged(sorted(images)[:3])}, and a row holds {next(rows, 'nothing')}. A file of "
            f"lesions or patients needs {option('--labels')} with their images."
        )
    if chosen and all(sheet.id_column != chosen for sheet in sheets):
        raise GpufeatError(
            f"{sheets[0].name} has no column {id_column!r} that names images of the table. Give "
            f"{option('--id-column')} one of: {sheets[0].list_columns()}."
        )
    unused = [name for name, sheet in found.items() if not sheet]
    for cells in (given[name] for name in unused if _part_of(name)):  # its ids still show leaks
        name = sheets[0].id_column
        own_ids = (c[1:] for _, c in cells[2].items() if normalized(c.iloc[0]) == name)
        wanted = {canonical_id(cell) for column in own_ids for cell in column} - {""}
        sheets += filter(None, _by_images(cells, wanted, name)[:1])
    parts = [None if "split" in sheet.rows else _part_of(sheet.name) for sheet in sheets]
    if len(set(parts) - {None}) > 1:  # as with train.csv and test.csv
        sheets = [s.with_column("split", p) if p else s for s, p in zip(sheets, parts, strict=True)]
    return sheets, [f"{name} names no image of the table." for name in unused]


def _open(sources: Iterable[Path | pd.DataFrame], whole_lines: bool) -> dict[str, _Cells]:
    given: dict[str, _Cells] = {}
    for number, source in enumerate(sources, 1):
        path = source if isinstance(source, Path) else None
        is_parquet = path and path.suffix.lower() in Parquet.endings
        if path and (path.is_dir() or (is_container(path.name) and not is_parquet)):
            sheets = {f"{path.name}/": read_cells(read_folder(path))["the labels"]}
        else:
            sheets = read_cells(source, whole_lines)
        for name, cells in sheets.items():
            name = f"{name} ({number})" if name in given else name
            given[name] = path, name, cells
    return given


def _part_of(name: str) -> str | None:
    """By the worksheet's name, or else the file's."""
    return part_in(name.rpartition("[")[2]) or part_in(name)


def _by_images(cells: _Cells, images: Set[str], chosen: str) -> tuple[Sheet | None, bool]:
    """The rows that name images, and whether they surely do. Patient 7 is not image 7."""
    if not (found := id_columns(cells[2], images, canonical_id, chosen)):
        return None, False
    if (sheet := find_rows(*cells, found[0])).is_splits:
        # Every such file has a group g000001, so its groups get a mark of the file.
        groups, paths = sheet.rows["group"], sheet.rows["path"]
        mark = xxh32_hexdigest("\n".join(sorted(paths + groups)).encode())
        sheet = sheet.with_column("group", groups.mask(groups != "", groups + f" of {mark}"))
        return sheet._replace(names=paths.mask(paths == "", sheet.names)), True
    best, *rivals = image_columns(found)
    sheet = sheet if best is found[0] else find_rows(*cells, best)
    for rival in rivals:
        if (differs := rival.known & (rival.ids != best.ids)).any():
            both = f"both {best.title!r} and {rival.title!r} name images of the table"
            finding = f"In {sheet.name}, {both}, and in row {differs.idxmax()} different ones."
            return sheet._replace(rival=finding), not all(one.numbers for one in found)
    return sheet, has_word("image", best.title) or not best.numbers


def _through(bridge: Sheet, cells: _Cells) -> Sheet | None:
    """The rows that name lesions or patients of `bridge`, each with the images of that one."""
    joins = []
    for key, title in bridge.titles.items():
        column, subject = bridge.rows[key][bridge.rows[key] != ""], subject_of(title)
        may_be_ids = subject or (column.nunique() >= MANY and not is_attribute(title, column))
        if may_be_ids and key != bridge.id_column and not key.startswith("column "):
            for one in id_columns(cells[2], set(keys := link_values(column)), normalized_id, key):
                own, short = subject_of(one.title), one.ids[one.known].str.fullmatch(r"\d{1,4}")
                agrees = normalized(one.title) == key or bool(own and own == subject)
                if agrees or (own and not subject) or not short.all():  # those match by chance
                    joins.append((agrees, one.named, one, keys))
    if not joins:
        return None
    _, _, found, keys = max(joins, key=lambda join: join[:2])  # lesions tell more than patients
    sheet = find_rows(*cells, found)
    others = sheet.rows[:100].drop(columns=sheet.id_column)
    forms = {*shapes(bridge.names[:100])} - {"0"}
    if bridge.id_column in others or any(
        shapes(others[n]).isin(forms).mean() > 0.5 for n in others
    ):
        return None  # a list of other images is no list of their patients
    images = pd.DataFrame({"id": bridge.ids, "name": bridge.names}).join(keys.rename("key"))
    pairs = sheet.ids.rename_axis("line").reset_index(name="key")
    pairs = pairs.merge(images.reset_index(names="bridge line"), on="key")
    if not sheet.ids.is_unique:  # lesions that are counted for each patient need both numbers
        for key in filter(subject_of, set(sheet.rows) & set(bridge.rows) - {sheet.id_column}):
            ours = link_values(sheet.rows[key]).reindex(pairs["line"]).to_numpy()
            theirs = link_values(bridge.rows[key]).reindex(pairs["bridge line"]).to_numpy()
            pairs = pairs[(ours == theirs) | pd.isna(ours) | pd.isna(theirs)]
    pairs = pairs.drop_duplicates(["line", "id", "name"]).set_index("line").rename_axis(None)
    return sheet._replace(ids=pairs["id"], names=pairs["name"]) if len(pairs) else None
