"""What a backend does: turn pixels into other pixels and into integer counts.

Planes stay with the backend. Tables passed in are host arrays, and so are counts, once awaited.
Masks are uint8 planes of 0 and 1. Regions are 8-connected.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import Array, StackOps

BOX_LEVELS = 16  # boxes of side 1, 2, 4 ... 32,768
RIDGE_TAPS = 3
SECTORS = 8
RINGS = 8
NO_ZONE = 255
MOMENTS = 16
PAIR_CELLS = 64 * 65 // 2
CUBE_ROOT_BITS = 14  # linear light runs from 0 to 1 << CUBE_ROOT_BITS


def zone_arguments(zones: range) -> tuple[int, int, int]:
    """`first`, `shift` and `count`, for counters in which `number - first >> shift` is the zone."""
    assert zones.step.bit_count() == 1 and zones[-1] + zones.step <= 256
    return zones.start, zones.step.bit_length() - 1, len(zones)


class Backend(StackOps, Protocol):
    name: str
    lanes: int | None  # batches worth having in flight; None for one on each core
    least_images: int  # a small job is not cut finer to occupy more lanes
    batch_images: int
    batch_pixels: int

    def lane(self) -> AbstractContextManager[Any]:
        """Surrounds one thread's work on one batch. Running out of memory is a MemoryError."""

    # Transfers

    def upload(self, images: Sequence[Any]) -> Planes:
        """Three planes from (height, width, 3) uint8 images."""

    def pack(self, mask: Planes) -> Pending[NDArray[np.uint32]]:
        """A mask on the host, at `layout.word_starts()`: bit x % 32 of word x // 32 in each row."""

    # Cleaning. Each image multiplies all distances by its entry in `steps`.

    def gray(self, rgb: Planes) -> Planes: ...

    def median3(self, planes: Planes) -> Planes:
        """The 3×3 median of uint8, with the edge repeated."""

    def extreme(self, plane: Planes, radius: int, steps: Counts, largest: bool) -> Planes:
        """Maximum or minimum of uint8 over a square of radius 1 or 2, within the image."""

    def ridges(self, gray: Planes, sides: Planes, steps: Counts, scale: Counts) -> Planes:
        """How far each pixel lies below both its sides, along the best of 4 axes, or else 0.

        A side is the largest of `sides` at 1 to RIDGE_TAPS steps, inside the image. The depth is
        measured on `scale`, a rising table of 256 levels.
        """

    def trace_lines(
        self, ridges: Planes, lines: Counts, steps: Counts, depth: int, contrast: int, marks: Planes
    ) -> None:
        """Set in `marks` the pixels of unbroken straight ridges.

        `lines` is (directions, 3, taps, 2): the (dy, dx) of a line and of its two flanks. About a
        pixel of value v >= depth, every tap of the line must reach max(depth, v // 3), and their
        sum `contrast` / 16 times the stronger flank's. Outside the image is 0.
        """

    def inpaint(self, rgb: Planes, holes: Planes, steps: Counts, reach: int) -> None:
        """Fill each hole pixel from the nearest other pixel in each of 8 directions.

        One found d <= reach steps away weighs 1024 // d, or 724 // d on a diagonal.
        """

    def paint(self, rgb: Planes, where: Planes, colours: Counts) -> None:
        """Set the pixels of a mask to each image's colour."""

    # Scales

    def binomial(self, planes: Planes, halve: bool = False) -> Planes:
        """The rounded 5×5 binomial mean of int16 or uint8, with the edge repeated."""

    def decimate(self, plane: Planes) -> Planes:
        """Every second uint8 of every second row."""

    def thumbnails(self, rgb: Planes, windows: Counts) -> Array:
        """(3, images, THUMBNAIL, THUMBNAIL) rounded means of boxes that tile each window.

        A window is the top, left, height and width of a part of its image.
        """

    def enlarge(self, stack: Array, layout: Layout, windows: Counts) -> Planes:
        """The mask where a uint8 stack, bilinearly stretched over each window, reaches 128."""

    # The fingerprint's patches. An ellipse is (x, y, wide, slant, high) in 256ths of a cell of 4×4
    # thumbnail pixels. It maps (u, v) of the unit disc to (x + wide u, y + slant u + high v).

    def field_gray(self, thumbnails: Array) -> Array:
        """A stack of the mean of green and blue, which is 0 only outside the photograph.

        Black, colourless or plain padding is taken off both ends of each row, with a margin.
        """

    def settle_ellipses(self, gray: Array, rules: Counts, windows: Counts) -> Array:
        """int32 (images, rules, 5): ellipses that have moved onto something dark.

        A rule is (first spread, rounds, cut, spread). An ellipse has the covariance of weighted
        cells times spread / 256, and begins as the photograph's. `windows` is (rules, 3, 256), by
        64 (u² + v²). Each round takes the means of core and skin under the first two. A cell then
        weighs the third, times how far it lies below skin - (skin - core) cut / 256.
        """

    def sample_ellipses(self, gray: Array, ellipses: Array, steps: Counts) -> Array:
        """int16 (images, ellipses, side, side) in 64ths of a level; 0 outside the photograph.

        Each is the mean of 2×2 bilinear samples, at the u and v of (2 side) `steps` / 1024.
        """

    # The counters of Kruk's families. `ranges` has rows (image, lowest grey, highest grey),
    # each of which makes one mask.

    def ring_distances(self, gray: Planes, rings: Counts) -> Pending[Counts]:
        """(images, 6) sums over all centres of the KS numerators of rings 12 23 34 14 13 24."""

    def region_changes(self, gray: Planes) -> Pending[Counts]:
        """(images, 2, 256): the regions gained when each level joins those above, and below."""

    def largest_regions(self, gray: Planes, ranges: Counts) -> Pending[Counts]: ...

    def fire_durations(self, gray: Planes, ranges: Counts) -> Pending[Counts]: ...

    def borders(self, gray: Planes, ranges: Counts) -> Pending[Counts]:
        """(masks, BOX_LEVELS + 1): the boxes that each border meets, then its sum of grey."""

    def channel_pairs(self, rgb: Planes) -> Pending[NDArray[np.int32]]:
        """(images, 3, 4, 8, 8) co-occurrences at 0°, 45°, 90° and 135°."""

    # General primitives

    def masked_pairs(self, gray: Planes, mask: Planes) -> Pending[NDArray[np.int32]]:
        """(images, 4, PAIR_CELLS) co-occurrences of 64 levels, with both pixels in the mask.

        The levels j <= i, in either order, count in the cell i (i + 1) / 2 + j.
        """

    def lab(self, rgb: Planes, linear: Counts, matrix: Counts, roots: Counts) -> Planes:
        """int16 L, a, b from uint8 RGB.

        `linear` is (images, 3, 256); `matrix`, over 4096, leads to XYZ, which is capped to index
        `roots`; and those, over 1024, give the 116 Y - 16, 500 (X - Y) and 200 (Y - Z) of CIE.
        """

    def local_patterns(self, plane: Planes) -> Planes:
        """Of int16, one bit for each of 8 points on the unit circle that is not below its centre.

        Points between pixels are bilinear, and the edge is repeated.
        """

    def relief(self, plane: Planes, cap: int) -> Planes:
        """Six int16 planes that compare each int16 with a ring of radius 2, the edge repeated.

        The ring has six axes: (dy, dx) = ±(0, 2), (1, 2), (2, 1), (2, 0), (2, -1) and (1, -2).
        On each, a pixel lies some way below both ends or above both, from 0 to `cap` <= 1024.
        The planes are 8 times the most and the least that it lies below (line, dot) and above
        (gap, hole). The least also takes in ±(2, 2) and (2, -2), or a diagonal line would be dots.
        With e the two ways' sum, the last two planes give twice the angle across a line:
        4 (e0 - e3) + 2 (e1 - e2 - e4 + e5), and 7 (e1 + e2 - e4 - e5) >> 1.
        """

    def bearings(self, plane: Planes) -> Planes:
        """256 times the cosine and the sine of twice the angle of an int16 plane's slope.

        Slopes are central differences, with the edge repeated. Both round down; flat is 0.
        """

    def zones(self, mask: Planes, excluded: Planes, edges: Counts, axes: Counts) -> Planes:
        """Number each pixel ring * SECTORS + sector, or NO_ZONE where it is excluded.

        With s the squared distance to the nearest pixel across the mask's border, negative
        inside, the ring counts the (images, RINGS - 1) rising `edges` below s. `axes` is
        (images, 2, 3): u and v as a·x + b·y + c. Sector = 4 (v < 0) + 2 (u < 0) + (|v| > |u|).
        """

    # Zones are given as a uint8 plane of numbers, and a range whose step is a power of two. Each
    # number of the range begins a zone, which lasts for one step.

    def histograms(
        self, planes: Planes, numbers: Planes | None = None, zones: range = range(1)
    ) -> Pending[Counts]:
        """(images, channels, zones, 256) of uint8, for at most RINGS zones."""

    def moments(
        self, planes: Planes, numbers: Planes, zones: range, terms: int = MOMENTS
    ) -> Pending[Counts]:
        """(images, zones, terms): the first sums of three int16 or uint8 planes p, q and r.

        They are: 1; p, q, r; pp, qq, rr; pq, pr, qr; |p|, |q|, |r|; ppp, qqq, rrr.
        """


@runtime_checkable
class DeviceBackend(Backend, Protocol):
    """Its `upload` also decodes and scales the images of `io/deferred.py`, as `io` itself would."""

    def pinned(self, size: int) -> NDArray[np.uint8]:
        """Host memory for files, which is pinned while the budget lasts. It needs no lane."""

    def adopt(self, array: Any) -> bool:
        """Whether a caller's array is on this device. If so, waits until it has been written."""

    def hashes(self, arrays: Sequence[Array]) -> list[str]:
        """The `content_hash` of adopted arrays, each of more than 240 bytes."""
