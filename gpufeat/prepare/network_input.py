"""What the segmentation network sees: each colour against the skin's, as signed bytes."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import THUMBNAIL
from gpufeat.jit import compiled
from gpufeat.prepare.levels import percentile

SIDE = THUMBNAIL // 2  # of the picture that it is given
CELLS = SIDE // 2  # a cell holds 2×2 pixels of that
CHANNELS = 16
SKIN_PERCENTILE = 70
OUTSIDE = -64  # the centrality of a cell that is all frame

# Light multiplies colours, so it drops out of differences of logarithms. These are in 256ths.
_LOG = np.rint(256 * np.log1p(np.arange(256) / 8)).astype(np.int64)
# A pale lesion differs from the skin by a few percent, and a dark one tenfold: asinh suits both.
_ZERO = 4 * int(_LOG[-1])
_SQUEEZED = np.rint(32 * np.arcsinh(np.arange(-_ZERO, _ZERO + 1) / 32))
_SQUEEZED = _SQUEEZED.clip(-127, 127).astype(np.int8)
_AXIS = (2 * np.arange(CELLS) + 1) / CELLS - 1
_CENTRALITY = np.rint(96 - 64 * np.hypot(_AXIS[:, None], _AXIS)).astype(np.int64)


@compiled
def network_input(
    pictures: NDArray[np.uint8], in_view: NDArray[np.bool_], skin_percentile: int
) -> NDArray[np.int8]:
    """(n, CELLS, CELLS, CHANNELS), from (3, n, SIDE, SIDE) colours and their fields of view.

    A cell has green, red over green and blue over green for each of its pixels, or 0 for one in
    the frame. Then come the same three for the skin itself, and how central the cell is.
    """
    cells = np.zeros((len(in_view), CELLS, CELLS, CHANNELS), np.int8)
    skin = np.empty(3, np.int64)
    for image in range(len(in_view)):
        for channel in range(3):
            counts = np.zeros(256, np.int64)
            for y in range(SIDE):
                for x in range(y % 2, SIDE, 2):
                    counts[pictures[channel, image, y, x]] += in_view[image, y, x]
            skin[channel] = _LOG[percentile(counts, skin_percentile)]
        skin_green = (skin[1] - _LOG[150]) >> 3
        skin_red = min(max((skin[0] - skin[1]) >> 1, -127), 127)
        skin_blue = min(max((skin[2] - skin[1]) >> 1, -127), 127)
        for row in range(CELLS):
            for column in range(CELLS):
                cell, seen = cells[image, row, column], 0
                for pixel in range(4):
                    y, x = 2 * row + (pixel >> 1), 2 * column + (pixel & 1)
                    if in_view[image, y, x]:
                        seen += 1
                        red = _LOG[pictures[0, image, y, x]] - skin[0]
                        green = _LOG[pictures[1, image, y, x]] - skin[1]
                        blue = _LOG[pictures[2, image, y, x]] - skin[2]
                        cell[3 * pixel] = _SQUEEZED[np.uint64(_ZERO + green)]
                        cell[3 * pixel + 1] = _SQUEEZED[np.uint64(_ZERO + 2 * (red - green))]
                        cell[3 * pixel + 2] = _SQUEEZED[np.uint64(_ZERO + 2 * (blue - green))]
                cell[12], cell[13], cell[14] = skin_green, skin_red, skin_blue
                cell[15] = (seen * _CENTRALITY[row, column] + (4 - seen) * OUTSIDE) >> 2
    return cells
