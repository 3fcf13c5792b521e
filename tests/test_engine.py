"""Batching and the choice of backend."""

import numpy as np
import pytest

from gpufeat.backends import choice
from gpufeat.errors import GpufeatError
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.timing import describe_all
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
    chunk = next(stream)
    stream.close()
    assert chunk.records == list(range(len(chunk.records)))
    assert np.isnan(chunk.values[:, 0]).tolist() == [n % 3 == 0 for n in chunk.records]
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
