"""Histograms and moments, by zone."""

import numpy as np

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.cpu.scales import Values
from gpufeat.backends.interface import MOMENTS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled


def histograms(planes: Planes, zones: Planes | None = None, count: int = 1) -> Counts:
    numbers = np.zeros(planes.layout.total, np.uint8) if zones is None else zones.data[0]
    return _histograms(planes.data, numbers, planes.layout.table, count)


@compiled
def _histograms(data: Pixels, zones: Pixels, table: Counts, count: int) -> Counts:
    out = np.zeros((len(table), len(data), count, 256), np.int64)
    # Neighbours often share a bin: four copies keep the increments from waiting for each other.
    copies = np.empty((4, 256 * (count + 1) + 8), np.int32)
    bins = np.empty(4096, np.uint16)
    for i, channel in np.ndindex(len(table), len(data)):
        copies[:] = 0
        stop = table[i, 0] + table[i, 1] * table[i, 2]
        for start in range(table[i, 0], stop, len(bins)):
            values, numbers = data[channel, start:], zones[start:]
            length = min(len(bins), stop - start)
            for p in range(length):
                bins[p] = min(numbers[p], np.uint8(count)) << 8 | values[p]
            bins[length:] = count << 8
            for p in range((length + 3) // 4):
                for copy in range(4):
                    copies[copy, bins[4 * p + copy]] += 1
        totals = out[i, channel].ravel()
        for copy in range(4):
            for k in range(len(totals)):
                totals[k] += copies[copy, k]
    return out


def moments(planes: Planes, zones: Planes, count: int) -> Counts:
    return _moments(planes.data, zones.data[0], planes.layout.table, count)


@compiled
def _moments(data: Values, zones: Pixels, table: Counts, count: int) -> Counts:
    out = np.zeros((len(table), count, MOMENTS), np.int64)
    for i in range(len(table)):
        at, stop = np.uint64(table[i, 0]), np.uint64(table[i, 0] + table[i, 1] * table[i, 2])
        while at < stop:
            zone, start = zones[at], at
            while at < stop and zones[at] == zone:
                at += np.uint64(1)
            if zone >= count:
                continue
            sums = out[i, zone]
            sums[0] += np.int64(at - start)
            for channel, other in ((0, 1), (1, 2), (2, 0)):
                plain = square = product = size = cube = np.int64(0)
                for p in range(start, at):
                    value = np.int64(data[channel, p])
                    plain += value
                    square += value * value
                    product += value * data[other, p]
                    size += abs(value)
                    cube += value * value * value
                sums[1 + channel] += plain
                sums[4 + channel] += square
                sums[6 + channel + other] += product
                sums[10 + channel] += size
                sums[13 + channel] += cube
    return out
