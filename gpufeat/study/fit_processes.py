"""Starting the processes that fit folds. This module imports little, so that they start early."""

from collections.abc import Iterable
from pathlib import Path

from joblib import cpu_count

from gpufeat.workers import start_workers

_LARGE_TABLES = 4_000_000  # bytes, or about 1,000 rows, whose folds are sure to get processes


def start_fit_workers(
    tables: Iterable[Path], workers: int | None, fits: int, compare: bool = False
) -> None:
    """Have the processes import what a fit needs, while the caller reads the tables.

    A comparison fits forests, which get processes however small the tables are.
    """
    count = min(workers or cpu_count(), fits)
    size = sum(path.stat().st_size for path in tables if path.is_file())
    if count > 1 and (compare or size > _LARGE_TABLES):
        start_workers(count, "gpufeat.study.crossvalidation", "gpufeat.learn.boosting")
