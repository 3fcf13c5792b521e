"""What other processes compile for a first run."""

import subprocess

from numba.core import event

import gpufeat
from gpufeat.backends.cpu import percolation, statistics, zones
from gpufeat.prepare import outline
from gpufeat.run import warm_up
from gpufeat.settings import FAMILY_NAMES, Settings
from gpufeat.synthetic import draw_lesion


def test_a_run_needs_the_signatures_that_were_compiled_ahead():
    loops = percolation._fire_durations, statistics._moments, zones._zones, outline._measure_batch
    gpufeat.extract(draw_lesion(0).pixels, size=64, backend="cpu")
    needed = [set(loop.signatures) for loop in loops]
    warm_up.warm_up(FAMILY_NAMES)
    assert all(needed)
    assert [set(loop.signatures) for loop in loops] == needed


def test_processes_start_with_the_first_compilation_and_end_with_the_run(monkeypatch):
    started, start = [], subprocess.Popen

    def recorded(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    with warm_up.compiling_ahead(Settings.of(), 4):
        assert not started
        with event.trigger_event("numba:compile"):
            assert [child.poll() for child in started] == [None, None]
    assert None not in [child.poll() for child in started]
