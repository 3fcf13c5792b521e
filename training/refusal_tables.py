"""Tables of dermoscopy, of altered dermoscopy and of other pictures, each made only once."""

import argparse
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import gpufeat
from bench.other_pictures import other_pictures
from gpufeat.cohort.alterations import BLACKENED, SWAPPED, with_telling_families
from gpufeat.io.tables import read_table, write_table
from gpufeat.run.items import find_items
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import RECIPES, Settings

ARCHIVES = {
    "ham": "HAM10000",
    "milk": "MILK10k",
    "derm7pt": "Derm7pt",
    "acral": "Acral",
    "isic": "ISIC sample",
    "ph2": "PH2",
}
HOMES = "ham", "derm7pt", "isic", "acral"  # the dermoscopy that signs.csv is fitted on
DRAWN = "blank", "noise", "text", "screenshot"
ALTERED = 50  # images of each archive

Tables = Callable[[str], pd.DataFrame]  # by a name such as "ph2", "ph2_swapped" or "other"


def parser_of(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    for name in ARCHIVES:
        parser.add_argument(f"--{name}", type=Path, metavar="IMAGES")
    parser.add_argument("--most", type=int, default=1000, help="images of each archive")
    parser.add_argument("--workers", type=int)
    return parser


def tables_of(options: argparse.Namespace) -> dict[str, Tables]:
    """By recipe. Tables that are already in the output folder are used as they are."""
    options.output.mkdir(exist_ok=True)
    return {recipe: cache(partial(_table, options, recipe)) for recipe in RECIPES}


def with_lesion(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["qc_no_lesion"] == 0] if "qc_no_lesion" in table else table


def _table(options: argparse.Namespace, recipe: str, name: str) -> pd.DataFrame:
    path = options.output / f"{recipe}_{name}.parquet"
    if not path.exists():
        settings, images = with_telling_families(Settings.of(recipe)), _images(options, name)
        describe = partial(gpufeat.extract, features=settings.families, workers=options.workers)
        table = describe(images, recipe)
        if settings.segmenter == "network" and "_" in name:  # older models keep their segmenter
            table = pd.concat([table, describe(images, recipe, segmenter="contrast")])
        write_table(table.reset_index(drop=True), path)
    return read_table(path).query("status == 'ok'")


def _images(options: argparse.Namespace, name: str) -> dict[str, np.ndarray] | list[str]:
    archive, _, how = name.partition("_")
    if name == "drawn":
        drawn = [other_pictures([], seed) for seed in (1, 2, 3)]
        kinds = {kind: [image for each in drawn for image in each[kind]] for kind in DRAWN}
    elif name == "other":
        kinds = other_pictures(_pixels(options.derm7pt, 10))
    elif how:
        alter = {SWAPPED: lambda pixels: pixels[..., ::-1], BLACKENED: _blackened}[how]
        kinds = {name: list(map(alter, _pixels(getattr(options, archive), ALTERED)))}
    else:
        return [item.image.path for item in _sample(getattr(options, archive), options.most)]
    return {f"{kind}_{n}": image for kind in kinds for n, image in enumerate(kinds[kind])}


def _sample(images: Path, most: int) -> list[Item]:
    items = find_items([images], None).items
    return [items[n] for n in np.random.default_rng(0).permutation(len(items))[:most]]


def _pixels(images: Path, most: int) -> list[np.ndarray]:
    samples = (load_item(item, Settings())[1] for item in _sample(images, most))
    return [sample.pixels for sample in samples if sample]


def _blackened(pixels: np.ndarray) -> np.ndarray:
    """Outside the automatic outline, and saved as a JPEG file."""
    painted = pixels * gpufeat.preprocess(pixels).mask.astype(bool)[..., None]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", painted)[1], cv2.IMREAD_COLOR))
