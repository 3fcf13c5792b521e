"""Dots and globules: spots that are darker than all around them."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.planes import Planes
from gpufeat.backends.stack import Array
from gpufeat.features.family import Floats, ratio, side_by_side
from gpufeat.features.patches import ONE, Patches, fields, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene

_LEAST_DEPTH = 2  # of a spot that is counted, in lightness
_MARK, _MARK_AREA = 16 * ONE, 4 * 4  # of a spot's centre: high, so that pooling loses little


def _depths(p: Patches) -> tuple[Planes, Array]:
    """The depth of spots in pixels of 4, and whether they are large."""
    (_, small, gap, hole), (_, large, _, wide_hole) = (
        [lazy(planes.channel(k).data) for k in range(4)]
        for planes in (p.quarter_fine, p.quarter_coarse)
    )
    small = 4 * small  # pooling has spread the small ones thin
    # A network's crossings are spots too, but have light gaps and holes beside them.
    mesh = p.smoothed(p.planes(gap // 2 + 4 * (hole + wide_hole), level=p.quarter_lab), 2)
    return p.planes(np.maximum(small, large) - mesh.data, level=mesh), large > small


def _spots(p: Patches, depths: Planes) -> Planes:
    return p.all_of(ramp(fields(depths)[0], 0.75, 2.75), level=depths)


def _centres(p: Patches, depths: Planes, is_large: Array) -> Planes:
    """Two planes that mark the centres of all spots, and those of the large ones."""
    is_peak = lazy(p.backend.local_patterns(depths).data) == 0
    marks = (is_peak & (lazy(depths.data) > _LEAST_DEPTH * ONE)).astype(np.int16) * _MARK
    return p.planes(marks, marks * is_large, level=depths)


def _pattern(p: Patches) -> Planes:
    return p.all_of(
        ramp(p.fine.dottiness, 0.02, 0.08), ramp(p.fine.dot, 0.02, 0.08), ramp(p.lightness, 68, 56)
    )


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    depths, is_large = _depths(p)
    centres = p.pooled(_centres(p, depths, is_large)).data
    asked = (
        tally(
            p, p.pooled(_spots(p, depths)).data, p.brownness, _pattern(p).data, second_order=True
        ),
        tally(p, centres[:1], centres[1:], p.fine.dot, second_order=True),
    )
    found, counted = [await each for each in asked]
    spots, large = (counted.total(k) * ONE / (_MARK * _MARK_AREA) for k in range(2))
    return side_by_side(
        found.extent(),
        spots,
        large,
        ratio(large, spots),
        counted.sd(2),
        found.where_present()[:, 0],
        found.extent(2),
        found.unevenness(2),
    )


DOTS = Structure("dots", "dots or globules", lambda p: _spots(p, _depths(p)[0]))
PATTERN = Structure("dots_pattern", "dotted pattern", _pattern)

FAMILY = StructureFamily(
    DOTS.columns
    | {
        "dots_count": "Number of dots and globules",
        "dots_globules": "Number of globules: those over about 6 px across",
        "dots_size": "Share of the dots and globules that are globules",
        "dots_clustering": "SD of the dots' depth from place to place",
        "dots_brownness": "Brownness where the dots are; near 0 for grey, negative for blue",
    }
    | PATTERN.columns
    | {"dots_pattern_unevenness": "SD of the dotted pattern's share between the lesion's eighths"},
    compute,
    structures=(DOTS, PATTERN),
)
