"""What the stages share: the files, and the backend under test."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from gpufeat.backends.choice import choose_backend
from gpufeat.io.find import find_images
from gpufeat.io.images import scale_bytes
from gpufeat.run import engine
from gpufeat.settings import Settings

# The jobs that are timed and profiled, as kinds of file and recipes.
JOBS = (("small", "kruk2015"), ("small", "full"), ("large", "full"))


def pixels_in(path, size):
    return scale_bytes(Path(path).read_bytes(), size, False).pixels


@dataclass(frozen=True)
class Setup:
    folders: dict[str, Path]  # by the kind of file
    emulate: bool

    def scale(self, real, emulated):
        return emulated if self.emulate else real

    def install(self):
        """In a rehearsal, this process's "cuda" is the emulator."""
        if self.emulate:
            engine.choose_backend = lambda wanted: (
                (self.backend(), None) if wanted == "cuda" else choose_backend(wanted)
            )

    def backend(self):
        if self.emulate:
            from tests.emulator.device import emulated_backend

            return emulated_backend()
        return choose_backend("cuda")[0]

    def settings(self, recipe, **choices):
        return Settings.of(recipe, **{"size": self.scale(600, 64)} | choices)

    def engine(self, recipe, **choices):
        return engine.Engine(self.settings(recipe, **choices), self.backend())

    def all_paths(self, kind):
        return [Path(source.path) for source in find_images([self.folders[kind]], None)[0]]

    def paths(self, kind):
        paths = self.all_paths(kind)
        return self.scale(paths, sorted(paths, key=lambda path: path.stat().st_size)[:2])

    def samples(self, count=None, size=None):
        """The small files, decoded."""
        size = size or self.scale(600, 64)
        distinct = [engine.Sample(pixels_in(path, size)) for path in self.paths("small")[:count]]
        return list(islice(cycle(distinct), count or len(distinct)))


@contextmanager
def in_place_of_the_gpu(device):
    """Within this, a run finds the device, and a slow host does not change its batches."""
    with (
        patch("gpufeat.backends.choice.find_gpu", lambda: (device.name, None)),
        patch("gpufeat.backends.cuda.device.current_device", lambda: device),
        patch("gpufeat.run.batching.FILLING_SECONDS", 3600),
    ):
        yield


def repeated(originals, count, folder):
    """Fills a folder with `count` files. The repeats are links, so the page cache holds all."""
    folder.mkdir()
    paths = [folder / f"{n:07}{originals[n % len(originals)].suffix}" for n in range(count)]
    for n, path in enumerate(paths):
        if n < len(originals):
            shutil.copyfile(originals[n], path)
        else:
            path.hardlink_to(paths[n % len(originals)])
    return folder


def with_failures(result, failures):
    """A stage that fails keeps its figures, and says why it failed."""
    return result | ({"failed": "; ".join(failures)} if failures else {})


def report(outcomes):
    """The result of a stage of checks, from what each found and whether it passed."""
    failures = [name for name, (_, passed) in outcomes.items() if not passed]
    checks = {name: found for name, (found, _) in outcomes.items()}
    return with_failures({"checks": checks}, failures)
