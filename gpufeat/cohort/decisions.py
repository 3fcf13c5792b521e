"""`--decisions`: what a person overruled in the labels and in the matching of lesions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import DECIDED, DECISION_COLUMNS, Cohort
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.classes import read_classes
from gpufeat.cohort.labels.values import OPEN, Rules
from gpufeat.cohort.labels.vocabulary import (
    is_yes_or_no,
    names_a_diagnosis,
    normalized,
    normalized_value,
    usual_name,
)
from gpufeat.cohort.own_files import find_again, read_columns
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.wording import abridged, counted, listed

_NEEDS = {"drop": None, "class": "a class", "same": "another image", "different": "another image"}


def with_decisions(cohort: Cohort, path: Path, reads_classes: bool) -> Cohort:
    """Apply the decisions `class` and `drop`. `with_lesions` applies `same` and `different`."""
    stated = _read(path)
    of_pairs = stated["decision"].isin(["same", "different"])
    names = pd.concat([stated["image"], stated["value"][of_pairs]]).drop_duplicates()
    rows = _rows_named(names, cohort.images, path)
    found = stated.assign(a=stated["image"].map(rows), b=stated["value"].where(of_pairs).map(rows))
    found = found.explode("a").explode("b")
    found = found.assign(**{end: found[end].astype(float).fillna(-1).astype(int) for end in "ab"})
    applied = found[(found["a"] >= 0) & ((found["b"] >= 0) == of_pairs[found.index])]
    notes = []
    if not reads_classes and (unused := applied["decision"] == "class").any():
        notes.append(f"No classes are read here, so those in {path.name} are not used.")
        applied = applied[~unused]
    sizes = applied["decision"][~applied.index.duplicated()].value_counts()
    kinds = listed(f"{sizes[name]:,} “{name}”" for name in _NEEDS if name in sizes) or "none"
    notes.append(f"Of {counted(len(stated), 'decision')} in {path.name}, this applies {kinds}.")
    if unknown := [name for name in names if name not in rows]:
        notes.append(f"These entries of {path.name} name no image here: {abridged(unknown, 3)}.")
    cohort = replace(
        cohort, decisions=found, notes=[*cohort.notes, *notes], files=[*cohort.files, path]
    )
    if len(classes := applied[applied["decision"] == "class"]):
        cohort = _with_classes(cohort, classes, path)
    drops = applied[applied["decision"] == "drop"].drop_duplicates("a").set_index("a")["value"]
    reasons = (f"{DECIDED}: " + drops).mask(drops == "", DECIDED).reindex(cohort.images.index)
    return cohort.dropping(reasons.notna(), reasons)


def _read(path: Path) -> pd.DataFrame:
    stated = read_columns(path, DECISION_COLUMNS[:2], "--decisions")
    stated = stated.reindex(columns=DECISION_COLUMNS, fill_value="")
    stated["decision"] = map_distinct(stated["decision"], normalized)
    for line, decision, image, value in stated.itertuples():
        if decision not in _NEEDS:
            problem = f"has the decision {decision!r}. Write {listed(_NEEDS, 'or')}"
        elif not image:
            problem = "names no image. Write its id or path in the column image"
        elif _NEEDS[decision] and not value:
            problem = f"needs {_NEEDS[decision]} in the column value"
        else:
            continue
        raise GpufeatError(f"Row {line} of {path} {problem}.")
    return stated


def _rows_named(names: pd.Series, images: pd.DataFrame, source: Path) -> dict[str, list[int]]:
    """A path names one file, and an id names every copy of one image."""
    are_paths = names.str.contains(r"[/\\]").astype(bool)
    paths = pd.DataFrame({"path": names[are_paths].tolist(), "id": "", "hash": ""}, dtype=object)
    found = find_again(paths, images)["row"]
    rows = {paths["path"][line]: [row] for line, row in found.items()}
    if not are_paths.all():
        by_id = images.groupby(map_distinct(images["id"], canonical_id)).indices
        originals = images["original"].to_numpy()
        for name in names[~are_paths]:
            if canonical_id(name) in by_id:
                rows[name] = by_id[canonical_id(name)].tolist()
                if len(set(originals[rows[name]])) > 1:
                    files = images.iloc[rows[name]]
                    raise GpufeatError(
                        f"{source} names {name!r}, but different files have that name: "
                        f"{abridged(files['path'], 3)}. Write the path of the one that is meant."
                    )
    return rows


def _with_classes(cohort: Cohort, decided: pd.DataFrame, source: Path) -> Cohort:
    """A class holds for every copy of its image, and settles their conflict."""
    images, options = cohort.images, cohort.options
    classes = read_classes(options.classes) if options.classes else {}
    names = [classes.get(normalized_value(value)) or value for value in decided["value"]]
    decided = decided.assign(name=names)
    known = images[images["conflict"].isna()].dropna(subset=["diagnosis", "label"])
    known = known.drop_duplicates("diagnosis")
    labels = dict(zip(map(usual_name, known["diagnosis"]), known["label"], strict=True))
    for line, name in decided["name"].drop_duplicates().items():
        if usual_name(name) not in labels:
            labels[usual_name(name)] = _new_label(name, cohort, cohort.images["label"].max() + line)
        if labels[usual_name(name)] == OPEN:
            raise GpufeatError(
                f"Row {line} of {source} has the class {name!r}, which is not known. Write one of "
                f"{abridged(known['diagnosis'], 20)}, or explain it in {option('--classes')}."
            )
    decided = decided.assign(
        label=[labels[usual_name(name)] for name in names],
        original=images["original"].to_numpy()[decided["a"]],
    ).drop_duplicates(["original", "label"])
    if len(twice := decided[decided["original"].duplicated()]):
        raise GpufeatError(
            f"Row {twice.index[0]} of {source} gives {twice['image'].iloc[0]} another class than "
            "an earlier row gives it or a copy of it. Delete one of the rows."
        )
    own = decided.set_index("original").reindex(images["original"]).set_axis(images.index)
    chosen = own["value"].notna()
    unlabelled = images["label"].isna() & images["conflict"].isna()
    images = images.assign(
        label=images["label"].mask(chosen, own["label"]),
        diagnosis=images["diagnosis"].astype(object).mask(chosen, own["name"]),
        conflict=images["conflict"].mask(chosen, None),
        dropped=images["dropped"].mask(chosen & unlabelled, ""),
        decided=chosen,
    )
    details = cohort.details
    if len(cohort.label_columns) == 1:  # so that --where and --by see the new class too
        (name,) = cohort.label_columns
        spellings = {usual_name(value): value for value in details[name].dropna().unique()}
        spelled = own["value"].dropna().map(lambda value: spellings.get(usual_name(value), value))
        details = details.assign(**{name: details[name].astype(object).mask(chosen, spelled)})
    cohort = replace(cohort, images=images, details=details)
    return cohort.dropping(chosen & own["label"].isna(), f"{DECIDED}: class unknown")


def _new_label(name: str, cohort: Cohort, unused: float) -> float:
    """The label of a class that no image has under this name, or OPEN if that is uncertain."""
    if normalized(name) == "unknown":
        return np.nan
    if cohort.multiclass:
        return unused if names_a_diagnosis(name) else OPEN
    if cohort.target["column"] or not (names_a_diagnosis(name) or is_yes_or_no([name])):
        return OPEN  # the labels have codes of their own, or this is no diagnosis
    rules = Rules(tuple(cohort.target["positive"]), of_model=True)
    return float(rules.read("", [], pd.Series([name])).labels[0])
