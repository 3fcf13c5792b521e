"""Every backend operation on one ragged batch, grouped by the kernel file that does the work."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.interface import DeviceBackend
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Planes
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.features.fingerprint import RULES, STEPS, WINDOWS
from gpufeat.features.ks import RINGS
from gpufeat.features.lab import to_lab
from gpufeat.io.deferred import Resident
from gpufeat.io.images import scale_array, scale_bytes
from gpufeat.io.sources import content_hash
from gpufeat.prepare.hair import remove_hair
from gpufeat.synthetic import draw_hair
from tests.backends.test_convolution import CONVOLUTIONS, random_convolution
from tests.jpeg_files import as_encoded, jpeg, overflowing
from tests.patterns import clouds, noise, spiral


def small_batch():
    return [draw_hair(clouds(70, 75), 1, 30)[0], noise(17, 33, levels=4), spiral(37, 70)]


def _ranges(gray):
    cuts = [(0, 120), (121, 255), (100, 150), (0, 255), (1, 0)]
    return np.array([(image, *cut) for image in range(len(gray.layout)) for cut in cuts])


def _mask(ops, plane, level):
    return plane.holding(ops.evaluate(lazy(plane.data) > level, dtype=np.uint8))


def _signed(ops, planes):
    return planes.holding(ops.evaluate((lazy(planes.data).astype(np.int16) - 128) * 16))


def transfers(ops, rgb, gray):
    return [rgb, ops.pack(_mask(ops, gray, 128))]


def cleaning(ops, rgb, gray):
    smooth, steps = ops.median3(rgb), np.arange(len(rgb.layout)) % 3 * 4 + 1
    ops.paint(smooth, _mask(ops, gray, 180), np.arange(3 * len(rgb.layout)).reshape(-1, 3) % 256)
    return [gray, smooth, ops.extreme(gray, 1, steps, False), ops.extreme(gray, 2, steps, True)]


def hair(ops, rgb, gray):
    return [remove_hair(ops, rgb), rgb]


def bits(ops, rgb, gray):
    return [ops.largest_regions(gray, _ranges(gray))]


def scales(ops, rgb, gray):
    windows = rgb.layout.whole()
    windows[::2] += [2, 3, -5, -3]
    signed, small = _signed(ops, rgb), ops.thumbnails(rgb, windows)
    pyramid = [ops.binomial(signed), ops.binomial(signed, halve=True), ops.decimate(gray)]
    pyramid += [ops.binomial(rgb), ops.binomial(rgb, halve=True)]
    return [*pyramid, ops.to_host(small), ops.enlarge(small[1], rgb.layout, windows)]


def patches(ops, rgb, gray):
    """Also a blank, a grey and a padded image, and ellipses that reach outside."""
    small = np.array(ops.to_host(ops.thumbnails(rgb, rgb.layout.whole())))
    padded = np.full_like(small[:, :1], 255)
    padded[..., 20:99, 9:110], padded[..., :30, :30] = small[:, :1, 20:99, 9:110] // 2, 0
    stack = np.concatenate([small, padded * 0, small[[1, 1, 1], :1], padded], axis=1)
    field = ops.field_gray(ops.to_device(np.ascontiguousarray(stack)))
    ellipses = ops.settle_ellipses(field, RULES, WINDOWS)
    return [*map(ops.fetch, (field, ellipses, ops.sample_ellipses(field, ellipses, 2 * STEPS)))]


def ks(ops, rgb, gray):
    return [ops.ring_distances(gray, RINGS)]


def subregion(ops, rgb, gray):
    return [ops.region_changes(gray)]


def regions(ops, rgb, gray):
    rng, shape = np.random.default_rng(0), (1, THUMBNAIL, THUMBNAIL)
    mask = ops.to_device(rng.random(shape) < 0.55)
    weights = ops.to_device(rng.integers(-9, 99, shape, np.int32))
    sums = ops.to_host(ops.region_sums(ops.label(mask), weights))
    return [sums, *bits(ops, rgb, gray), *percolation(ops, rgb, gray)]


def convolution(ops, rgb, gray):
    found = []
    for seed, shape in enumerate(CONVOLUTIONS):
        features, layer = random_convolution(seed, *shape)
        found.append(ops.fetch(ops.convolve(ops.to_device(features), layer)))
    return found


def percolation(ops, rgb, gray):
    return [ops.fire_durations(gray, _ranges(gray))]


def sfta(ops, rgb, gray):
    return [ops.borders(gray, _ranges(gray))]


def glcm(ops, rgb, gray):
    return [ops.channel_pairs(rgb), ops.masked_pairs(gray, _mask(ops, rgb.channel(0), 100))]


def pointwise(ops, rgb, gray):
    gains = np.tile([1.3, 1, 0.6], (len(rgb.layout), 1))
    return [to_lab(ops, rgb, gains), ops.local_patterns(_signed(ops, gray))]


def relief(ops, rgb, gray):
    signed = _signed(ops, gray)
    return [ops.relief(signed, 384), ops.relief(signed, 1024), ops.bearings(signed)]


def zones(ops, rgb, gray):
    count = len(gray.layout)
    edges = np.tile([-50, -9, -2, 0, 1, 16, 120], (count, 1))
    axes = np.tile([[3, 1, -100], [-2, 6, -80]], (count, 1, 1))
    return [
        ops.zones(_mask(ops, gray, level), _mask(ops, gray, 200), edges, axes)
        for level in (128, 255)
    ]


def statistics(ops, rgb, gray):
    zones = range(32, 224, 32)
    counts = [ops.histograms(gray), ops.histograms(rgb, gray, zones)]
    return [*counts, ops.moments(_signed(ops, rgb), gray, zones), ops.moments(rgb, gray, zones, 10)]


def _decoded(ops, files, size):
    if isinstance(ops, DeviceBackend):
        return ops.upload([as_encoded(data, size) for data in files])
    return ops.upload([scale_bytes(data, size, False).pixels for data in files])


def _jpegs():
    grain = noise(40, 72)
    return [jpeg(grain, "444", 100, restart=7), jpeg(grain, "420", 95, True, orientation=7)]


def jpeg_stream(ops, rgb, gray):
    return [_decoded(ops, _jpegs(), 0)]


def jpeg_blocks(ops, rgb, gray):
    if isinstance(ops, DeviceBackend):
        ops.upload([past_the_limits := as_encoded(overflowing(jpeg(noise(17, 17), quality=100)))])
        assert past_the_limits.irregular
    return jpeg_stream(ops, rgb, gray)


def resize(ops, rgb, gray):
    arrays = [noise(50, 41), noise(19, 23)[..., 0]]
    scaled = [scale_array(array, 30).pixels for array in arrays]
    if isinstance(ops, DeviceBackend):
        scaled = [Resident(s.shape, ops.to_device(a)) for s, a in zip(scaled, arrays, strict=True)]
    return [_decoded(ops, _jpegs(), 50), ops.upload([*scaled, noise(18, 17), noise(17, 20)])]


def hashing(ops, rgb, gray):
    data = noise(211, 212).ravel()
    parts = [slice(None), slice(1, 290), slice(1024), slice(1025), slice(2**17)]
    if isinstance(ops, DeviceBackend):
        return [np.array(ops.hashes([ops.to_device(data)[part] for part in parts]))]
    return [np.array([content_hash(data[part]) for part in parts])]


GROUPS = {
    f"{group.__name__}.cu": group
    for group in (
        *(transfers, cleaning, hair, bits, scales, ks, subregion, regions, percolation),
        *(
            sfta,
            glcm,
            pointwise,
            relief,
            zones,
            statistics,
            patches,
            jpeg_stream,
            jpeg_blocks,
            resize,
            hashing,
            convolution,
        ),
    )
}


def results(backend, file, images):
    with backend.lane():
        rgb = backend.upload(images)
        found = []
        for result in GROUPS[file](backend, rgb, backend.gray(rgb)):
            result = result.result() if isinstance(result, Pending) else result
            is_planes = isinstance(result, Planes)
            found += result.layout.views(backend.to_host(result.data).T) if is_planes else [result]
        return found


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)
