import sys
import time

import pytest

from bench import __main__ as dispatcher
from bench import peers, speed, timing
from bench.inputs import jpegs, write_files
from gpufeat.diagnostics.timing import describe_all
from gpufeat.errors import GpufeatError
from gpufeat.io.tables import write_table
from tests.cli.test_tools import run
from tests.tables import study


@pytest.fixture
def launched(monkeypatch):
    """gpufeat's commands run in this process, which spares their start. Their words are kept."""
    calls, process = [], timing.process

    def in_process(*words, **variables):
        if words[1:3] != ("-m", "gpufeat"):
            return process(*words, **variables)
        calls.append((list(map(str, words[3:])), variables))
        began = time.perf_counter()
        try:
            run(*words[3:])
        except GpufeatError as error:
            raise timing.FailedError(2, str(error), timing.Cost(1, 1, 1)) from error
        return timing.Cost(*[time.perf_counter() - began] * 2, 1)

    monkeypatch.setattr(timing, "process", in_process)
    monkeypatch.setattr(peers, "process", in_process)
    return calls


@pytest.fixture
def bench(monkeypatch, capsys, launched, small_searches):
    """Runs `python -m bench`, and gives its tables' cells by each row's first."""
    monkeypatch.setattr(speed, "images_per_second", _once_a_second)

    def run_bench(*words):
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            sys.exit(dispatcher.main())
        assert not ended.value.code
        run_bench.text = capsys.readouterr().out
        rows = [line[2:-2].split(" | ") for line in run_bench.text.splitlines() if line[:2] == "| "]
        return {first: cells for first, *cells in rows}

    return run_bench


def _once_a_second(engine, samples, seconds):
    return len(describe_all(engine, samples[:1]))


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("images"), jpegs(8, 200))


@pytest.fixture
def archives(tmp_path):
    """Two tables, each followed by its labels."""
    files = []
    for seed, name in enumerate(("north", "south")):
        table, labels = study(180, signal=2, seed=seed, prefix=name)
        files += [tmp_path / f"{name}.parquet", tmp_path / f"{name}.csv"]
        write_table(table, files[-2])
        labels.to_csv(files[-1], index=False)
    return files
