"""Whether weighing the archives helps on an archive that is left out.

python -m bench.mixing TABLE... --labels FILE... [--where "split != 'test'"]

Give a table for each development archive. AUC needs no calibration, so there are no inner folds.
"""

import argparse

import numpy as np
import pandas as pd

from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.splits import leaving_out
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.weights import archive_weights
from gpufeat.study.examples import Examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--labels", nargs="+", required=True)
    parser.add_argument("--where")
    options = parser.parse_args()
    dataset = read_dataset(options.tables, options.labels, where=options.where)
    dataset, splits = leaving_out(dataset, "table")
    examples, blend, aucs = Examples.of(dataset), CLASSIFIERS["blend"], {}
    for fold, name in enumerate(splits.names):
        train, test = splits.train(0, fold), splits.test(0, fold)
        scaling, labels = Scaling.fit(examples.values[train], "rank"), examples.labels[train]
        known, unknown = (scaling(examples.values[rows]) for rows in (train, test))
        for title, archives in (
            ("Pooled", np.zeros_like(labels)),
            ("Weighted", examples.archives[train]),
        ):
            weights = archive_weights(labels, archives)
            (scorer,) = blend.fit(known, labels, blend.choices, "scikit-learn", 0, weights)
            aucs[name, title] = mean_auc(examples.labels[test], scorer(unknown))
    table = pd.Series(aucs).unstack()
    print(pd.concat([table, table.mean().to_frame("Mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
