"""The host's share of the work, timed with recorded counts in place of the device."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.planes import Planes
from gpufeat.run.engine import Engine, usable_cores
from gpufeat.settings import Settings

STAY_ON_DEVICE = {"to_device", "thumbnails", "erode", "dilate", "median", "blur", "label"}
STAY_ON_DEVICE |= {"region_sums"}


class Ghost:
    """A device array on which every operation is free."""

    __array_ufunc__ = None

    def itself(self, *_, **__):
        return self

    __call__ = __getattr__ = __getitem__ = itself


for _name in "eq ne lt le gt ge invert neg add sub mul floordiv and or xor lshift rshift".split():  # noqa: SIM905
    setattr(Ghost, f"__{_name}__", Ghost.itself)
    setattr(Ghost, f"__r{_name}__", Ghost.itself)


class Recorder:
    def __init__(self):
        self.backend, self.results = CpuBackend(), []
        self.xp = self.backend.xp

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self.backend, name)(*arguments, **options)
            kept = result.holding(Ghost()) if isinstance(result, Planes) else result
            self.results.append(Ghost() if name in STAY_ON_DEVICE else kept)
            return result

        return call if name not in ("name", "lanes", "batch_pixels") else 1


class Player:
    xp, name, lanes, batch_pixels, lane = Ghost(), "replay", 1, 1, nullcontext

    def __init__(self, results):
        self._results = iter(results)

    def __getattr__(self, _):
        return lambda *_, **__: next(self._results)


def host_share(setup):
    """Thread time bounds the work; wall time on many threads bounds the part that holds the GIL."""
    samples, results = setup.samples(setup.scale(290, 8)), {}
    for recipe in ("kruk2015", "full"):
        settings, recorder = Settings.of(recipe), Recorder()
        list(Engine(settings, recorder).stages(samples))

        def replay(_, settings=settings, recorded=recorder.results):
            list(Engine(settings, Player(recorded)).stages(samples))

        results[recipe] = {}
        for name, threads in (("one_thread_us", 1), ("many_threads_us", min(usable_cores(), 6))):
            started = time.perf_counter()
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(replay, range(6 * threads)))
            elapsed = time.perf_counter() - started
            results[recipe][name] = 1e6 * elapsed / (6 * threads * len(samples))
    return results
