"""The lesion's colours: as photographed, and balanced so that the skin beside it is grey."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.pending import eager
from gpufeat.backends.planes import Planes
from gpufeat.backends.stack import Array
from gpufeat.features.family import Family, Floats, columns, log2, side_by_side, total
from gpufeat.features.lab import CHANNELS, LINEAR, PAIRS, UNIT, log_units, to_lab
from gpufeat.features.moments import SECOND_ORDER, Moments
from gpufeat.features.palette import PALETTE, PALETTE_COLOURS, TONES
from gpufeat.features.pyramid import (
    CORE,
    LESION,
    RIM,
    SKIN,
    as_zone,
    by_ring,
    cell_zones,
    half_rgb,
    lab_levels,
)
from gpufeat.prepare.levels import percentiles
from gpufeat.prepare.scene import Scene

PERCENTS = (1, 5, 25, 50, 75, 95, 99)
LEAST_PIXELS = 20  # for a median or a mean that says anything
_BALANCED = "with the skin balanced to grey"
_LOWEST = np.array([[0], [-40], [-55]])  # of the 256 half-unit bins that percentiles come from


@eager
async def balanced_lab(scene: Scene) -> Planes:
    """Lab under the light that makes the skin's median grey. With no skin in view, the lesion's
    90th percentile stands in for it."""
    rgb, cells = scene.shared(half_rgb), scene.shared(cell_zones)
    asked = [scene.backend.histograms(rgb, cells, as_zone(rings)) for rings in (SKIN, LESION)]
    skin, lesion = [(await counts)[:, :, 0] for counts in asked]
    has_skin = skin.sum(axis=2, keepdims=True) >= LEAST_PIXELS
    reference = np.where(has_skin, percentiles(skin, [50]), percentiles(lesion, [90]))[..., 0]
    return to_lab(scene.backend, rgb, LINEAR[-1] / 2 / np.maximum(LINEAR[reference], 16))


def _spread(rings: Moments) -> list[Floats]:
    lesion, rise = rings.over(LESION), rings.over(CORE).mean() - rings.over(RIM).mean()
    return [lesion.sd() / UNIT, lesion.skew(), rise / UNIT, lesion.correlation()]


async def _distribution(scene: Scene, lab: Planes) -> Floats:
    backend, cells, lesion = scene.backend, scene.shared(cell_zones), as_zone(LESION)

    def as_bytes(values: Array) -> Planes:
        return lab.holding(backend.evaluate(values, dtype=np.uint8))

    halves = (lazy(lab.data) - backend.constant((_LOWEST * UNIT).astype(np.int16))) // (UNIT // 2)
    tone, red, yellow = (
        np.clip((lazy(lab.channel(k).data) - first * UNIT) // (width * UNIT), 0, count - 1)
        for k, (first, width, count) in enumerate(PALETTE.values())
    )
    by_level = backend.histograms(as_bytes(np.clip(halves, 0, 255)), cells, lesion)
    # A colour's number has its tone above four bits, so a tone is a zone of 16 colours.
    numbers = as_bytes(np.where(lazy(cells.data) < lesion.stop, tone * 16 + red * 4 + yellow, 255))
    by_cell, tones = backend.histograms(numbers), range(0, len(PALETTE_COLOURS), 16)
    by_tone = Moments(await backend.moments(lab, numbers, tones, SECOND_ORDER))

    levels = (percentiles((await by_level)[:, :, 0], PERCENTS) + 0.5) / 2 + _LOWEST
    counts = (await by_cell)[:, 0, 0, :80]
    shares = counts / counts.sum(axis=1, keepdims=True)
    colours = [(shares > least).sum(axis=1) for least in (0.01, 0.05)]
    entropy = -total(np.where(counts > 0, shares * log2(shares), 0))
    hues = np.dstack([by_tone.mean()[..., 1:] / UNIT, log_units(by_tone.sd()[..., 1:])])
    hues = np.where(by_tone.count >= LEAST_PIXELS, hues, np.nan)
    values = side_by_side(levels, np.sqrt(shares), *colours, entropy, hues)
    # Halving can lose a thin mask.
    return np.where(counts.any(axis=1, keepdims=True), values, np.nan)


async def compute(scene: Scene) -> Floats:
    raw_rings, balanced = (
        by_ring(scene, scene.shared(lab_levels)[0]),
        await scene.shared(balanced_lab),
    )
    balanced_rings = by_ring(scene, balanced, last=LESION)
    distribution, raw = await _distribution(scene, balanced), await raw_rings
    return side_by_side(
        raw.over(LESION).mean() / UNIT,
        raw.over(SKIN).mean() / UNIT,
        np.diff(raw.mean()[:, :6], axis=1) / UNIT,
        *_spread(raw),
        *_spread(await balanced_rings),
        distribution,
    )


def _spread_columns(name: str, phrase: str) -> dict[str, str]:
    measures = {"sd": "SD", "skew": "skew", "core_less_rim": "core's mean less the rim's,"}
    return columns(
        f"color_{name}_{{measure}}_{{channel}}",
        f"{{measure}} of the lesion's {{channel}}, {phrase}",
        measure=measures,
        channel=CHANNELS,
    ) | columns(
        f"color_{name}_correlation_{{pair}}",
        f"correlation of the lesion's {{pair}}, {phrase}",
        pair=PAIRS,
    )


FAMILY = Family(
    columns(
        "color_{zone}_mean_{channel}",
        "mean {channel} of {zone}, as photographed",
        zone={"lesion": "the lesion", "skin": "the nearby skin"},
        channel=CHANNELS,
    )
    | columns(
        "color_step_{step}_{channel}",
        "rise in {channel} {step}",
        step={
            1: "from the lesion's inner core to its outer core",
            2: "from the lesion's outer core to the inner rim",
            3: "from the lesion's inner rim to its outer rim",
            4: "across the lesion's border, outwards",
            5: "from the skin just outside the lesion to the skin beyond",
        },
        channel=CHANNELS,
    )
    | _spread_columns("raw", "as photographed")
    | _spread_columns("balanced", _BALANCED)
    | columns(
        "color_{channel}_p{percent}",
        "percentile {percent} of the lesion's {channel}, " + _BALANCED,
        channel=CHANNELS,
        percent={percent: str(percent) for percent in PERCENTS},
    )
    | {
        name: f"Square root of the share of the lesion that is {colour.name}, {_BALANCED}"
        for name, colour in PALETTE_COLOURS.items()
    }
    | {
        "color_count_1": "Number of colours, of a palette of 80, that cover over 1% of the lesion",
        "color_count_5": "Number of colours, of a palette of 80, that cover over 5% of the lesion",
        "color_entropy": "Entropy in bits of the lesion's colours, in a palette of 80",
    }
    | columns(
        "color_tone{tone}_{measure}",
        "{measure} in the lesion's {tone} parts, " + _BALANCED,
        tone=dict(enumerate(TONES, 1)),
        measure={
            "mean_a": "mean redness",
            "mean_b": "mean yellowness",
            "sd_a": "log SD of redness",
            "sd_b": "log SD of yellowness",
        },
    ),
    compute,
    needs_lesion=True,
)
