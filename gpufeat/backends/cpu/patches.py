"""The fingerprint's patches: where the photograph is, ellipses in it, and what they hold."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.planes import Counts
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.jit import compiled, inlined

# As in kernels/patches.cu.
DARK, NEUTRAL, COLOURED = 50, 3, 12
RUN, MARGIN = 5, 2
CELL, CELLS = 4, THUMBNAIL // 4
LEAST_CONTRAST, LEAST_VARIANCE = 32, 6554
OUTSIDE = 255


@inlined
def _chroma(rgb: Pixels, y: int, x: int) -> tuple[np.int64, np.int64]:
    red, green, blue = np.int64(rgb[0, y, x]), np.int64(rgb[1, y, x]), np.int64(rgb[2, y, x])
    value = max(red, green, blue)
    return value, value - min(red, green, blue)


@inlined
def _is_padding(rgb: Pixels, y: int, x: int, coloured: bool) -> bool:
    value, chroma = _chroma(rgb, y, x)
    if value < DARK or (coloured and chroma <= NEUTRAL):
        return True
    up, down = max(y - 1, 0), min(y + 1, THUMBNAIL - 1)
    left, right = max(x - 1, 0), min(x + 1, THUMBNAIL - 1)
    for c in range(3):
        if not rgb[c, up, x] == rgb[c, down, x] == rgb[c, y, left] == rgb[c, y, right]:
            return False
    return True


@compiled
def _padding(rgb: Pixels, y: int, x: int, step: int, coloured: bool) -> int:
    """The pixels that lie before a row's first run of photograph, from one end."""
    run = 0
    for passed in range(THUMBNAIL):
        run = 0 if _is_padding(rgb, y, x + step * passed, coloured) else run + 1
        if run == RUN:
            return passed + 1 - RUN
    return THUMBNAIL


@compiled
def field_gray(thumbnails: Pixels) -> Pixels:
    out = np.zeros((thumbnails.shape[1], THUMBNAIL, THUMBNAIL), np.uint8)
    before, after = np.empty(THUMBNAIL, np.int64), np.empty(THUMBNAIL, np.int64)
    for image in range(len(out)):
        rgb, coloured = thumbnails[:, image], False
        for x in range(0, THUMBNAIL, CELL):
            coloured |= _chroma(rgb, THUMBNAIL // 2, x)[1] > COLOURED
        for y in range(THUMBNAIL):
            before[y] = _padding(rgb, y, 0, 1, coloured)
            after[y] = _padding(rgb, y, THUMBNAIL - 1, -1, coloured)
        for y in range(THUMBNAIL):
            left = right = 0
            for row in range(max(y - MARGIN, 0), min(y + MARGIN + 1, THUMBNAIL)):
                left, right = max(left, before[row]), max(right, after[row])
            left, right = left + MARGIN * (left > 0), right + MARGIN * (right > 0)
            green, blue, line = thumbnails[1, image, y], thumbnails[2, image, y], out[image, y]
            for x in range(THUMBNAIL):
                line[x] = max((green[x] + blue[x]) >> 1, 1) if left <= x < THUMBNAIL - right else 0
    return out


@compiled
def _ellipse(weights: Counts, spread: int, out: NDArray[np.int32]) -> bool:
    """Write the ellipse of the cells' weights, unless they are all 0."""
    total = x = y = xx = xy = yy = 0
    for column in range(CELLS):
        plain = first = second = 0
        for row in range(CELLS):
            weight = weights[column, row]
            plain, first, second = plain + weight, first + weight * row, second + weight * row * row
        total, x, y = total + plain, x + plain * column, y + first
        xx, xy, yy = xx + plain * column * column, xy + first * column, yy + second
    if total == 0:
        return False
    x, y = (x << 16) // total, (y << 16) // total
    xx = ((xx << 16) // total - (x * x >> 16) + LEAST_VARIANCE) * spread >> 8
    xy = ((xy << 16) // total - (x * y >> 16)) * spread >> 8
    yy = ((yy << 16) // total - (y * y >> 16) + LEAST_VARIANCE) * spread >> 8
    wide = int(np.sqrt(max(xx, LEAST_VARIANCE)))
    slant = xy * ((1 << 24) // wide) >> 24
    out[0], out[1], out[2], out[3] = x >> 8, y >> 8, wide, slant
    out[4] = int(np.sqrt(max(yy - slant * slant, LEAST_VARIANCE)))
    return True


@compiled
def settle_ellipses(gray: Pixels, rules: Counts, windows: Counts) -> NDArray[np.int32]:
    out = np.zeros((len(gray), len(rules), 5), np.int32)
    # Cells by column, then row.
    lit, means = np.empty((CELLS, CELLS), np.int64), np.empty((CELLS, CELLS), np.int64)
    weights = np.empty((CELLS, CELLS), np.int64)
    counts, sums = np.empty(THUMBNAIL, np.uint16), np.empty(THUMBNAIL, np.uint16)
    for image in range(len(gray)):
        for row in range(CELLS):
            counts[:] = sums[:] = 0
            for y in range(CELL * row, CELL * row + CELL):
                line = gray[image, y]
                for x in range(THUMBNAIL):
                    counts[x] += line[x] > 0
                    sums[x] += line[x]
            for column in range(CELLS):
                count = total = 0
                for x in range(CELL * column, CELL * column + CELL):
                    count, total = count + counts[x], total + sums[x]
                lit[column, row] = count
                means[column, row] = np.uint32(16 * total) // np.uint32(max(count, 1))
        for rule in range(len(rules)):
            ellipse = out[image, rule]
            if _ellipse(lit, rules[rule, 0], ellipse):
                for _ in range(rules[rule, 1]):
                    _weigh(lit, means, ellipse, windows[rule], rules[rule, 2], weights)
                    if not _ellipse(weights, rules[rule, 3], ellipse):
                        break
    return out


@compiled
def _weigh(
    lit: Counts, means: Counts, ellipse: NDArray[np.int32], windows: Counts, cut: int, out: Counts
) -> None:
    """Each cell's weight in the next round."""
    per_wide, per_high = (1 << 24) // ellipse[2], (1 << 24) // ellipse[4]
    core = core_sum = skin = skin_sum = 0
    out[:] = 0
    for column in range(CELLS):
        u = (256 * column - ellipse[0]) * per_wide >> 16
        if u * u >> 10 >= OUTSIDE:
            continue
        middle = ellipse[1] + (ellipse[3] * u >> 8)
        for row in range(CELLS):
            v = (256 * row - middle) * per_high >> 16
            distance = np.uint64(u * u + v * v >> 10)
            if distance < OUTSIDE:
                count, mean = lit[column, row], means[column, row]
                inner, outer = windows[0, distance] * count, windows[1, distance] * count
                core, core_sum = core + inner, core_sum + inner * mean
                skin, skin_sum = skin + outer, skin_sum + outer * mean
                out[column, row] = windows[2, distance] * count
    level = skin_sum // max(skin, 1)
    level -= cut * max(level - core_sum // max(core, 1), LEAST_CONTRAST) >> 8
    for column in range(CELLS):
        for row in range(CELLS):
            out[column, row] *= max(level - means[column, row], 0)


@compiled
def sample_ellipses(gray: Pixels, ellipses: NDArray[np.int32], steps: Counts) -> NDArray[np.int16]:
    side = len(steps) // 2
    out = np.empty((len(gray), ellipses.shape[1], side, side), np.int16)
    across, down = np.empty(2 * side, np.int64), np.empty(2 * side, np.int64)
    sums = np.empty(2 * side, np.int64)
    for image in range(len(gray)):
        pixels = gray[image].ravel()
        for patch in range(ellipses.shape[1]):
            x, y, wide, slant, high = ellipses[image, patch]
            for k in range(2 * side):
                # From 256ths of a cell to 64ths of a pixel, whose numbering starts 1.5 earlier.
                across[k] = x + 96 + (wide * steps[k] >> 10)
                down[k] = y + 96 + (slant * steps[k] >> 10)
            for row in range(side):
                upper, lower = high * steps[2 * row] >> 10, high * steps[2 * row + 1] >> 10
                for k in range(2 * side):
                    sums[k] = _at(pixels, across[k], down[k] + upper)
                    sums[k] += _at(pixels, across[k], down[k] + lower)
                for column in range(side):
                    total = sums[2 * column] + sums[2 * column + 1]
                    out[image, patch, row, column] = max(total, 0) >> 8
    return out


@inlined
def _at(pixels: Pixels, x: int, y: int) -> np.int64:
    """4096 times the bilinear value, or far below 0 outside the photograph.

    It has no branch, since Numba would then count references to `pixels`.
    """
    inside = (np.uint64(x) < 64 * (THUMBNAIL - 1)) & (np.uint64(y) < 64 * (THUMBNAIL - 1))
    at = np.uint64(inside * ((y >> 6) * THUMBNAIL + (x >> 6)))
    one, row = np.uint64(1), np.uint64(THUMBNAIL)
    a, b = np.int64(pixels[at]), np.int64(pixels[at + one])
    c, d = np.int64(pixels[at + row]), np.int64(pixels[at + row + one])
    top, bottom = 64 * a + (b - a) * (x & 63), 64 * c + (d - c) * (x & 63)
    known = inside & (a * b * c * d != 0)
    return known * (64 * top + (bottom - top) * (y & 63) + (1 << 24)) - (1 << 24)
