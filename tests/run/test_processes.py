import time
from contextlib import closing

import numpy as np
import pytest

from gpufeat import workers
from gpufeat.run import engine, processes, worker_pool
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.items import find_items
from gpufeat.run.rows import joined
from gpufeat.run.runner import EngineFacts, Job
from gpufeat.run.threads import ThreadRunner
from gpufeat.settings import Settings
from tests.image_files import fill, picture, put
from tests.test_workers import workers_of

SETTINGS = Settings.of(features="ks", clean=False, size=0)


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    """One is cut short, and one is too large for a process."""
    folder = tmp_path_factory.mktemp("in")
    fill(folder, 30)
    put(folder / "0017.png", b"cut")
    put(folder / "0023b.bmp", picture(0, (1000, 1100)))
    return find_items([folder], None).items * 20


@pytest.fixture
def eager(monkeypatch):
    """Every job counts as long, and its threads wait until the two processes are ready."""
    workers._stop_spare()
    monkeypatch.setattr(processes, "_is_long", lambda *_: True)
    monkeypatch.setattr(worker_pool, "MOST_PROCESSES", 2)
    start = processes.ProcessRunner._start

    def start_and_wait(self, planned, trial, idle, stack):
        pool = start(self, planned, trial, idle, stack)
        while idle.qsize() < len(planned.environments):
            time.sleep(0.05)
        return pool

    monkeypatch.setattr(processes.ProcessRunner, "_start", start_and_wait)


def assert_as_on_threads(blocks, items):
    found = joined(blocks)
    expected = joined(list(ThreadRunner(Job(SETTINGS, "cpu")).blocks(items[:31])))
    times = len(items) // 31
    assert found.rows.tolist() == expected.rows.tolist() * times
    assert found.values.tobytes() == np.tile(expected.values, (times, 1)).tobytes()


@pytest.mark.parametrize("killed", [0, 1, 2])
def test_processes_give_the_threads_rows_even_if_some_die(eager, items, killed):
    runner = processes.ProcessRunner(Job(SETTINGS, "cpu", workers=6))
    with closing(runner.blocks(items)) as blocks:
        first = [next(blocks), next(blocks)]
        started = workers_of()
        assert len(started) == 2
        for process in started[:killed]:
            process.kill()
        assert_as_on_threads([*first, *blocks], items)
    assert runner.facts.device == "cpu, on 2 processes"
    assert bool(runner.facts.notice) == bool(killed)
    assert not workers_of()


def test_a_small_job_starts_no_process(items, monkeypatch):
    monkeypatch.delattr(processes, "Worker")
    runner = processes.ProcessRunner(Job(SETTINGS, "cpu", workers=16))
    assert len(joined(list(runner.blocks(items[:8]))).rows) == 8
    assert runner.facts.device == "cpu"


@pytest.mark.parametrize(
    ("cores", "size", "expected"),
    [(4, 600, (0, 1)), (16, 600, (16, 1)), (128, 600, (32, 4)), (16, 4000, (0, 1))],
)
def test_how_many_processes(items, monkeypatch, cores, size, expected):
    monkeypatch.setattr(worker_pool, "_MEMORY_A_PROCESS", 1)
    job = Job(Settings.of(size=size), workers=cores)
    planned = worker_pool.plan_pool(job, EngineFacts("cpu", None, cores), items)
    assert (planned.size, planned.job.workers) == expected


ON_AN_EMULATED_CARD = """
import os
from gpufeat.run import engine
from tests.emulator.device import emulated_backend
backend = emulated_backend()
engine.choose_backend = lambda wanted: (backend, None)
run = backend.device.run
def noted(*launch):
    with open(os.path.join({folder!r}, os.environ["CUDA_VISIBLE_DEVICES"]), "a") as log:
        log.write(".")
    run(*launch)
backend.device.run = noted
"""


def test_every_gpu_takes_part(eager, items, tmp_path, monkeypatch):
    from tests.emulator.device import emulated_backend

    program = ON_AN_EMULATED_CARD.format(folder=str(tmp_path)) + workers.PROGRAM
    monkeypatch.setattr(workers, "PROGRAM", program)
    monkeypatch.setattr(worker_pool, "other_gpus", lambda: ["1", "2"])
    monkeypatch.setattr(worker_pool, "_GPU_TASK", 8)
    own = emulated_backend()
    own.batch_images = own.least_images = 4
    small = [item for item in items[:93] if item.image.id != "0023b"]
    with monkeypatch.context() as patch:
        patch.setattr(engine, "choose_backend", lambda wanted: (own, None))
        runner = processes.ProcessRunner(Job(SETTINGS, workers=3))
    found = joined(list(runner.blocks(small)))
    expected = joined(list(ThreadRunner(Job(SETTINGS, "cpu")).blocks(small)))
    assert found.values.tobytes() == expected.values.tobytes()
    assert runner.facts.device.endswith("and 2 more GPUs")
    assert runner.facts.notice is None
    assert all(len((tmp_path / card).read_text()) > 6 for card in "12")


def test_a_fault_on_another_gpu_ends_the_attempt(eager, items, tmp_path, monkeypatch):
    from tests.emulator.device import emulated_backend

    late = """
from gpufeat.backends.cuda.sources import source_of
def wrong(*launch):
    if backend.device.calls["launch"] > 8:
        backend.device.sources["ks.cu"] = source_of("ks.cu").replace(", total)", ", total + 1)")
    run(*launch)
backend.device.run = wrong
"""
    program = ON_AN_EMULATED_CARD.format(folder=str(tmp_path)) + late + workers.PROGRAM
    monkeypatch.setattr(workers, "PROGRAM", program)
    monkeypatch.setattr(worker_pool, "other_gpus", lambda: ["1"])
    own = emulated_backend()
    own.batch_images = own.least_images = 4
    monkeypatch.setattr(engine, "choose_backend", lambda wanted: (own, None))
    runner = processes.ProcessRunner(Job(SETTINGS, workers=2))
    with pytest.raises(DeviceFault, match="differs from the CPU's"):
        list(runner.blocks([item for item in items[:62] if item.image.id != "0023b"]))
    assert not workers_of()
