"""The default segmenter: fit the skin, locate the lesion, and cut at a share of its contrast."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.jit import compiled
from gpufeat.prepare import regions
from gpufeat.prepare.field import Fields
from gpufeat.prepare.levels import percentile
from gpufeat.prepare.locate import contrast_mixes, locate_lesions, skin_weights
from gpufeat.prepare.markers import find_markers
from gpufeat.prepare.regions import AXIS, LARGE, MEDIUM, RADIUS_SQUARED, SMALL, per_image
from gpufeat.prepare.skin import BOWL, GRID, fit_skins

MIN_CONTRAST = 13  # levels, on skin of skin.BRIGHTNESS: anything fainter is no lesion
# A cut is a factor times a power of the lesion's contrast.
ROUGH_CUT = 0.68
CUT = 0.53
CUT_POWER = 0.9  # under 1, since experts include the pale rim of a dark lesion
CUT_RANGE = 1.15  # the share of itself by which the cut may move towards a steep border
HALO = 0.15  # of the darkest part's contrast: a fainter halo is no lesion, however wide

WIDE = 0.55  # past this radius the fitted skin is partly lesion, and the cut is lowered

CORE, ON_ELLIPSE, AROUND = 16, 25, 64  # squared distances from the located centre

# Until the lesion is located, skin is looked for away from the centre.
PERIPHERY = np.minimum(RADIUS_SQUARED[GRID, GRID], 0.6)


def find_lesions(ops: StackOps, thumbs: Array, fields: Fields) -> Array:
    """Soft uint8 masks of (3, n, T, T) thumbnails: 128 or more is lesion, and all 0 is none."""
    planes = ops.median(thumbs.reshape(-1, THUMBNAIL, THUMBNAIL), 5).reshape(thumbs.shape)
    samples = ops.to_host(planes[:, :, GRID, GRID]).swapaxes(0, 1).copy()
    skins = fit_skins(samples, fields.at(GRID) * PERIPHERY, tolerance=0.05)

    field = fields.stack(ops) & ~lazy(find_markers(ops, planes, fields, skins))
    field = ops.evaluate(field)
    usable = ops.to_host(field[:, GRID, GRID])
    ellipses = locate_lesions(samples, usable, skins)
    skins = fit_skins(samples, skin_weights(usable, ellipses), tolerance=0.1)
    mixes, levels = contrast_mixes(samples, usable, skins, ellipses)

    contrast = ops.evaluate(_contrast(ops, planes, skins, mixes) * field)
    reach = _reach(ops, ellipses)
    cuts = _cuts(ops.histogram(contrast, (reach < AROUND) & field).result(), levels, ellipses)
    mask = regions.opened(ops, lazy(contrast) > per_image(ops, cuts, np.uint8), SMALL)
    mask = regions.reaching(ops, mask, reach < CORE)
    # A closing that leaves a margin of one pixel, as experts do.
    mask = ops.erode(ops.dilate(mask, LARGE), MEDIUM)
    return regions.soft_outline(ops, mask)


def _contrast(ops: StackOps, planes: Array, skins: Array, mixes: Array) -> Array:
    """How far a mix of R, G and B lies below the same mix of the skin, as uint8."""
    weights = np.rint(256 * mixes)
    red, green, blue = (weights[:, channel, None] * skins[:, channel] for channel in range(3))
    level, across, down, bowl = (red + green + blue).T[:, :, None]
    columns = 128 + level + across * AXIS + bowl * (AXIS**2 - BOWL)
    darker = _outer_sum(ops, down * AXIS + bowl * AXIS**2, columns, np.int32)
    factors = per_image(ops, weights.T, np.int32)
    mixed = [lazy(planes[channel]) * factors[channel] for channel in range(3)]
    darker = darker - mixed[0] - mixed[1] - mixed[2]
    return np.clip(darker >> 8, 0, 255).astype(np.uint8)


def _reach(ops: StackOps, ellipses: Array) -> Array:
    """The squared distance from each ellipse's centre, capped far away."""
    x, y, rx, ry = ellipses.T[:, :, None]
    rows, columns = (
        np.minimum(ON_ELLIPSE * t * t, 127) for t in ((AXIS - y) / ry, (AXIS - x) / rx)
    )
    return _outer_sum(ops, rows, columns, np.uint8)


def _outer_sum(ops: StackOps, rows: Array, columns: Array, dtype: type) -> Array:
    """The stack of an (n, T) term for each row plus one for each column."""
    terms = ops.to_device(np.stack([rows, columns]).astype(dtype))
    return lazy(terms[0, :, :, None]) + terms[1, :, None, :]


@compiled
def _cuts(histograms: Array, levels: Array, ellipses: Array) -> Array:
    """Thresholds, from the contrasts around each ellipse and the mean contrast within it."""
    cuts = np.zeros(len(levels))
    for image in range(len(levels)):
        counts = histograms[image]
        lowest = min(int(ROUGH_CUT * max(levels[image], 0.0) ** CUT_POWER), 254) + 1
        median = lowest + percentile(counts[lowest:], 50)
        if median < MIN_CONTRAST:
            cuts[image] = 255
            continue
        # Few pixels have the contrasts at which the border is steep: move towards those.
        least = HALO * (lowest + percentile(counts[lowest:], 95))
        guess, total, moment = max(CUT * median**CUT_POWER, least), 0.0, 0.0
        for level in range(min(int((1 + CUT_RANGE) * guess) + 1, 256)):
            crowd = 5.0
            for nearby in range(max(level - 2, 0), min(level + 3, 256)):
                crowd += counts[nearby]
            weight = (1 - ((level / guess - 1) / CUT_RANGE) ** 2) ** 2 / (crowd * np.sqrt(crowd))
            total += weight
            moment += weight * level
        radius = np.sqrt(ellipses[image, 2] * ellipses[image, 3])
        cuts[image] = moment / total * min(1 + WIDE - radius, 1.0)
    return cuts
