"""How many wrong outlines `qc_doubt` finds, and its weights fitted again: docs/segmentation.md."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from bench.segmentation import TUNING_STEPS, dice, plain_case, sorted_items
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.prepare.doubt import doubts
from gpufeat.prepare.scene import prepare
from gpufeat.run.rows import Item
from gpufeat.settings import Settings

WRONG = 0.5  # a Dice under this
FITTED = "ham10000"  # every second image of this set gives the weights


def observe(item: Item) -> list[float]:
    """The Dice, then the signs."""
    truth, sample = plain_case(item)
    lesions = prepare(CpuBackend(), Settings.of(), [sample], with_lesions=True).lesions
    return [dice(truth, lesions.on_host()[0]), *lesions.signs[0]]


def report(name: str, seen: np.ndarray) -> str:
    wrong, doubt = seen[:, 0] < WRONG, doubts(seen[:, 1:].copy())
    highest = np.argsort(-doubt, kind="stable")[: len(doubt) // 10]
    held = f"{wrong[highest].sum()} ({wrong[highest].sum() / max(wrong.sum(), 1):.0%})"
    auc = f"{roc_auc_score(wrong, doubt):.2f}" if wrong.any() else ""
    begins = doubt[highest].min()
    return f"| {name.upper()} | {len(seen):,} | {wrong.sum()} | {held} | {begins:.3f} | {auc} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in TUNING_STEPS:
        parser.add_argument(f"--{name}", nargs=2, type=Path, metavar=("IMAGES", "MASKS"))
    parser.add_argument("--fit", action="store_true", help=f"print the weights; needs --{FITTED}")
    options = parser.parse_args()

    if options.fit:
        seen = np.array([observe(item) for item in sorted_items(*getattr(options, FITTED))[::2]])
        seen = seen[~np.isnan(seen).any(axis=1)]
        fit = LogisticRegression().fit(seen[:, 1:], seen[:, 0] < WRONG)
        print(np.round([*fit.intercept_, *fit.coef_[0]], 2))
        return
    print("| Set | Images | Wrong | In the most doubted tenth | Which begins at | AUC |")
    print("|---|---|---|---|---|---|")
    for name in TUNING_STEPS:
        if folders := getattr(options, name):
            items = sorted_items(*folders)
            held_out = items[1::2] if name == FITTED else items
            print(report(name, np.array([observe(item) for item in held_out])), flush=True)


if __name__ == "__main__":
    main()
