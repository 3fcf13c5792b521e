"""What each family adds on the development sets, and how steady its values are.

python -m bench.families IMAGES

gives the steadiness on a folder of JPEG files. `bench.scorecard` prints what the families add.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from sklearn.metrics import roc_auc_score

import gpufeat
from gpufeat.cohort.splits import leaving_out
from gpufeat.features import FAMILIES
from gpufeat.io.images import load_pixels
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.weights import archive_weights
from gpufeat.study.examples import Examples


def contributions(dataset):
    """Each archive is left out in turn. An untuned line is fitted, so only the columns differ."""
    dataset, splits = leaving_out(dataset, "table")
    examples = Examples.of(dataset)
    dropped = [[], *(list(family.columns) for family in FAMILIES.values())]
    aucs = np.zeros(len(dropped))
    for fold in splits.fits:
        train, test = splits.train(*fold), splits.test(*fold)
        scaled = Scaling.fit(examples.values[train], "rank")(examples.values)
        labels = examples.labels[train]
        weights = archive_weights(labels, examples.archives[train])
        for place, columns in enumerate(dropped):
            kept = scaled[:, ~np.isin(examples.columns, columns)]
            (line,) = CLASSIFIERS["logistic"].fit(
                kept[train], labels, [{"C": 5 / len(labels)}], "scikit-learn", 0, weights
            )
            aucs[place] += roc_auc_score(examples.labels[test], line(kept[test]))
    whole, *others = aucs / len(splits.fits)
    print("| Family left out | Mean AUC on the archives left out |\n|---|---|")
    print(f"| None | {whole:.3f} |")
    changes = (np.array(others) - whole).round(3) + 0  # no minus zero
    for change in np.unique(changes):
        names = np.array(list(FAMILIES))[changes == change]
        print(f"| {', '.join(f'`{name}`' for name in names)} | {change:+.3f} |")


def steadiness(folder):
    images = [load_pixels(path) for path in sorted(folder.glob("*.jpg"))]
    copies = {
        "Shrunk to 2/3": [cv2.resize(i, None, None, 2 / 3, 2 / 3, cv2.INTER_AREA) for i in images],
        "Saved at JPEG quality 85": [
            simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(i, 85, colorsubsampling="420"))
            for i in images
        ],
    }
    original, *tables = (gpufeat.extract(version) for version in (images, *copies.values()))
    print(f"| Shift in SDs, {len(images)} images | {' | '.join(copies)} |\n|---|---|---|")
    for name, family in FAMILIES.items():
        before = original[list(family.columns)]
        shifts = (
            ((table[before.columns] - before).abs().mean() / before.std()) for table in tables
        )
        print(f"| `{name}` |", *(f"{shift.median():.2f} |" for shift in shifts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    steadiness(parser.parse_args().images)
