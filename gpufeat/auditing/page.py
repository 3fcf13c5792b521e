"""audit.html: an overview as plain HTML, and the rows from which its script draws the rest."""

from enum import IntEnum
from pathlib import PurePath
from typing import Any

import pandas as pd

from gpufeat.auditing.findings import CONCERNS, LEAKS, Audit
from gpufeat.cohort.archives import shared_folders
from gpufeat.cohort.cohort import DECISION_COLUMNS, Cohort
from gpufeat.cohort.flags import DOUBTFUL, FLAGS
from gpufeat.cohort.labels.vocabulary import split_part
from gpufeat.io.containers import CONTAINER_END
from gpufeat.io.paths import absolute, user_path
from gpufeat.report.commands import command
from gpufeat.report.pages import render
from gpufeat.study.name_patterns import file_formats, name_patterns
from gpufeat.study.shortcuts import CLUE_TITLES, MEASURED_CLUES, WORRYING_AUC

FOLDER, SAVED_DECISIONS = "audit_pictures", "decisions.csv"
# A page that opens from disk may load scripts, and no other data. Many pictures go in one, since
# a file for each takes longer to write than to draw.
PER_FILE = 20
# What the gallery sorts and filters by. The page's script has their titles.
MEASURES = "qc_doubt", "sharpness", "oddness", "qc_hair", "qc_frame", "qc_lesion", "qc_edge"
_FACETS = "new class diagnosis table source split leak format pattern folder lesion_id".split()  # noqa: SIM905
_FILE_CLUES = {"file_format": "format", "name_pattern": "pattern"}  # with their facets
_MOST_SOURCES, _MOST_CLASSES, _MOST_VALUES = 30, 10, 10


class Shown(IntEnum):
    """What the page has of an image."""

    NOT_CHOSEN = 0
    FILE_GONE = 1
    MASK_GONE = 2
    OTHER_OUTLINE = 3
    AS_MEASURED = 4


def audit_page(found: Audit, cohort: Cohort, pictures: pd.DataFrame, keep: list[str]) -> str:
    """`pictures` is what `write_pictures` gave, for every image. `keep` names any old split."""
    images, inputs = found.images, cohort.inputs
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
        pattern=name_patterns(images["id"]),
    )
    if "class" in images:
        images["class"] = images["class"].fillna("unlabelled")
    classes = images["class"].value_counts().index[:_MOST_CLASSES] if "class" in images else []
    return render(
        "audit.html",
        vars(found),
        tables=list(short.values()),
        flag_texts=FLAGS,
        concerns=CONCERNS,
        classes=list(classes),
        sources=_sources(images, found.flags),
        clues=_clues(images, found.shortcuts),
        worrying=WORRYING_AUC,
        leak_sentence=found.leak_sentence,
        leak_texts=LEAKS,
        steps=_steps(found, cohort, keep),
        unsaved=sorted({"TABLE", "LABELS", "OLD_SPLITS"} & {*inputs.tables, *inputs.labels, *keep}),
        data=_data(images.join(pictures), found) | {"decisions": _decisions(cohort)},
    )


def _steps(found: Audit, cohort: Cohort, keep: list[str]) -> dict[str, str]:
    """The commands that act on the audit. They run from any folder, one after another."""

    def placed(names: list[Any]) -> list[str]:
        """A file gets its absolute path, and a DataFrame's placeholder stays as it is."""
        return [absolute(name) if user_path(name).exists() else name for name in names if name]

    own = cohort.options
    drops = [absolute(name) if user_path(name).is_file() else name for name in own.drop]
    if found.counts.get("conflicting_labels") and "conflicting_labels" not in drops:
        drops.append("conflicting_labels")
    options = {"labels": placed(cohort.inputs.labels), **own.as_flags(), "drop": drops}
    options |= {"classes": placed([own.classes]), "decisions": placed([own.decisions])}

    def step(name: str, output: str, **further: object) -> str:
        return command(name, *placed(cohort.inputs.tables), "-o", output, options=options | further)

    cleaning = {"drop": [*drops, "duplicates"], "decisions": SAVED_DECISIONS}
    return {
        "split": step("split", "new-splits.csv" if keep else "splits.csv", keep=placed(keep)),
        "clean": step("split", "clean-splits.csv", keep=placed(keep), **cleaning),
        "evaluate": step("evaluate", "report"),
        "own_split": step("evaluate", "split-report", split="split"),
    }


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
    for name in _FACETS:
        if name in images and images[name].notna().any():
            codes, values = images[name].fillna("").astype(str).factorize(sort=True)
            facets[name] = {"codes": codes.tolist(), "values": values.tolist()}
    measures = {
        name: {"values": _numbers(images[name].round(3))}
        for name in MEASURES
        if name in images and images[name].notna().any()
    }
    flags = {
        name: {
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
        "doubtful": DOUBTFUL,
        "root": shared_folders(folder.rstrip("/\\") for folder in facets["folder"]["values"]),
        "pictures": {"folder": FOLDER, "perFile": PER_FILE},
        "containerEnd": CONTAINER_END.pattern,
        "states": {state.name: state.value for state in Shown},
    }


def _numbers(values: pd.Series) -> list[float | None]:
    return values.astype(object).where(values.abs() < float("inf"), None).tolist()
