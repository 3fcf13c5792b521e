"""From samples of up to 16 bits to 8-bit RGB."""

import numpy as np

from gpufeat.io.limits import ImageError

_MOST_SHALLOW_BITS = 14
_SAMPLED = 256  # pixels a side
_OUTLIERS = 0.01  # hot pixels, or a burnt-in caption


def as_rgb(pixels: np.ndarray, stated_bits: int = 16) -> np.ndarray:
    """Grey or colour, with or without alpha, as 8-bit RGB. Wide samples keep their top 8 bits."""
    colours = _without_alpha(pixels)
    if colours.dtype.itemsize == 2:
        # A stated depth that the values exceed is that of the sensor: they were scaled up since.
        bits = stated_bits if stated_bits < 16 and not colours.max() >> stated_bits else 16
        if used := bits_in_use(colours, bits):
            raise ImageError(
                f"its values fill only {used} of their {bits} bits, so it would be read as nearly "
                "black; save it with 8 bits, or scaled to the full range"
            )
        colours = (colours >> max(bits - 8, 0)).astype(np.uint8)
    return np.repeat(colours, 3, axis=2) if colours.shape[2] == 1 else np.ascontiguousarray(colours)


def bits_in_use(pixels: np.ndarray, bits: int = 16) -> int | None:
    """The bits that the samples fill, if so few that the image would be nearly black."""
    sample = _sample(_without_alpha(pixels))
    levels = sample[(sample > 0) & (sample < (1 << bits) - 1)]  # padding tells nothing
    if bits <= 8 or levels.size <= _OUTLIERS * sample.size:
        return None
    used = int(np.quantile(levels, 1 - _OUTLIERS, method="lower")).bit_length()
    return used if used <= (_MOST_SHALLOW_BITS if bits == 16 else 8) else None


def surely_16_bits(high_bytes: np.ndarray) -> bool:
    sample = _sample(high_bytes)
    return bool(np.mean((sample >= 1 << (_MOST_SHALLOW_BITS - 8)) & (sample < 255)) > _OUTLIERS)


def _sample(colours: np.ndarray) -> np.ndarray:
    return colours[:: len(colours) // _SAMPLED + 1, :: colours.shape[1] // _SAMPLED + 1]


def _without_alpha(pixels: np.ndarray) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    return pixels[..., : 1 if pixels.shape[2] < 3 else 3]
