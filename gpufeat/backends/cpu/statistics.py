"""Histograms and moments, by zone."""

from typing import Any

import numpy as np

from gpufeat.backends.cpu.bits import Pixels, count_ones, lowest_one, with_tail
from gpufeat.backends.cpu.scales import Values
from gpufeat.backends.cpu.simd import (
    arange,
    as_type,
    bits,
    lanes,
    load,
    maximum,
    minimum,
    store,
    total,
    where,
)
from gpufeat.backends.interface import MOMENTS, zone_arguments
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined


def histograms(planes: Planes, numbers: Planes | None = None, zones: range = range(1)) -> Counts:
    numbers = numbers or planes.holding(np.zeros((1, planes.layout.total), np.uint8))
    images = with_tail(planes), with_tail(numbers)[0], planes.layout.table
    return _histograms(*images, *zone_arguments(zones))


@compiled
def _histograms(
    data: Pixels, zones: Pixels, table: Counts, lowest: int, shift: int, count: int
) -> Counts:
    out = np.zeros((len(table), len(data), count, 256), np.int64)
    # Neighbours often share a bin: four copies keep the increments from waiting for each other.
    pitch, bins = 256 * (count + 1) + 8, np.empty(64, np.uint16)
    copies = np.empty((4, pitch), np.int32)
    for i in range(len(table)):
        stop = table[i, 0] + table[i, 1] * table[i, 2]
        for channel in range(len(data)):
            copies[:] = 0
            for p in range(table[i, 0], stop, 64):
                numbers = as_type(minimum(load(zones, p, 64) - lowest >> shift, count), np.uint16)
                values = as_type(load(data, channel * data.shape[1] + p, 64), np.uint16)
                wanted = (numbers < count) & (arange(64, np.uint16) < min(stop - p, 64))
                codes = where(wanted, numbers << 8 | values, count << 8)
                store(bins, 0, codes)
                if bits(codes != bins[0]):
                    for k in range(0, 64, 4):
                        for copy in range(4):
                            copies[copy, bins[k + copy]] += 1
                else:  # as in a mask, or outside the zones
                    copies[0, bins[0]] += 64
            for k in range(0, 256 * count, 16):
                sums = load(copies, k, 16) + load(copies, pitch + k, 16)
                sums += load(copies, 2 * pitch + k, 16) + load(copies, 3 * pitch + k, 16)
                store(out, (i * len(data) + channel) * count * 256 + k, sums)
    return out


def moments(planes: Planes, numbers: Planes, zones: range, terms: int = MOMENTS) -> Counts:
    images = with_tail(planes), numbers.data[0], planes.layout.table
    return _moments(*images, *zone_arguments(zones), terms)


@compiled
def _moments(
    data: Values, zones: Pixels, table: Counts, lowest: int, shift: int, count: int, terms: int
) -> Counts:
    """Each sum is kept in 8 lanes until its image is done."""
    out = np.empty((len(table), count, terms), np.int64)
    sums, pitch = np.empty(count * MOMENTS * 8, np.int64), data.shape[1]
    for i in range(len(table)):
        stop = table[i, 0] + table[i, 1] * table[i, 2]
        sums[:] = 0
        for at in range(table[i, 0], stop, 16):
            numbers = load(zones, at, 16) - lowest >> shift
            inside = arange(16, np.uint8) < min(stop - at, 16)
            left = bits((numbers < count) & inside)
            while left:
                zone = np.int64(zones[np.uint64(at + lowest_one(left))]) - lowest >> shift
                own, first = (numbers == zone) & inside, zone * MOMENTS
                left ^= bits(own)
                sums[np.uint64(8 * first)] += count_ones(bits(own))
                for channel, other in ((0, 1), (1, 2), (2, 0)):
                    value = as_type(where(own, load(data, channel * pitch + at, 16), 0), np.int32)
                    _add(sums, first + 1 + channel, value)
                    square = as_type(value * value, np.int64)
                    if terms > 4:
                        product = value * as_type(load(data, other * pitch + at, 16), np.int32)
                        _add(sums, first + 4 + channel, square)
                        _add(sums, first + 6 + channel + other, as_type(product, np.int64))
                    if terms > 10:
                        _add(sums, first + 10 + channel, maximum(value, 0 - value))
                        _add(sums, first + 13 + channel, square * as_type(value, np.int64))
        for number in range(count):
            for k in range(terms):
                out[i, number, k] = total(load(sums, 8 * (number * MOMENTS + k), 8))
    return out


@inlined
def _add(sums: Counts, place: int, values: Any) -> None:
    halves = as_type(lanes(values, 0, 8, 1) + lanes(values, 8, 8, 1), np.int64)
    store(sums, 8 * place, load(sums, 8 * place, 8) + halves)
