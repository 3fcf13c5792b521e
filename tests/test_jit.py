"""What follows from a compilation: its time is counted, and the first one is announced."""

import subprocess
import sys
from types import SimpleNamespace

import numba
import pytest

from gpufeat import jit
from gpufeat.first_run import on_first_compilation


def uncompiled():
    return numba.njit(lambda: 7)


def test_the_clock_runs_only_while_something_compiles_and_counts_overlaps_once(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("numba.core.event.timer", lambda: clock.now)
    before, function = jit.compiling_seconds(), uncompiled()

    @numba.extending.overload(slow := lambda: None)
    def _takes_ten_seconds_to_compile():
        clock.now += 10
        return lambda: 7

    assert numba.njit(lambda: slow())() == function() == 7
    clock.now += 100
    assert function() == 7
    with jit.compiling(), jit.compiling():
        clock.now += 1
    assert jit.compiling_seconds() - before == pytest.approx(11)


def test_only_the_first_compilation_within_the_block_is_announced():
    said, known = [], uncompiled()
    known()
    with on_first_compilation(lambda: said.append("never")):
        known()
    with on_first_compilation(lambda: said.append("once")):
        uncompiled()()
        uncompiled()()
    assert said == ["once"]


def test_the_notice_of_a_first_run_needs_no_numba():
    code = """
import sys
from gpufeat.first_run import on_first_compilation
with on_first_compilation(print):
    print("numba" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
