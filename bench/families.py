"""What each family adds on the development sets, and how steady its values are.

python -m bench.families --ham TABLE LABELS --isic TABLE LABELS --originals IMAGES

The tables are of recipe `full`. The model is an untuned SVM, so that only the columns differ.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

import gpufeat
from gpufeat.features import FAMILIES
from gpufeat.io.images import load_pixels
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.svm import fit_svms


def fitted(values, labels):
    scaling = Scaling.fit(values, "rank")
    (svm,) = fit_svms(scaling(values), labels, [{"C": 1, "gamma": 0.5}], "scikit-learn", seed=0)
    return lambda rows: svm(scaling(rows))


def aucs(home, other, columns, repeats):
    """Grouped 5-fold cross-validation at home, and those models' mean score on the other set."""
    values, labels, groups = home[0][columns].to_numpy(), np.asarray(home[1]), home[2]
    inside, outside = [], 0
    for seed in range(100, 100 + repeats):  # not the folds that the accuracy is reported on
        for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(
            values, labels, groups
        ):
            model = fitted(values[train], labels[train])
            inside.append(roc_auc_score(labels[test], model(values[test])))
            if other:
                outside += model(other[0][columns].to_numpy())
    return [np.mean(inside), *([roc_auc_score(other[1], outside)] if other else [])]


def contributions(ham, isic):
    def row(name):
        columns = [c for c in ham[0] if name not in FAMILIES or c not in FAMILIES[name].columns]
        return [*aucs(ham, isic, columns, 1), *aucs(isic, None, columns, 10)]

    whole, *others = np.array(Parallel(-1)(delayed(row)(name) for name in ["none", *FAMILIES]))
    print("| Left out | HAM10000 | HAM10000 → ISIC sample | ISIC sample |\n|---|---|---|---|")
    print("| Nothing |", *(f"{auc:.3f} |" for auc in whole))
    for name, without in zip(FAMILIES, others, strict=True):
        print(f"| `{name}` |", *(f"{change:+.3f} |" for change in without - whole))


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
    print(f"\n| Shift in SDs, {len(images)} images | {' | '.join(copies)} |\n|---|---|---|")
    for name, family in FAMILIES.items():
        before = original[list(family.columns)]
        shifts = (
            ((table[before.columns] - before).abs().mean() / before.std()) for table in tables
        )
        print(f"| `{name}` |", *(f"{shift.median():.2f} |" for shift in shifts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("ham", "isic"):
        parser.add_argument(f"--{name}", nargs=2, metavar=("TABLE", "LABELS"))
    parser.add_argument("--originals", type=Path)
    options = parser.parse_args()
    if options.ham:
        contributions(gpufeat.load_dataset(*options.ham), gpufeat.load_dataset(*options.isic))
    if options.originals:
        steadiness(options.originals)
