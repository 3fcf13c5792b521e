"""Baseline JPEG files into planes: four kernels, and one wait to hear which were irregular."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.huffman import lay_out
from gpufeat.backends.cuda.launcher import Launcher, blocks
from gpufeat.backends.cuda.resize import Resizer
from gpufeat.backends.planes import ALIGNMENT, Counts, Planes, groups, starts_of
from gpufeat.backends.stack import Array
from gpufeat.io.deferred import Encoded
from gpufeat.io.headers.jpeg import FRAME

BLOCKS_AT_ONCE = 4 * 128  # for each block of decode_blocks, which first has to load its table
READ_AHEAD = 32
# Samples are kept for a few files at a time: this much for each pixel of the batch, up to a limit.
SAMPLE_BYTES_PER_PIXEL, MOST_SAMPLE_BYTES = 16, 2**29


def place_jpegs(
    gpu: Launcher, rgb: Planes, places: Sequence[int], jpegs: Sequence[Encoded]
) -> None:
    data, headers, scans = _send(gpu, jpegs)
    frames = np.column_stack([headers[name] for name in FRAME])
    segments, all_blocks = headers["segments"], headers["blocks"]
    sizes = headers["stop"] - headers["scan"]
    codes, code_numbers = _distinct(headers["codes"])
    steps, step_numbers = _distinct(headers["steps"])
    starts = [starts_of(each) for each in (_aligned(sizes) + READ_AHEAD, segments, all_blocks)]
    sample_starts = 64 * starts[2]
    room = min(SAMPLE_BYTES_PER_PIXEL * rgb.layout.total, MOST_SAMPLE_BYTES)
    parts = list(groups(sample_starts, room))
    within = np.concatenate([sample_starts[part] - sample_starts[part.start] for part in parts])
    columns = [frames, scans, sizes, code_numbers, step_numbers]  # as `File` in jpeg.cuh
    files, tables, quantisers = gpu.tables(
        np.column_stack([*columns, *(each[:-1] for each in starts), within]),
        lay_out(codes),
        steps,
    )
    stored = np.column_stack([frames[:, :2], headers["orientation"]])
    resizer = Resizer(gpu, rgb, places, stored)

    streams = gpu.xp.zeros(int(starts[0][-1]), np.uint8)
    ends = gpu.xp.empty(int(starts[1][-1]), np.int32)
    entries = gpu.xp.empty(int(starts[2][-1]), np.int64)
    samples = gpu.xp.empty(int((within + 64 * all_blocks).max()), np.uint8)
    faults = gpu.xp.zeros((2, len(jpegs)), np.int32)
    irregular, overflows = faults[0], faults[1]
    each_file = (len(jpegs), 1, 1)
    gpu.launch("unstuff", each_file, data, files, streams, ends, irregular)
    gpu.launch("index_blocks", each_file, streams, ends, files, tables, entries, irregular)
    luma_blocks = frames[:, 3:7].prod(axis=1)
    for part in parts:
        grid = blocks(luma_blocks[part], BLOCKS_AT_ONCE, 3)
        coded = streams, entries, files[part], tables, quantisers, irregular[part]
        gpu.launch("decode_blocks", grid, *coded, samples, overflows[part])
        resizer.run("resize_samples", part, samples, files[part], irregular[part])
    for n in np.flatnonzero(gpu.to_host(faults).any(axis=0)).tolist():
        jpegs[n].irregular = True


def _aligned(size: Any) -> Any:
    return -(-size // ALIGNMENT) * ALIGNMENT


def _send(gpu: Launcher, jpegs: Sequence[Encoded]) -> tuple[Array, NDArray[Any], Counts]:
    """The streams on the device, their headers, and where each one's scan begins there."""
    pieces, headers, scans, total = [], [], [], 0
    for _, neighbours in groupby(jpegs, lambda jpeg: id(jpeg.headers)):
        some = list(neighbours)
        headers.append(own := some[0].headers[[jpeg.index for jpeg in some]])
        first, stop = int(own["start"].min()), int(own["stop"].max())
        pieces.append((total, some[0].buffer[first:stop]))
        scans.append(own["scan"] + (total - first))
        total += _aligned(stop - first)
    data = gpu.xp.empty(total, np.uint8)
    for at, piece in pieces:
        gpu.send(data[at : at + len(piece)], piece)
    return data, np.concatenate(headers, dtype=headers[0].dtype), np.concatenate(scans)


def _distinct(tables: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Counts]:
    """The distinct ones of (files, tables, bytes), and a row of their numbers for each file."""
    size = tables.shape[2]
    each = np.ascontiguousarray(tables).view(f"V{size}").ravel().tolist()
    numbers = {table: n for n, table in enumerate(dict.fromkeys(each))}
    distinct = np.frombuffer(b"".join(numbers), np.uint8).reshape(-1, size)
    return distinct, np.reshape(list(map(numbers.get, each)), tables.shape[:2])
