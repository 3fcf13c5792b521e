"""Black borders and round vignettes.

The field of view is a rectangle cut by a circle, and holds every lit pixel. Fitting that shape,
where the paper takes all dark pixels that reach the edge, spares a dark lesion that does so too.
"""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.jit import compiled
from gpufeat.prepare.levels import percentiles
from gpufeat.prepare.regions import SMALL, opened, per_image

NEVER_SKIN = 40  # levels this low do not count towards the skin's brightness
BLACK = 0.3  # of the skin's brightness: a straight border is darker
DIM = 0.55  # likewise, all that lies outside a vignette
RIM = 2.0  # thumbnail pixels by which a vignette's soft rim reaches into the lit field
FIRST_STEP = 8  # of the search for a vignette's centre, which reaches 23 thumbnail pixels
MIN_FIT = 0.5  # share of the circle along which the lit field must run


def find_frames(ops: StackOps, thumbs: Array, sizes: NDArray[np.integer]) -> Array:
    """A bool stack of the frames of (3, n, T, T) thumbnails, whose images have (n, 2) `sizes`."""
    value = ops.xp.maximum(ops.xp.maximum(thumbs[0], thumbs[1]), thumbs[2])
    value = opened(ops, value, SMALL)  # drops captions printed on the frame
    skin = percentiles(ops.histogram(value, value > NEVER_SKIN).result(), [75])[:, 0]
    light = (value >= per_image(ops, BLACK * skin, np.uint8)).astype(np.uint8)
    light = light + (value >= per_image(ops, DIM * skin, np.uint8)).astype(np.uint8)
    first, last = _fields(ops.to_host(light), sizes[:, 0] / sizes[:, 1])
    columns = ops.constant(np.arange(THUMBNAIL, dtype=np.int16))
    return (columns < ops.to_device(first[..., None])) | (columns > ops.to_device(last[..., None]))


def with_rims(ops: StackOps, frames: Array) -> Array:
    """Frames as soft uint8 masks, grown over the last dim pixels that would show as a ring."""
    return ops.blur(ops.dilate(frames, SMALL).astype(np.int16) * 255).astype(np.uint8)


@compiled
def _row_spans(plane: Array, level: int) -> tuple[Array, Array]:
    """Each row's first and last column that reaches a level; THUMBNAIL and -1 where none does."""
    first, last = np.empty(THUMBNAIL, np.int16), np.empty(THUMBNAIL, np.int16)
    for y in range(THUMBNAIL):
        left, right = 0, THUMBNAIL - 1
        while left < THUMBNAIL and plane[y, left] < level:
            left += 1
        while right >= left and plane[y, right] < level:
            right -= 1
        first[y], last[y] = left, right if right >= left else -1
    return first, last


@compiled
def _fields(light: Array, aspects: Array) -> tuple[Array, Array]:
    """The row spans of each field of view. `light` is 0 for black, 1 for dim and 2 for lit."""
    first = np.full((len(light), THUMBNAIL), THUMBNAIL, np.int16)
    last = np.full((len(light), THUMBNAIL), -1, np.int16)
    for image in range(len(light)):
        top, bottom, left, right = _inside_borders(light[image])
        aspect = aspects[image]
        cx, cy, radius = _vignette(light[image], aspect, top, bottom, left, right)
        for y in range(top, bottom + 1):
            reach = radius * radius - ((y - cy) * aspect) ** 2
            if reach > 0:
                first[image, y] = max(left, np.ceil(cx - np.sqrt(reach)))
                last[image, y] = min(right, np.floor(cx + np.sqrt(reach)))
    return first, last


@compiled
def _inside_borders(light: Array) -> tuple[int, int, int, int]:
    first, last = _row_spans(light, 1)
    top, bottom, left, right = THUMBNAIL, -1, THUMBNAIL, -1
    for y in range(THUMBNAIL):
        if last[y] >= 0:
            top, bottom, left, right = min(top, y), y, min(left, first[y]), max(right, last[y])
    # The line next to a border is partly border.
    end = THUMBNAIL - 1
    return top + (top > 0), bottom - (bottom < end), left + (left > 0), right - (right < end)


@compiled
def _vignette(
    light: Array, aspect: float, top: int, bottom: int, left: int, right: int
) -> tuple[float, float, float]:
    """Centre and radius, in columns, of the circle around the lit pixels that fits them best."""
    first, last = _row_spans(light, 2)
    best, best_x, best_y, best_radius = 0.0, THUMBNAIL // 2, THUMBNAIL // 2, np.inf
    if max(first[top], first[bottom]) <= left and min(last[top], last[bottom]) >= right:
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
                    for room, lit in ((cx - left, cx - first[y]), (right - cx, last[y] - cx)):
                        if room > reach > 0:
                            arc += 1
                            fitting += reach - lit < 6
                        cut += max(room - reach, 0.0)
                if cut > best and fitting >= MIN_FIT * arc:
                    best, best_x, best_y, best_radius = cut, cx, cy, np.sqrt(squared) - RIM
        step //= 2
    return best_x, best_y, best_radius
