"""The lesion in patches of 8×8 pixels, each with its colour and its relief of lines and dots.

Values are integers on the backend, in which ONE stands for a Lab unit or for a ratio of 1.
"""

from functools import cached_property, reduce

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.interface import NO_ZONE, SECTORS, Backend
from gpufeat.backends.pending import eager
from gpufeat.backends.planes import Planes
from gpufeat.backends.stack import Array
from gpufeat.features.color import balanced_lab
from gpufeat.features.lab import UNIT
from gpufeat.features.pyramid import CORE, cell_levels
from gpufeat.prepare.scene import Scene

ONE = 256
PATCH_SIDE = 8
PARTS = 2  # core and rim
_SKIN_LIGHTNESS = 76  # after balancing
_DEEPEST = 12 * UNIT  # a glint counts no more than strong pigment
_SLOPE_BITS = 8


def fixed_ratio(top: Array, bottom: Array) -> Array:
    return top * ONE // bottom


def ramp(values: Array, never: float, surely: float) -> Array:
    """A soft condition for `Patches.all_of`. A sharp threshold would make shares jump."""
    return (values - round(never * ONE)) * round((1 << _SLOPE_BITS) / (surely - never))


def fields(planes: Planes) -> list[Array]:
    """An expression for each channel, wide enough for arithmetic."""
    return [lazy(planes.data[k : k + 1]).astype(np.int32) for k in range(planes.channels)]


class Relief:
    """Local means of what `Backend.relief` gives, and the ratios made from them."""

    def __init__(self, planes: Planes) -> None:
        self.planes = planes
        self.line, self.dot, self.gap, self.hole, self.cosine, self.sine = fields(planes)
        # What is added keeps plain skin from having large ratios.
        self.strength = self.line + self.gap + ONE // 10

    @cached_property
    def polarity(self) -> Array:
        """From 1, for dark lines on a light ground, to -1 for the reverse."""
        return fixed_ratio(self.line - self.gap, self.strength)

    @cached_property
    def dottiness(self) -> Array:
        """About 0.2 for dots alone, and 0 or less for lines, a mesh or plain grain."""
        return fixed_ratio(self.dot - self.hole // 2, self.strength)

    @cached_property
    def coherence(self) -> Array:
        """From 0 to about 0.8, where all lines run one way."""
        cosine, sine = abs(self.cosine), abs(self.sine)
        length = np.maximum(cosine, sine) * 246 + np.minimum(cosine, sine) * 102  # ±4%
        return length // self.strength


class Patches:
    """What the structure families share. Colours are balanced against the skin."""

    def __init__(self, backend: Backend, half_lab: Planes, zones: Planes) -> None:
        self.backend, self.zones, self.half_lab = backend, zones, half_lab
        self.quarter_lab = backend.binomial(half_lab, halve=True)
        self.quarter_fine = backend.binomial(self.relief(half_lab.channel(0)), halve=True)
        self.quarter_coarse = self.relief(self.quarter_lab.channel(0))
        self.fine = Relief(self.pooled(self.quarter_fine))
        self.coarse = Relief(self.pooled(self.quarter_coarse))

        lab = self.planes(lazy(self.pooled(self.quarter_lab).data) * (ONE // UNIT))
        self.lightness, self.redness, self.yellowness = fields(lab)
        self.surroundings = self.smoothed(lab.channel(0), 4)  # lightness within about 16 px
        self.rise = self.lightness - self.surroundings.data
        # Melanin is brown near the surface, and grey or blue deeper down.
        darkness = np.maximum(_SKIN_LIGHTNESS * ONE - self.lightness, 0) + 10 * ONE
        self.brownness = fixed_ratio(self.yellowness, darkness)
        self.contrast = self.relative(self.fine.strength)

    def relative(self, depths: Array) -> Array:
        """Depths as they would be at a lightness of 40, since dark parts make lines shallow."""
        return 60 * depths // (np.maximum(self.lightness // ONE, 0) + 20)

    def both_scales(self, coarse_share: int, smoothing: int) -> Relief:
        """The fine relief and one part in `coarse_share` of the coarse, over a wider area."""
        both = lazy(self.coarse.planes.data) // coarse_share + self.fine.planes.data
        return Relief(self.smoothed(self.planes(both), smoothing))

    def planes(self, *expressions: Array, level: Planes | None = None) -> Planes:
        """Their values as int16, for the patches or for the pixels of a finer `level`."""
        return (level or self.zones).holding(self.backend.evaluate(*expressions, dtype=np.int16))

    def relief(self, plane: Planes) -> Planes:
        return self.backend.relief(plane, _DEEPEST)

    def pooled(self, planes: Planes) -> Planes:
        """Planes of any finer level of the pyramid, averaged down to the patches."""
        while planes.layout is not self.zones.layout:
            planes = self.backend.binomial(planes, halve=True)
        return planes

    def smoothed(self, planes: Planes, times: int = 1) -> Planes:
        for _ in range(times):
            planes = self.backend.binomial(planes)
        return planes

    def all_of(self, *ramps: Array, level: Planes | None = None) -> Planes:
        """A map from 0 to ONE, which is as sure as its least sure condition."""
        return self.planes(np.clip(reduce(np.minimum, ramps) >> _SLOPE_BITS, 0, ONE), level=level)


def _zones(scene: Scene) -> Planes:
    """The sectors of the core, then those of the rim. A patch that met hair is in none."""
    backend, cells = scene.backend, scene.shared(cell_levels)[2]
    numbers = lazy(cells.data)
    if scene.hair is not None:
        steps = np.ones(len(cells.layout), np.int64)
        near = backend.extreme(backend.decimate(scene.hair), 2, steps, True)
        numbers = numbers | lazy(backend.decimate(backend.decimate(near)).data) * NO_ZONE
    part, sector = numbers // (CORE.stop * SECTORS), numbers & (SECTORS - 1)
    return cells.holding(backend.evaluate(part * SECTORS + sector))


@eager
async def patches(scene: Scene) -> Patches:
    return Patches(scene.backend, await scene.shared(balanced_lab), _zones(scene))
