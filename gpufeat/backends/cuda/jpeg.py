"""Baseline JPEG files into planes: four kernels, and one wait to hear which were irregular."""

from collections.abc import Iterable, Sequence

import numpy as np

from gpufeat.backends.cuda.huffman import lay_out
from gpufeat.backends.cuda.launcher import Launcher, blocks
from gpufeat.backends.cuda.resize import Resizer, Stored
from gpufeat.backends.planes import ALIGNMENT, Counts, Planes, groups, starts_of
from gpufeat.backends.stack import Array
from gpufeat.io.deferred import Encoded

BLOCKS_AT_ONCE = 4 * 128  # for each block of decode_blocks, which first has to load its table
READ_AHEAD = 32
WIDEST_GAP = 4096  # between streams that still go in one copy
# Samples are kept for a few files at a time: this much for each pixel of the batch, up to a limit.
SAMPLE_BYTES_PER_PIXEL, MOST_SAMPLE_BYTES = 16, 2**29


def place_jpegs(
    gpu: Launcher, rgb: Planes, places: Sequence[int], jpegs: Sequence[Encoded]
) -> None:
    data, scans = _send(gpu, jpegs)
    frames = np.array([jpeg.header.frame for jpeg in jpegs])
    segments, all_blocks = frames[:, -3], frames[:, -1]
    sizes = np.array([jpeg.stop - jpeg.start - jpeg.header.scan for jpeg in jpegs])
    codes, code_numbers = _distinct((jpeg.header.codes for jpeg in jpegs), 6)
    steps, step_numbers = _distinct((jpeg.header.steps for jpeg in jpegs), 3)
    starts = [starts_of(each) for each in (_aligned(sizes) + READ_AHEAD, segments, all_blocks)]
    sample_starts = 64 * starts[2]
    room = min(SAMPLE_BYTES_PER_PIXEL * rgb.layout.total, MOST_SAMPLE_BYTES)
    parts = list(groups(sample_starts, room))
    within = np.concatenate([sample_starts[part] - sample_starts[part.start] for part in parts])
    columns = [frames[:, :-1], scans, sizes, code_numbers, step_numbers]  # as `File` in jpeg.cuh
    files, tables, quantisers = gpu.tables(
        np.column_stack([*columns, *(each[:-1] for each in starts), within]),
        lay_out(codes),
        np.frombuffer(b"".join(steps), np.uint8),
    )
    stored = [Stored(*jpeg.header.frame[:2], jpeg.orientation) for jpeg in jpegs]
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


def _aligned(size: Counts) -> Counts:
    return -(-size // ALIGNMENT) * ALIGNMENT


def _send(gpu: Launcher, jpegs: Sequence[Encoded]) -> tuple[Array, Counts]:
    """The streams on the device, and where each one's scan begins."""
    copies: list[list[Encoded]] = []
    for jpeg in jpegs:
        last = copies[-1][-1] if copies else None
        if last and last.buffer is jpeg.buffer and 0 <= jpeg.start - last.stop <= WIDEST_GAP:
            copies[-1].append(jpeg)
        else:
            copies.append([jpeg])
    starts = starts_of(_aligned(np.array([copy[-1].stop - copy[0].start for copy in copies])))
    data, scans = gpu.xp.empty(int(starts[-1]), np.uint8), []
    for copy, at in zip(copies, starts.tolist(), strict=False):
        first, stop = copy[0].start, copy[-1].stop
        gpu.device.send(data[at : at + stop - first], copy[0].buffer[first:stop])
        scans += [at + jpeg.start - first + jpeg.header.scan for jpeg in copy]
    return data, np.array(scans)


def _distinct(tables: Iterable[list[bytes]], width: int) -> tuple[Iterable[bytes], Counts]:
    """The distinct tables, and a row of their numbers for each file."""
    numbers: dict[bytes, int] = {}
    rows = [
        ([numbers.setdefault(table, len(numbers)) for table in own] * 3)[:width] for own in tables
    ]
    return numbers, np.array(rows)
