"""Padding of any plain colour: bars, and the corners of a turned copy.

Padding is plain from the image's edge up to a straight step. Plain or overexposed skin is not:
it fades into the rest, or ends at a curved outline. Each side of a thumbnail is taken in turn as
the left one, so a row runs inwards.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gpufeat.backends.cpu.simd import load, maximum, minimum, store
from gpufeat.backends.stack import THUMBNAIL, Array
from gpufeat.jit import compiled, inlined

# Colours are as far apart as their most different channel. Lengths are in thumbnail pixels.
STEPS = (7, 18, 45)  # a low step finds padding like the skin, and a high one sees past JPEG ripples
PLAIN = 1  # levels by which padding may stray from its colour, beyond its noise
WIDE, DEEPEST = 42, 80
PROBES = 12  # every so many rows, one is tried for a step
SHORTEST = 24  # rows in which a straight step must show
MIN_FIT = 0.5  # of the rows that it crosses and that hold a picture
CORNER, CORNER_FIT = 6, 0.7  # likewise, of all the rows cut, once other padding was found
BENDING = 0.2  # rows that just miss the line, as a curve does, for each that fits
STRAYS = 0.1  # share of the rows in which the picture may reach past it
LAYERS = 3  # a padded copy may have been turned, and padded again

NO_PICTURE = -1

Colour = tuple[np.int64, np.int64, np.int64]


@compiled
def picture_of(thumb: Array) -> Array:
    """What a contiguous (3, T, T) thumbnail holds besides padding, as a convex (T, T) bool mask."""
    kept = np.ones((THUMBNAIL, THUMBNAIL), np.bool_)
    smooth = _despeckled(thumb, np.int64(THUMBNAIL)), _despeckled(thumb, np.int64(1))
    for layer in range(LAYERS):
        found = False
        for side in range(4):
            found |= _cut_padding(*_from_side(smooth[side // 2], kept, side), layer > 0)
        if not found:
            break
    for side in range(4):
        _cut_seam(*_from_side(thumb, kept, side))
    return kept


@compiled
def _from_side(thumb: Array, kept: Array, side: int) -> tuple[Array, Array]:
    way = 1 - 2 * (side % 2)
    if side < 2:
        return thumb[:, :, ::way], kept[:, ::way]
    planes, rows, columns = thumb.strides  # `transpose` takes two seconds to compile
    return as_strided(thumb, thumb.shape, (planes, columns, rows))[:, :, ::way], kept.T[:, ::way]


@inlined
def _pixel(thumb: Array, y: int, x: int) -> Colour:
    at = np.uint64(y), np.uint64(x)
    return np.int64(thumb[0, *at]), np.int64(thumb[1, *at]), np.int64(thumb[2, *at])


@compiled
def _despeckled(thumb: Array, apart: int) -> Array:
    """The median of each pixel and its two neighbours, which lie `apart` in memory."""
    smooth, last = np.empty(thumb.shape, np.uint8), thumb.size - apart - 64
    for start in range(apart, last + 64, 64):
        at = min(start, last)
        a, b, c = load(thumb, at - apart, 64), load(thumb, at, 64), load(thumb, at + apart, 64)
        store(smooth, at, maximum(minimum(a, b), minimum(maximum(a, b), c)))
    return smooth


@inlined
def _apart(a: Colour, b: Colour) -> np.int64:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2]))


@compiled
def _cut_padding(thumb: Array, kept: Array, padded: bool) -> bool:
    """Cut off the first padding that a probe finds on the left. `padded`: some was cut before."""
    starts, ends = np.empty(THUMBNAIL, np.int64), np.full(THUMBNAIL, NO_PICTURE)
    stops, sharp = np.empty(THUMBNAIL, np.int64), np.zeros(THUMBNAIL, np.bool_)
    for y in range(THUMBNAIL):
        x = 0
        while x < THUMBNAIL - 2 and not kept[y, x]:
            x += 1
        starts[y] = x + (x > 0)  # clear of an earlier cut's blur
        x = THUMBNAIL - 4
        while x > 0 and not kept[y, x - 1]:
            x -= 1
        stops[y] = x
    for step in STEPS:
        walked = (np.int64(-256), np.int64(-256), np.int64(-256))  # the colour that `ends` are of
        for probe in range(3, THUMBNAIL, PROBES):
            colour = _pixel(thumb, probe, starts[probe])
            stop = min(stops[probe], DEEPEST + 1)
            end, is_sharp = _plain_run(thumb, probe, starts[probe], stop, colour, step)
            if not is_sharp or (end > WIDE and _is_flat(thumb, probe, end + 3, stops[probe])):
                continue
            if _apart(colour, walked) > PLAIN:
                walked = colour
                for y in range(1, THUMBNAIL - 1):
                    ends[y], sharp[y] = _plain_run(thumb, y, starts[y], stops[y], colour, step)
            depth, slope = _line_through(ends, sharp, probe)
            if _bounds_padding(thumb, starts, ends, sharp, depth, slope, colour, step, padded):
                if abs(slope) * THUMBNAIL < 2:
                    depth, slope = depth + slope * THUMBNAIL / 2, 0.0
                for y in range(THUMBNAIL):
                    # With the pixel at the step, which may be partly padding.
                    kept[y, : max(int(depth + slope * y + 1.5), 0)] = False
                return True
    return False


@inlined
def _is_flat(thumb: Array, y: int, start: int, stop: int) -> bool:
    """Flat skin beside a wide bar is not the padding of that bar."""
    return _plain_run(thumb, y, start, stop, _pixel(thumb, y, start), STEPS[0])[0] == NO_PICTURE


@inlined
def _plain_run(
    thumb: Array, y: int, start: int, stop: int, colour: Colour, step: int
) -> tuple[int, bool]:
    """Where a row stops being plainly of a colour, and whether it does so in one step.

    It has one exit, since Numba otherwise counts references to `thumb`, which triples the time.
    """
    x, before, drift, away, steady = start - 1, colour, 0, 0, False
    while (x + 1 < stop) & (away <= step) & (drift <= step):
        x += 1
        here = _pixel(thumb, y, x)
        away, steady = _apart(here, colour), 4 * drift <= step
        # Noise and ripples differ as much from their neighbours as from the colour. Not shading.
        drift, before = max(drift + away - _apart(here, before) - PLAIN, -PLAIN * step), here
    at = min(x, DEEPEST)
    foot = _apart(_pixel(thumb, y, max(at - 2, start)), colour)
    top, beyond = _apart(_pixel(thumb, y, at + 2), colour), _apart(_pixel(thumb, y, at + 4), colour)
    is_step = (away > step) & (start < x <= DEEPEST) & steady
    sharp = is_step & (top - foot > step + 2 * max(beyond - top, 0))
    end = x + (sharp & (2 * away < top))  # half-way up a blurred step
    return end if max(away, drift) > step else NO_PICTURE, sharp


@inlined
def _on_line(ends: Array, sharp: Array, y: int, depth: float, slope: float) -> bool:
    return sharp[y] & (abs(ends[y] - depth - slope * y) <= 1)


@compiled
def _line_through(ends: Array, sharp: Array, probe: int) -> tuple[float, float]:
    """Depth at row 0, and slope, of the line through the probe's step that most others lie on."""
    most, best = 0, (0.0, 0.0)
    for other in range(1, THUMBNAIL, 4):
        if not sharp[other] or abs(other - probe) < 4:
            continue
        slope = (ends[other] - ends[probe]) / (other - probe)
        depth = ends[probe] - slope * probe
        count = sum_y = sum_x = sum_yy = sum_xy = 0
        for y in range(THUMBNAIL):
            if _on_line(ends, sharp, y, depth, slope):
                count, sum_y, sum_x = count + 1, sum_y + y, sum_x + ends[y]
                sum_yy, sum_xy = sum_yy + y * y, sum_xy + y * ends[y]
        if count > most:
            slope = (count * sum_xy - sum_x * sum_y) / (count * sum_yy - sum_y * sum_y)
            most, best = count, ((sum_x - slope * sum_y) / count, slope)
    return best


@compiled
def _bounds_padding(
    thumb: Array,
    starts: Array,
    ends: Array,
    sharp: Array,
    depth: float,
    slope: float,
    colour: Colour,
    step: int,
    padded: bool,
) -> bool:
    """Whether the steps run along a line, with only that colour before it."""
    cut = crossed = fitting = bending = strays = 0
    for y in range(1, THUMBNAIL - 1):
        line, start = min(depth + slope * y, THUMBNAIL - 1), starts[y]
        cut += line > start + 0.5
        if line > start + 0.5 and ends[y] != NO_PICTURE:
            crossed += 1
            fitting += _on_line(ends, sharp, y, depth, slope)
            bending += sharp[y] and 1 < abs(ends[y] - line) <= 3
            if ends[y] < line - 2:  # a caption may lie on padding, which then goes on
                strays += _apart(_pixel(thumb, y, max(int(line) - 2, 0)), colour) > step
    corner = padded and fitting >= max(CORNER, CORNER_FIT * cut)
    long = fitting >= max(SHORTEST, MIN_FIT * crossed)
    return (corner or long) and bending <= BENDING * fitting and strays <= STRAYS * crossed


@compiled
def _cut_seam(thumb: Array, kept: Array) -> None:
    """A bar too thin to fill a thumbnail's pixel shows only as a step along the whole side."""
    for width in (1, 2):
        steps = 0
        for y in range(0, THUMBNAIL, 4):
            inside = _pixel(thumb, y, width)
            grain = _apart(inside, _pixel(thumb, y, width + 1))
            steps += _apart(_pixel(thumb, y, 0), inside) > STEPS[0] + 3 * grain
        if 4 * steps > 0.6 * THUMBNAIL:
            kept[:, :width] = False
            return
