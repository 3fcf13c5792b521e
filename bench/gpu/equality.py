"""Tables made from files on the GPU, against the CPU backend's."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from bench.gpu.setup import pixels_in, repeated, report
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.run import engine
from gpufeat.settings import RECIPES

POOL_BYTES, LARGE_PIXELS = 2**30, 24_000_000


def _table(folder, settings, **how):
    output = folder.with_suffix(".parquet")
    summary = extract_to_file([folder], output, settings, **how)
    table = pd.read_parquet(output)
    output.unlink()  # or the other backend would keep these rows, and compute none
    floats = table.select_dtypes(float).columns
    return summary, table.assign(**{name: table[name].to_numpy().view("i8") for name in floats})


def _compared(paths, count, settings, **how):
    """What was found, and whether that is a pass."""
    notices = []
    with tempfile.TemporaryDirectory() as scratch:
        table = partial(_table, repeated(paths, count, Path(scratch, "images")), settings)
        summary, ours = table(backend="cuda", warn=notices.append, **how)
        equal = ours.equals(table(backend="cpu")[1])
    on_device = summary.on_device
    found = (
        f"{'Equal' if equal else 'Different'}: {count:,} files, {on_device:,} decoded by the GPU"
    )
    passed = equal and on_device > 0 and not notices and not summary.failed
    return "; ".join([found, *notices]), passed


def warm_up(setup):
    """Compiles what both backends run, so that no other stage's time goes into that."""
    paths = [setup.paths(kind)[0] for kind in setup.folders]
    for recipe in setup.scale(RECIPES, ["full"]):
        _compared(paths, len(paths), setup.settings(recipe))
    return {}


def tables(setup):
    outcomes = {}
    for kind in setup.folders:
        paths = setup.paths(kind)
        count = max(len(paths), setup.scale(1000, 0))  # several lanes must be at work
        for recipe in RECIPES:
            name = f"`{recipe}` of the {kind} files, against the CPU's"
            outcomes[name] = _compared(paths, count, setup.settings(recipe))
    return report(outcomes)


def small_pool(setup):
    largest = sorted(setup.all_paths("large"), key=lambda path: -path.stat().st_size)
    paths = [p for p in largest[: setup.scale(40, 4)] if pixels_in(p, 0).size >= 3 * LARGE_PIXELS]
    if not paths:
        return {"failed": "the largest files have less than 24 MP"}
    backend = setup.backend()  # sized for the whole card, so its batches have to halve
    if setup.emulate:
        backend.xp.limit = POOL_BYTES
    else:
        backend.xp.get_default_memory_pool().set_limit(POOL_BYTES)
    choose, outcomes = engine.choose_backend, {}
    for when in setup.scale(("before", "after"), ("after",)):
        if when == "after":
            engine.choose_backend = lambda name: (backend, None) if name == "cuda" else choose(name)
        name = f"24 MP files, with the pool capped at 1 GB {when} the batches are sized"
        outcomes[name] = _compared(paths, setup.scale(300, 1), setup.settings("full"))
    return report(outcomes)


def dask_worker(setup):
    from distributed import Client, LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 0}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        client.run(setup.install)
        paths = [path for kind in setup.folders for path in setup.paths(kind)]
        count = max(len(paths), setup.scale(3000, 0))
        outcome = _compared(paths, count, setup.settings("full"), client=client)
    return report({"`full` of both kinds, by a Dask worker on the GPU": outcome})
