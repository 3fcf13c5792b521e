"""A first run compiles on several cores.

Numba compiles on one thread, in the order of first use. So while a run works through cleaning and
segmentation, other processes describe a made-up lesion, from the last family to the first. What
they compile reaches the run through the cache on disk.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.features import FAMILIES
from gpufeat.features.family import describe
from gpufeat.first_run import on_first_compilation
from gpufeat.prepare.field import END, Fields
from gpufeat.prepare.outline import measure_outlines
from gpufeat.prepare.scene import Lesions, Scene
from gpufeat.settings import Settings
from gpufeat.workers import Worker

_SIDE = 64


@contextmanager
def compiling_ahead(settings: Settings, cores: int) -> Iterator[None]:
    """The processes start only if something is missing from the cache, and end with the block."""
    backwards = settings.families[::-1]
    shares = [backwards]
    if cores > 2:
        shares = [tuple(n for n in backwards if FAMILIES[n].needs_lesion == own) for own in (1, 0)]

    def start() -> None:
        for families in filter(None, shares):
            with suppress(OSError):  # the run then compiles all by itself
                stack.enter_context(Worker()).send(warm_up, families)

    with ExitStack() as stack:
        if cores > 1:
            stack.enter_context(on_first_compilation(start))
        yield


def warm_up(families: Sequence[str]) -> None:
    """Describe a small disc, which compiles the loops of these families."""
    backend = CpuBackend()
    disc = np.hypot(*np.indices((_SIDE, _SIDE)) - _SIDE / 2) < _SIDE / 4
    rgb = backend.upload([np.dstack([np.uint8(200 - 100 * disc)] * 3)])
    gray, layout = backend.gray(rgb), rgb.layout
    mask, lesions = gray.holding(np.uint8(gray.data < 150)), None
    if any(FAMILIES[name].needs_lesion for name in families):
        words = backend.pack(mask).result()
        whole = Fields(np.tile(np.array([[0], [END]], np.int16), (1, 1, END + 1)))
        outlines = measure_outlines(words, layout.word_starts(), layout.sizes, whole)
        lesions = Lesions(mask, words, outlines, np.empty((1, 0)), np.ones(1, bool))
    nothing = mask.holding(np.zeros_like(mask.data))
    scene = Scene(backend, rgb, gray, None, None, nothing, lesions)
    for name in families:
        describe(scene, [FAMILIES[name]])
