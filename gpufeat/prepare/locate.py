"""Roughly where the lesion is and what colour it has, decided on the host from a grid of pixels."""

import numpy as np

from gpufeat.backends.stack import Array
from gpufeat.jit import compiled, inlined
from gpufeat.prepare.skin import GRID_AXIS, SIDE, gain, shortfall

# Weights of the darkening in R, G and B. Melanin takes mostly blue, and blue-grey lesions the rest.
BROWN = (-0.2, 0.2, 1.0)
BLUE_GREY = (0.3, 0.3, 0.0)

# Half widths and half heights, in grid steps.
BOXES = np.array(
    [(side, side) for side in (1, 2, 3, 4, 6, 8, 11, 14)]
    + [box for a, b in ((3, 5), (4, 7), (6, 10), (8, 13)) for box in ((a, b), (b, a))]
)
MARGIN = 4  # grid steps from the edge within which no box is centred
SIZE_BONUS = 0.15  # the power of a box's area by which its score grows
OFF_CENTRE = 0.6  # the distance from the centre at which a box scores a quarter

# The final contrast weighs R, G and B by these, plus OWN_COLOUR times the lesion's own shares.
BASE_MIX = (-0.5, -0.4, -0.2)
OWN_COLOUR = 2.1


@compiled
def locate_lesions(samples: Array, usable: Array, skins: Array) -> Array:
    """(n, 4) ellipses: x, y and the two radii, where the image runs from -1 to 1.

    Each is the box that is darkest against its surround, with a preference for the large and the
    central. Shadows and things that reach in from the edge have no light surround.
    """
    ellipses = np.zeros((len(samples), 4), np.float64)
    middle = SIDE // 2
    for image in range(len(samples)):
        darkness, seen = _summed_areas(samples[image], usable[image], skins[image])
        best, found = 0.0, (middle, middle, middle // 2, middle // 2)
        for box in range(len(BOXES)):
            rx, ry = BOXES[box, 0], BOXES[box, 1]
            step, ring = 1 if rx < 4 else 2, 1 + (rx + ry) // 4
            bonus = (rx * ry) ** SIZE_BONUS
            for y in range(max(ry, MARGIN), SIDE - max(ry, MARGIN) + 1, step):
                for x in range(max(rx, MARGIN), SIDE - max(rx, MARGIN) + 1, step):
                    inside = _box(darkness, x, y, rx, ry)
                    away = ((x - middle) ** 2 + (y - middle) ** 2) / (middle * OFF_CENTRE) ** 2
                    needed = best * (1 + away) ** 2 / bonus
                    if inside <= needed * 4 * rx * ry:
                        continue
                    around = _box(darkness, x, y, rx + ring, ry + ring) - inside
                    count = _box(seen, x, y, rx + ring, ry + ring) - _box(seen, x, y, rx, ry)
                    contrast = inside / (4 * rx * ry) - around / (count + 1)
                    if contrast > needed:
                        best = contrast * bonus / (1 + away) ** 2
                        found = x, y, rx, ry
        for term in range(4):
            ellipses[image, term] = found[term] / middle - (term < 2)
    return ellipses


@compiled
def skin_weights(usable: Array, ellipses: Array) -> Array:
    """How far each sample is trusted to be skin: hardly inside the ellipse, fully well outside."""
    weights = np.empty(usable.shape, np.float64)
    for image in range(len(usable)):
        for y in range(SIDE):
            for x in range(SIDE):
                outside = (_reach(ellipses[image], y, x) - 1) / 1.5
                weights[image, y, x] = usable[image, y, x] * min(max(outside, 0.02), 1.0)
    return weights


@compiled
def contrast_mixes(
    samples: Array, usable: Array, skins: Array, ellipses: Array
) -> tuple[Array, Array]:
    """(n, 3) weights of R, G and B that bring out each lesion, and its (n,) contrast under them."""
    mixes, levels = np.zeros((len(samples), 3), np.float64), np.zeros(len(samples), np.float64)
    for image in range(len(samples)):
        sample, skin, darker, count = samples[image], skins[image], np.zeros(3, np.float64), 0
        for y in range(SIDE):
            for x in range(SIDE):
                if usable[image, y, x] and _reach(ellipses[image], y, x) < 1.2:
                    count += 1
                    for channel in range(3):
                        darker[channel] += shortfall(sample, skin, channel, y, x)
        positive = max(darker[0], 1e-3), max(darker[1], 1e-3), max(darker[2], 1e-3)
        for channel in range(3):
            share = positive[channel] / sum(positive)
            mixes[image, channel] = (BASE_MIX[channel] + OWN_COLOUR * share) * gain(skin)
            levels[image] += mixes[image, channel] * darker[channel] / max(count, 1)
    return mixes, levels


@compiled
def _summed_areas(sample: Array, usable: Array, skin: Array) -> tuple[Array, Array]:
    """Integral images of darkness and of usable samples. The root lets tan compete with black."""
    darkness, seen = (
        np.zeros((SIDE + 1, SIDE + 1), np.float64),
        np.zeros((SIDE + 1, SIDE + 1), np.float64),
    )
    for y in range(SIDE):
        row_darkness, row_seen = 0.0, 0.0
        for x in range(SIDE):
            if usable[y, x]:
                brown, blue_grey = 0.0, 0.0
                for channel in range(3):
                    darker = shortfall(sample, skin, channel, y, x)
                    brown += BROWN[channel] * darker
                    blue_grey += BLUE_GREY[channel] * darker
                row_darkness += np.sqrt(max(brown, blue_grey, 0.0))
                row_seen += 1
            darkness[y + 1, x + 1] = darkness[y, x + 1] + row_darkness
            seen[y + 1, x + 1] = seen[y, x + 1] + row_seen
    return darkness, seen


@inlined
def _box(summed: Array, x: int, y: int, rx: int, ry: int) -> float:
    top, bottom, left, right = max(y - ry, 0), min(y + ry, SIDE), max(x - rx, 0), min(x + rx, SIDE)
    return summed[bottom, right] - summed[top, right] - summed[bottom, left] + summed[top, left]


@inlined
def _reach(ellipse: Array, y: int, x: int) -> float:
    """Under 1 inside the ellipse."""
    across, down = GRID_AXIS[x] - ellipse[0], GRID_AXIS[y] - ellipse[1]
    return (across / ellipse[2]) ** 2 + (down / ellipse[3]) ** 2
