"""Grey, filters and painting."""

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks, by_quads, by_rows
from gpufeat.backends.planes import Counts, Planes


def gray(gpu: Launcher, rgb: Planes) -> Planes:
    out = gpu.planes(rgb.layout)
    grid, quads = by_quads(rgb.layout)
    gpu.launch("to_gray", grid, rgb.data, quads, out.data)
    return out


def median3(gpu: Launcher, planes: Planes) -> Planes:
    layout, out = planes.layout, gpu.planes(planes.layout, planes.channels)
    grid = by_rows(layout, planes.channels)
    gpu.launch("median3", grid, planes.data, layout.total, layout.table, out.data)
    return out


def extreme(gpu: Launcher, plane: Planes, radius: int, steps: Counts, largest: bool) -> Planes:
    layout, out = plane.layout, gpu.planes(plane.layout)
    square = radius, gpu.ints(steps), 0 if largest else 255
    gpu.launch("extreme", by_rows(layout), plane.data, layout.table, *square, out.data)
    return out


def paint(gpu: Launcher, rgb: Planes, where: Planes, colours: Counts) -> None:
    layout = rgb.layout
    images = rgb.data, layout.total, where.data, layout.table
    gpu.launch("paint", blocks(layout.pixels, 8 * THREADS), *images, gpu.ints(colours))
