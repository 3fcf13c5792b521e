"""The 81 descriptors as a competent user would write them with CuPy, cupyx and cuCIM.

It follows tests/baseline.py, image by image, and stacks an image's thresholds into one call
wherever that is faster. Small formulas run on the host. Keep it plain; never slow it.
"""

from itertools import pairwise

import numpy as np

from tests import baseline

IN_PLANE = np.pad(np.ones((1, 3, 3), bool), [(1, 1), (0, 0), (0, 0)])


class Peer:
    def __init__(self, emulate):
        if emulate:
            from scipy import ndimage
            from skimage import morphology

            self.xp, self.host = np, np.asarray
        else:
            import cupy
            from cucim.skimage import morphology
            from cupyx.scipy import ndimage

            self.xp, self.host = cupy, cupy.asnumpy
        self.ndimage, self.morphology = ndimage, morphology
        self.square = np.ones((1, 3, 3), bool) if emulate else (1, 3, 3)

    def upload(self, pixels):
        rgb = self.xp.asarray(pixels)
        red, green, blue = self.xp.moveaxis(rgb.astype(np.int32), 2, 0)
        return rgb, ((299 * red + 587 * green + 114 * blue + 500) // 1000).astype(np.uint8)

    def histogram(self, gray):
        return self.host(self.xp.bincount(gray.ravel(), minlength=256))

    def percentiles(self, gray, percents):
        return np.searchsorted(100 * self.histogram(gray).cumsum(), np.array(percents) * gray.size)

    def sides(self, gray, cuts):
        cuts = self.xp.asarray(cuts.astype(np.uint8))[:, None, None]
        return self.xp.concatenate([gray > cuts, gray < cuts])

    def ks(self, rgb, gray):
        xp = self.xp
        dy, dx = np.mgrid[-8:9, -8:9].reshape(2, -1)
        rings = np.argsort(dy**2 + dx**2)[1:225].reshape(4, 56)
        y, x = (xp.arange(8, n - 8, 10) for n in gray.shape)
        centres = (y[:, None] * gray.shape[1] + x).reshape(-1, 1, 1)
        samples = gray.ravel()[centres + xp.asarray((dy * gray.shape[1] + dx)[rings])]
        bins = samples + 256 * xp.arange(4 * centres.size).reshape(-1, 4, 1)
        cdf = xp.bincount(bins.ravel(), minlength=1024 * centres.size).reshape(-1, 4, 256).cumsum(2)
        gaps = abs(cdf[:, [0, 0, 0, 1, 1, 2]] - cdf[:, [1, 2, 3, 2, 3, 3]]).max(2).sum(0)
        d12, d13, d14, d23, d24, d34 = self.host(gaps) / (56 * centres.size)
        levels = [(d12 + d23 + d34) / 3, (d13 + d24) / 2, d14]
        slope = (levels[2] - levels[0]) / 2
        return [d12, d13, d14, d13 / d12, d14 / d12, sum(levels) / 3 - 2 * slope, slope]

    def subregion(self, rgb, gray):
        cuts = self.percentiles(gray, range(1, 100))
        distinct, back = np.unique(cuts, return_inverse=True)
        labels, _ = self.ndimage.label(self.sides(gray, distinct), IN_PLANE)
        last = np.maximum.accumulate(self.host(labels.reshape(len(labels), -1).max(axis=1)))
        row = []
        for side, regions in enumerate(np.diff(last, prepend=0).reshape(2, -1)):
            best = regions[back].argmax()
            areas = self.xp.bincount(labels[side * len(distinct) + int(back[best])].ravel())
            threshold = 255 * (cuts[best] - cuts[0]) / (cuts[-1] - cuts[0])
            row += [best + 1, threshold, int(areas[1:].max())]
        return row

    def percolation(self, rgb, gray):
        xp = self.xp
        fuel = self.sides(gray, self.percentiles(gray, range(10, 100, 10)))
        labels, count = self.ndimage.label(fuel, IN_PLANE)
        pixels = xp.flatnonzero(fuel)
        region = labels.ravel()[pixels] - 1
        area, distance = xp.bincount(region), 0
        for axis in divmod(pixels % gray.size, gray.shape[1]):
            total = xp.bincount(region, axis).astype(np.int64)
            distance = distance + (axis - ((2 * total + area) // (2 * area))[region]) ** 2
        nearest = xp.full(int(count), 2**63, np.uint64)
        xp.minimum.at(nearest, region, (distance * fuel.size + pixels).astype(np.uint64))
        burnt = xp.zeros_like(fuel)
        burnt.ravel()[(nearest % fuel.size).astype(np.int64)] = True
        # All 18 fires spread at once, and the host looks only every 16 steps.
        arrival = burnt.astype(np.int16)
        steps = 1
        while not (burnt == fuel).all():
            for _ in range(16):
                burnt = self.morphology.dilation(burnt, self.square) & fuel
                arrival += burnt
            steps += 16
        waited = self.host(xp.where(fuel, steps + 1 - arrival, 0).reshape(18, -1).max(axis=1))
        durations = waited.reshape(2, 9).astype(np.int64)
        return list(durations @ np.arange(1, 10) / (10 * durations.sum(axis=1)))

    def sfta(self, rgb, gray):
        xp, histogram = self.xp, self.histogram(gray)
        middle = baseline.otsu_level(histogram, 1, 256)
        low, high = (baseline.otsu_level(histogram, *r) for r in ((1, middle), (middle + 1, 256)))
        cuts = [255 * level / 256 for level in (low, middle, high)]
        between = [(gray > a) & (gray < b) for a, b in pairwise([*cuts, 255])]
        masks = xp.stack([gray > cut for cut in cuts] + between)
        boxes = masks & ~self.morphology.erosion(masks, self.square)
        sums = [(boxes * gray).sum(axis=(1, 2), dtype=np.int64), boxes.sum(axis=(1, 2))]
        while boxes[0].size > 1:
            boxes = xp.pad(boxes, [(0, 0)] + [(0, n % 2) for n in boxes.shape[1:]])
            boxes = boxes[:, ::2] | boxes[:, 1::2]
            boxes = boxes[:, :, ::2] | boxes[:, :, 1::2]
            sums.append(boxes.sum(axis=(1, 2)))
        grey, *counts = self.host(xp.stack(sums))
        dimension = -np.polyfit(np.arange(len(counts)), np.log2(counts), 1)[0]
        return list(np.column_stack([dimension, grey / counts[0], counts[0]]).ravel())

    def glcm(self, rgb, gray):
        xp = self.xp
        levels = (rgb >> 5).astype(np.int32)
        first = 8 * levels + xp.arange(0, 192, 64, dtype=np.int32)
        pairs = [
            first[:, :-1] + levels[:, 1:],
            first[1:, :-1] + levels[:-1, 1:],
            first[1:] + levels[:-1],
            first[1:, 1:] + levels[:-1, :-1],
        ]
        counts = self.host(xp.stack([xp.bincount(p.ravel(), minlength=192) for p in pairs]))
        counts = counts.reshape(4, 3, 64).swapaxes(0, 1)
        p, (i, j) = counts / counts.sum(axis=2, keepdims=True), np.divmod(np.arange(64), 8)
        di, dj = i - (p @ i)[..., None], j - (p @ j)[..., None]
        spread = np.sqrt((di**2 * p).sum(axis=2) * (dj**2 * p).sum(axis=2))
        correlation = np.where(spread > 1e-12, (di * dj * p).sum(axis=2) / spread, 1)
        measures = p @ (i - j) ** 2, correlation, (p**2).sum(axis=2), p @ (1 / (1 + abs(i - j)))
        return list(np.stack(measures, axis=2).ravel())
