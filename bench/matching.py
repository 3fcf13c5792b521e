"""HAM10000's repeated lesions, found with their ids hidden: the first table of docs/matching.md.

With --rows its images are hidden among made-up fingerprints, and the search is timed.
"""

import argparse
import resource
import time
import zlib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from gpufeat.io import fingerprints as layout
from gpufeat.matching.pairs import connected, find_matches

WEDGES = 6


def set_the_constants(lesion):
    return zlib.crc32(lesion.encode()) % 2 == 0


def phash_pairs(paths, lesions, links):
    """The nearest pairs by pHash, in any of its 8 orientations, until so many cross lesion ids."""
    signs = np.empty((8, len(paths), 64), np.float32)
    for row, path in enumerate(paths):
        small = cv2.resize(cv2.imread(path, 0), (32, 32), interpolation=cv2.INTER_AREA)
        for turn in range(8):
            waves = cv2.dct(np.rot90(small.T if turn > 3 else small, turn).astype(np.float32))
            signs[turn, row] = np.where(waves[:8, :8] > np.median(waves[:8, :8]), 1, -1).ravel()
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
        digits = np.ones((size, layout.PATCHES, 5 * layout.PATCH_BYTES), np.uint8)
        for number in range(WEDGES):
            inside = np.flatnonzero(wedge == number)
            digits[..., inside] = samples[rng.integers(len(real), size=size)][..., inside] + 1
        fives = digits.reshape(size, layout.PATCHES, -1, 5)
        texts += layout.to_texts(fives @ (3 ** np.arange(5)).astype(np.uint8))
    return texts


def report(name, pairs, images, published):
    lesions, ids = images["lesion_id"].to_numpy(), images["id"].to_numpy()
    same = lesions[pairs["a"]] == lesions[pairs["b"]]
    sizes = images["lesion_id"].value_counts()
    wanted, found = sizes * (sizes - 1) // 2, lesions[pairs["a"]][same]
    held_out = wanted.index[[not set_the_constants(lesion) for lesion in wanted.index]]
    named = set(map(frozenset, zip(ids[pairs["a"]], ids[pairs["b"]], strict=True)))
    cells = [
        name,
        f"{len(found) / wanted.sum():.1%} of {wanted.sum():,}",
        f"{pd.Series(found).isin(held_out).sum() / wanted[held_out].sum():.1%}",
        (~same).sum(),
        f"{len(named & published)} of {len(published)}",
    ]
    print("|", " | ".join(map(str, cells)), "|")
    return (~same).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("metadata", type=Path)
    parser.add_argument("duplicates", type=Path, help="newly_discovered_duplicates.csv")
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    images = pd.read_parquet(options.table, columns=["id", "path", "fingerprint"])
    images = images.merge(pd.read_csv(options.metadata), left_on="id", right_on="image_id")
    listed = pd.read_csv(options.duplicates)[["from_img", "to_img"]].to_numpy()
    published = {frozenset(Path(name).stem for name in pair) for pair in listed}

    texts = images["fingerprint"].tolist()
    find_matches(texts[:100])  # compiles
    texts += made_up(texts, options.rows - len(texts)) if options.rows else []
    began, cpu = time.perf_counter(), time.process_time()
    pairs = find_matches(texts)
    print(
        f"{len(texts):,} rows: {time.perf_counter() - began:.1f} s, "
        f"{time.process_time() - cpu:.1f} s of CPU, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:,.0f} MB. "
        f"Largest group: {np.bincount(connected(len(texts), pairs)).max()}. "
        f"Links with made-up rows: {(pairs['b'] >= len(images)).sum():,}."
    )
    print("| Method | Same-lesion pairs | Held out | Links across ids | Published duplicates |")
    print("|---|---|---|---|---|")
    links = report("Fingerprint", pairs[pairs["b"] < len(images)], images, published)
    if not options.rows:
        nearest = phash_pairs(images["path"], images["lesion_id"].to_numpy(), links)
        report("pHash", nearest, images, published)


if __name__ == "__main__":
    main()
