"""Band-pass detail of Lab at five scales: how strong, how spotty, and in which colours."""

import numpy as np

from gpufeat.features.family import Family, Floats, columns, ratio, side_by_side
from gpufeat.features.lab import CHANNELS, PAIRS, log_units
from gpufeat.features.moments import Moments
from gpufeat.features.pyramid import (
    CORE,
    LESION,
    RIM,
    SCALES,
    SKIN,
    band_levels,
    by_ring,
    in_lesion,
)
from gpufeat.prepare.scene import Scene


def _patchiness(scene: Scene) -> list[Floats]:
    """How the finest detail's strength itself varies from place to place."""
    backend, finest = scene.backend, scene.shared(band_levels)[0]
    strength = backend.binomial(finest.holding(backend.xp.abs(finest.data) * 2), halve=True)
    lesion = in_lesion(scene, backend.binomial(strength), level=1)
    return [ratio(lesion.sd(), lesion.mean()), lesion.skew(), lesion.correlation()]


def compute(scene: Scene) -> Floats:
    bands = enumerate(scene.shared(band_levels))
    rings = Moments(np.stack([by_ring(scene, band, level).sums for level, band in bands], axis=1))
    lesion = rings.over(LESION)
    return side_by_side(
        *(log_units(rings.over(zone).magnitude()) for zone in (CORE, RIM, SKIN)),
        lesion.skew(),
        ratio(lesion.magnitude(), lesion.sd()),
        lesion.correlation(),
        *_patchiness(scene),
    )


FAMILY = Family(
    columns(
        "bands_{zone}_{scale}_{channel}",
        "log strength of {channel} detail at {scale} in {zone}",
        zone={"core": "the core", "rim": "the rim", "skin": "the nearby skin"},
        scale=SCALES,
        channel=CHANNELS,
    )
    | columns(
        "bands_skew_{scale}_{channel}",
        "skew of the lesion's {channel} detail at {scale}; negative for low spots or lines",
        scale=SCALES,
        channel=CHANNELS,
    )
    | columns(
        "bands_evenness_{scale}_{channel}",
        "mean size over SD of the lesion's {channel} detail at {scale}; low if it is sparse",
        scale=SCALES,
        channel=CHANNELS,
    )
    | columns(
        "bands_correlation_{scale}_{pair}",
        "correlation of the lesion's detail in {pair} at {scale}",
        scale=SCALES,
        pair=PAIRS,
    )
    | columns(
        "bands_patchiness_{measure}_{channel}",
        "{measure} over the lesion of the local strength of the finest {channel} detail",
        measure={"cv": "SD/mean", "skew": "skew"},
        channel=CHANNELS,
    )
    | columns(
        "bands_patchiness_correlation_{pair}",
        "correlation over the lesion of the finest detail's local strength in {pair}",
        pair=PAIRS,
    ),
    compute,
    needs_lesion=True,
)
