"""audit.html: an overview as plain HTML, and the rows from which its script draws the rest."""

import re
from enum import IntEnum
from pathlib import PurePath
from typing import Any

import pandas as pd

from gpufeat.auditing.findings import CONCERNS, LEAKS, Audit
from gpufeat.auditing.steps import SAVED_DECISIONS
from gpufeat.cohort.archives import shared_folders
from gpufeat.cohort.cohort import DECISION_COLUMNS, Cohort
from gpufeat.cohort.flags import FLAGS
from gpufeat.cohort.labels.vocabulary import split_part
from gpufeat.io.containers import CONTAINER_END
from gpufeat.models import NOTICE
from gpufeat.report.pages import render
from gpufeat.study.name_patterns import file_formats, shown_patterns
from gpufeat.study.shortcuts import CLUE_TITLES, MEASURED_CLUES, WORRYING_AUC

FOLDER = "audit_pictures"
# A page that opens from disk may load scripts, and no other data. Many pictures go in one, since
# a file for each takes longer to write than to draw.
PER_FILE = 20
# What the gallery sorts by.
MEASURES = {
    "qc_doubt": "Chance of a wrong outline",
    "sharpness": "Sharpness",
    "oddness": "Oddness",
    "qc_hair": "Share of hair",
    "qc_frame": "Share of frame",
    "qc_lesion": "Share of lesion",
    "qc_edge": "Share of outline on the edge",
}
_FACETS = {
    "new": "Since the old split",
    "class": "Class",
    "diagnosis": "Diagnosis",
    "table": "Table",
    "source": "Source",
    "split": "Split",
    "leak": "Leak into the test set",
    "format": "File format",
    "pattern": "Name pattern",
    "folder": "Folder",
    "lesion_id": "Lesion id",
}
_FILE_CLUES = {"file_format": "format", "name_pattern": "pattern"}  # with their facets
_MOST_SOURCES, _MOST_CLASSES, _MOST_VALUES = 30, 10, 10


class Shown(IntEnum):
    """What the page has of an image."""

    NOT_CHOSEN = 0
    FILE_GONE = 1
    MASK_GONE = 2
    OTHER_OUTLINE = 3
    AS_MEASURED = 4


def audit_page(found: Audit, cohort: Cohort, pictures: pd.DataFrame, steps: dict[str, str]) -> str:
    """`pictures` is what `write_pictures` gave, for every image."""
    images = found.images
    names = [str(name) for name in images["table"].unique()]
    start = len(shared_folders(str(PurePath(name).parent) for name in names))
    short = {name: name[start:] if PurePath(name).parent.name else name for name in names}
    paths = images["path"].astype("string[pyarrow]")
    files = paths.str.replace(r"(?s)^.*[/\\]", "", regex=True)
    images = images.assign(
        table=images["table"].map(short),
        source=images["source"].map(short).fillna(images["source"]),
        folder=list(map(str.removesuffix, paths.tolist(), files.tolist())),
        file=files,
        format=file_formats(files),
        pattern=shown_patterns(images["id"]),
    )
    if "class" in images:
        images["class"] = images["class"].fillna("unlabelled")
    classes = images["class"].value_counts().index[:_MOST_CLASSES] if "class" in images else []
    return render(
        "audit.html",
        vars(found),
        notice=NOTICE,
        tables=list(short.values()),
        flag_texts=FLAGS,
        concerns=CONCERNS,
        classes=list(classes),
        sources=_sources(images, found.flags),
        clues=_clues(images, found.shortcuts),
        worrying=WORRYING_AUC,
        leak_sentence=found.leak_sentence,
        leak_texts=LEAKS,
        steps=steps,
        unsaved=sorted(
            set(re.findall(r" (TABLE|LABELS|OLD_SPLITS)(?= |$)", next(iter(steps.values()))))
        ),
        data=_data(images.join(pictures), found) | {"decisions": _decisions(cohort)},
    )


def _sources(images: pd.DataFrame, flags: pd.DataFrame) -> list[dict[str, Any]]:
    """The largest first."""
    rows = []
    parts = sorted(images.groupby(["table", "source"]), key=lambda part: -len(part[1]))
    for (table, source), part in parts[:_MOST_SOURCES]:
        sizes = part[["width", "height"]].value_counts()
        rows.append(
            {
                "table": table,
                "source": source,
                "images": len(part),
                "classes": part["class"].value_counts().to_dict() if "class" in part else {},
                "repeated": (part["repeat"] >= 0).sum(),
                "flagged": part.index.isin(flags.index).sum(),
                "size": "{:.0f} × {:.0f}".format(*sizes.index[0]) if len(sizes) else "",
                "other_sizes": len(sizes[1:]),
            }
        )
    return rows


def _clues(images: pd.DataFrame, aucs: dict[str, float | None]) -> list[dict[str, Any]]:
    """A measured clue comes with the column that the gallery can sort by, and its mean in each
    class. A format or name pattern comes with the images of each class for its commonest values."""
    rows = []
    for name, title in CLUE_TITLES.items():
        if name in aucs:
            column = MEASURED_CLUES.get(name)
            means = images.groupby("class")[column].mean().dropna().to_dict() if column else {}
            facet, values = _FILE_CLUES.get(name), {}
            if facet and images[facet].nunique() > 1:
                sizes = images.groupby([facet, "class"]).size().unstack(fill_value=0)
                values = sizes.loc[sizes.sum(axis=1).nlargest(_MOST_VALUES).index].to_dict("index")
            clue = {"title": title, "auc": aucs[name], "column": column, "means": means}
            rows.append(clue | {"facet": facet, "by_value": values})
    return rows


def _decisions(cohort: Cohort) -> dict[str, Any]:
    """Those already made, as they were written and with the page's names for their images."""
    images, made = cohort.images, cohort.decisions
    names = images["path"].mask(images["path"] == "", images["id"])
    made = made[DECISION_COLUMNS].assign(
        a=made["a"].map(names).astype(object).fillna(made["image"]),
        b=made["b"].map(names).astype(object).fillna(made["value"]),
    )
    classes = images["diagnosis"][images["label"].notna()].dropna().astype(str).unique()
    return {"made": made.to_dict("records"), "file": SAVED_DECISIONS, "classes": sorted(classes)}


def _data(images: pd.DataFrame, found: Audit) -> dict[str, Any]:
    """By column, which is a third of the size by row."""
    facets = {}
    for name, title in _FACETS.items():
        if name in images and images[name].notna().any():
            codes, values = images[name].fillna("").astype(str).factorize(sort=True)
            facets[name] = {"title": title, "codes": codes.tolist(), "values": values.tolist()}
    measures = {
        name: {"title": title, "values": _numbers(images[name].round(3))}
        for name, title in MEASURES.items()
        if name in images and images[name].notna().any()
    }
    flags = {
        name: {
            **FLAGS[name]._asdict(),
            "rows": images.index.get_indexer(part.index).tolist(),
            "details": part["detail"].tolist(),
        }
        for name, part in found.flags.groupby("flag", sort=False)
    }
    return {
        **{
            name: images[name].tolist()
            for name in ("id", "file", "repeat", "photograph", "shown", "picture")
        },
        **{name: images[name].fillna(0).astype(int).tolist() for name in ("width", "height")},
        "facets": facets,
        "measures": measures,
        "flags": flags,
        "similarity": {
            end: _numbers(found.repeats[end].round(2)) for end in ("weakest", "strongest")
        },
        "concerns": {
            name: {"title": title, "repeats": found.repeats.index[found.repeats[name]].tolist()}
            for name, title in CONCERNS.items()
        },
        "parts": [split_part(text) for text in facets.get("split", {}).get("values", ())],
        "root": shared_folders(folder.rstrip("/\\") for folder in facets["folder"]["values"]),
        "pictures": {"folder": FOLDER, "perFile": PER_FILE},
        "containerEnd": CONTAINER_END.pattern,
        "states": {state.name: state.value for state in Shown},
    }


def _numbers(values: pd.Series) -> list[float | None]:
    return values.astype(object).where(values.abs() < float("inf"), None).tolist()
