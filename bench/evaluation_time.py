"""How long `gpufeat evaluate` takes with its defaults, as the table grows.

python -m bench.evaluation_time --rows 10000 100000 [--studies default multiclass split ...]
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

STUDIES = {
    "default": [],
    "multiclass": ["--multiclass", "--label-column", "kind"],
    "split": ["--split", "split"],
    "leave-out": ["--leave-out", "hospital"],
    "with": ["--with", "age"],
}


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
    kinds = np.digitize(risk, np.quantile(risk, [0.46, 0.55, 0.64, 0.73, 0.82, 0.91]))
    labels |= {
        "kind": np.array(list("abcdefg"))[kinds],
        "split": np.where(lesion % 4, "train", "test"),
        "hospital": lesion % 5,
        "age": (50 + 10 * traits[:, -1]).round(),
    }
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index=False)


def cost(*arguments: object) -> str:
    command = [sys.executable, "-m", "gpufeat", *map(str, arguments)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("The command failed.")
    cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    return f"{time.perf_counter() - start:.0f} | {cpu:.0f} | {memory:.1f} GiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--columns", type=int, default=600)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=["default"])
    options = parser.parse_args()

    print("| Study | Rows | Seconds | CPU seconds | Peak memory |\n|---|---|---|---|---|")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_study(folder, rows, options.columns)
            common = [folder / "table.parquet", "--labels", folder / "labels.csv"]
            common += ["--backend", "cpu", "--workers", options.workers]
            for study in options.studies:
                spent = cost("evaluate", *common, *STUDIES[study], "-o", folder / study)
                print(f"| {study} | {rows:,} | {spent} |", flush=True)
            report = folder / options.studies[0]
            print(f"| compare | {rows:,} | {cost('compare', report, report)} |", flush=True)


if __name__ == "__main__":
    main()
