"""The GPU tests, and the same operations under compute-sanitizer."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def _pytest(setup, *arguments, under=()):
    chosen = ["-m", "not gpu", "-k", "alone or ks.cu"] if setup.emulate else ["-m", "gpu"]
    done = subprocess.run(
        [*under, sys.executable, "-m", "pytest", "-q", "--tb=short", *arguments, *chosen],
        capture_output=True,
        text=True,
        env=os.environ | {"GPUFEAT_TEST_IMAGES": str(setup.folder.resolve())},
    )
    print(done.stdout, done.stderr, file=sys.stderr)
    verdict = [line.strip("= ") for line in done.stdout.splitlines()[-(2 if under else 1) :]]
    clean = done.returncode == 0 and "passed" in " ".join(verdict)
    return "; ".join(verdict), clean


def _report(outcomes):
    failures = [name for name, (_, clean) in outcomes.items() if not clean]
    lines = {name: verdict for name, (verdict, _) in outcomes.items()}
    return lines | ({"failed": f"{', '.join(failures)}: {lines}"} if failures else {})


def gpu_tests(setup):
    rounds = setup.scale(20, 1)
    outcome = _pytest(setup, "tests/cuda", f"--rounds={rounds}", "-n", str(setup.scale(4, 0)))
    return _report({f"pytest -m gpu, {rounds} rounds": outcome})


def sanitizers(setup):
    def run(tool):
        # Importing cuCIM makes one failed driver call. Any of ours would raise in CuPy.
        flags = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        under = setup.scale(["compute-sanitizer", *flags], [])
        tests = ["test_each_operation", "test_a_ragged_batch"][: 2 if tool == "memcheck" else 1]
        return _pytest(setup, *(f"tests/cuda/test_equality.py::{t}" for t in tests), under=under)

    tools = ("memcheck", "racecheck", "synccheck")
    with ThreadPoolExecutor() as pool:
        return _report(dict(zip(tools, pool.map(run, tools), strict=True)))
