"""Loading for a GPU, which decodes and scales for itself what it can. The rest is the host's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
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
BUFFER_BYTES = 2**24

_OTHER_FORMATS = (".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif")


class Feeder:
    """Takes a buffer's worth of items at a time, on many threads at once."""

    def __init__(self, settings: Settings, backend: DeviceBackend) -> None:
        self._settings, self.backend = settings, backend
        self._reads_dicom = bool(find_spec("pydicom"))  # without it, the host fails them all

    def tasks(self, items: Sequence[Item], most: int, most_decoded: int) -> Iterator[slice]:
        """Cut the items into parts that each fill a buffer, or hold the most that one may."""
        sizes = np.array([_jpeg_bytes(item.image) for item in items], np.int64)
        costs = np.where(sizes, sizes + SPARE_BYTES, BUFFER_BYTES // most_decoded)
        return groups(starts_of(np.maximum(costs, BUFFER_BYTES // most)), BUFFER_BYTES)

    def __call__(self, items: Sequence[Item]) -> list[Any]:
        return list(zip(*self.load(items), strict=True))

    def load(self, items: Sequence[Item]) -> Loaded:
        loaded = rows, samples = Loaded(blank_rows(items), [None] * len(items))
        orientations = np.ones(len(items), int)
        if places := [n for n, item in enumerate(items) if _jpeg_bytes(item.image)]:
            orientations[places] = self._read_jpegs(items, np.array(places), loaded)
        if len(places) < len(items):
            self._hash_device_arrays(items, loaded)
        for n, (item, sample) in enumerate(zip(items, samples, strict=True)):
            if sample and item.mask is not None:
                # A bad mask is the host's too: if the image is also bad, that is the row's reason.
                row, samples[n] = rows[n], None
                with suppress(ImageError):
                    image = Scaled(sample.pixels, (row.height, row.width), orientations[n])
                    mask, row.mask_digest = load_mask(item.mask, image)
                    samples[n] = Sample(sample.pixels, mask)
            if not samples[n]:
                rows[n], samples[n] = load_item(item, self._settings)
        return loaded

    def _read_jpegs(self, items: Sequence[Any], places: NDArray[Any], loaded: Loaded) -> Any:
        """Fill in the rows and samples of the files that the GPU can decode. Gives orientations."""
        rows, samples = loaded
        buffer, starts, stops = read_files([items[n].image for n in places], self.backend.pinned)
        view, headers = buffer.data, np.zeros(len(places), HEADER)
        spans = map(slice, starts.tolist(), stops.tolist())
        rows.hash[places] = list(map(content_hash, map(view.__getitem__, spans)))
        headers["start"], headers["stop"] = starts, stops
        read_headers(buffer, headers, False)
        headers["blocks"] *= self._reads_dicom or headers["start"] == starts

        for n, start, stop in _spans(headers, "patient"):
            rows.patient[places[n]] = patient_hash(str(view[start:stop], "ascii"))
        for n, start, stop in _spans(headers, "profile"):
            if not _is_srgb(bytes(view[start:stop])):
                headers["blocks"][n] = 0
        for n in np.flatnonzero(headers["blocks"] == 0):
            rows.patient[places[n]] = _read_unusual(buffer, starts[n], stops[n], headers[n : n + 1])

        orientations, size = headers["orientation"], self._settings.size
        sides = np.array([headers["height"], headers["width"]])
        rows.height[places], rows.width[places] = np.where(orientations >= 5, sides[::-1], sides)
        coding = headers["components"], headers["wide"], headers["tall"], headers["segments"] > 1
        frames = zip(*np.vstack([sides, orientations, *coding]).tolist(), strict=True)
        # Two bytes or blocks of a stream take the room of one pixel.
        weights = np.maximum(headers["stop"] - headers["start"], headers["blocks"]) // 2
        for n, (place, frame, weight) in enumerate(
            zip(places.tolist(), frames, weights.tolist(), strict=True)
        ):
            if plan := _plan(size, self._settings.fast_decode, *frame):
                shape, kind, pixels = plan
                samples[place] = Sample(
                    Encoded(buffer, headers, n, shape, kind, max(weight, pixels))
                )
        return orientations

    def _hash_device_arrays(self, items: Sequence[Item], loaded: Loaded) -> None:
        resident = {}
        for n, (image, *_) in enumerate(items):
            if isinstance(image, InMemory) and hasattr(image.pixels, "__cuda_array_interface__"):
                with suppress(ImageError):
                    shape = scaled_shape(image.pixels.shape[:2], self._settings.size)
                    resident[n] = Resident((*shape, 3), image.pixels)
        if resident:
            with suppress(MemoryError), self.backend.lane():
                hashes = self.backend.hashes([image.array for image in resident.values()])
                for (n, image), hashed in zip(resident.items(), hashes, strict=True):
                    row, loaded.samples[n] = loaded.rows[n], Sample(image)
                    row.hash, (row.height, row.width) = hashed, image.array.shape[:2]


def _jpeg_bytes(image: Source | InMemory) -> int:
    """A file's size if it may hold a JPEG, and otherwise 0. The name only spares a second read."""
    if not isinstance(image, Source) or image.problem or image.size > LARGEST_FILE:
        return 0
    return 0 if (image.member_name or image.file).lower().endswith(_OTHER_FORMATS) else image.size


def _spans(headers: NDArray[Any], name: str) -> Iterator[list[int]]:
    """The number, start and stop of each ordinary file's PatientID or colour profile."""
    starts, stops = headers[name], headers[f"{name}_stop"]
    spans = np.column_stack([np.arange(len(headers)), starts, stops])
    return iter(spans[(stops > starts) & (headers["blocks"] > 0)].tolist())


def _is_srgb(profile: bytes) -> bool:
    with suppress(ImageError):
        return conversion(profile, False) is unchanged
    return False


def _read_unusual(buffer: NDArray[np.uint8], start: int, stop: int, header: Any) -> str | None:
    """Let the host's readers find and mend a file's JPEG stream, and put that in the file's place.

    Gives the patient. The header stays empty if the stream is not an ordinary one either.
    """
    header.view(np.uint8)[:] = 0
    with suppress(ImageError), decoder_errors(data := buffer[start:stop].tobytes()) as kind:
        opened = open_image(data, kind)
        if opened.plain is not None and len(opened.plain) <= len(data):
            header["start"], header["stop"] = start, start + len(opened.plain)
            buffer.data[start : start + len(opened.plain)] = opened.plain
            header["orientation"] = opened.orientation
            read_headers(buffer, header, True)
            return opened.patient
    return None


@lru_cache(maxsize=4096)
def _plan(
    size: int, fast_decode: bool, height: int, width: int, orientation: int, *coding: int
) -> tuple[tuple[int, int, int], tuple[Any, ...], int] | None:
    """A frame's working shape, its kind and its least weight. None if the host has to take it."""
    shape = displayed_shape((height, width), orientation)
    if height * width <= MAX_FILE_PIXELS and not is_reduced(shape, size, fast_decode):
        with suppress(ImageError):
            rows, columns = target = scaled_shape(shape, size)
            kind = "jpeg", *scaled_kind(shape, target), *coding, orientation
            return (rows, columns, 3), kind, max(rows * columns, LEAST_WEIGHT)
    return None
