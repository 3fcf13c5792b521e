"""A batch made ready for description: cleaned, with its frames and lesions found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.expressions import lazy
from gpufeat.backends.gather import gather
from gpufeat.backends.interface import Backend
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import Array, StackOps
from gpufeat.prepare import network
from gpufeat.prepare.doubt import signs_of
from gpufeat.prepare.field import Fields
from gpufeat.prepare.frame import Frames, find_frames
from gpufeat.prepare.hair import remove_hair
from gpufeat.prepare.outline import Floats, Outlines, measure_outlines
from gpufeat.prepare.region_growing import MARGIN, grow_lesions
from gpufeat.prepare.regions import per_image
from gpufeat.prepare.second_look import second_look
from gpufeat.prepare.segment import find_lesions
from gpufeat.settings import RECIPES, Settings

MARGINS = {"region_growing": MARGIN}  # thumbnail pixels by which a segmenter keeps clear of a frame
TOUCHING = 1  # an outline that comes this much nearer to a frame lies on its edge


@dataclass(frozen=True)
class Sample:
    """An image at its working size, as (height, width, 3), and its mask if the user gave one."""

    pixels: Any  # uint8, unless left to a GPU as in `io/deferred.py`
    mask: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Lesions:
    mask: Planes
    words: NDArray[np.uint32]
    outlines: Outlines
    signs: NDArray[np.float64]  # of whether each outline is right
    given: NDArray[np.bool_]  # whether each outline is the user's

    def on_host(self) -> list[NDArray[np.bool_]]:
        layout = self.mask.layout
        pieces = np.split(self.words.view(np.uint8), 4 * layout.word_starts()[1:-1])
        return [
            np.unpackbits(piece.reshape(height, -1), 1, width, "little").view(bool)
            for piece, (height, width) in zip(pieces, layout.sizes.tolist(), strict=True)
        ]


@dataclass(frozen=True)
class Scene:
    """`hair`, `frame` and `found` are None where the settings do not call for them."""

    backend: Backend
    rgb: Planes
    gray: Planes
    thumbnails: Array  # of the whole images, before their frames are painted
    hair: Planes | None
    frame: Planes | None
    found: Lesions | None
    _shared: dict[Any, Any] = field(default_factory=dict)

    @property
    def lesions(self) -> Lesions:
        assert self.found is not None, "prepared without lesions"
        return self.found

    def shared[T](self, make: Callable[["Scene"], T]) -> T:
        """An intermediate that several families use, made once."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    def forget(self) -> None:
        self._shared.clear()


def prepare(
    backend: Backend, settings: Settings, samples: Sequence[Sample], with_lesions: bool
) -> Scene:
    recipe = RECIPES[settings.recipe]
    rgb = backend.upload([sample.pixels for sample in samples])
    layout = rgb.layout
    hair = frame = lesions = None
    if settings.clean:
        hair = remove_hair(backend, rgb)  # first, since smoothing breaks thin hair into pieces
        rgb = backend.median3(rgb) if recipe.smoothing == "median" else backend.binomial(rgb)

    thumbnails = backend.thumbnails(rgb, layout.whole())
    if settings.paints_frame or with_lesions:
        frames = find_frames(backend, thumbnails, layout.sizes)
        given = np.array([settings.given_masks and s.mask is not None for s in samples])
        mask, packed, errors = _lesion_masks(
            backend, settings, samples, given, rgb, thumbnails, frames, with_lesions
        )
        frame = backend.enlarge(frames.soft(backend), layout, layout.whole())
        frame = frame.holding(backend.evaluate(~lazy(mask.data) & frame.data))
        if settings.paints_frame:
            backend.paint(rgb, frame, frames.colours_beside())
        if packed:
            words = packed.result()
            clear = frames.fields.shrunk(~given * MARGINS.get(settings.segmenter, 0) + TOUCHING)
            outlines = measure_outlines(words, layout.word_starts(), layout.sizes, clear)
            signs = signs_of(frames, words, layout, outlines, np.where(given, np.nan, errors))
            lesions = Lesions(mask, words, outlines, signs, given)
    return Scene(backend, rgb, backend.gray(rgb), thumbnails, hair, frame, lesions)


def _lesion_masks(
    backend: Backend,
    settings: Settings,
    samples: Sequence[Sample],
    given: NDArray[np.bool_],
    rgb: Planes,
    thumbnails: Array,
    frames: Frames,
    pack: bool,
) -> tuple[Planes, Pending[NDArray[np.uint32]] | None, Floats | float]:
    """The masks, their packed words if `pack`, and the network's expected errors or NaN."""
    layout = rgb.layout

    def with_words(mask: Planes) -> tuple[Planes, Pending[NDArray[np.uint32]] | None]:
        return mask, backend.pack(mask) if pack else None

    def enlarged(soft: Array, windows: Counts) -> Planes:
        if not given.any():
            return backend.enlarge(soft, layout, windows)
        soft = backend.evaluate(lazy(soft) * per_image(backend, ~given, np.uint8))
        ours, theirs = (
            backend.enlarge(soft, layout, windows),
            _upload_masks(backend, samples, layout),
        )
        return ours.holding(backend.evaluate(lazy(ours.data) | theirs.data))

    if given.all():
        return *with_words(_upload_masks(backend, samples, layout)), np.nan
    # Lesions are looked for in the picture alone, so that its frame changes nothing.
    windows, fields = frames.fields.close_up(layout.sizes)
    whole = np.array_equal(windows, layout.whole())
    close_ups = thumbnails if whole else backend.thumbnails(rgb, windows)
    soft, estimates = segment(backend, settings.segmenter, close_ups, fields)
    found = with_words(enlarged(soft, windows))  # first, so that one wait also brings the words
    if estimates is None:
        return *found, np.nan
    if look := second_look(backend, rgb, frames, soft, estimates.result()):
        return *with_words(enlarged(look.soft, look.windows)), look.errors
    return *found, estimates.result().errors


def segment(
    ops: StackOps, segmenter: str, thumbs: Array, fields: Fields
) -> tuple[Array, Pending[network.Estimates] | None]:
    """Soft masks, and the network's estimates of its own."""
    if segmenter == "network":
        logits = network.lesion_logits(ops, thumbs, fields)
        soft = network.outline_of(ops, logits)
        return soft, network.estimates(ops, logits, soft)
    return (find_lesions if segmenter == "contrast" else grow_lesions)(ops, thumbs, fields), None


def _upload_masks(backend: Backend, samples: Sequence[Sample], layout: Layout) -> Planes:
    """The user's masks as planes, which are empty for a sample that has none."""
    masks = {image: sample.mask for image, sample in enumerate(samples) if sample.mask is not None}
    flat = np.zeros(layout.total, np.uint8)
    gather(list(masks.values()), layout.offsets[list(masks)], flat)
    return Planes(backend.to_device(flat[None]), layout)
