"""How long `gpufeat evaluate` takes with its defaults, as the table grows.

python -m bench.evaluation_time --rows 10000 100000
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.io.description import Description
from gpufeat.io.tables import write_table
from gpufeat.settings import Settings


def write_study(folder: Path, rows: int, columns: int) -> None:
    """Like HAM10000: 11% positive, correlated columns, overlapping classes, repeated lesions."""
    draw = np.random.default_rng(0)
    lesion = draw.integers(2 * rows, size=rows)
    traits = draw.normal(size=(2 * rows, 40))[lesion]
    risk = traits[:, 0] + traits[:, 1] * traits[:, 2] + traits[:, -1]
    values = traits[:, :-1] @ draw.normal(size=(39, columns))
    values += 4 * draw.normal(size=values.shape)
    values[::50, ::3] = np.nan
    ids = [f"image{n}" for n in range(rows)]
    identities = {"id": ids, "path": ids, "hash": ids, "status": "ok", "error": ""}
    table = pd.DataFrame(identities | {"width": 600, "height": 450})
    table = table.join(pd.DataFrame(values).add_prefix("glcm_"))
    roles = {"quality": [], "feature": [f"glcm_{n}" for n in range(columns)]}
    table.attrs["gpufeat"] = Description.of(Settings.of(), roles).to_dict()
    write_table(table, folder / "table.parquet")
    labels = {"image": ids, "lesion_id": lesion, "target": risk > np.quantile(risk, 0.89)}
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--columns", type=int, default=600)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    print("| Rows | Columns | Seconds | CPU seconds | Peak memory |\n|---|---|---|---|---|")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_study(folder, rows, options.columns)
            command = [sys.executable, "-m", "gpufeat", "evaluate", f"{folder}/table.parquet"]
            command += ["--labels", f"{folder}/labels.csv", "-o", f"{folder}/report"]
            command += ["--backend", "cpu", "--workers", str(options.workers)]
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
            seconds = time.perf_counter() - start
        if status:
            sys.exit("The evaluation failed.")
        cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
        print(f"| {rows:,} | {options.columns} | {seconds:.0f} | {cpu:.0f} | {memory:.1f} GiB |")


if __name__ == "__main__":
    main()
