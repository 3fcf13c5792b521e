"""Repeated lesions and altered copies: the tables of docs/reference/matching.md."""

import resource
import zlib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import gpufeat
from bench.console import heads, row, trials
from bench.timing import seconds
from gpufeat.io import fingerprints as layout
from gpufeat.matching.graph import connected
from gpufeat.matching.pairs import find_matches
from tests.fingerprints import texts_of

WEDGES, AT_ONCE, MOST_LABELLED = 6, 100, 150


def set_the_constants(lesion):
    return zlib.crc32(lesion.encode()) % 2 == 0


def phash_pairs(paths, lesions, links):
    """The nearest pairs by pHash, in any of its 8 orientations, until so many cross lesion ids."""
    signs = np.empty((8, len(paths), 64), np.float32)
    for place, path in enumerate(paths):
        small = cv2.resize(cv2.imread(path, 0), (32, 32), interpolation=cv2.INTER_AREA)
        for turn in range(8):
            waves = cv2.dct(np.rot90(small.T if turn > 3 else small, turn).astype(np.float32))
            signs[turn, place] = np.where(waves[:8, :8] > np.median(waves[:8, :8]), 1, -1).ravel()
    parts = []
    for start in range(0, len(paths), 500):
        alike = (signs[0, start : start + 500] @ signs.swapaxes(1, 2)).max(axis=0)
        a, b = np.nonzero(np.triu(alike, start + 1) >= 48)
        parts.append(pd.DataFrame({"a": a + start, "b": b, "alike": alike[a, b]}))
    pairs = pd.concat(parts).sample(frac=1, random_state=0)
    pairs = pairs.sort_values("alike", ascending=False, kind="stable")
    return pairs[np.cumsum(lesions[pairs["a"]] != lesions[pairs["b"]]) <= links]


def made_up(real, count):
    """Each patch is pieced together from wedges of real ones, so it has their texture."""
    rng, texts = np.random.default_rng(0), []
    packed = layout.from_texts(real)
    samples = layout.unpack(packed.reshape(-1, packed.shape[2])).reshape(*packed.shape[:2], -1)
    angles = np.arctan2(layout.DOWN, layout.ACROSS)[layout.DISC] / (2 * np.pi)
    for start in range(0, count, 500):
        size = min(500, count - start)
        wedge = ((angles + rng.random()) % 1 * WEDGES).astype(int)
        patterns = np.empty((size, layout.PATCHES, layout.SAMPLES), np.int8)
        for number in range(WEDGES):
            inside = np.flatnonzero(wedge == number)
            patterns[..., inside] = samples[rng.integers(len(real), size=size)][..., inside]
        texts += texts_of(patterns)
    return texts


def report(name, pairs, images, published):
    lesions, ids = images["lesion_id"].to_numpy(), images["id"].to_numpy()
    same = lesions[pairs["a"]] == lesions[pairs["b"]]
    sizes = images["lesion_id"].value_counts()
    wanted, found = sizes * (sizes - 1) // 2, lesions[pairs["a"]][same]
    held_out = wanted.index[[not set_the_constants(lesion) for lesion in wanted.index]]
    named = set(map(frozenset, zip(ids[pairs["a"]], ids[pairs["b"]], strict=True)))
    row(
        name,
        f"{len(found) / wanted.sum():.1%} of {wanted.sum():,}",
        f"{pd.Series(found).isin(held_out).sum() / wanted[held_out].sum():.1%}",
        (~same).sum(),
        f"{len(named & published)} of {len(published)}",
    )
    return (~same).sum()


def lesions(table: Path, metadata: Path, duplicates: Path, rows: int = 0) -> None:
    """HAM10000's repeated lesions, found with their ids hidden.

    The duplicates are newly_discovered_duplicates.csv. With --rows the images are hidden among
    made-up fingerprints.
    """
    images = pd.read_parquet(table, columns=["id", "path", "fingerprint"])
    images = images.merge(pd.read_csv(metadata), left_on="id", right_on="image_id")
    listed = pd.read_csv(duplicates)[["from_img", "to_img"]].to_numpy()
    published = {frozenset(Path(name).stem for name in pair) for pair in listed}

    texts = images["fingerprint"].tolist()
    find_matches(texts[:100])  # compiles
    texts += made_up(texts, rows - len(texts)) if rows else []
    found = []
    took = seconds(lambda: found.append(find_matches(texts)))
    (pairs,) = found
    print(
        f"{len(texts):,} rows: {took:.1f} s, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:,.0f} MB. "
        f"Largest group: {np.bincount(connected(len(texts), pairs)).max()}. "
        f"Links with made-up rows: {(pairs['b'] >= len(images)).sum():,}."
    )
    heads("Method", "Same-lesion pairs", "Held out", "Links across ids", "Published duplicates")
    links = report("Fingerprint", pairs[pairs["b"] < len(images)], images, published)
    if not rows:
        nearest = phash_pairs(images["path"], images["lesion_id"].to_numpy(), links)
        report("pHash", nearest, images, published)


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
    table = pd.concat(parts, ignore_index=True)
    return table.assign(id=[f"copy{seed}of{n}" for n in range(len(table))])


def in_one_group(tables):
    """The share of photographs whose copies all end together, and the groups that mix several."""
    rows = pd.concat(tables)
    groups = connected(len(rows), find_matches(rows["fingerprint"])).reshape(len(tables), -1)
    mixed = (pd.Series(rows.index).groupby(groups.ravel()).nunique() > 1).sum()
    return f"{(groups == groups[0]).all(axis=0).mean():.1%}", mixed


def listed(images):
    return [str(Path(line).absolute()) for line in images.read_text().splitlines()]


def random_labels(
    images: Path, recipe: str = "full", draws: int = 5, workers: int | None = None
) -> None:
    """The AUC of labels that mean nothing, on six copies of each image in a list of paths."""
    paths = listed(images)[:MOST_LABELLED]
    heads("Random labels", "AUC ± SD")
    kinds = ["saved again", "mirrored", "quarter-turned", "cropped to 90%", "toned", "augmented"]
    settings = {"recipe": recipe, "workers": workers}
    tables = [table_of(paths, KINDS[kind], seed, **settings) for seed, kind in enumerate(kinds)]
    table = pd.concat(tables, ignore_index=True)
    for name, spared in {"with": (), "without": "fingerprint"}.items():
        aucs = []
        for seed in range(draws):
            drawn = np.random.default_rng(seed).choice(["melanoma", "nevus"], len(paths))
            labels = pd.DataFrame({"id": table["id"], "diagnosis": np.tile(drawn, len(kinds))})
            result = gpufeat.evaluate(table, labels, not_group=spared, folds=5, workers=workers)
            aucs.append(result.metrics["figures"]["auc"]["value"])
        row(f"{name.title()} fingerprints", f"{np.mean(aucs):.3f} ± {np.std(aucs):.3f}")


def copies(images: Path, recipe: str = "full", workers: int | None = None) -> None:
    """Whether altered copies of the images in a list of paths join their original.

    Each kind of copy is matched with the originals alone, so that other copies cannot help it.
    """
    # The cheapest family that leaves the fingerprint as the whole recipe has it.
    features, paths = "glcm" if recipe == "kruk2015" else "shape", listed(images)
    settings = {"recipe": recipe, "workers": workers, "features": features}
    originals = gpufeat.extract(paths, **settings).set_index("path").loc[paths].reset_index()
    heads("Copy", "In its original's group", "Groups that mix photographs")
    for seed, (kind, alter) in enumerate(KINDS.items()):
        altered = table_of(paths, alter, seed, **settings)
        row(kind, *in_one_group([originals, altered]))
    more = [table_of(paths, augmented, seed, **settings) for seed in (100, 101)]
    row("three augmented, no original", *in_one_group([altered, *more]))


main = trials(lesions, copies, random_labels)
