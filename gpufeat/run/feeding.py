"""Loading for a GPU, which decodes and scales for itself what it can. The rest is the host's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.interface import DeviceBackend
from gpufeat.backends.planes import groups, starts_of
from gpufeat.io.bulk import SPARE_BYTES, read_files
from gpufeat.io.decode import decoder_errors, open_image
from gpufeat.io.deferred import Encoded, Resident
from gpufeat.io.formats.opened import unchanged
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.formats.profiles import conversion
from gpufeat.io.geometry import displayed_shape, scaled_shape
from gpufeat.io.headers.jpeg import HEADER, read_headers
from gpufeat.io.images import Scaled, is_reduced
from gpufeat.io.limits import MAX_FILE_PIXELS, ImageError
from gpufeat.io.sources import Source, content_hash
from gpufeat.prepare.scene import Sample
from gpufeat.run.batching import LEAST_WEIGHT, Loaded
from gpufeat.run.loading import load_item, load_mask
from gpufeat.run.rows import InMemory, Item, blank_rows
from gpufeat.run.sampling import scaled_kind
from gpufeat.settings import Settings

LARGEST_FILE = 2**26  # the kernels count bits in an int
BUFFER_BYTES = 2**25

_OTHER_FORMATS = (".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif")
_FRAME_FIELDS = "height", "width", "orientation", "components", "wide", "tall"


class Feeder:
    """Loads a buffer's worth of items at a time, on many threads at once."""

    def __init__(self, settings: Settings, backend: DeviceBackend) -> None:
        self._settings, self.backend = settings, backend
        self._plan = partial(_plan, settings.size, settings.fast_decode)
        self._reads_dicom = bool(find_spec("pydicom"))  # without it, the host fails them all

    def tasks(self, items: Sequence[Item], most: int, most_decoded: int) -> Iterator[slice]:
        """Cut the items into parts that fill a buffer, or that have the most items allowed."""
        sizes = np.array([_jpeg_bytes(item.image) for item in items], np.int64)
        costs = np.where(sizes, sizes + SPARE_BYTES, BUFFER_BYTES // most_decoded)
        return groups(starts_of(np.maximum(costs, BUFFER_BYTES // most)), BUFFER_BYTES)

    def load(self, items: Sequence[Item]) -> Loaded:
        loaded = rows, samples = Loaded(blank_rows(items), [None] * len(items))
        if places := [n for n, item in enumerate(items) if _jpeg_bytes(item.image)]:
            self._read_jpegs([items[n].image for n in places], np.array(places), loaded)
        if len(places) < len(items):
            self._hash_device_arrays(items, loaded)
        for n, (item, sample) in enumerate(zip(items, samples, strict=True)):
            if sample and item.mask is not None:
                # A bad mask is the host's too: if the image is also bad, that is the row's reason.
                row, image, samples[n] = rows[n], sample.pixels, None
                with suppress(ImageError):
                    scaled = Scaled(image, (row.height, row.width), image.orientation)
                    mask, row.mask_digest = load_mask(item.mask, scaled)
                    samples[n] = Sample(image, mask)
            if not samples[n]:
                rows[n], samples[n] = load_item(item, self._settings)
        return loaded

    def _read_jpegs(self, files: list[Any], places: NDArray[Any], loaded: Loaded) -> None:
        """Fill in the rows and samples of those files that the GPU can decode."""
        buffer, spans = read_files(files, self.backend.pinned)
        rows, view, headers = np.asarray(loaded.rows), buffer.data, np.zeros(len(files), HEADER)
        rows["hash"][places] = [content_hash(view[start:stop]) for start, stop in spans.tolist()]
        headers["start"], headers["stop"] = spans.T
        read_headers(buffer, headers, False)
        ordinary = headers["blocks"] > 0
        if not self._reads_dicom:
            ordinary &= headers["start"] == spans[:, 0]
        for profile, owners in _pieces(view, headers["profile"]).items():
            ordinary[owners] &= _is_srgb(profile)
        for patient, owners in _pieces(view, headers["patient"]).items():
            rows["patient"][places[owners]] = patient_hash(patient.decode())
        for n in np.flatnonzero(~ordinary).tolist():
            rows["patient"][places[n]] = _read_unusual(buffer, spans[n], headers[n : n + 1])

        columns = [*(headers[name] for name in _FRAME_FIELDS), headers["segments"] > 1]
        plans = map(self._plan, *(column.tolist() for column in columns))
        # Two bytes or blocks of a stream take the room of one pixel.
        weights = (np.maximum(headers["stop"] - headers["start"], headers["blocks"]) // 2).tolist()
        heights, widths = rows["height"], rows["width"]
        for n, (place, plan) in enumerate(zip(places.tolist(), plans, strict=True)):
            if plan:
                (heights[place], widths[place]), shape, kind, pixels = plan
                image = Encoded(buffer, headers, n, shape, kind, max(weights[n], pixels))
                loaded.samples[place] = Sample(image)

    def _hash_device_arrays(self, items: Sequence[Item], loaded: Loaded) -> None:
        resident = {}
        for n, (image, *_) in enumerate(items):
            if isinstance(image, InMemory) and hasattr(image.pixels, "__cuda_array_interface__"):
                with suppress(ImageError):
                    shape = scaled_shape(image.pixels.shape[:2], self._settings.size)
                    resident[n] = Resident((*shape, 3), image.pixels)
        if resident:
            with suppress(MemoryError), self.backend.lane():
                hashes = self.backend.hashes([each.array for each in resident.values()])
                for n, hashed in zip(resident, hashes, strict=True):
                    row, loaded.samples[n] = loaded.rows[n], Sample(resident[n])
                    row.hash, (row.height, row.width) = hashed, resident[n].array.shape[:2]


def _jpeg_bytes(image: Source | InMemory) -> int:
    """A file's size if it may hold a JPEG, and otherwise 0. The name only spares a second read."""
    if not isinstance(image, Source) or image.problem or image.size > LARGEST_FILE:
        return 0
    return 0 if (image.member_name or image.file).lower().endswith(_OTHER_FORMATS) else image.size


def _pieces(view: memoryview, spans: NDArray[np.int64]) -> dict[bytes, list[int]]:
    """The distinct contents of the spans that are not empty, each with its spans' numbers."""
    owners = defaultdict(list)
    for n, (start, stop) in enumerate(spans.tolist()):
        if stop > start:
            owners[bytes(view[start:stop])].append(n)
    return owners


def _is_srgb(profile: bytes) -> bool:
    with suppress(ImageError):
        return conversion(profile, False) is unchanged
    return False


def _read_unusual(buffer: NDArray[np.uint8], span: Any, header: Any) -> str | None:
    """Let the host's readers find and mend a file's JPEG stream, and put that in the file's place.

    Gives the patient. The header stays empty if the stream is not an ordinary one either.
    """
    header[:], (start, stop) = 0, span
    with suppress(ImageError), decoder_errors(data := buffer[start:stop].tobytes()) as kind:
        opened = open_image(data, kind)
        if opened.plain is not None and len(opened.plain) <= len(data):
            header["start"], header["stop"] = start, start + len(opened.plain)
            header["orientation"] = opened.orientation
            buffer.data[start : start + len(opened.plain)] = opened.plain
            read_headers(buffer, header, True)
            return opened.patient
    return None


@lru_cache(maxsize=4096)
def _plan(size: int, fast_decode: bool, height: int, width: int, *coding: int) -> Any:
    """A frame's shape before and after scaling, its kind and its least weight.

    `coding` begins with the orientation. The result is None if the host has to take the file.
    """
    shape = displayed_shape((height, width), coding[0])
    if height * width <= MAX_FILE_PIXELS and not is_reduced(shape, size, fast_decode):
        with suppress(ImageError):
            rows, columns = target = scaled_shape(shape, size)
            kind = "jpeg", *scaled_kind(shape, target), *coding
            return shape, (rows, columns, 3), kind, max(rows * columns, LEAST_WEIGHT)
    return None
