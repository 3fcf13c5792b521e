"""One item's way to the engine. It runs on many threads at once, so it does little in Python."""

import numpy as np
import xxhash

from gpufeat.io.images import Scaled, scale_array, scale_bytes
from gpufeat.io.limits import ImageError, file_room
from gpufeat.io.masks import decode_mask, fit_mask
from gpufeat.io.sources import Source, content_hash
from gpufeat.run.engine import Sample
from gpufeat.run.rows import Item, Row
from gpufeat.settings import Settings


def load_item(item: Item, settings: Settings) -> tuple[Row, Sample | None]:
    """Always a row: one that cannot be described has its reason, and no sample."""
    image = item.image
    path = hashed = problem = height = width = patient = sample = None
    mask_digest = 0
    try:
        if isinstance(image, Source):
            path = image.path
            with file_room(image.size):
                data = image.read()
                hashed = content_hash(data)
                scaled = scale_bytes(data, settings.size, settings.fast_decode)
                del data
        else:
            hashed = content_hash(np.ascontiguousarray(image.pixels))
            scaled = scale_array(image.pixels, settings.size)
        (height, width), patient = scaled.shape, scaled.patient
        mask, mask_digest = _load_mask(item.mask, scaled)
        sample = Sample(scaled.pixels, mask)
    except ImageError as error:
        problem = str(error)
    row = Row(image.id, path, hashed, problem, width, height, item.stamp, mask_digest, patient)
    return row, sample


def digest_of_mask(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data)


def _load_mask(mask: Source | np.ndarray | None, image: Scaled) -> tuple[np.ndarray | None, int]:
    if mask is None:
        return None, 0
    try:
        if not isinstance(mask, Source):
            return fit_mask(mask, image), 0
        with file_room(mask.size):
            data = mask.read()
            return decode_mask(data, image), digest_of_mask(data)
    except ImageError as error:
        name = f" {mask.path}" if isinstance(mask, Source) and mask.file else ""
        raise ImageError(f"mask{name}: {error}") from error
