"""What other processes compile for a first run."""

import numba

import gpufeat
from gpufeat.backends.cpu import percolation, statistics, zones
from gpufeat.prepare import outline
from gpufeat.run import warm_up
from gpufeat.settings import FAMILY_NAMES, Settings
from gpufeat.synthetic import draw_lesion
from gpufeat.workers import Worker


def signatures():
    loops = percolation.fire_durations, statistics._moments, zones._zones, outline._measure_batch
    return [set(map(str, loop.signatures)) for loop in loops]


def extract():
    gpufeat.extract(draw_lesion(0).pixels, size=64, backend="cpu", workers=1)


def test_a_run_needs_just_the_signatures_that_were_compiled_ahead():
    with Worker() as fresh:  # other tests have compiled the loops of this process
        assert not any(fresh.call(signatures))
        fresh.call(warm_up.warm_up, FAMILY_NAMES)
        ahead = fresh.call(signatures)
        assert all(ahead)
        fresh.call(extract)
        assert fresh.call(signatures) == ahead


def test_workers_share_the_families_from_the_first_compilation_to_the_runs_end(monkeypatch):
    started, send = {}, Worker.send

    def recorded(worker, function, families):
        assert function is warm_up.warm_up
        started[worker.process] = families
        send(worker, function, families)

    monkeypatch.setattr(Worker, "send", recorded)
    with warm_up.compiling_ahead(Settings.of(), 4):
        assert not started
        numba.njit(lambda: 0)()
        assert [process.poll() for process in started] == [None, None]
    assert None not in [process.poll() for process in started]
    shared = [name for families in started.values() for name in families]
    assert sorted(shared) == sorted(Settings.of().families)
