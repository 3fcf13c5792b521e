"""How long a large label file takes to read and join.

python -m bench.labels [--rows 500000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import gpufeat
from tests.tables import table_with_ids


def label_files(rows: int) -> dict[str, pd.DataFrame]:
    draw = np.random.default_rng(0)
    ids = [f"IMG_{number:07}" for number in range(rows)]
    lesions = draw.integers(0, rows, rows)
    kinds = np.array(["mel", "nv", "nv", "bkl", "bcc"])[lesions % 5]
    archive = {
        "image_id": ids,
        "lesion_id": [f"L{number}" for number in lesions],
        "patient_id": [f"P{number // 10}" for number in lesions],
        "dx": kinds,
        "age": draw.integers(20, 90, rows),
        "sex": draw.choice(["female", "male"], rows),
        "size_mm": draw.uniform(1, 20, rows).round(2),
    }
    one_hot = pd.get_dummies(kinds, dtype=float).assign(image=ids)
    return {
        "two columns": pd.DataFrame({"image": ids, "dx": kinds}),
        "an archive's metadata": pd.DataFrame(archive),
        "one-hot": one_hot,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    for name, labels in label_files(parser.parse_args().rows).items():
        table = table_with_ids(labels.filter(like="image").iloc[:, 0])
        with tempfile.TemporaryDirectory() as folder:
            labels.to_csv(path := Path(folder) / "labels.csv", index=False)
            start = time.process_time()
            gpufeat.load_dataset(table, path)
        print(f"{name}: {time.process_time() - start:.1f} CPU seconds")


if __name__ == "__main__":
    main()
