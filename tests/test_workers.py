"""Worker processes: their results, their errors, and that none outlives its parent."""

import operator
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from gpufeat import workers
from gpufeat.errors import GpufeatError, command_line, whole_number
from gpufeat.workers import Worker, WorkerError, map_in_workers, start_workers


@pytest.fixture(autouse=True)
def no_spare_workers():
    workers._stop_spare()
    yield
    workers._stop_spare()


def workers_of(pid=None):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error, OSError):  # it is just starting or ending
            if any("import serve" in word for word in child.cmdline()):
                found.append(child)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def row_sum(shared, row):
    print("This must not get among the replies.")
    return {name: array[row].sum() for name, array in shared.items()}


def process_id(_shared, _task):
    return os.getpid()


def die_or_sleep(_shared, task):
    time.sleep(600 * task)
    os.kill(os.getpid(), 9)


@pytest.mark.parametrize("processes", [1, 3])
def test_results_come_in_order_whatever_the_arrays_layout(processes, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    values = np.random.default_rng(0).random((20, 7))
    shared = {
        "bytes": np.ones((21, 1), np.uint8),
        "rows": values,
        "columns": np.asfortranarray(values),
        "strided": values[:, ::2],
        "objects": values.astype(object),
        "empty": values[:, :0],
    }
    found = list(map_in_workers(row_sum, shared, range(20), processes))
    assert found == [row_sum(shared, row) for row in range(20)]
    workers._stop_spare()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="counts the bytes that a process has read")
def test_a_large_array_is_sent_neither_for_each_task_nor_for_each_worker():
    def bytes_read_for(array):
        before = sum(worker.io_counters().read_chars for worker in workers_of())
        assert list(map_in_workers(operator.getitem, array, range(8), 2)) == list(range(8))
        return sum(worker.io_counters().read_chars for worker in workers_of()) - before

    assert bytes_read_for(np.arange(8)) > 100_000  # the imports
    assert bytes_read_for(np.arange(2_000_000)) < 100_000


def test_workers_that_started_early_are_used_and_dead_ones_replaced():
    start_workers(2, "json")
    early = {worker.process.pid for worker in workers._spare}
    assert len(early) == 2
    assert set(map_in_workers(process_id, None, range(8), 2)) == early
    dead = next(iter(workers._spare)).process
    dead.kill()
    dead.wait()
    later = set(map_in_workers(process_id, None, range(8), 2))
    assert later & early == early - {dead.pid}


def test_spare_workers_end_after_a_while(monkeypatch):
    monkeypatch.setattr(workers, "_SPARE_SECONDS", 0)
    assert len(set(map_in_workers(process_id, None, range(4), 2))) == 2
    wait_until(lambda: not workers_of())


def test_a_killed_worker_is_an_error_that_ends_the_others():
    with pytest.raises(WorkerError, match=r"ended with (signal|status) 9.*lower `workers`"):
        list(map_in_workers(die_or_sleep, None, [0, 1, 1, 1], 2))
    assert not workers_of()


def test_errors_are_raised_in_the_parent_and_name_options_as_it_does():
    with Worker() as worker:
        with pytest.raises(GpufeatError, match=r"^`workers` must be"):
            worker.call(whole_number, 0, "--workers", 1)
        with command_line(), pytest.raises(GpufeatError, match=r"^--workers must be"):
            worker.call(whole_number, 0, "--workers", 1)
        with pytest.raises(AttributeError) as caught:
            worker.call(row_sum, None, 0)
        assert "in row_sum" in caught.value.__notes__[0]


def test_what_a_worker_printed_before_it_died_is_shown():
    expected = r"(?s)status 1.*No module named 'absent'"
    with Worker(imports=["absent"]) as worker, pytest.raises(WorkerError, match=expected):
        worker.call(int)


# No script has a main guard, and each would run for many minutes.
PREAMBLE = """
import signal, numpy, gpufeat
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
print("began", flush=True)
"""
SCRIPTS = {
    "extract": """
from gpufeat.run import worker_pool
worker_pool.MOST_PROCESSES = 2
images = [numpy.zeros((400, 400, 3), "u1")] * 200_000
gpufeat.extract(images, features="ks", clean=False, backend="cpu", workers=6)
""",
    "evaluate": """
from tests.tables import study
gpufeat.evaluate(*study(3000), classifier="rf", repeats=50, backend="cpu", workers=2)
""",
    "sleep": """
from gpufeat.workers import map_in_workers
from tests.test_workers import die_or_sleep
list(map_in_workers(die_or_sleep, None, [1, 1], 2))
""",
}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("stop", ["interrupt", "kill"])
def test_no_worker_outlives_a_script(tmp_path, script, stop):
    if stop == "interrupt" and sys.platform == "win32":
        pytest.skip("Windows sends Ctrl-C only to a whole console")
    (file := tmp_path / "script.py").write_text(PREAMBLE + SCRIPTS[script])
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, file], env=environment, **pipes) as parent:

        def both_are_past_their_start():
            assert parent.poll() is None
            return sum(w.memory_info().rss > 30e6 for w in workers_of(parent.pid)) == 2

        try:
            wait_until(both_are_past_their_start)
            started = workers_of(parent.pid)
            parent.send_signal(signal.SIGINT) if stop == "interrupt" else parent.kill()
            assert parent.stdout.read().split() == [b"began"]
        finally:
            parent.kill()
    wait_until(lambda: not any(map(is_alive, started)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
