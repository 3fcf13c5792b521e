"""Regions of bit planes, labelled by runs: their areas and their centres."""

from dataclasses import dataclass

import numpy as np

from gpufeat.backends.cuda.device import Grid
from gpufeat.backends.cuda.launcher import THREADS, WARPS, Launcher, blocks
from gpufeat.backends.planes import Counts, Planes, groups, starts_of
from gpufeat.backends.stack import Array

# Noise has 50 times the runs of skin, so masks are labelled in groups of bounded size.
RUNS_PER_PIXEL, MAX_RUNS = 2, 2**25
WORDS_PER_THREAD = 8


@dataclass(frozen=True)
class BitPlanes:
    """Masks cut from a grey plane, as kernels/bit_planes.cuh reads them."""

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


@dataclass(frozen=True)
class Forest:
    """The joined runs of some masks. `arguments` are those that the labeller's kernels share."""

    grid: Grid
    table: Array
    node_starts: Array
    nodes: int
    arguments: tuple[Array, ...]


def label(gpu: Launcher, planes: BitPlanes, masks: slice, runs: Counts, diagonals: bool) -> Forest:
    """`runs` is at least the number of runs in each of the chosen masks."""
    starts = starts_of(runs)
    table, node_starts, nodes = planes.table[masks], gpu.table(starts), int(starts[-1]) + 1
    parents = gpu.xp.empty(nodes, np.int32)
    grid = blocks(planes.words[masks], WORDS_PER_THREAD * THREADS)
    shared = table, planes.bits, planes.firsts, node_starts
    for kernel in ("point_upwards", "join_runs"):
        gpu.launch(kernel, grid, *shared, int(diagonals), parents)
    return Forest(grid, table, node_starts, nodes, (*shared, parents))


def measure(
    gpu: Launcher, planes: BitPlanes, runs: Counts, pixels: int, burnt: Array | None = None
) -> Array:
    """Each mask's largest area. If `burnt` is given, the regions' centres are set in it."""
    xp = gpu.xp
    all_largest = xp.zeros(len(planes.words), np.int32)
    for masks in groups(starts_of(runs), min(RUNS_PER_PIXEL * pixels, MAX_RUNS)):
        forest = label(gpu, planes, masks, runs[masks], diagonals=True)
        areas = xp.zeros(forest.nodes, np.int32)
        measured = *forest.arguments, areas, all_largest[masks]
        gpu.launch("measure_areas", forest.grid, *measured)
        if burnt is not None:
            sums, nearest = xp.zeros((forest.nodes, 2), np.int64), xp.zeros(forest.nodes, np.uint64)
            gpu.launch("sum_positions", forest.grid, *measured, sums)
            by_nodes = -(-forest.nodes // THREADS), 1, 1
            gpu.launch("round_centroids", by_nodes, areas, forest.nodes, sums)
            gpu.launch("find_centres", forest.grid, *measured, sums, nearest)
            gpu.launch("ignite", forest.grid, forest.table, forest.node_starts, nearest, burnt)
            del sums, nearest
        del forest, areas, measured  # before the next group takes its memory
    return all_largest
