"""A quick check that a backend counts rightly on this machine."""

import numpy as np

from gpufeat.backends.interface import Backend
from gpufeat.diagnostics.timing import describe_all
from gpufeat.errors import option
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import RECIPES, Settings
from gpufeat.synthetic import draw_lesion

# A light 21×21 square on black: one region, lit at its centre, with a border of 80 pixels.
_KNOWN = {"subregion_above_area": 441, "sfta_2_size": 80, "sfta_2_mean": 200}


def _bits(engine: Engine, samples: list[Sample]) -> list[tuple[bytes, str | None]]:
    return [
        (values.tobytes(), fingerprint)
        for block in engine.stream(samples, lambda sample: (None, sample))
        for values, fingerprint in zip(block.values, block.fingerprints, strict=True)
    ]


def self_test(backend: str | Backend) -> str | None:
    """What is wrong, if anything. Any backend but the CPU must also equal it on every recipe."""
    square = np.pad(np.full((21, 21, 3), 200, np.uint8), [(9, 9), (15, 15), (0, 0)])
    engine = Engine(Settings.of("kruk2015", clean=False), backend)
    row = dict(zip(engine.columns, describe_all(engine, [Sample(square)])[0], strict=True))
    if wrong := [name for name, value in _KNOWN.items() if row[name] != value]:
        return f"wrong {', '.join(wrong)} for a drawn square"
    if engine.device == "cpu":
        return None
    samples = [Sample(draw_lesion(k, (120 + k, 161), hairs=6).pixels) for k in range(2)]
    for recipe in RECIPES:
        ours, cpu = (_bits(Engine(Settings.of(recipe), b), samples) for b in (backend, "cpu"))
        if ours != cpu:
            return (
                f"{recipe} differs from the CPU's table; use {option('--backend', 'cpu')}, and "
                "report this"
            )
    return None
