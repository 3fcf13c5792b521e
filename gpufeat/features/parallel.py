"""The parallel pattern of palms and soles: pigment in thin furrows, or on the broad ridges."""

import numpy as np

from gpufeat.backends.planes import Planes
from gpufeat.features.family import Floats, ratio, side_by_side
from gpufeat.features.patches import Patches, Relief, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene


def _lines(p: Patches) -> Relief:
    return p.both_scales(coarse_share=2, smoothing=3)


def _find(p: Patches, lines: Relief) -> Planes:
    return p.all_of(
        ramp(lines.coherence, 0.25, 0.45),
        ramp(lines.strength, 0.3, 0.8),
        ramp(abs(lines.polarity), 0.9, 0.7),  # more than one line
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    lines = _lines(p)
    asked = (
        tally(p, _find(p, lines).data, lines.gap, lines.line, second_order=True),
        tally(p, lines.cosine, lines.sine, lines.strength),
    )
    found, directions = [await each for each in asked]
    (light, dark), (cosine, sine, strength) = found.where_present().T, directions.mean.T
    alignment = np.sqrt(cosine * cosine + sine * sine) / strength
    return side_by_side(found.extent(), ratio(light - dark, light + dark), alignment)


PARALLEL = Structure("parallel", "parallel lines", lambda p: _find(p, _lines(p)))

FAMILY = StructureFamily(
    PARALLEL.columns
    | {
        "parallel_ridges": "Positive for pigment on broad ridges, negative for thin dark furrows",
        "parallel_alignment": "How far all the lesion's lines run one way, from 0 to about 0.8",
    },
    compute,
    structures=(PARALLEL,),
)
