"""The host's library is the decoder of record. The kernels have to agree with it in every run."""

from threading import Lock

import numpy as np

from gpufeat.backends.interface import Backend
from gpufeat.io.deferred import Encoded
from gpufeat.io.geometry import displayed_shape
from gpufeat.io.sources import Source
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings


class DecoderCheck:
    """Decodes the first file of each layout both ways, before any of them gets into a batch."""

    def __init__(self, settings: Settings, backend: Backend) -> None:
        self._settings, self._backend = settings, backend
        self._agreed: set[tuple[int, ...]] = set()
        self._turn = Lock()
        self.notice: str | None = None  # once set, the kernels get no more files

    def admits(self, jpeg: Encoded, file: Source) -> bool:
        layout = _layout(jpeg)
        if layout not in self._agreed:
            with self._turn:
                if not self.notice and layout not in self._agreed and self._agree(jpeg, file):
                    self._agreed.add(layout)
        return layout in self._agreed and not self.notice

    def _agree(self, jpeg: Encoded, file: Source) -> bool:
        try:
            with self._backend.lane():
                rgb = self._backend.upload([jpeg])
                (pixels,) = rgb.layout.views(self._backend.to_host(rgb.data).T)
        except MemoryError:
            return False
        except Exception as error:  # such as kernels that this card's compiler refuses
            return self._give_up(f"failed on {file.path} ({type(error).__name__}: {error})")
        if jpeg.irregular:
            return False
        _, sample = load_item(Item(file), self._settings)
        if sample is None or not np.array_equal(pixels, np.asarray(sample.pixels)):
            return self._give_up(f"differs from the host's on {file.path}")
        return True

    def _give_up(self, reason: str) -> bool:
        self.notice = (
            f"The GPU's JPEG decoder {reason}. The run goes on with the host's, which is slower. "
            "Please report this."
        )
        return False


def _layout(jpeg: Encoded) -> tuple[int, ...]:
    """All that leads a file through other code: sampling, restart markers, turning and scaling."""
    frame = jpeg.header.frame
    shape = displayed_shape(frame[:2], jpeg.orientation)
    scaling = (jpeg.shape[:2] > shape) - (jpeg.shape[:2] < shape)
    return frame.components, frame.wide, frame.tall, frame.segments > 1, jpeg.orientation, scaling
