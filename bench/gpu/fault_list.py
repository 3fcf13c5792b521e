"""Ways to break the GPU, each of which changes a table. No edit leads outside an array."""

from typing import NamedTuple


class Edit(NamedTuple):
    """One change to the text of a file in kernels/."""

    name: str
    file: str
    old: str
    new: str
    on_arrays: bool = False  # it shows only with images that are on the device already
    from_launch: int = 0  # the kernels are right for this many launches of that file's


class Failure(NamedTuple):
    """An error from the driver."""

    name: str
    kernel: str
    from_launch: int
    sticky: bool


EDITS = (
    Edit("a level is off by one", "bits.cu", "slices, plane.low)", "slices, plane.low + 1)"),
    Edit(
        "the top row reads as empty",
        "bit_planes.cuh",
        "holds(strip, y) ? bits",
        "holds(strip, y) && y ? bits",
    ),
    Edit("grey is rounded down", "cleaning.cu", "(sum + 500)", "(sum + 499)"),
    Edit("the last column is outside", "common.cuh", "< u32(width)", "< u32(width - 1)"),
    Edit("a bias of the network", "convolution.cu", "+ bias >> shift", "- bias >> shift"),
    Edit("a direction is mirrored", "glcm.cu", "2 - direction", "direction - 2"),
    Edit("a weight of inpainting", "hair.cu", "? 724 :", "? 524 :"),
    Edit("a prime of the hash", "hashing.cu", "0x9e3779b1", "0x9e3779b3", on_arrays=True),
    Edit("negative coefficients", "jpeg.cuh", "raw - range + 1", "raw - range + 1 - (size() == 2)"),
    Edit("a constant of the DCT", "jpeg_blocks.cu", "* 4433", "* 4533"),
    Edit("a DC value", "jpeg_stream.cu", "tally.dc_of(component)}", "tally.dc_of(component) + 1}"),
    Edit("the rings are moved", "ks.cu", "+ 8 + centre % across", "+ 7 + centre % across"),
    Edit("a patch is darker", "patches.cu", "max(total, 0) >> 8", "max(total, 0) >> 12"),
    Edit("a fire lasts longer", "percolation.cu", "1 + round * MARGIN", "2 + round * MARGIN"),
    Edit("a constant of Lab", "pointwise.cu", "500 * (x - y)", "501 * (x - y)"),
    Edit("a centroid is moved", "regions.cu", "down += 2 * run.y", "down += run.y"),
    Edit("a constant of the relief", "relief.cu", "8 * line", "7 * line"),
    Edit("chroma of 4:2:2 alone", "resize.cu", "(sum + 1 + (x & 1))", "(sum + 2 + (x & 1))"),
    Edit(
        "scaling rounds down",
        "resize.cu",
        "{total / 2, total / 2,",
        "{0, total / 2,",
        on_arrays=True,
    ),
    Edit("the blur rounds down", "scales.cu", "e + 128 >> 8", "e + 127 >> 8"),
    Edit("a border's sum", "sfta.cu", "total += sum;", "total += sum + 1;"),
    Edit("a moment", "statistics.cu", "p * q, p * r", "p * q + 1, p * r"),
    Edit(
        "a merge is counted twice",
        "subregion.cu",
        "merged + level, count",
        "merged + level, 2 * count",
    ),
    Edit("a mask loses a column", "transfers.cu", "&& row[x]", "&& row[x] && lane()"),
    Edit("no merge is reported", "union_find.cuh", "return true", "return false"),
    Edit("a ring is moved", "zones.cu", "edges[edge] <", "edges[edge] + 1 <"),
    Edit("only late in a batch", "relief.cu", "8 * line", "(8 - (blockIdx.y >= 11)) * line"),
    Edit("only late in a run", "ks.cu", "lane(), total)", "lane(), total + 1)", from_launch=1),
)

# A sticky error comes last, since a real card is of no use to the process after it.
FAILURES = (
    Failure("the decoder cannot be launched", "unstuff", 0, sticky=False),
    Failure("a kernel cannot be launched", "relief", 0, sticky=False),
    Failure("a sticky error late in a run", "ring_distances", 1, sticky=True),
)
