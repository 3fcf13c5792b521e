"""How long `predict`, `calibrate` and `explain` take on a table, as it grows.

python -m bench.model_time --rows 200 100000
"""

import argparse
import tempfile
from pathlib import Path

import gpufeat
from bench.evaluation_time import cost, write_study
from gpufeat.io.tables import read_table, write_table
from gpufeat.settings import FAMILY_NAMES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 100_000])
    parser.add_argument("--trained-on", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=500)
    options = parser.parse_args()

    print("| Command | Rows | Seconds | CPU seconds | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, trained = Path(name), options.trained_on
        model, file, labels = folder / "model", folder / "table.parquet", folder / "labels.csv"
        write_study(folder, trained + max(options.rows), options.columns)
        table = read_table(file)
        # The work of `explain` grows with the number of families.
        spread = [f"{FAMILY_NAMES[n % len(FAMILY_NAMES)]}_{n}" for n in range(options.columns)]
        roles = table.attrs["gpufeat"]["roles"]
        names, roles["feature"] = dict(zip(roles["feature"], spread, strict=True)), spread
        table = table.rename(columns=names)
        gpufeat.train(table[:trained], labels, folds=2, backend="cpu").save(model)
        for rows in options.rows:
            write_table(table[trained : trained + rows], file)
            for command, further in {
                "predict": ["-o", folder / "scores.csv"],
                "calibrate": ["--labels", labels, "-o", folder / "calibrated"],
                "explain": ["-o", folder / "why"],
            }.items():
                spent = cost(command, model, file, *further, "--overwrite")
                print(f"| {command} | {rows:,} | {spent} |", flush=True)


if __name__ == "__main__":
    main()
