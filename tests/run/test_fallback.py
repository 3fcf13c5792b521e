"""What follows when a GPU differs from the CPU or fails: none of its rows stays anywhere."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpufeat
from bench.gpu import faults
from bench.gpu.fault_list import Edit, Failure
from gpufeat.cli import app
from gpufeat.errors import GpufeatError
from gpufeat.extraction.checkpoint import Checkpoint
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.io.tables import read_table
from gpufeat.run.cross_check import CrossCheck
from gpufeat.run.fallback import DeviceFault
from gpufeat.settings import Settings
from tests.image_files import encoded, picture, put, spot
from tests.jpeg_files import jpeg

QUICK = {"features": "ks", "clean": False, "size": 32}
SETTINGS = Settings.of(**QUICK)
FILES = 40  # four batches

WRONG = Edit("from the start", "ks.cu", "lane(), total)", "lane(), total + 1)")
LATE = WRONG._replace(from_launch=1)  # a batch of wrong rows passes before one is checked
DECODER = Edit("4:2:0 alone", "resize.cu", "sum + 8 -", "sum + 2 -")
STICKY = Failure("an illegal address", "ring_distances", 2, sticky=True)
NONE = STICKY._replace(from_launch=10**9)


@pytest.fixture
def folder(tmp_path):
    for n in range(FILES):
        put(tmp_path / "in" / f"{n:02}.jpg", jpeg(picture(n), "420" if n == 29 else "444"))
    return tmp_path / "in"


@contextmanager
def gpu_with(fault):
    """One lane, so that the batches meet the fault in their order."""
    with (
        faults.broken(fault, faults.Emulated()) as device,
        patch.multiple("gpufeat.backends.cuda.backend", MIN_LANES=1, MAX_LANES=1),
    ):
        yield device


def extract(folder, said=None, settings=SETTINGS, **options):
    say = (lambda _: None) if said is None else said.append
    return extract_to_file([folder], folder.parent / "t.parquet", settings, say=say, **options)


def assert_the_cpus_table(folder):
    expected = gpufeat.extract(folder, backend="cpu", **QUICK)
    table = read_table(folder.parent / "t.parquet")
    pd.testing.assert_frame_equal(table, expected, check_exact=True)


def interrupt(folder, after, **options):
    def stop(done, total):
        if done >= after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(folder, progress=stop, **options)


def checkpointed(folder):
    return [
        name
        for block in Checkpoint(folder.parent / "t.parquet").read_blocks()
        for name in block.rows.id
    ]


def test_the_summary_counts_the_checked_rows(folder):
    words = ["extract", folder, "-o", folder.parent / "t.csv", "--features", "ks", "--no-clean"]
    with gpu_with(NONE):
        output = CliRunner().invoke(app, [*map(str, words), "--size", "32"]).output
    assert "Checked:     10 rows against the CPU" in output  # 8, the other layout, and the last


@pytest.mark.parametrize(
    ("fault", "reason"), [(LATE, "29.jpg differs from the CPU's in ks_"), (STICKY, "illegal")]
)
def test_auto_finishes_on_the_cpu(folder, fault, reason):
    with gpu_with(fault):
        summary = extract(folder, said := [])
    assert len(said) == 1 and reason in said[0] and "again on the CPU" in said[0]
    assert (summary.device, summary.computed, summary.checked) == ("cpu", FILES, 0)
    assert_the_cpus_table(folder)


@pytest.mark.parametrize("backend", ["auto", "cuda"])
def test_a_wrong_decoder_gives_way_to_the_hosts(folder, backend):
    with gpu_with(DECODER):
        summary = extract(folder, said := [], backend=backend)
    assert len(said) == 1 and "29.jpg" in said[0] and "the host decoding" in said[0]
    assert (summary.device, summary.on_device, summary.computed) == ("cuda (emulated)", 0, FILES)
    assert_the_cpus_table(folder)


def test_a_run_steps_down_twice(folder):
    with gpu_with(Failure("no decoder", "unstuff", 0, sticky=False)) as device:
        device.sources = faults.edited_sources(WRONG)
        extract(folder, said := [])
    assert ["again on the CPU" in notice for notice in said] == [False, True]
    assert_the_cpus_table(folder)


def test_cuda_stops_and_withdraws_an_interrupted_runs_rows_but_not_the_cpus(folder):
    interrupt(folder, 1, backend="cpu", workers=8)
    by_the_cpu = checkpointed(folder)
    with gpu_with(WRONG), patch.object(CrossCheck, "compare", lambda *_: 0):
        interrupt(folder, 1)
    assert FILES > len(checkpointed(folder)) > len(by_the_cpu) > 0
    with gpu_with(WRONG), pytest.raises(GpufeatError, match=r'discarded\. Use `backend="cpu"`'):
        extract(folder, backend="cuda")
    assert checkpointed(folder) == by_the_cpu
    assert not (folder.parent / "t.parquet").exists()
    assert extract(folder, backend="cpu").computed == FILES - len(by_the_cpu)
    assert_the_cpus_table(folder)


def test_saved_masks_are_withdrawn(folder):
    for n in range(FILES):
        put(folder.parent / "given" / f"{n:02}.png", encoded(spot()))
    settings = Settings.of(features="shape", clean=False, size=32, given_masks=True)
    saved, fault = folder.parent / "saved", Edit("", "transfers.cu", "row[x]", "row[x] && y != 9")
    options = {"masks": folder.parent / "given", "save_masks": saved, "backend": "cuda"}
    with gpu_with(fault), patch.object(CrossCheck, "compare", lambda *_: 0):
        interrupt(folder, 1, settings=settings, **options)
    assert list(saved.glob("*.png"))
    with gpu_with(fault), pytest.raises(DeviceFault):
        extract(folder, settings=settings, **options)
    assert not list(saved.glob("*.png"))


def test_results_in_memory(folder):
    arrays = [picture(n) for n in range(FILES)]
    expected = gpufeat.FeatureExtractor(backend="cpu", **QUICK).transform(arrays)
    with gpu_with(LATE), pytest.warns(RuntimeWarning, match="image 39 differs"):
        found = gpufeat.FeatureExtractor(**QUICK).transform(arrays)
    assert np.array_equal(found, expected)


def test_the_next_run_in_a_process_whose_gpu_has_failed(folder):
    with gpu_with(NONE) as device:
        device.lost = True
        assert extract(folder, said := []).device == "cpu"
        assert "unusable" in said[0]
        with pytest.raises(GpufeatError, match="has failed in this process"):
            gpufeat.extract(folder, backend="cuda", **QUICK)


def test_a_file_that_changes_during_the_run_is_no_fault(folder):
    compare = CrossCheck.compare

    def after_a_change(*arguments):
        put(folder / "00.jpg", jpeg(picture(99), "444"))
        return compare(*arguments)

    with gpu_with(NONE), patch.object(CrossCheck, "compare", after_a_change):
        assert extract(folder, said := []).checked == 9
    assert not said


def test_dask_workers_check_each_run(folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("gpufeat.run.cluster._GPU_BATCH", 10)
    options = {
        "processes": False,
        "dashboard_address": "127.0.0.1:0",
        "protocol": "tcp",
        "host": "127.0.0.1",
    }
    with distributed.Client(
        n_workers=1, threads_per_worker=1, set_as_default=False, **options
    ) as c:
        with gpu_with(NONE):
            for _ in range(2):
                assert extract(folder, client=c).checked >= 9
                (folder.parent / "t.parquet").unlink()
        with gpu_with(LATE):
            assert extract(folder, said := [], client=c).device == "cpu on Dask"
    assert "29.jpg differs" in said[0]
    assert_the_cpus_table(folder)
