"""The fingerprint's patches: where the photograph is, ellipses in it, and what they hold."""

import numpy as np

from gpufeat.backends.cuda.launcher import Launcher
from gpufeat.backends.planes import Counts
from gpufeat.backends.stack import Array


def field_gray(gpu: Launcher, thumbnails: Array) -> Array:
    out = gpu.xp.empty(thumbnails.shape[1:], np.uint8)
    gpu.launch("field_gray", (len(out), 1, 1), thumbnails, out)
    return out


def settle_ellipses(gpu: Launcher, gray: Array, rules: Counts, windows: Counts) -> Array:
    out = gpu.xp.empty((len(gray), len(rules), 5), np.int32)
    grid = (len(gray), len(rules), 1)
    tables = [gpu.constant(table.astype(np.int32)) for table in (rules, windows)]
    gpu.launch("settle_ellipses", grid, gray, *tables, out)
    return out


def sample_ellipses(gpu: Launcher, gray: Array, ellipses: Array, steps: Counts) -> Array:
    (images, patches, _), side = ellipses.shape, len(steps) // 2
    out = gpu.xp.empty((images, patches, side, side), np.int16)
    table = gpu.constant(steps.astype(np.int32))
    gpu.launch("sample_ellipses", (images, patches, 1), gray, ellipses, table, side, out)
    return out
