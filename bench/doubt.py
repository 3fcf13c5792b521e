"""How many wrong outlines `qc_doubt` finds: docs/segmentation.md."""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from bench.segmentation import SETS, Case, add_sets, dice, part_of, plain_case
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.prepare.doubt import doubts
from gpufeat.prepare.scene import prepare
from gpufeat.settings import Settings

WRONG = 0.5  # a Dice under this


def observe(case: Case, segmenter: str) -> list[float]:
    """The Dice, then the signs."""
    truth, sample = case
    lesions = prepare(CpuBackend(), Settings.of(segmenter=segmenter), [sample], True).lesions
    return [dice(truth, lesions.on_host()[0]), *lesions.signs[0]]


def report(name: str, seen: np.ndarray) -> str:
    wrong, doubt = seen[:, 0] < WRONG, doubts(seen[:, 1:].copy())
    doubted = doubt > DOUBTFUL
    auc = f"{roc_auc_score(wrong, doubt):.2f}" if wrong.any() else ""
    counts = len(seen), wrong.sum(), doubted.sum(), (wrong & doubted).sum()
    return f"| {name} | {' | '.join(f'{count:,}' for count in counts)} | {auc} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sets(parser)
    parser.add_argument("--segmenter", default="network")
    options = parser.parse_args()

    print(f"| Set | Images | Dice under {WRONG} | `qc_doubt` over {DOUBTFUL} | Both | AUC |")
    print("|---|---|---|---|---|---|")
    for name in SETS:
        if paths := getattr(options, name):
            cases = map(plain_case, part_of(name, paths)[0])
            seen = np.array([observe(case, options.segmenter) for case in cases])
            print(report(name.upper(), seen), flush=True)


if __name__ == "__main__":
    main()
