"""The GPU tests and the JPEG decoder's, and the same under compute-sanitizer."""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.gpu.setup import repeated, report

SANITIZERS = ("memcheck", "racecheck", "synccheck")
# A run in which nothing was tested, or no file took the kernels, is no pass.
_PASSED = re.compile(r"\d+ passed|^device [1-9]\d*, host \d+, different 0$", re.MULTILINE)


def _run(setup, *arguments, under=()):
    """The last lines that a module prints, and whether it passed."""
    images = setup.paths("small")[0].parent
    done = subprocess.run(
        [*under, sys.executable, "-m", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"GPUFEAT_TEST_IMAGES": str(images)},
    )
    print(done.stdout, done.stderr)
    verdict = "; ".join(
        line.strip("= ") for line in done.stdout.splitlines()[-2 if under else -1 :]
    )
    return verdict, done.returncode == 0 and bool(_PASSED.search(done.stdout))


def _pytest(setup, *arguments, under=()):
    chosen = setup.scale(["-m", "gpu"], ["-m", "not gpu", "-k", "jpeg_blocks.cu and each_op"])
    return _run(setup, "pytest", "-q", "--tb=short", *arguments, *chosen, under=under)


def _jpeg(setup, *arguments, under=()):
    return _run(setup, "bench.jpeg", *arguments, *setup.scale([], ["--emulate"]), under=under)


def gpu_tests(setup):
    rounds = setup.scale(10, 1)
    outcome = _pytest(setup, "tests/backends/cuda", f"--rounds={rounds}", "-n", setup.scale(6, 0))
    return report({f"`pytest -m gpu`, each comparison {rounds} times": outcome})


def decoder(setup):
    damaged, outcomes = setup.scale(20_000, 40), {}
    for kind in setup.folders:
        with tempfile.TemporaryDirectory() as scratch:
            paths = setup.paths(kind)
            folder = repeated(paths, len(paths), Path(scratch, kind))
            outcomes[f"Pixels of the {kind} files"] = _jpeg(setup, folder)
    outcomes[f"Pixels of {damaged:,} damaged files"] = _jpeg(setup, "--damaged", damaged)
    return report(outcomes)


def sanitizers(setup):
    damaged, equality = setup.scale(1000, 8), "tests/backends/cuda/test_equality.py"

    def run(tool, what):
        # Importing cuCIM makes one failed driver call. Any of ours would raise in CuPy.
        flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        under = setup.scale(["compute-sanitizer", *flags], [])
        if what != "every operation":
            return _jpeg(setup, "--damaged", damaged, under=under)
        tests = ["test_each_operation", "test_a_ragged_batch"][: 2 if tool == "memcheck" else 1]
        return _pytest(setup, *(f"{equality}::{test}" for test in tests), under=under)

    with ThreadPoolExecutor(setup.scale(6, 1)) as pool:
        runs = {
            f"`{tool}`, {what}": pool.submit(run, tool, what)
            for tool in SANITIZERS
            for what in ("every operation", f"{damaged:,} damaged JPEG files")
        }
        return report({name: running.result() for name, running in runs.items()})
