"""Repeated lesions and altered copies: the tables of docs/reference/matching.md."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import gpufeat
from bench.console import heads, row, trials
from gpufeat.matching.graph import connected
from gpufeat.matching.pairs import find_matches

AT_ONCE = 100


def lesions(table: Path, metadata: Path, duplicates: Path) -> None:
    """HAM10000's repeated lesions, with their ids hidden, and newly_discovered_duplicates.csv."""
    images = pd.read_parquet(table, columns=["id", "fingerprint"])
    images = images.merge(pd.read_csv(metadata), left_on="id", right_on="image_id")
    listed = pd.read_csv(duplicates)[["from_img", "to_img"]].to_numpy()
    published = {frozenset(Path(name).stem for name in pair) for pair in listed}
    pairs = find_matches(images["fingerprint"])[["a", "b"]].to_numpy()
    one, other = images["lesion_id"].to_numpy()[pairs.T]
    sizes = images["lesion_id"].value_counts()
    wanted, found = sizes * (sizes - 1) // 2, pd.Series(one[one == other])
    # The constants were set on the lesions with an even checksum.
    held_out = wanted.index[[zlib.crc32(lesion.encode()) % 2 == 1 for lesion in wanted.index]]
    named = set(map(frozenset, images["id"].to_numpy()[pairs]))
    heads("Method", "Same-lesion pairs", "Held out", "Links across ids", "Published duplicates")
    row(
        "Fingerprint",
        f"{len(found) / wanted.sum():.1%} of {wanted.sum():,}",
        f"{found.isin(held_out).sum() / wanted[held_out].sum():.1%}",
        (one != other).sum(),
        f"{len(named & published)} of {len(published)}",
    )


def saved(image, quality=75):
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR)


def resized(image, width, height):
    return cv2.resize(image, (int(width), int(height)), interpolation=cv2.INTER_AREA)


def cropped(image, rng, share):
    height, width = (int(share * side) for side in image.shape[:2])
    top, left = rng.integers(np.subtract(image.shape[:2], (height, width)) + 1)
    return image[top : top + height, left : left + width]


def turned(image, rng, shear=0.0):
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
    slant = rng.uniform(-shear, shear)
    matrix = matrix @ [[1, slant, -slant * height / 2], [0, 1, 0], [0, 0, 1]]
    return cv2.warpAffine(image, matrix, (width, height))


def padded(image, colour):
    rows, columns = (max(image.shape[:2]) - np.array(image.shape[:2])) // 2
    return cv2.copyMakeBorder(
        image, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=colour
    )


def speckled(image, rng, share=0.05):
    chance = rng.random(image.shape[:2], np.float32)[..., None]
    return np.where(chance < share, np.uint8(255) * (chance < share / 2), image)


def noisy(image, rng):
    return np.clip(image + 15 * rng.standard_normal(image.shape, np.float32), 0, 255).astype("u1")


def toned(image, rng):
    curve = 255 * rng.uniform(0.8, 1.2) * np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.4)
    return cv2.LUT(image, np.clip(curve, 0, 255).astype(np.uint8))


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def augmented(image, rng):
    """As in the sets that are shared for training networks."""
    image = resized(padded(image, (255, 255, 255)), 416, 416)
    image = turned(cropped(image, rng, rng.uniform(0.85, 1)), rng, shear=0.15)
    return speckled(toned(image, rng), rng, 0.03)[:, :: rng.choice([1, -1])]


PADDINGS = [(0, 0, 0), (255, 255, 255), (128, 128, 128), (200, 120, 40)]
KINDS = {
    "saved again": lambda image, _: saved(image, 50),
    "a third of the size": lambda image, _: resized(image, *np.divide(image.shape[1::-1], 3)),
    "stretched to 224×224": lambda image, _: resized(image, 224, 224),
    "mirrored": lambda image, _: image[:, ::-1],
    "quarter-turned": lambda image, rng: np.rot90(image, rng.choice([1, 3])),
    "toned": toned,
    "grey": lambda image, _: grey(image),
    "cropped to 90%": lambda image, rng: cropped(image, rng, 0.9),
    "cropped to 80%": lambda image, rng: cropped(image, rng, 0.8),
    "freely turned": turned,
    "padded": lambda image, rng: padded(image, PADDINGS[rng.integers(len(PADDINGS))]),
    "speckled": speckled,
    "noisy": noisy,
    "augmented": augmented,
}


def table_of(paths, alter, seed, **settings):
    """Every copy is also saved as a JPEG."""
    rng, parts = np.random.default_rng(seed), []
    for start in range(0, len(paths), AT_ONCE):
        images = (cv2.imread(str(path)) for path in paths[start : start + AT_ONCE])
        copies = [saved(np.ascontiguousarray(alter(image, rng)), 85) for image in images]
        parts.append(gpufeat.extract([copy[..., ::-1] for copy in copies], **settings))
    return pd.concat(parts, ignore_index=True)


def in_one_group(tables):
    """The share of photographs whose copies all end together, and the groups that mix several."""
    rows = pd.concat(tables)
    groups = connected(len(rows), find_matches(rows["fingerprint"])).reshape(len(tables), -1)
    mixed = (pd.Series(rows.index).groupby(groups.ravel()).nunique() > 1).sum()
    return f"{(groups == groups[0]).all(axis=0).mean():.1%}", mixed


def copies(images: Path, workers: int | None = None) -> None:
    """Whether altered copies of the images in a list of paths join their original.

    Each kind of copy is matched with the originals alone, so that other copies cannot help it.
    """
    paths = [str(Path(line).absolute()) for line in images.read_text().splitlines()]
    settings = {"workers": workers, "features": "shape"}  # the fingerprint is that of `full`
    originals = gpufeat.extract(paths, **settings).set_index("path").loc[paths].reset_index()
    heads("Copy", "In its original's group", "Groups that mix photographs")
    for seed, (kind, alter) in enumerate(KINDS.items()):
        altered = table_of(paths, alter, seed, **settings)
        row(kind, *in_one_group([originals, altered]))
    more = [table_of(paths, augmented, seed, **settings) for seed in (100, 101)]
    row("three augmented, no original", *in_one_group([altered, *more]))


main = trials(lesions, copies)
