"""Masks cut from a grey plane, as the bit planes of kernels/bit_planes.cuh."""

from dataclasses import dataclass

import numpy as np

from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks
from gpufeat.backends.planes import Counts, Planes, starts_of
from gpufeat.backends.stack import Array


@dataclass(frozen=True)
class BitPlanes:
    table: Array
    bits: Array
    firsts: Array
    run_counts: Array
    words: Counts  # in each mask
    tiles: Counts


def threshold(gpu: Launcher, gray: Planes, ranges: Counts) -> BitPlanes:
    images = ranges[:, 0]
    sizes = gray.layout.sizes[images]
    bands, strips = ((sizes + 31) // 32).T
    words, tiles = strips * sizes[:, 0], strips * bands
    starts = starts_of(words)[:-1], starts_of(tiles)[:-1]
    rows = np.column_stack([gray.layout.offsets[images], sizes, ranges[:, 1:], *starts])
    first_masks = np.flatnonzero(np.diff(images, prepend=-1, append=-1))
    table, by_image = gpu.tables(rows, first_masks.astype(np.int32))
    bits, firsts = (gpu.xp.empty(int(words.sum()), dtype) for dtype in (np.uint32, np.int32))
    run_counts = gpu.xp.zeros(len(ranges), np.int32)
    grid = blocks(tiles[first_masks[:-1]], WARPS)
    gpu.launch("threshold", grid, gray.data, table, by_image, bits, firsts, run_counts)
    return BitPlanes(table, bits, firsts, run_counts, words, tiles)
