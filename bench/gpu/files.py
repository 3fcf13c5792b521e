"""Files a second for the whole job: finding, hashing, decoding, checkpoints and the table."""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from bench.gpu.setup import JOBS, repeated, with_failures
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.run.engine import usable_cores

SECONDS = 12  # at least, so that worker processes have begun before the first fifth of a run ends


def rates(backend, cores, setup):
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    seconds, jobs, notices = setup.scale(SECONDS if cores != 1 else 4, 0), {}, []
    for kind, recipe in JOBS:
        paths = setup.paths(kind)
        count, is_warm = setup.scale(usable_cores() * (64 if backend == "cuda" else 8), 2), False
        while True:
            result = _run(paths, count, setup.settings(recipe), backend, notices)
            if is_warm and count / result["whole"] >= seconds:
                break
            count = min(max(int(1.5 * seconds * result["whole"]), count), 16 * count)
            is_warm = True
        jobs[f"{kind} {recipe}"] = result
    return with_failures({"cores": usable_cores(), "jobs": jobs}, sorted(set(notices)))


def with_host_decoding(cores, setup):
    """The GPU only counts. Beside `rates`, this tells whether its decoder earns its place."""
    with patch("gpufeat.run.engine.Feeder", lambda *_: None):
        result = rates("cuda", cores, setup)
    assert not any(job["decoded_on_device"] for job in result["jobs"].values())
    return result


def _run(paths, count, settings, backend, notices):
    marks = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = repeated(paths, count, Path(scratch, "images"))
        started, used = time.perf_counter(), time.process_time()
        summary = extract_to_file(
            [folder],
            Path(scratch, "table.parquet"),
            settings,
            backend=backend,
            warn=notices.append,
            progress=lambda done, _: marks.append((done, time.perf_counter())),
        )
        ended, used = time.perf_counter(), time.process_time() - used
    assert (summary.computed, summary.failed) == (count, 0), summary
    # Steady: from the end of the first fifth, when every lane has its memory.
    done, since = max((mark for mark in marks if mark[0] <= count / 5), default=(0, started))
    return {
        "count": count,
        "device": summary.device,
        "decoded_on_device": summary.on_device,
        "whole": count / (ended - started),
        "steady": (count - done) / (ended - since),
        "main_process_cpu_us": 1e6 * used / count,
    }
