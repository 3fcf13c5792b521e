"""Band-pass detail of Lab at five scales: how strong, how spotty, and in which colours."""

from itertools import compress

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.features.family import Family, Floats, columns, ratio, side_by_side
from gpufeat.features.lab import CHANNELS, PAIRS, log_units
from gpufeat.features.moments import Moments
from gpufeat.features.pyramid import CORE, LESION, RIM, SCALES, SKIN, by_ring, lab_levels
from gpufeat.prepare.scene import Scene


async def compute(scene: Scene) -> Floats:
    asked = []
    for level, lab in enumerate(scene.shared(lab_levels)):
        band = scene.backend.evaluate(lazy(lab.data) - scene.backend.binomial(lab).data)
        asked.append(by_ring(scene, lab.holding(band), level))
    rings = Moments(np.stack([(await level).sums for level in asked], axis=1))
    lesion = rings.over(LESION)
    return side_by_side(
        *(log_units(rings.over(zone).magnitude()) for zone in (CORE, RIM, SKIN)),
        lesion.skew(),
        ratio(lesion.magnitude(), lesion.sd()),
        lesion.correlation(),
    )[:, _STEADY]


_COLUMNS = (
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
)
# The finest colour detail tells more of how a JPEG was saved than of the lesion.
_STEADY = ["_2_" not in name or name.endswith("_l") for name in _COLUMNS]

FAMILY = Family(dict(compress(_COLUMNS.items(), _STEADY)), compute, needs_lesion=True)
