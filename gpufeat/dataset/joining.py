"""Deciding which label belongs to which image."""

from pathlib import PurePosixPath

import pandas as pd

from gpufeat.dataset.labels.sheet import some
from gpufeat.errors import GpufeatError


def distinct_images(images: pd.DataFrame) -> pd.DataFrame:
    """One row for copies of a file under one id, and for an ISIC id in whatever containers."""
    drawbacks = pd.DataFrame(
        {
            "failed": images["status"] != "ok",
            "shrunk": images["id"].str.contains("_downsampled", case=False),
            "dicom": images["path"].str.contains(r"(?i)\.(?:dcm|dicom)$"),
        }
    )
    ranked = images.loc[drawbacks.sort_values(list(drawbacks), kind="stable").index]
    content = ranked["hash"].where(ranked["hash"] != "", ranked["path"])
    content = content.mask(ranked["key"].str.fullmatch(r"isic_\d{7}"), "")
    return ranked[~pd.concat([ranked["key"], content], axis=1).duplicated()].sort_index()


def owners(images: pd.DataFrame, labels: pd.DataFrame) -> pd.Series:
    """For each label row that names an image, that image's index in `images`."""
    shared = images["key"].duplicated(keep=False)
    owner = labels["id"].map(pd.Series(images.index[~shared], images["key"][~shared]))
    namesakes: dict[str, dict[int, str]] = {}
    for index, key, path in images.loc[shared, ["key", "path"]].itertuples():
        namesakes.setdefault(key, {})[index] = path
    for row in labels[labels["id"].isin(set(namesakes))].itertuples():
        paths = namesakes[row.id]
        fitting = [index for index, path in paths.items() if _same_file(row.name, path)]
        if len(fitting) == 1:
            owner[row.Index] = fitting[0]
        elif fitting and pd.notna(row.label):
            raise GpufeatError(
                f"Row {row.line} of {row.file} labels {row.name!r}, but different files have that "
                f"name: {some(paths[index] for index in fitting)}. In the labels, write enough of "
                "each path to tell them apart, or extract only one of them."
            )
    return owner.dropna().astype(int)


def _same_file(name: str, path: str) -> bool:
    """Whether the folders and the extension that a label gives, if any, are those of `path`."""
    named, real = (PurePosixPath(text.replace("\\", "/").casefold()) for text in (name, path))
    if named.name != real.stem and named.suffix != real.suffix:
        return False
    folders = zip(named.parent.parts[::-1], real.parent.parts[::-1], strict=False)
    return all(ours == theirs for ours, theirs in folders)


def agreed_labels(labels: pd.DataFrame, owner: pd.Series) -> pd.Series:
    """Each named image's label, NaN if no row knows it."""
    by_image = labels.loc[owner.index, "label"].groupby(owner)
    torn = by_image.max() > by_image.min()
    if torn.any():
        rows = labels.loc[owner.index[owner == torn.idxmax()]]
        yes, no = (rows[rows["label"] == side].iloc[0] for side in (1, 0))
        raise GpufeatError(
            f"The labels conflict for {torn.sum():,} of the images: {yes['name']} is positive in "
            f"row {yes['line']} of {yes['file']} and negative in row {no['line']} of {no['file']}. "
            "Correct or remove those rows, or choose another column with --label-column."
        )
    return by_image.max()
