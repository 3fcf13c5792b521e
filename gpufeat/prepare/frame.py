"""Frames: padding, black borders and round vignettes.

Within any padding, the field of view is a rectangle cut by a circle, and holds every lit pixel.
Fitting that shape, where the paper takes all dark pixels that reach the edge, spares a dark lesion
that does so too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.pending import results
from gpufeat.backends.planes import Counts
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.jit import compiled
from gpufeat.prepare.field import END, Fields, Spans, box_of, set_row, shrunk, spans_of
from gpufeat.prepare.levels import percentile
from gpufeat.prepare.padding import picture_of
from gpufeat.prepare.regions import SMALL, opened

NEVER_SKIN = 40  # levels this low do not count towards the skin's brightness
BLACK = 0.3  # of the skin's brightness: a straight border is darker
DIM = 0.55  # likewise, all that lies outside a vignette
RIM = 2.0  # thumbnail pixels by which a vignette's soft rim reaches into the lit field
GLOW = 2  # and the last dim ones inside any dark frame, which would show as a ring once painted
GLINT = 12  # a shorter run of lit pixels is a reflection on the rim
FIRST_STEP = 8  # of the search for a vignette's centre, which reaches 23 thumbnail pixels
MIN_FIT = 0.4  # share of the circle along which the lit field must run


class Frames(NamedTuple):
    fields: Fields
    thumbs: NDArray[np.uint8]  # (3, n, T, T), on the host

    def soft(self, ops: StackOps) -> Array:
        """The frames as a stack of uint8 levels, which cross 128 at their edges."""
        return ops.blur((~self.fields.stack(ops)).astype(np.uint8) * 255)

    def colours_beside(self) -> Counts:
        """The median colour just inside each frame. Any other would draw a ring of its own."""
        return _colours_between(self.thumbs, self.fields.spans, self.fields.shrunk(2).spans)


def find_frames(ops: StackOps, thumbs: Array, sizes: Counts) -> Frames:
    """The frames of (3, n, T, T) thumbnails, whose images have (n, 2) `sizes`."""
    # Skin is brightest in red, and a dermatoscope's barrel is bluish.
    value = opened(ops, thumbs[0], SMALL)  # drops captions printed on the frame
    thumbs, value = results([ops.fetch(thumbs), ops.fetch(value)])
    return Frames(Fields(_fields(thumbs, value, sizes[:, 0] / sizes[:, 1])), thumbs)


@compiled
def _fields(thumbs: Array, values: Array, aspects: Array) -> Spans:
    fields = np.empty((len(values), 2, THUMBNAIL), np.int16)
    for image in range(len(values)):
        picture = picture_of(thumbs[:, image].copy())
        spans = spans_of(picture, np.int64(1), np.int64(1))
        lit = _lit_field(values[image], picture, spans, aspects[image])
        for y in range(THUMBNAIL):
            set_row(fields[image], y, max(spans[0, y], lit[0, y]), min(spans[1, y], lit[1, y]))
    return fields


@compiled
def _lit_field(value: Array, picture: Array, spans: Spans, aspect: float) -> Spans:
    """All but the dark frame in and around a picture."""
    seen, counts = np.empty_like(value), np.zeros(256, np.int64)
    for y in range(THUMBNAIL):
        for x in range(THUMBNAIL):
            seen[y, x] = value[y, x] * picture[y, x]
    for level in seen[::2, ::2].flat:
        counts[level] += level > NEVER_SKIN
    skin = percentile(counts, 75)
    black, dim = int(BLACK * skin), int(DIM * skin)

    inner, outer = (
        box_of(spans_of(seen, black, np.int64(1))),
        box_of(spans_of(value, black, np.int64(1))),
    )
    whole = box_of(spans)
    box, borders = np.empty(4, np.int64), np.empty(4, np.int64)
    for side, (edge, inwards) in enumerate(((0, 1), (END, -1), (0, 1), (END, -1))):
        bordered = inner[side] != whole[side]
        box[side] = inner[side] + inwards * bordered  # the line next to a border is partly border
        # Padding that is not black has no glow.
        borders[side] = box[side] if bordered or outer[side] != edge else edge
    cx, cy, radius = _vignette(seen, dim, spans, aspect, box)
    top, bottom, left, right = borders
    field = np.empty_like(spans)
    for y in range(THUMBNAIL):
        reach = radius * radius - ((y - cy) * aspect) ** 2
        half = min(np.sqrt(reach), THUMBNAIL) if reach > 0 and top <= y <= bottom else -1.0
        set_row(field, y, max(left, int(np.ceil(cx - half))), min(right, int(np.floor(cx + half))))
    return shrunk(field, np.int64(GLOW))


@compiled
def _colours_between(thumbs: Array, outer: Spans, inner: Spans) -> Counts:
    colours = np.empty((len(outer), 3), np.int64)
    for image in range(len(outer)):
        counts = np.zeros((3, 256), np.int64)
        for y in range(THUMBNAIL):
            first, last = outer[image, 0, y], outer[image, 1, y]
            gap = min(inner[image, 0, y], last + 1)
            for start, stop in (
                (np.int64(first), gap),
                (max(inner[image, 1, y] + 1, gap, first), last + 1),
            ):
                for x in range(start, stop):
                    for channel in range(3):
                        counts[channel, thumbs[channel, image, y, x]] += 1
        for channel in range(3):
            colours[image, channel] = percentile(counts[channel], 50)
    return colours


@compiled
def _vignette(
    seen: Array, dim: int, picture: Spans, aspect: float, box: Counts
) -> tuple[float, float, float]:
    """Centre and radius, in columns, of the circle around the lit pixels that fits them best."""
    body, lit = spans_of(seen, dim, np.int64(GLINT)), spans_of(seen, dim, np.int64(1))
    first, last = body[0], body[1]
    top, bottom, left, right = box
    best, best_radius = 0.0, np.inf
    whole = box_of(picture)
    best_x, best_y = (whole[2] + whole[3] + 1) // 2, (whole[0] + whole[1] + 1) // 2
    clear, dim_ends = shrunk(picture, np.int64(1)), 0  # black padding dims the pixels beside it
    for y in range(top, bottom + 1):
        dim_ends += lit[0, y] > max(left, clear[0, y]) or lit[1, y] < min(right, clear[1, y])
    if not dim_ends or (
        max(lit[0, top], lit[0, bottom]) <= left and min(lit[1, top], lit[1, bottom]) >= right
    ):
        return best_x, best_y, best_radius
    step = FIRST_STEP
    while step:
        around_x, around_y = best_x, best_y
        span = 2 if step == FIRST_STEP else 1
        for cy in range(around_y - span * step, around_y + span * step + 1, step):
            for cx in range(around_x - span * step, around_x + span * step + 1, step):
                squared = 0.0
                for y in range(top, bottom + 1):
                    if last[y] >= 0:
                        # A lit corner has no rim to lose.
                        spare = 2 * RIM if y in (top, bottom) else 0.0
                        across = max(
                            cx - first[y] + spare * (first[y] <= left),
                            last[y] - cx + spare * (last[y] >= right),
                        )
                        squared = max(squared, across * across + ((y - cy) * aspect) ** 2)
                cut, arc, fitting = 0.0, 0, 0
                for y in range(top, bottom + 1):
                    reach = np.sqrt(max(squared - ((y - cy) * aspect) ** 2, 0.0))
                    for room, end in ((cx - left, cx - lit[0, y]), (right - cx, lit[1, y] - cx)):
                        if room > reach > 0:
                            arc += 1
                            fitting += abs(reach - end) < 6
                        cut += max(room - reach, 0.0)
                if cut > best and fitting >= MIN_FIT * arc:
                    best, best_x, best_y, best_radius = cut, cx, cy, np.sqrt(squared) - RIM
        step //= 2
    return best_x, best_y, best_radius
