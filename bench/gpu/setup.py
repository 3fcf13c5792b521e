"""What the stages share: the images, and the backend under test."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from gpufeat.backends.choice import choose_backend
from gpufeat.io.images import load_pixels
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings


@dataclass(frozen=True)
class Setup:
    folder: Path
    emulate: bool

    def scale(self, real, emulated):
        return emulated if self.emulate else real

    def paths(self):
        return sorted(self.folder.glob("*.jpg"))[: self.scale(None, 2)]

    def samples(self, count=None, size=None):
        size = size or self.scale(600, 64)
        distinct = [Sample(load_pixels(path, size)) for path in self.paths()[:count]]
        return list(islice(cycle(distinct), count or len(distinct)))

    def backend(self):
        if self.emulate:
            from tests.emulator.device import emulated_backend

            return emulated_backend()
        return choose_backend("cuda")[0]

    def engine(self, recipe, **settings):
        return Engine(Settings.of(recipe, **settings), self.backend())
