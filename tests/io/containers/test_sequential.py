import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpufeat.io.containers import sequential

COUNT, SIZE = 1000, 2000


def member(place):
    return place.to_bytes(4) * (SIZE // 4)


class Counted:
    def __init__(self, damaged_at=None):
        self.passed, self._damaged_at = 0, damaged_at

    def stream(self):
        for place in range(COUNT):
            if place == self._damaged_at:
                raise OSError("damaged")
            self.passed += 1
            yield place, member(place)

    def check(self, place):
        assert sequential.read(self, int(place), self.stream) == member(int(place))


@pytest.fixture(autouse=True)
def small_caches(monkeypatch):
    monkeypatch.setattr(sequential, "WAITING_BYTES", 100 * SIZE)
    monkeypatch.setattr(sequential, "BYTES_AHEAD", 10 * SIZE)
    monkeypatch.setattr(sequential, "_reader", sequential._Reader())
    yield
    sequential._reader.close()


@pytest.mark.parametrize(
    "order",
    [
        range(COUNT),
        np.arange(COUNT).reshape(-1, 50)[:, ::-1].ravel(),  # as threads that overtake each other
        np.arange(COUNT).reshape(-1, 20)[3::8].ravel(),  # as one of eight processes
    ],
)
def test_reading_nearly_in_order_takes_one_pass_and_no_disk(order):
    counted = Counted()
    for passes in range(1, 4):
        for place in order:
            counted.check(place)
        assert counted.passed <= passes * COUNT
    assert sequential._reader._copy is None


def test_a_shuffled_order_takes_few_passes_and_bounded_memory():
    counted, order = Counted(), np.random.default_rng(0).permutation(COUNT)
    tracemalloc.start()
    for place in order:
        counted.check(place)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counted.passed <= (sequential.RESTARTS + 1) * COUNT
    assert peak < COUNT * SIZE / 4


def test_threads_among_many_streams():
    streams, rng = [Counted() for _ in range(6)], np.random.default_rng(0)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: streams[n % 6].check(n // 6), rng.permutation(6 * COUNT)))
    assert max(stream.passed for stream in streams) < 10 * COUNT


def test_damage_fails_only_what_follows_it():
    counted = Counted(damaged_at=5)
    counted.check(4)
    with pytest.raises(OSError, match="damaged"):
        counted.check(5)
