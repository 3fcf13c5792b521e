"""One batch of planes from images that come in three ways."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpufeat.backends.cuda import transfers
from gpufeat.backends.cuda.jpeg import place_jpegs
from gpufeat.backends.cuda.launcher import Launcher
from gpufeat.backends.cuda.resize import place_arrays, place_planes
from gpufeat.backends.planes import Layout, Planes
from gpufeat.io.deferred import Encoded, Resident, Uploadable


def upload(gpu: Launcher, images: Sequence[Uploadable]) -> Planes:
    scaled, resident, encoded = (_of(kind, images) for kind in (np.ndarray, Resident, Encoded))
    if len(scaled) == len(images):
        return transfers.upload(gpu, list(scaled.values()))
    rgb = gpu.planes(Layout(np.array([image.shape[:2] for image in images]), gpu.table), 3)
    if scaled:
        place_planes(gpu, rgb, list(scaled), transfers.upload(gpu, list(scaled.values())))
    if resident:
        place_arrays(gpu, rgb, list(resident), [image.array for image in resident.values()])
    if encoded:
        place_jpegs(gpu, rgb, list(encoded), list(encoded.values()))
    return rgb


def _of(kind: type, images: Sequence[Uploadable]) -> dict[int, Any]:
    return {place: image for place, image in enumerate(images) if isinstance(image, kind)}
