"""The qc_* columns: what was found in each image. They are no inputs of a model."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.planes import Planes
from gpufeat.features.family import Family, Floats, side_by_side
from gpufeat.features.pyramid import half_rgb
from gpufeat.prepare.doubt import doubts
from gpufeat.prepare.scene import Scene
from gpufeat.settings import Settings


async def _share(scene: Scene, mask: Planes | None) -> Floats:
    assert mask is not None
    return (await scene.backend.histograms(mask))[:, 0, :, 1] / mask.layout.pixels[:, None]


async def _blur(scene: Scene) -> Floats:
    """1 / (1 + d), where d is the mean detail that smoothing takes from green at half size."""
    backend, green = scene.backend, scene.shared(half_rgb).channel(1)
    eighths = green.holding(backend.evaluate(lazy(green.data).astype(np.int16) * 8))
    detail = np.clip(abs(lazy(eighths.data) - backend.binomial(eighths).data), 0, 255)
    levels = green.holding(backend.evaluate(detail, dtype=np.uint8))
    counts = (await backend.histograms(levels))[:, 0, 0]
    return 1 / (1 + counts @ np.arange(256) / (8 * green.layout.pixels))


async def _lesion_checks(scene: Scene) -> Floats:
    outlines = scene.lesions.outlines
    share = outlines.area / scene.gray.layout.pixels
    blur, doubt = await _blur(scene), doubts(scene.lesions.signs)
    return side_by_side(
        share, outlines.edge_share, blur, outlines.area == 0, doubt, scene.lesions.given
    )


HAIR = Family(
    {"qc_hair": "Share of the image that was replaced as hair"},
    lambda scene: _share(scene, scene.hair),
)
FRAME = Family(
    {"qc_frame": "Share of the image that is frame: padding, a border or a vignette"},
    lambda scene: _share(scene, scene.frame),
)
LESION = Family(
    {
        "qc_lesion": "Share of the image that is lesion",
        "qc_edge": "Share of the lesion's outline on the edge of the image or its frame",
        "qc_blur": "Lack of fine detail: low if sharp, towards 1 if blurred or plain",
        "qc_no_lesion": "1 where no lesion was found; its lesion columns are then empty",
        "qc_doubt": "Chance that the outline is wrong; look at those over 0.05",
        "qc_given_mask": "1 where the outline is a mask that you gave, 0 where gpufeat found it",
    },
    _lesion_checks,
)
QUALITY = {"qc_hair": HAIR, "qc_frame": FRAME, "qc_lesion": LESION}


def quality_checks(settings: Settings, with_lesions: bool) -> dict[str, Family]:
    """The groups of qc_* columns whose steps run under these settings."""
    with_frame = with_lesions or settings.paints_frame
    runs = {"qc_hair": settings.clean, "qc_frame": with_frame, "qc_lesion": with_lesions}
    return {name: family for name, family in QUALITY.items() if runs[name]}
