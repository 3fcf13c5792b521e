"""Starting the processes that fit folds. This module imports little, so that they start early."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from gpufeat.study.interrupts import interrupts_held

_LARGE_TABLES = 4_000_000  # bytes, or about 1,000 rows, whose folds are sure to get processes


@contextmanager
def starting_early(tables: Iterable[Path], workers: int | None, fits: int) -> Iterator[None]:
    """While the block reads the tables, joblib's processes import what a fit needs."""
    count = min(workers or cpu_count(), fits)
    if count < 2 or sum(path.stat().st_size for path in tables if path.is_file()) < _LARGE_TABLES:
        yield
        return
    with interrupts_held():
        started = Parallel(count, return_as="generator")(delayed(_load)() for _ in range(count))
    try:
        yield
    finally:
        list(started)


def _load() -> None:
    import_module("gpufeat.study.crossvalidation")
    import_module("gpufeat.learn.boosting")
