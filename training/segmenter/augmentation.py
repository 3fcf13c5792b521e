"""Training pictures: real ones, small lesions moved onto other skin, drawn ones and blank skin."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpufeat.backends.stack import THUMBNAIL
from gpufeat.prepare.field import Fields
from training.segmenter import clutter
from training.segmenter.clutter import Mask, Picture, noise
from training.segmenter.examples import Examples

View = NDArray[np.bool_]  # (THUMBNAIL, THUMBNAIL): the field of view

# Shares of all pictures. The rest are real ones, turned and zoomed.
MOVED, DRAWN, BLANK = 0.15, 0.05, 0.04
UNALTERED = 0.35  # of those real ones: only mirrored and toned, so that their framing is learned
OFF_CENTRE = 0.17  # of altered and moved lesions: anywhere in the picture, or cut by its edge
CLUTTER = (
    (clutter.ink, 0.25),
    (clutter.ruler, 0.15),
    (clutter.stickers, 0.19),
    (clutter.bubbles, 0.1),
    (clutter.hairs, 0.1),
)
LARGEST_MOVED, LARGEST_ERASED = 0.4, 0.14  # shares of the image that such a lesion may cover

_Y, _X = np.meshgrid(*[np.linspace(-1, 1, THUMBNAIL, dtype=np.float32)] * 2, indexing="ij")
_BOWL = _X * _X + _Y * _Y
_SQUARE = np.ones((3, 3), np.uint8)


class Augmenter:
    def __init__(
        self, examples: Examples, chances: NDArray, whole_lesions: NDArray[np.bool_], seed: int
    ) -> None:
        """`whole_lesions` marks the examples whose outlines leave nothing but skin outside."""
        self.examples, self.rng = examples, np.random.default_rng(seed)
        self.views = Fields(examples.fields).at(slice(None))
        masks = examples.masks
        areas = masks.mean(axis=(1, 2)) / 255
        edges = masks[:, [1, -2]].any(axis=(1, 2)) | masks[:, :, [1, -2]].any(axis=(1, 2))
        alone = ~edges & (areas > 0.005) & (self.views.mean(axis=(1, 2)) > 0.97)
        self._any = np.cumsum(chances)
        self._movable = np.cumsum(chances * (alone & (areas < LARGEST_MOVED)))
        erasable = np.flatnonzero(alone & whole_lesions & (areas < LARGEST_ERASED))
        self._skins = [_erased(examples.pixels[row], masks[row]) for row in erasable]

    def batch(self, count: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_], NDArray[np.uint8]]:
        """(count, T, T, 3) pictures, their fields of view, and the masks."""
        return tuple(map(np.stack, zip(*(self._one() for _ in range(count)), strict=True)))

    def _one(self) -> tuple[NDArray[np.uint8], View, Mask]:
        rng, kind = self.rng, self.rng.random()
        composed = kind < MOVED + DRAWN + BLANK
        altered = composed or rng.random() > UNALTERED
        if composed:
            is_drawn = MOVED <= kind < MOVED + DRAWN
            picture = self._skin(is_plain=rng.random() < (0.5 if is_drawn else 0.1))
            view = np.ones((THUMBNAIL, THUMBNAIL), bool)
            mask = np.zeros((THUMBNAIL, THUMBNAIL), np.uint8)
            if kind < MOVED + DRAWN:
                area = np.exp(rng.uniform(np.log(0.004), np.log(0.2)))
                anywhere = rng.random() < OFF_CENTRE * (1 + is_drawn)
                place = rng.uniform(-0.5, 0.5, 2) if anywhere else rng.normal(0, 0.07, 2)
                lay = self._lay_drawn if is_drawn else self._lay_lesion
                mask = lay(picture, area, place)
            elif rng.random() < 0.15:  # no skin at all, from black to white
                picture = np.full_like(picture, 260 * rng.random() ** 2)
                picture += rng.uniform(0, 3) * rng.standard_normal(picture.shape, np.float32)
                altered = False
        else:
            picture, view, mask = self._real(altered)
        if altered:
            self._spoil(picture, view, mask, 1.5 if composed else 0.7)
        pixels = _toned(picture, rng, 1.0 if altered else 0.4)
        turned = pixels, view, mask
        if rng.random() < 0.5:
            turned = tuple(image.swapaxes(0, 1) for image in turned)
        down, across = rng.integers(0, 2, 2) * 2 - 1
        return tuple(image[::down, ::across] for image in turned)

    def _pick(self, cumulated: NDArray) -> int:
        return int(np.searchsorted(cumulated, self.rng.random() * cumulated[-1]))

    def _real(self, altered: bool) -> tuple[Picture, View, Mask]:
        rng, row = self.rng, self._pick(self._any)
        pixels, view, mask = self.examples.pixels[row], self.views[row], self.examples.masks[row]
        zoom = np.exp(rng.uniform(-0.15, 0.55) if altered else rng.uniform(0, 0.08))
        angle = rng.uniform(-45, 45) if altered and rng.random() < 0.5 else 0
        shift = rng.normal(0, 0.045 if altered else 0.012, 2)
        if altered and rng.random() < OFF_CENTRE:  # a crop at one side or corner
            zoom, angle = rng.uniform(1.3, 2.1), 0
            shift = (zoom - 1) / 2 * rng.uniform(-2, 2, 2).clip(-1, 1)
        linear = _linear(zoom, angle, rng.normal(0, 0.1 if altered else 0.03))
        border = cv2.BORDER_REFLECT
        return (
            _warped(pixels, linear, shift, border).astype(np.float32),
            _warped(view.view(np.uint8), linear, shift, border).view(bool),
            _warped(mask, linear, shift, border),
        )

    def _skin(self, is_plain: bool) -> Picture:
        rng = self.rng
        skin = self._skins[rng.integers(len(self._skins))]
        if is_plain:  # as smooth as a drawing
            grain = rng.uniform(0, 4) * rng.standard_normal(skin.shape, np.float32)
            return skin[rng.integers(THUMBNAIL), rng.integers(THUMBNAIL)] + grain
        linear = _linear(np.exp(rng.uniform(-0.4, 0.4)), rng.uniform(0, 360), 0)
        return _warped(skin, linear, rng.normal(0, 0.15, 2), cv2.BORDER_REFLECT)

    def _lay_lesion(self, picture: Picture, area: float, place: NDArray) -> Mask:
        """Tint the picture as some real lesion tints its own skin."""
        rng, row = self.rng, self._pick(self._movable)
        source, mask = self.examples.pixels[row], self.examples.masks[row]
        near = cv2.dilate(mask, _SQUARE, iterations=8)
        ring = cv2.subtract(cv2.dilate(near, _SQUARE, iterations=4), near)
        skin = np.float32(cv2.mean(source, ring)[:3]) + 1
        strength = cv2.blur(near, (13, 13)).astype(np.float32) * (rng.uniform(0.5, 1.15) / 255)
        tint = np.log((source + np.float32(1)) / skin) * strength[..., None]
        if rng.random() < 0.08:  # blue or grey, as of deep pigment, and still no ink
            tint = tint[..., 1:2] * np.float32([rng.uniform(1, 1.4), 1, rng.uniform(0.4, 0.9)])
        zoom = min(np.sqrt(area * 255 / cv2.mean(mask)[0]), 1.1)
        linear = _linear(zoom, rng.uniform(0, 360), rng.normal(0, 0.12))
        left, top, width, height = cv2.boundingRect(mask)
        shift = place - linear @ (np.array([left + width / 2, top + height / 2]) / THUMBNAIL - 0.5)
        tint = cv2.GaussianBlur(tint, (0, 0), 0.35 / zoom)
        picture *= np.exp(_warped(tint, linear, shift, cv2.BORDER_CONSTANT))
        return _warped(mask, linear, shift, cv2.BORDER_CONSTANT)

    def _lay_drawn(self, picture: Picture, area: float, place: NDArray) -> Mask:
        """A plain blob with a known border, of any pigment's colour."""
        rng, angles = self.rng, np.linspace(0, 2 * np.pi, 90)
        lobes = np.arange(2, 9)[:, None]
        heights = rng.normal(0, rng.uniform(0, 0.3), lobes.shape) / lobes
        waves = (heights * np.cos(lobes * angles + rng.uniform(0, 7, lobes.shape))).sum(axis=0)
        radii = np.sqrt(3 * area / np.pi) * np.exp(waves)
        border = 0.5 + place + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        mask = np.zeros((THUMBNAIL, THUMBNAIL), np.uint8)
        cv2.fillPoly(mask, [(THUMBNAIL * border).astype(np.int32)], 255)
        depth = cv2.GaussianBlur(mask / np.float32(255), (0, 0), rng.uniform(0.4, 2.4))
        depth *= np.exp(rng.uniform(-2, 0.6) + rng.uniform(0, 0.25) * noise(rng, 12))
        absorption = np.float32([rng.uniform(-0.05, 1.8), 1, rng.uniform(0.2, 1.8)])
        picture *= np.exp(-depth[..., None] * absorption)
        return mask

    def _spoil(self, picture: Picture, view: View, mask: Mask, frequency: float) -> None:
        rng, area = self.rng, cv2.mean(mask)[0] / 255
        if 0.01 < area < LARGEST_MOVED and rng.random() < 0.1 * frequency:  # a smaller neighbour
            angle = rng.uniform(0, 2 * np.pi)
            place = rng.uniform(0.36, 0.55) * np.array([np.cos(angle), np.sin(angle)])
            self._lay_lesion(picture, rng.uniform(0.001, min(area / 3, 0.02)), place)
        for draw, chance in CLUTTER:
            if rng.random() < chance * frequency:
                draw(picture, mask, rng)
        across, down = rng.normal(0, 0.06, 2).tolist()
        light = across * _X + down * _Y - rng.uniform(-0.03, 0.22) * rng.random() * _BOWL
        picture *= np.exp(light + 0.02 * noise(rng, 4))[..., None]
        if rng.random() < 0.18:
            _vignette(picture, view, mask, rng)


def _vignette(picture: Picture, view: View, mask: Mask, rng: Generator) -> None:
    """A dermatoscope's rim, which the frame finder usually takes out of the field of view."""
    x, y = rng.normal(0, 0.04, 2).tolist()
    radius = np.sqrt((_X - x) ** 2 + ((_Y - y) * rng.uniform(0.7, 1)) ** 2)
    rim, softness = rng.uniform(0.95, 1.25), rng.uniform(0.03, 0.25)
    lit = np.clip((rim - radius) / softness + 0.5, 0, 1)
    picture *= (1 - rng.uniform(0.5, 1) * (1 - lit))[..., None]
    mask *= radius < rim
    if rng.random() < 0.7:
        view &= radius < rim - 0.05


def _toned(picture: Picture, rng: Generator, strength: float) -> NDArray[np.uint8]:
    """Another camera: contrast, saturation, white balance and exposure."""
    logs = cv2.log(np.maximum(picture, 0) + 4)
    mean = np.array(cv2.mean(logs)[:3])
    contrast, saturation = np.exp(strength * rng.normal(0, [0.2, 0.2]))
    level = mean + strength * (rng.normal(-0.05, 0.14) + rng.normal(0, 0.07, 3))
    level -= max(level.max() - np.log(250), 0)
    if rng.random() < 0.015 * strength:
        saturation, level = 0, np.full(3, level.mean())
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    toned = cv2.exp(cv2.transform(logs, np.column_stack([mix, level - mix @ mean]))) - 3.5
    if rng.random() < 0.2 * strength:  # softer or sharper
        toned += rng.uniform(-1, 1) * (toned - cv2.blur(toned, (3, 3)))
    return toned.clip(0, 255).astype(np.uint8)


def _erased(pixels: NDArray[np.uint8], mask: Mask) -> Picture:
    """The skin alone: the lesion's place is filled with the texture of the corners."""
    picture = pixels + np.float32(1)
    hole = cv2.blur(cv2.dilate(mask, _SQUARE, iterations=12), (9, 9)) / np.float32(255)
    known = np.repeat(1 - hole[..., None], 3, axis=2)
    smooth = cv2.GaussianBlur(picture * known, (0, 0), 20) / cv2.GaussianBlur(known, (0, 0), 20)
    grain = known * np.clip(picture / cv2.GaussianBlur(picture, (0, 0), 4) - 1, -0.04, 0.04)
    return known * picture + (1 - known) * smooth * (1 + np.roll(grain, THUMBNAIL // 2, (0, 1)))


def _linear(zoom: float, degrees: float, stretch: float) -> NDArray[np.float64]:
    return np.exp([[stretch], [-stretch]]) * cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2]


def _warped(image: NDArray, linear: NDArray, shift: NDArray, border: int) -> NDArray:
    """About the centre. The shift is a share of the side."""
    offset = (1 - linear.sum(axis=1)) * (THUMBNAIL - 1) / 2 + THUMBNAIL * shift
    move = np.column_stack([linear, offset])
    return cv2.warpAffine(image, move, (THUMBNAIL, THUMBNAIL), borderMode=border)
