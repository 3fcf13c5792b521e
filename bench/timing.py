"""What a call or a process costs."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
COSTS = "Seconds", "CPU seconds", "Peak memory"
# A child's peak memory starts at its parent's, so a small process stands between the two.
_STOPWATCH = """
import os, sys, time
began, silent = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silent)
_, status, used = os.wait4(child, 0)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # of the largest process

    def cells(self) -> list[str]:
        return [f"{self.seconds:.2f}", f"{self.cpu_seconds:.2f}", f"{self.megabytes:,.0f} MB"]


class FailedError(Exception):
    def __init__(self, status: int, message: str, cost: Cost) -> None:
        super().__init__(f"The command ended with status {status}.\n{message}")
        self.status, self.message, self.cost = status, message, cost


def process(*words: object, checkout: Path = ROOT, **variables: str) -> Cost:
    """It runs in the checkout, so paths must be absolute."""
    ended = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, *map(str, words)],
        check=False,
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout.resolve())} | variables,
        capture_output=True,
        text=True,
    )
    if not ended.stdout:
        sys.exit(f"{words[0]} could not be started.\n{ended.stderr}")
    cost = Cost(*map(float, ended.stdout.split()))
    if ended.returncode:
        raise FailedError(ended.returncode, ended.stderr, cost)
    return cost


def command(*words: object, checkout: Path = ROOT, **variables: str) -> Cost:
    return process(sys.executable, "-m", "gpufeat", *words, checkout=checkout, **variables)


def seconds(work: Callable[[], object], rounds: int = 1) -> float:
    """The best of the rounds, in this process."""
    took = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        took.append(time.perf_counter() - began)
    return min(took)


def in_turns(sides: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Each side's best. They take turns, so that a busy spell does not fall on one alone."""
    turns = [{name: work() for name, work in sides.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in sides}
