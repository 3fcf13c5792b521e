"""Batching and the choice of backend."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpufeat
from gpufeat.backends import choice
from gpufeat.diagnostics.timing import describe_all
from gpufeat.errors import GpufeatError
from gpufeat.run.batching import LEAST_WEIGHT, MemoryGate
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests.patterns import hard_cases, noise


def test_batch_size_order_and_workers_change_no_bit():
    images = [draw_lesion(seed, (90 + seed, 130)).pixels for seed in range(12)]
    samples = list(map(Sample, [*images, *hard_cases().values()]))
    expected = describe_all(Engine(Settings.of(), "cpu", 1), samples)
    for workers, batch in ((1, 1), (3, 2), (2, 7)):
        order = np.random.default_rng(batch).permutation(len(samples))
        engine = Engine(Settings.of(), "cpu", workers)
        engine.backend.batch_images = batch
        found = describe_all(engine, [samples[k] for k in order])
        assert found.tobytes() == expected[order].tobytes()
    assert not np.isinf(expected).any()


def test_a_stream_keeps_order_and_reads_only_a_little_ahead():
    engine, loaded = Engine(Settings.of("kruk2015", "ks", clean=False), "cpu", 2), []

    def load(number):
        loaded.append(number)
        return number, Sample(noise(20, 20, number)) if number % 3 else None

    stream = engine.stream(range(100_000), load)
    block = next(stream)
    stream.close()
    assert block.rows.tolist() == list(range(len(block.rows)))
    assert np.isnan(block.values[:, 0]).tolist() == [n % 3 == 0 for n in block.rows]
    assert len(loaded) < 1000


@pytest.fixture
def machine(monkeypatch):
    def pretend(driver, packages=()):
        choice.find_gpu.cache_clear()
        monkeypatch.setattr(choice, "driver_version", lambda: driver)
        monkeypatch.setattr(choice, "find_spec", lambda name: name in packages or None)

    yield pretend
    choice.find_gpu.cache_clear()


def test_without_a_gpu_auto_is_silent_and_cuda_refuses(machine):
    machine(None)
    backend, notice = choice.choose_backend("auto")
    assert (backend.name, notice) == ("cpu", None)
    with pytest.raises(GpufeatError, match="no NVIDIA GPU"):
        choice.choose_backend("cuda")


@pytest.mark.parametrize(
    ("driver", "packages", "reason"),
    [(11, (), "update"), (12, (), r"CuPy.*\[cuda12\]"), (13, ["cupy"], r"cuCIM.*\[cuda13\]")],
)
def test_an_unusable_gpu_is_explained(machine, driver, packages, reason):
    machine(driver, packages)
    backend, notice = choice.choose_backend("auto")
    assert backend.name == "cpu"
    with pytest.raises(GpufeatError, match=reason) as refusal:
        choice.choose_backend("cuda")
    assert notice.removeprefix("A GPU is there but unusable: ") in str(refusal.value)


def test_old_cards_are_sent_to_cuda_12_and_windows_to_wsl(machine, monkeypatch):
    machine(13)
    monkeypatch.setattr(choice, "compute_capability", lambda: 70)
    assert "[cuda12]" in choice.find_gpu()[1]
    machine(13)
    monkeypatch.setattr(choice, "sys", SimpleNamespace(platform="win32"))
    assert "WSL" in choice.find_gpu()[1]


def test_the_batch_size_halves_and_grows_back():
    gate, samples, done = (
        MemoryGate(8 * LEAST_WEIGHT),
        dict.fromkeys(range(8), Sample(noise(17, 17))),
        [],
    )

    def cramped(keys, _):
        if len(keys) > 2:
            raise MemoryError
        done.extend(keys)

    gate.run(cramped, samples)
    assert done == list(range(8))
    assert gate.batch_pixels < 3 * LEAST_WEIGHT
    for _ in range(30):
        gate.run(lambda *_: None, samples)
    assert gate.batch_pixels == 8 * LEAST_WEIGHT


def test_huge_images_are_described_a_few_at_a_time():
    engine, running, most = Engine(Settings.of(size=0), "cpu", 16), set(), []
    huge = Sample(np.broadcast_to(np.uint8(0), (8000, 8000, 3)))

    def pretend(batch, *_):
        running.add(batch.rows[0])
        most.append(len(running))
        time.sleep(0.01)
        running.remove(batch.rows[0])

    engine._block = pretend
    assert len(list(engine.stream(range(30), lambda number: (number, huge)))) == 30
    assert max(most) <= 2


def test_the_compile_cache_follows_what_a_module_imports(tmp_path):
    package = tmp_path / "gpufeat"
    shutil.copytree(Path(gpufeat.__file__).parent, package, ignore=shutil.ignore_patterns("__py*"))
    code = "import gpufeat.jit as j; print(j._cache_folder(j._PACKAGE / 'backends/cpu/zones.py'))"
    command = [sys.executable, "-c", code]
    places = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    folders = [subprocess.check_output(command, **places)]
    for edited in ("features/glcm.py", "backends/interface.py"):
        with (package / edited).open("a") as file:
            file.write("RINGS = 7\n")
        folders.append(subprocess.check_output(command, **places))
    assert folders[0] == folders[1] != folders[2]


def test_outlines_alone_are_those_of_a_whole_run():
    samples = [Sample(draw_lesion(0, (90, 130)).pixels)]
    engines = (Engine(Settings.of(), "cpu", 1, True, outlines_only=only) for only in (False, True))
    whole, alone = (next(e.stream(samples, lambda sample: (None, sample))) for e in engines)
    assert alone.values.shape == (1, 0) and alone.masks[0].any()
    np.testing.assert_array_equal(alone.masks[0], whole.masks[0])
