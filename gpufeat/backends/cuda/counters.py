"""Launches that turn planes into counts for the host. `Backend` says what each counts."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.launcher import (
    THREADS,
    WARPS,
    Launcher,
    blocks,
    by_column_pieces,
    by_rows,
    by_type,
)
from gpufeat.backends.cuda.regions import measure, threshold
from gpufeat.backends.cuda.transfers import fetch_as_runs
from gpufeat.backends.expressions import lazy
from gpufeat.backends.interface import BOX_LEVELS, MOMENTS, PAIR_CELLS, RINGS, zone_arguments
from gpufeat.backends.pending import Pending, eager
from gpufeat.backends.planes import Counts, Planes, starts_of

CENTRES_PER_WARP = 16
MOMENT_ROWS = 64  # that one thread walks down


class Counters(Launcher):
    def ring_distances(self, gray: Planes, rings: Counts) -> Pending[Counts]:
        layout = gray.layout
        sums = self.xp.zeros((len(layout), 6), np.int64)
        grid = blocks(layout.pixels // 100, WARPS * CENTRES_PER_WARP)
        offsets = self.constant(rings.astype(np.int32))
        self.launch("ring_distances", grid, gray.data, layout.table, offsets, sums)
        return self.fetch(sums)

    @eager
    async def region_changes(self, gray: Planes) -> Counts:
        layout, xp = gray.layout, self.xp
        images = layout.total, layout.table
        comparisons, parents = (
            xp.empty(layout.total, np.uint8),
            xp.empty((2, layout.total), np.int32),
        )
        counts = xp.zeros((len(layout), 2, 2, 256), np.int32)
        grid = blocks(layout.heights, 4 * WARPS)
        self.launch("point_uphill", grid, gray.data, *images, comparisons, parents, counts)
        peaks, link_counts = np.moveaxis(await self.fetch(counts), 1, 0)

        first_links = starts_of(link_counts.ravel())
        starts, links = self.ints(first_links), xp.empty((int(first_links[-1]) + 1, 2), np.int32)
        cursors = xp.copy(starts)
        self.launch(
            "list_links", by_rows(layout), gray.data, layout.table, comparisons, cursors, links
        )
        grid = blocks(link_counts.sum(axis=2).max(axis=1), THREADS, 2)
        self.launch("climb_to_peaks", grid, *images, starts, parents, links)
        merges = xp.empty((len(layout), 2, 256), np.int32)
        self.launch("merge_levels", (1, len(layout), 2), *images, starts, parents, links, merges)
        del comparisons, parents, links  # other families go on meanwhile
        return np.subtract(peaks, await self.fetch(merges), dtype=np.int64)

    @eager
    async def largest_regions(self, gray: Planes, ranges: Counts) -> Counts:
        planes = threshold(self, gray, ranges)
        runs = await self.counts(planes.run_counts)
        return await self.counts(measure(self, planes, runs, gray.layout.total))

    @eager
    async def fire_durations(self, gray: Planes, ranges: Counts) -> Counts:
        xp, planes = self.xp, threshold(self, gray, ranges)
        runs = await self.counts(planes.run_counts)
        burnt = xp.zeros(planes.bits.shape, np.uint32)
        areas = measure(self, planes, runs, gray.layout.total, burnt)
        durations = self.evaluate(lazy(areas) > 0, dtype=np.int32)  # the ignition
        scratch = xp.empty(burnt.shape, np.uint32), xp.empty(3 * int(planes.tiles.sum()), np.int32)
        self.launch(
            "burn", (1, len(ranges), 1), planes.table, planes.bits, burnt, *scratch, durations
        )
        del planes, burnt, scratch  # other families go on meanwhile
        return await self.counts(durations)

    def borders(self, gray: Planes, ranges: Counts) -> Pending[Counts]:
        planes = threshold(self, gray, ranges)
        flags = self.xp.zeros(int(planes.tiles.sum()), np.uint32)
        counts = self.xp.zeros((len(ranges), BOX_LEVELS + 1), np.int64)
        grid = blocks(planes.tiles, 4 * WARPS)
        self.launch("count_borders", grid, gray.data, planes.table, planes.bits, flags, counts)
        return self.fetch(counts)

    def channel_pairs(self, rgb: Planes) -> Pending[NDArray[np.int32]]:
        layout = rgb.layout
        pairs = self.xp.zeros((len(layout), 3, 4, 8, 8), np.int32)
        grid = blocks(layout.heights, 4 * WARPS, 3)
        self.launch("channel_pairs", grid, rgb.data, layout.total, layout.table, pairs)
        return self.fetch(pairs)

    def masked_pairs(self, gray: Planes, mask: Planes) -> Pending[NDArray[np.int32]]:
        layout = gray.layout
        pairs = self.xp.zeros((len(layout), 4, PAIR_CELLS), np.int32)
        grid = blocks(layout.heights, 8 * WARPS, 4)
        self.launch("masked_pairs", grid, gray.data, mask.data, layout.table, pairs)
        return fetch_as_runs(self, pairs, np.arange(4 * len(layout) + 1) * PAIR_CELLS)

    def histograms(
        self, planes: Planes, numbers: Planes | None = None, zones: range = range(1)
    ) -> Pending[Counts]:
        assert len(zones) <= RINGS, "the kernel's shared memory holds no more"
        layout = planes.layout
        out = self.xp.zeros((len(layout), planes.channels, len(zones), 256), np.int32)
        # Without numbers, one zone spans all 256 levels of the first plane.
        zoning = (numbers or planes).data, *zone_arguments(zones if numbers else range(0, 256, 256))
        grid = blocks(layout.pixels, 64 * THREADS, planes.channels)
        self.launch("histograms", grid, planes.data, layout.total, layout.table, *zoning, out)
        return self.counts(out)

    def moments(
        self, planes: Planes, numbers: Planes, zones: range, terms: int = MOMENTS
    ) -> Pending[Counts]:
        layout, zoning = planes.layout, (numbers.data, *zone_arguments(zones))
        out = self.xp.zeros((len(layout), len(zones), terms), np.int64)
        images = planes.data, layout.total, layout.table
        grid = by_column_pieces(layout, MOMENT_ROWS)
        self.launch(by_type("moments", planes), grid, *images, *zoning, terms, out)
        return self.fetch(out)
