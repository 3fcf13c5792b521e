"""The label files of public archives and tools, whose signatures are in layouts.toml."""

import re
import tomllib
from collections.abc import Set
from pathlib import Path
from typing import Any

import pandas as pd

from gpufeat.cohort.labels import vocabulary as terms
from gpufeat.cohort.labels.cells import map_distinct, read_cells
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.values import Reading, Rules
from gpufeat.errors import GpufeatError, option

_LAYOUTS = tomllib.loads(Path(__file__).with_name("layouts.toml").read_text(encoding="utf-8"))


def layout_of(sheet: Sheet) -> dict[str, Any]:
    """What layouts.toml says of such a file. It is empty if the sheet has no known signature."""
    for one in _LAYOUTS.values():
        fits = set(one["columns"]) <= set(sheet.rows) and re.search(one.get("file", ""), sheet.name)
        if fits and any(re.match(one.get("ids", ""), name) for name in sheet.ids):
            return dict(one)
    return {}


def adapted(sheet: Sheet) -> Sheet:
    """With the legend and the column `split` that its layout implies."""
    layout = layout_of(sheet)
    if "legend" in layout:
        sheet = sheet._replace(remarks=(f"{layout['label']}: {layout['legend']}",))
    if (split := layout.get("split", "")) in sheet.rows:
        are_parts = all(map(terms.split_part, sheet.rows[split].unique()))
        blanked = sheet.with_column("split", sheet.rows[split]).with_column(split, "")
        return blanked if are_parts else sheet
    parts = {  # Derm7pt lists the rows of each part, counted from 0, in files beside `meta.csv`
        int(number): part
        for part in ("train", "valid", "test")
        if split and (path := beside(sheet.path, f"{part}_{split}.csv"))
        for cells in read_cells(path).values()
        for number in filter(str.isdigit, map(terms.normalized, cells.iloc[:, -1:].values.ravel()))
    }
    if not parts or "split" in sheet.rows:
        return sheet
    # The case's number is the download's row, from 1, even after sorting or filtering.
    cases = pd.to_numeric(sheet.rows.get("case num", pd.Series([0])), errors="coerce") - 1
    places = cases if cases.isin(list(parts)).all() else range(len(sheet.rows))
    return sheet.with_column("split", [parts.get(place, "") for place in places])


def beside(own: Path | None, name: str) -> Path | None:
    """The other file of that name, in any letter case. A `*` stands for the name of a ground
    truth up to `GroundTruth`."""
    name = name.replace("*", re.split("(?i)ground_?truth", own.name)[0]).lower() if own else ""
    files = own.parent.iterdir() if own else ()
    return next((path for path in files if path.name.lower() == name and path != own), None)


def lesion_file(sheet: Sheet, given: list[Sheet], images: Set[str], required: bool) -> Path | None:
    """ISIC 2018 and 2019 keep their lesion ids in another file, without which folds would leak."""
    if not (usual := (layout := layout_of(sheet)).get("lesion_files")):
        return None
    ids = set(filter(re.compile(layout.get("ids", "")).match, images & set(sheet.ids)))
    if not ids.difference(*(one.ids for one in given if any(map(terms.subject_of, one.rows)))):
        return None
    found = [beside(sheet.path, name) for name in ("*" + usual[0].rpartition("_")[2], *usual)]
    if any(found) or not required:
        return next(filter(None, found), None)
    raise GpufeatError(
        f"{sheet.name} does not say which images show the same lesion, so one lesion would be "
        f"both trained and tested on. Put {' or '.join(usual)} beside it, or give that file as "
        f"another {option('--labels')}."
    )


def read_hierarchy(sheet: Sheet, rules: Rules) -> Reading:
    """The ISIC Archive's diagnosis_1 (benign or malignant), diagnosis_2 (the kind), and finer."""
    names = [name for depth in (2, 1, 3, 4, 5) if (name := f"diagnosis {depth}") in sheet.rows]
    levels = pd.DataFrame({n: map_distinct(sheet.rows[n], terms.usual_name) for n in sorted(names)})
    positive = set(map(terms.usual_name, rules.positive)) or {"melanoma"}
    top, hits, depth = levels["diagnosis 1"], levels.isin(positive), "diagnosis 2"
    hits[depth] |= levels[depth].str.contains("melanoma") & ("melanoma" in positive)
    found = hits.any(axis=1)
    if positive == {"melanoma"}:
        doubtful = levels[depth].str.contains("indeterminate melanocytic|collision")
        unknown = (doubtful | map_distinct(levels[depth], terms.is_missing)) & (top != "benign")
    else:
        depth = hits.any(axis=0).idxmax()
        same_branch = top.isin(top[found].unique()) | ~top.isin(["benign", "malignant"])
        unknown = map_distinct(levels[depth], terms.is_missing).astype(bool) & same_branch
    shown = sheet.rows[depth].where(sheet.rows[depth] != "", sheet.rows["diagnosis 1"])
    reading = rules.read(f"column {sheet.titles[depth]!r}", names, shown)
    labels = found.astype(float).where(found | ~unknown.astype(bool))
    return reading if rules.classes else reading._replace(labels=labels)
