"""Loading for a GPU, which decodes and scales for itself what it can. The rest is the host's."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.interface import DeviceBackend
from gpufeat.backends.planes import groups, starts_of
from gpufeat.io.baseline import read_baseline
from gpufeat.io.bulk import read_into
from gpufeat.io.decode import decoder_errors, open_image
from gpufeat.io.deferred import Encoded, Resident
from gpufeat.io.geometry import scaled_shape
from gpufeat.io.images import Scaled, is_reduced
from gpufeat.io.limits import MAX_FILE_PIXELS, ImageError
from gpufeat.io.sources import Source, content_hash
from gpufeat.run.loading import Loaded, load_item, with_mask
from gpufeat.run.rows import InMemory, Item
from gpufeat.settings import Settings

_Found: TypeAlias = dict[int, tuple[str, Scaled]]  # each image's hash too, by its place in the task

LARGEST_FILE = 2**26  # the kernels count bits in an int
_BUFFER_BYTES = 2**24
_OTHER_FORMATS = (".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif")


class Feeder:
    """Takes a few items at a time, on many threads at once."""

    def __init__(self, settings: Settings, backend: DeviceBackend) -> None:
        self._settings, self.backend = settings, backend

    def __call__(self, items: Sequence[Item]) -> list[Loaded]:
        files, arrays = {}, {}
        for n, (image, *_) in enumerate(items):
            if isinstance(image, InMemory):
                if hasattr(image.pixels, "__cuda_array_interface__"):
                    arrays[n] = image
            elif _may_be_jpeg(image):
                files[n] = image
        found = self._encoded(files) | self._resident(arrays)
        return [self._loaded(item, found.get(n)) for n, item in enumerate(items)]

    def _loaded(self, item: Item, found: tuple[str, Scaled] | None) -> Loaded:
        # A bad mask is the host's too: should the image also be bad, that is the row's reason.
        if found and (loaded := with_mask(item, *found))[1]:
            return loaded
        return load_item(item, self._settings)

    def _encoded(self, files: dict[int, Source]) -> _Found:
        found: _Found = {}
        places, sources = list(files), list(files.values())
        starts = starts_of(np.array([source.size + 1 for source in sources], np.int64))
        for part in groups(starts, _BUFFER_BYTES):
            buffer = self.backend.pinned(int(starts[part.stop] - starts[part.start]))
            within = starts[part] - starts[part.start]
            whole = read_into(buffer, within, sources[part])
            for n, start, is_whole in zip(places[part], within.tolist(), whole, strict=True):
                with suppress(ImageError):  # the host then finds it again, and reports it
                    if is_whole and (opened := self._open(files[n], buffer, start)):
                        found[n] = opened
        return found

    def _open(
        self, file: Source, buffer: NDArray[np.uint8], start: int
    ) -> tuple[str, Scaled] | None:
        data, size = buffer.data[start : start + file.size], self._settings.size
        with decoder_errors(data) as kind:
            opened = open_image(data, kind)
        height, width = opened.shape
        if (
            opened.plain is None
            or height * width > MAX_FILE_PIXELS
            or is_reduced(opened.shape, size, self._settings.fast_decode)
            or not (header := read_baseline(opened.plain))
        ):
            return None
        hashed, stream = content_hash(data), opened.plain.data
        if isinstance(stream, bytes):  # it was mended, or put together from fragments
            buffer, start = self.backend.pinned(len(stream)), 0
            buffer.data[:] = stream
        elif stream is not data:  # a DICOM file's frame, where it lies
            start = np.asarray(stream).ctypes.data - buffer.ctypes.data
        shape = (*scaled_shape(opened.shape, size), 3)
        jpeg = Encoded(shape, opened.orientation, header, buffer, start, start + len(stream))
        return hashed, Scaled(jpeg, opened.shape, opened.orientation, opened.patient)

    def _resident(self, images: dict[int, InMemory]) -> _Found:
        scaled = {}
        for n, (_, array) in images.items():
            with suppress(ImageError):
                shape = (*scaled_shape(array.shape[:2], self._settings.size), 3)
                scaled[n] = Scaled(Resident(shape, array), array.shape[:2], 1)
        if scaled:
            with suppress(MemoryError), self.backend.lane():
                hashes = self.backend.hashes([images[n].pixels for n in scaled])
                return dict(zip(scaled, zip(hashes, scaled.values(), strict=True), strict=True))
        return {}


def _may_be_jpeg(file: Source) -> bool:
    """The name only spares a second reading: the host would give the same row."""
    name = (file.member_name or file.file).lower()
    return not file.problem and file.size <= LARGEST_FILE and not name.endswith(_OTHER_FORMATS)
