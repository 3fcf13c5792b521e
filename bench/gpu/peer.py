"""The 81 descriptors as a competent user would write them with CuPy, cupyx and cuCIM.

It follows tests/baseline.py on a batch of images of one size, with all their thresholds stacked
into one call. Small formulas run on the host. Keep it plain; never slow it.
"""

import math

import numpy as np

IN_PLANE = np.pad(np.ones((1, 3, 3), bool), [(1, 1), (0, 0), (0, 0)])
LABELLED_PIXELS = 2**29  # labels have 32 bits
FEW_BINS = 2**16  # CuPy's bincount gives each block a histogram of its own


def otsu_level(histogram, low, high):
    """The baseline's, in floats."""
    if low >= high:
        return 0
    counts = histogram[math.ceil(low) - 1 : math.ceil(high)]
    weight, moment = counts.cumsum(), (counts * np.arange(counts.size)).cumsum()
    splits = np.flatnonzero((weight > 0) & (weight < counts.sum()))
    if not splits.size:
        return low
    w, m = weight[splits], moment[splits]
    between = (moment[-1] * w - weight[-1] * m).astype(float) ** 2 / (w * (weight[-1] - w))
    return low + 1 + splits[between == between.max()].mean()


class Peer:
    """Each family takes (images, height, width, 3) and its grey, and gives (images, columns)."""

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

    def describe(self, images, families):
        rgb = self.xp.asarray(images)
        red, green, blue = self.xp.moveaxis(rgb.astype(np.int32), 3, 0)
        gray = ((299 * red + 587 * green + 114 * blue + 500) // 1000).astype(np.uint8)
        return np.hstack([getattr(self, family)(rgb, gray) for family in families])

    def count(self, values, bins):
        """A histogram for each entry of the first axis."""
        rows = values.reshape(len(values), -1)
        firsts = self.xp.arange(0, bins * len(rows), bins, dtype=np.int32)[:, None]
        return self.tally((rows + firsts).ravel(), bins * len(rows)).reshape(-1, bins)

    def tally(self, values, bins):
        if bins <= FEW_BINS:
            return self.xp.bincount(values, minlength=bins)
        counts = self.xp.zeros(bins, np.int32)
        self.xp.add.at(counts, values, np.int32(1))
        return counts

    def percentiles(self, gray, percents):
        reached = 100 * self.host(self.count(gray, 256)).cumsum(axis=1)
        return (reached[:, None] < (np.array(percents) * gray[0].size)[:, None]).sum(axis=2)

    def sides(self, gray, cuts):
        """(2 sides, images, cuts, height, width)"""
        cuts = self.xp.asarray(cuts.astype(np.uint8))[:, :, None, None]
        return self.xp.stack([gray[:, None] > cuts, gray[:, None] < cuts])

    def ks(self, rgb, gray):
        xp, (count, height, width) = self.xp, gray.shape
        dy, dx = np.mgrid[-8:9, -8:9].reshape(2, -1)
        rings = np.argsort(dy**2 + dx**2)[1:225].reshape(4, 56)
        y, x = (xp.arange(8, n - 8, 10) for n in (height, width))
        centres = (y[:, None] * width + x).reshape(-1, 1, 1)
        samples = gray.reshape(count, -1)[:, centres + xp.asarray((dy * width + dx)[rings])]
        cdf = self.count(samples.reshape(-1, 56), 256).cumsum(1, np.int32).astype(np.int8)
        cdf = cdf.reshape(count, -1, 4, 256)
        gaps = abs(cdf[:, :, [0, 0, 0, 1, 1, 2]] - cdf[:, :, [1, 2, 3, 2, 3, 3]]).max(3).sum(1)
        d12, d13, d14, d23, d24, d34 = self.host(gaps).T / (56 * centres.size)
        levels = [(d12 + d23 + d34) / 3, (d13 + d24) / 2, d14]
        slope = (levels[2] - levels[0]) / 2
        intercept = sum(levels) / 3 - 2 * slope
        return np.column_stack([d12, d13, d14, d13 / d12, d14 / d12, intercept, slope])

    def subregion(self, rgb, gray):
        step = max(LABELLED_PIXELS // (198 * gray[0].size), 1)
        return np.vstack([self._subregion(gray[k : k + step]) for k in range(0, len(gray), step)])

    def _subregion(self, gray):
        xp, count = self.xp, len(gray)
        cuts = self.percentiles(gray, range(1, 100))
        distinct, back = np.unique(cuts + 256 * np.arange(count)[:, None], return_inverse=True)
        images, levels = np.divmod(distinct, 256)
        planes, levels = gray[xp.asarray(images)], xp.asarray(levels.astype(np.uint8))
        values = []
        for beyond in (xp.greater, xp.less):
            labels, found = self.ndimage.label(beyond(planes, levels[:, None, None]), IN_PLANE)
            labels = labels.reshape(len(labels), -1)
            regions = np.diff(np.maximum.accumulate(self.host(labels.max(axis=1))), prepend=0)
            best = regions[back.reshape(cuts.shape)].argmax(axis=1)
            chosen = labels[xp.asarray(back.reshape(cuts.shape)[range(count), best])]
            areas = self.tally(chosen.ravel(), int(found) + 1)
            areas[0] = 0
            threshold = 255 * (cuts[range(count), best] - cuts[:, 0]) / (cuts[:, -1] - cuts[:, 0])
            values += [best + 1, threshold, self.host(areas[chosen].max(axis=1))]
        return np.column_stack(values)

    def centres(self, fuel):
        xp = self.xp
        labels, count = self.ndimage.label(fuel, IN_PLANE)
        pixels = xp.flatnonzero(fuel)
        region = labels.ravel()[pixels] - 1
        area, distance = self.tally(region, int(count)), 0
        for axis in divmod(pixels % fuel[0].size, fuel.shape[2]):
            total = xp.bincount(region, axis).astype(np.int64)
            distance = distance + (axis - ((2 * total + area) // (2 * area))[region]) ** 2
        nearest = xp.full(int(count), 2**63, np.uint64)
        xp.minimum.at(nearest, region, (distance * fuel.size + pixels).astype(np.uint64))
        return (nearest % fuel.size).astype(np.int64)

    def percolation(self, rgb, gray):
        """All the batch's fires spread at once, and only their fronts are touched."""
        xp = self.xp
        masks = self.sides(gray, self.percentiles(gray, range(10, 100, 10)))
        fuel = xp.pad(masks.reshape(-1, *gray.shape[1:]), [(0, 0), (1, 1), (1, 1)])
        front, unburnt = self.centres(fuel), fuel.ravel()
        around = xp.asarray((np.arange(-1, 2)[:, None] * fuel.shape[2] + np.arange(-1, 2)).ravel())
        claims, durations = xp.empty(fuel.size, np.int32), xp.zeros(len(fuel), np.int64)
        step = 0
        while front.size:
            step += 1
            unburnt[front], durations[front // fuel[0].size] = False, step
            reached = (front[:, None] + around).ravel()
            reached = reached[unburnt[reached]]
            # Of a pixel's repeats one claim stays, which is cheaper than sorting them out.
            claims[reached] = numbers = xp.arange(reached.size, dtype=np.int32)
            front = reached[claims[reached] == numbers]
        durations = self.host(durations).reshape(2, -1, 9)
        return (durations @ np.arange(1, 10) / (10 * durations.sum(axis=2))).T

    def sfta(self, rgb, gray):
        xp, levels = self.xp, []
        for histogram in self.host(self.count(gray, 256)):
            middle = otsu_level(histogram, 1, 256)
            low, high = otsu_level(histogram, 1, middle), otsu_level(histogram, middle + 1, 256)
            levels.append([low, middle, high, 256])
        cuts, planes = xp.asarray(255 * np.array(levels) / 256)[:, :, None, None], gray[:, None]
        above = planes > cuts[:, :3]
        masks = xp.concatenate([above, above & (planes < cuts[:, 1:])], axis=1)
        inner = self.morphology.erosion(masks.reshape(-1, *gray.shape[1:]), self.square)
        borders = masks & ~inner.reshape(masks.shape)
        boxes = borders.reshape(inner.shape)
        grey = (borders * planes).reshape(len(boxes), -1).sum(axis=1, dtype=np.int64)
        sums = [grey, boxes.sum(axis=(1, 2))]
        while boxes[0].size > 1:
            boxes = xp.pad(boxes, [(0, 0)] + [(0, n % 2) for n in boxes.shape[1:]])
            boxes = boxes[:, ::2] | boxes[:, 1::2]
            boxes = boxes[:, :, ::2] | boxes[:, :, 1::2]
            sums.append(boxes.sum(axis=(1, 2)))
        grey, *counts = self.host(xp.stack(sums))
        steps = np.arange(len(counts)) - (len(counts) - 1) / 2
        dimension = np.where(counts[0], -steps @ np.log2(counts) / (steps @ steps), np.nan)
        return np.column_stack([dimension, grey / counts[0], counts[0]]).reshape(len(gray), -1)

    def glcm(self, rgb, gray):
        levels = rgb >> 5
        first = 8 * levels + self.xp.arange(0, 192, 64, dtype=np.uint8)
        pairs = [
            first[:, :, :-1] + levels[:, :, 1:],
            first[:, 1:, :-1] + levels[:, :-1, 1:],
            first[:, 1:] + levels[:, :-1],
            first[:, 1:, 1:] + levels[:, :-1, :-1],
        ]
        counts = self.host(self.xp.stack([self.count(p, 192) for p in pairs], axis=1))
        counts = counts.reshape(-1, 4, 3, 64).swapaxes(1, 2)
        p, (i, j) = counts / counts.sum(axis=3, keepdims=True), np.divmod(np.arange(64), 8)
        di, dj = i - (p @ i)[..., None], j - (p @ j)[..., None]
        spread = np.sqrt((di**2 * p).sum(axis=3) * (dj**2 * p).sum(axis=3))
        correlation = np.where(spread > 1e-12, (di * dj * p).sum(axis=3) / spread, 1)
        measures = p @ (i - j) ** 2, correlation, (p**2).sum(axis=3), p @ (1 / (1 + abs(i - j)))
        return np.stack(measures, axis=3).reshape(len(rgb), -1)
