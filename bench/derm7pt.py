"""Derm7pt's release: its questions, its split and its table."""

from pathlib import Path

import pandas as pd

from gpufeat.extraction.table_file import extract_to_file
from gpufeat.settings import Settings

# Each question's column of meta.csv, and a pattern for the values that count.
CRITERIA = {
    "Atypical network": ("pigment_network", "atypical"),
    "Irregular streaks": ("streaks", "irregular"),
    "Irregular pigmentation": ("pigmentation", ".* irregular"),
    "Regression": ("regression_structures", "(?!absent)"),
    "Irregular dots and globules": ("dots_and_globules", "irregular"),
    "Blue-white veil": ("blue_whitish_veil", "present"),
    "Irregular vessels": ("vascular_structures", "dotted|linear irregular"),
}
QUESTIONS = CRITERIA | {
    "Melanoma": ("diagnosis", "melanoma"),
    "Any network": ("pigment_network", "(?!absent)"),
    "Any dots or globules": ("dots_and_globules", "(?!absent)"),
    "Any streaks": ("streaks", "(?!absent)"),
    "Any vessels": ("vascular_structures", "(?!absent)"),
    "Acral site": ("location", "acral"),
}
STRUCTURES = {
    "network_share": "Any network",
    "network_bold_share": "Atypical network",
    "dots_pattern_share": "Any dots or globules",
    "streaks_share": "Any streaks",
    "blotches_share": "Irregular pigmentation",
    "veil_share": "Blue-white veil",
    "regression_share": "Regression",
    "vessels_share": "Any vessels",
    "parallel_alignment": "Acral site",
}


def cases(release: Path) -> pd.DataFrame:
    """Each image's part of the split, its seven-point score and all its answers."""
    meta = pd.read_csv(release / "meta" / "meta.csv")
    found = pd.DataFrame(
        {name: meta[column].str.match(pattern) for name, (column, pattern) in QUESTIONS.items()}
    ).astype(int)
    for part in ("train", "valid", "test"):
        found.loc[pd.read_csv(release / "meta" / f"{part}_indexes.csv")["indexes"], "split"] = part
    return found.assign(
        score=meta["seven_point_score"], image=[Path(name).stem.lower() for name in meta["derm"]]
    )


def derm7pt_table(release: Path, folder: Path, settings: Settings | None = None) -> Path:
    path = folder / "derm7pt.parquet"
    if not path.exists():
        files = {str(file).lower(): file for file in (release / "images").glob("*/*")}
        names = pd.read_csv(release / "meta" / "meta.csv")["derm"]
        images = [files[str(release / "images" / name).lower()] for name in names]
        extract_to_file(images, path, settings or Settings.of())
    return path
