"""Files to scaled pixels on the device: our kernels against nvImageCodec and a resize in torch.

nvImageCodec uses nvJPEG, and the card's JPEG hardware where it can. Each side runs at its best
number of threads and batch size. Ours also hashes each file, as it does in a run.

The calls to nvImageCodec follow its documentation, and have not run: a rehearsal uses OpenCV.
"""

import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice, product
from pathlib import Path

import cv2
import numpy as np

from bench.gpu.setup import with_failures
from gpufeat.io.deferred import Encoded
from gpufeat.io.sources import Source
from gpufeat.run.feeding import Feeder
from gpufeat.run.rows import Item

# nvJPEG rounds differently, and torch's areas end at whole pixels, which alone gave up to 1.9.
MEAN_LEVELS_APART = 4


class Ours:
    def __init__(self, setup):
        self.backend = setup.backend()
        self.feeder = Feeder(setup.settings("full"), self.backend)

    def load(self, paths):
        items, feeder = [Item(Source.of_file(path)) for path in paths], self.feeder
        parts = [feeder.load(items[part]).samples for part in feeder.tasks(items, 64, 8)]
        return [sample and sample.pixels for part in parts for sample in part]

    def decode(self, paths, to_host=False):
        images = self.load(paths)
        with self.backend.lane():
            rgb = self.backend.upload(images)  # which waits for the device
            return to_host and rgb.layout.views(self.backend.to_host(rgb.data).T)


class Theirs:
    """Each thread has a decoder and a stream of its own, so that none waits for another."""

    def __init__(self, setup, shapes):
        import torch

        self.torch, self.shapes, self.emulate = torch, shapes, setup.emulate
        self._thread = threading.local()

    def decode(self, paths, to_host=False):
        with (self._rehearsed if self.emulate else self._decoded)(paths) as decoded:
            images = list(map(self._scaled, decoded, map(self.shapes.get, paths)))
        return to_host and [image.cpu().numpy() for image in images]

    @contextmanager
    def _decoded(self, paths):
        from nvidia import nvimgcodec

        own = self._thread
        if not hasattr(own, "decoder"):
            own.decoder, own.stream = nvimgcodec.Decoder(), self.torch.cuda.Stream()
        images = own.decoder.read(list(map(str, paths)), cuda_stream=own.stream.cuda_stream)
        assert all(image is not None for image in images), "nvImageCodec refused a file"
        with self.torch.cuda.stream(own.stream):
            yield [self.torch.as_tensor(image, device="cuda") for image in images]  # no copy
        own.stream.synchronize()

    @contextmanager
    def _rehearsed(self, paths):
        yield [self.torch.as_tensor(cv2.imread(str(path))[..., ::-1].copy()) for path in paths]

    def _scaled(self, image, shape):
        if image.shape[:2] == shape:
            return image
        planes = image.permute(2, 0, 1)[None].float()
        means = self.torch.nn.functional.interpolate(planes, shape, mode="area")
        return means[0].round().byte().permute(1, 2, 0)


def compare(setup):
    ours, rows, failures = Ours(setup), {}, []
    for kind in setup.folders:
        with tempfile.TemporaryDirectory() as scratch:
            shapes = _plain_jpegs(ours, setup.paths(kind), Path(scratch))
            theirs, paths = Theirs(setup, shapes), list(shapes)
            apart = max(_levels_apart(ours, theirs, path) for path in paths)
            if apart > MEAN_LEVELS_APART:
                failures.append(f"a {kind} file is {apart:.1f} levels from the peer's on average")
            batches = setup.scale((64, 256) if kind == "small" else (16, 64), (2,))
            rows[kind] = {"files": len(paths), "mean_levels_apart": apart}
            for name, side in (("ours", ours), ("nvjpeg", theirs)):
                rows[kind][name] = {
                    f"{threads} threads, batches of {batch}": _rate(
                        setup, side, paths, threads, batch
                    )
                    for threads, batch in product(setup.scale((1, 4, 8), (1,)), batches)
                }
    return with_failures({"rows": rows}, failures)


def _plain_jpegs(ours, paths, folder):
    """The upright files that our kernels take, as files of their own."""
    shapes = {}
    for n, path in enumerate(paths):
        (image,) = ours.load([path])
        if not isinstance(image, Encoded):
            continue
        (copy := folder / f"{n}.jpg").write_bytes(image.stream)
        (image,) = ours.load([copy])  # outside its DICOM file, a frame follows its own EXIF tag
        if not isinstance(image, Encoded) or image.orientation != 1:
            continue
        with ours.backend.lane():
            ours.backend.upload([image])
        if not image.irregular:
            shapes[copy] = image.shape[:2]
    assert shapes, "the kernels took no file"
    return shapes


def _levels_apart(ours, theirs, path):
    (one,), (other,) = (side.decode([path], to_host=True) for side in (ours, theirs))
    return float(np.abs(one.astype(int) - other).mean())


def _rate(setup, side, paths, threads, batch):
    files, done = cycle(paths), 0
    batches = [list(islice(files, batch)) for _ in range(setup.scale(2 * threads, 1))]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(side.decode, batches))
        started = time.perf_counter()
        while not done or time.perf_counter() - started < setup.scale(1, 0):
            done += batch * len(list(pool.map(side.decode, batches)))
        return done / (time.perf_counter() - started)
