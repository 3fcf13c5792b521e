"""Print the weights of `qc_doubt` for the network, fitted on HAM10000's validation part."""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from bench.segmentation import WRONG, cluttered_cases, observe, part_of, plain_case
from gpufeat.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.doubt", description=__doc__)
    parser.add_argument(
        "paths", nargs=3, type=Path, metavar="PATH", help="the images, masks and metadata"
    )
    items = part_of("ham10000", parser.parse_args().paths, "validation")[0]
    cases = chain(map(plain_case, items), cluttered_cases(items))
    seen = np.array([observe(case, Settings.of()) for case in cases])
    seen = seen[~np.isnan(seen).any(axis=1)]
    signs, wrong = seen[:, 1:], seen[:, 0] < WRONG
    scales = signs.std(axis=0)
    fit = LogisticRegression().fit(signs / scales, wrong)
    print(f"{wrong.sum()} of {len(wrong):,} outlines are wrong.")
    print(np.round([*fit.intercept_, *fit.coef_[0] / scales], 2).tolist())


if __name__ == "__main__":
    main()
