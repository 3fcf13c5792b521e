"""Samples of real images, and made-up images and tables."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import simplejpeg

from gpufeat.io.find import find_images
from gpufeat.io.images import scale_bytes
from gpufeat.io.sources import Source
from gpufeat.synthetic import draw_lesion
from tests.fingerprints import random_patterns, texts_of, worn

DISTINCT = 24  # pictures, which a made-up archive repeats
_PART = 1000


def sample(images: Path, count: int) -> list[Source]:
    """Evenly spaced among the images of a folder or a list."""
    found = find_images([images.absolute()]).images
    return [found[n] for n in np.linspace(0, len(found) - 1, min(count, len(found)), dtype=int)]


def pixels_of(files: Iterable[Source], size: int = 600) -> Iterator[np.ndarray]:
    return (scale_bytes(file.read(), size, False).pixels for file in files)


def copy_sample(images: Path, count: int, folder: Path) -> Path:
    folder.mkdir()
    for file in sample(images, count):
        (folder / Path(file.path).name).write_bytes(file.read())
    return folder


def jpegs(count: int, width: int, source: Path | None = None) -> Iterator[tuple[str, bytes]]:
    """Names and contents of files of 4:3, from drawn lesions or from a folder's images."""
    few, size = min(count, DISTINCT), (width, width * 3 // 4)
    drawn = (draw_lesion(seed, (150, 200) if width <= 200 else (450, 600)) for seed in range(few))
    images = pixels_of(sample(source, few)) if source else (each.pixels for each in drawn)
    files = [simplejpeg.encode_jpeg(cv2.resize(image, size), 95) for image in images]
    for number, data in zip(range(count), cycle(files)):
        # Bytes after the end marker make each file its own, as in a real archive.
        yield f"ISIC_{number:07}.jpg", data + b"%d" % number


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files:
        (folder / name).write_bytes(data)
    return folder


def made_up_study(
    like: pd.DataFrame, rows: int, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with the columns, means and ranges of `like`, and its labels.

    As in HAM10000, 11% are melanomas, columns correlate and classes overlap. Every fourth row
    repeats the lesion before it, with a matching fingerprint. The studies of two seeds share no
    image, and follow the same rule.
    """
    draw, number = np.random.default_rng([seed, 1]), np.arange(rows)
    lesion = number - (number % 4 == 1)
    traits = draw.normal(size=(rows, 40))[lesion]
    risk = traits[:, 0] + traits[:, 1] * traits[:, 2] / 2 + traits[:, -1] / 2

    real = like[like.attrs["gpufeat"]["roles"]["feature"]].astype(float)
    loadings = np.random.default_rng(0).normal(size=(39, real.shape[1]))
    loadings[0] *= 3
    values = (traits[:, :-1] @ loadings + 4 * draw.normal(size=(rows, real.shape[1]))) / 16
    values = real.mean().to_numpy() + real.std().fillna(0).to_numpy() * values
    values = pd.DataFrame(values.clip(real.min().to_numpy(), real.max().to_numpy()))
    ids = [f"study{seed}_{n:07}" for n in number]
    rest = like.drop(columns=real.columns).iloc[number % len(like)].reset_index(drop=True)
    rest = rest.assign(id=ids, path=ids, hash=ids, fingerprint=made_up_fingerprints(rows, seed))
    table = pd.concat([rest, values.set_axis(real.columns, axis=1)], axis=1)[like.columns]
    table.attrs = like.attrs

    kinds = np.digitize(risk, np.quantile(risk, [0.39, 0.49, 0.59, 0.69, 0.79, 0.89]))
    labels = {
        "image_id": ids,
        "lesion_id": [f"lesion{seed}_{n}" for n in lesion],
        "dx": np.array(["nv", "df", "vasc", "bkl", "akiec", "bcc", "mel"])[kinds],
        "split": np.where(lesion % 5, "train", "test"),
        "hospital": lesion % 3,
        "age": (50 + 10 * traits[:, -1]).round(),
    }
    return table, pd.DataFrame(labels)


def made_up_fingerprints(rows: int, seed: int = 0) -> list[str]:
    """Every fourth matches the one before it."""
    texts: list[str] = []
    for start in range(0, rows, _PART):
        patterns = random_patterns(min(_PART, rows - start), [seed, start])
        patterns[1::4] = worn(patterns[:-1:4], 0.05, start)
        texts += texts_of(patterns)
    return texts
