"""Launches that turn planes and thumbnails into others. `Backend` says what each computes."""

import numpy as np

from gpufeat.backends.convolution import Convolution
from gpufeat.backends.cuda.launcher import (
    THREADS,
    WARPS,
    Launcher,
    blocks,
    by_column_pieces,
    by_quads,
    by_rows,
    by_type,
)
from gpufeat.backends.cuda.regions import threshold
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import THUMBNAIL, Array

BINOMIAL_ROWS = 16  # that one thread walks down
CONVOLVED_PIXELS = 2  # that one thread takes, each with four channels


class Filters(Launcher):
    def gray(self, rgb: Planes) -> Planes:
        out = self.planes(rgb.layout)
        grid, quads = by_quads(rgb.layout)
        self.launch("to_gray", grid, rgb.data, quads, out.data)
        return out

    def median3(self, planes: Planes) -> Planes:
        layout, out = planes.layout, self.planes(planes.layout, planes.channels)
        grid = by_rows(layout, planes.channels)
        self.launch("median3", grid, planes.data, layout.total, layout.table, out.data)
        return out

    def extreme(self, plane: Planes, radius: int, steps: Counts, largest: bool) -> Planes:
        layout, out = plane.layout, self.planes(plane.layout)
        square = radius, self.ints(steps), 0 if largest else 255
        self.launch("extreme", by_rows(layout), plane.data, layout.table, *square, out.data)
        return out

    def paint(self, rgb: Planes, where: Planes, colours: Counts) -> None:
        layout = rgb.layout
        images = rgb.data, layout.total, where.data, layout.table
        self.launch("paint", blocks(layout.pixels, 8 * THREADS), *images, self.ints(colours))

    def ridges(self, gray: Planes, sides: Planes, steps: Counts, scale: Counts) -> Planes:
        layout, out = gray.layout, self.planes(gray.layout)
        tables = layout.table, self.ints(steps), self.constant(scale.astype(np.int32))
        self.launch("ridges", by_rows(layout), gray.data, sides.data, *tables, out.data)
        return out

    def trace_lines(
        self,
        ridges: Planes,
        lines: Counts,
        steps: Counts,
        depth: int,
        contrast: int,
        marks: Planes,
    ) -> None:
        deep = threshold(
            self, ridges, np.array([(image, depth, 255) for image in range(len(steps))])
        )
        taps = self.constant(lines.astype(np.int32))
        shapes = taps, len(lines), lines.shape[2], self.ints(steps), contrast
        grid = blocks(deep.tiles, WARPS)
        self.launch("trace_lines", grid, ridges.data, deep.table, deep.bits, *shapes, marks.data)

    def inpaint(self, rgb: Planes, holes: Planes, steps: Counts, reach: int) -> None:
        layout = rgb.layout
        images = rgb.data, layout.total, holes.data, layout.table
        self.launch("inpaint", by_rows(layout), *images, self.ints(steps), reach)

    def binomial(self, planes: Planes, halve: bool = False) -> Planes:
        source = planes.layout
        target = source.halved() if halve else source
        out = self.planes(target, planes.channels, planes.data.dtype)
        self.launch(
            by_type("binomial", planes),
            by_column_pieces(target, BINOMIAL_ROWS, planes.channels),
            *(planes.data, source.total, source.table, 2 if halve else 1),
            *(out.data, target.total, target.table),
        )
        return out

    def decimate(self, plane: Planes) -> Planes:
        target = plane.layout.halved()
        out = self.planes(target)
        self.launch(
            "decimate", by_rows(target), plane.data, plane.layout.table, out.data, target.table
        )
        return out

    def thumbnails(self, rgb: Planes, windows: Counts) -> Array:
        layout = rgb.layout
        out = self.xp.empty((3, len(layout), THUMBNAIL, THUMBNAIL), np.uint8)
        grid = blocks(np.full(len(layout), THUMBNAIL**2), THREADS, 3)
        images = rgb.data, layout.total, layout.table, self.ints(windows)
        self.launch("thumbnails", grid, *images, THUMBNAIL, out)
        return out

    def enlarge(self, stack: Array, layout: Layout, windows: Counts) -> Planes:
        out = self.planes(layout)
        places = layout.table, self.ints(windows)
        self.launch("enlarge", by_rows(layout), stack, THUMBNAIL, *places, out.data)
        return out

    def field_gray(self, thumbnails: Array) -> Array:
        out = self.xp.empty(thumbnails.shape[1:], np.uint8)
        self.launch("field_gray", (len(out), 1, 1), thumbnails, out)
        return out

    def settle_ellipses(self, gray: Array, rules: Counts, windows: Counts) -> Array:
        out = self.xp.empty((len(gray), len(rules), 5), np.int32)
        grid = (len(gray), len(rules), 1)
        tables = [self.constant(table.astype(np.int32)) for table in (rules, windows)]
        self.launch("settle_ellipses", grid, gray, *tables, out)
        return out

    def sample_ellipses(self, gray: Array, ellipses: Array, steps: Counts) -> Array:
        (images, patches, _), side = ellipses.shape, len(steps) // 2
        out = self.xp.empty((images, patches, side, side), np.int16)
        table = self.constant(steps.astype(np.int32))
        self.launch("sample_ellipses", (images, patches, 1), gray, ellipses, table, side, out)
        return out

    def lab(self, rgb: Planes, linear: Counts, matrix: Counts, roots: Counts) -> Planes:
        layout, out = rgb.layout, self.planes(rgb.layout, 3, np.int16)
        constants = (self.constant(table.astype(np.int32)) for table in (matrix, roots))
        tables = self.to_device(linear), *constants, len(roots) - 1
        grid = blocks(layout.pixels, 8 * THREADS)
        self.launch("to_lab", grid, rgb.data, layout.total, layout.table, *tables, out.data)
        return out

    def local_patterns(self, plane: Planes) -> Planes:
        layout, out = plane.layout, self.planes(plane.layout)
        self.launch("local_patterns", by_rows(layout), plane.data, layout.table, out.data)
        return out

    def relief(self, plane: Planes, cap: int) -> Planes:
        layout, out = plane.layout, self.planes(plane.layout, 6, np.int16)
        self.launch(
            "relief", by_rows(layout), plane.data, layout.table, cap, out.data, layout.total
        )
        return out

    def bearings(self, plane: Planes) -> Planes:
        layout, out = plane.layout, self.planes(plane.layout, 2, np.int16)
        self.launch("bearings", by_rows(layout), plane.data, layout.table, out.data, layout.total)
        return out

    def zones(self, mask: Planes, excluded: Planes, edges: Counts, axes: Counts) -> Planes:
        layout, out = mask.layout, self.planes(mask.layout)
        gaps = self.xp.empty(layout.total, np.int16)
        self.launch("column_gaps", blocks(layout.widths, THREADS), mask.data, layout.table, gaps)
        plan = layout.table, *self.tables(edges.astype(np.int32), axes)
        self.launch(
            "number_zones", by_rows(layout), mask.data, gaps, excluded.data, *plan, out.data
        )
        return out

    def convolve(self, features: Array, layer: Convolution) -> Array:
        out = self.xp.empty(layer.output_shape(features.shape), np.int8)
        tiles = out.size // (4 * CONVOLVED_PIXELS)
        self.launch(
            "convolve",
            (-(-tiles // THREADS), 1, 1),
            *(features.view(np.int32), *features.shape[1:], self.constant(layer.in_words)),
            *(layer.stride, layer.lowest, out.view(np.int32), out.shape[3], tiles),
        )
        return out
