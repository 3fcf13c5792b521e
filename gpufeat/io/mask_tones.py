"""Which of a mask's pixels are the lesion, where its tones allow only one reading."""

import cv2
import numpy as np

from gpufeat.io.limits import ImageError

_SAMPLED = 160  # pixels a side
_OUTLINED = 600  # pixels a side
_FEW_TONES = 16  # blurring and JPEG leave more
_LEAST_LABEL = 0.02  # of what is not background
_LABEL_GAP = 0.15  # of the range, where there are many tones
_WIDEST_NOTCH = 0.08  # of the frame: skin between four corners that are all lesion
_SPECK_PIXELS, _SPECK_SHARE = 5, 0.01  # across, and of the long side


def brighter_tone(levels: np.ndarray) -> np.ndarray:
    """Cut half-way between the darkest and the brightest value."""
    low, high = float(levels.min()), float(levels.max())
    if not np.isfinite(high - low):
        raise ImageError("it holds values that are not finite")
    if low == high:
        return levels > 0
    step = max(levels.shape) // _SAMPLED + 1
    sample = levels[::step, ::step]
    if ((sample > low) & (sample < high)).any():
        if labels := _labels(levels, step, low, high):
            values = ", ".join(f"{value:g}" for value in labels)
            raise ImageError(
                f"it holds the values {values}, and which of them are the lesion cannot be told; "
                "save the lesion white on black"
            )
        margin = (high - low) / 10
        if np.mean((sample > low + margin) & (sample < high - margin)) > 0.5:
            raise ImageError("most of it is neither dark nor bright, so it is not a mask")
    middle = (low + high) / 2
    return levels > (middle if levels.dtype.kind == "f" else int(middle))


def check_is_lesion(mask: np.ndarray) -> None:
    """Refuse what is more like dirt, or like the skin around a lesion."""
    step = -(-max(mask.shape) // _OUTLINED)
    small = np.ascontiguousarray(mask[::step, ::step])
    if _only_specks(small):
        if mask.any():
            raise ImageError("it holds only specks; draw the lesion, or leave the mask empty")
    elif _is_skin(small):
        raise ImageError(
            "its bright values lie around its dark ones, so it seems inverted (black on white); "
            "save the lesion white on black"
        )


def _labels(levels: np.ndarray, step: int, low: float, high: float) -> list[float]:
    """Three or more tones that each mark a region, where a soft edge only passes through."""
    sample = levels[::step, ::step]
    tones = np.unique(sample)
    least = _LEAST_LABEL * min(np.count_nonzero(sample > low), np.count_nonzero(sample < high))
    numbered = high - low <= _FEW_TONES and not (tones % 1).any()
    marking = sample if numbered or len(tones) <= 3 else _within_plateaus(levels, step)
    values, counts = np.unique(marking, return_counts=True)
    major = values[counts >= least].astype(float)
    gap = _LABEL_GAP * (high - low)
    rings = not numbered and len(tones) > 3 and high - tones[-2] < gap  # as lossy formats do
    if rings or len(tones) > _FEW_TONES:
        labels = major[np.diff(major, prepend=-np.inf) > gap].tolist()
    else:
        labels = sorted({low, *major.tolist(), high})
    return labels if len(labels) > 2 else []


def _within_plateaus(levels: np.ndarray, step: int) -> np.ndarray:
    """The sampled values that all their eight neighbours share."""
    height, width = levels.shape
    around = [
        levels[y : height - 2 + y : step, x : width - 2 + x : step] for y, x in np.ndindex(3, 3)
    ]
    return around[0][(np.array(around) == around[0]).all(axis=0)]


def _only_specks(mask: np.ndarray) -> bool:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    widest = max(_SPECK_PIXELS, _SPECK_SHARE * max(mask.shape))
    return all(max(cv2.boundingRect(outline)[2:]) <= widest for outline in outlines)


def _is_skin(mask: np.ndarray) -> bool:
    """True if the mask holds the corners and surrounds the rest, as an inverted one does."""
    corners = mask[[0, 0, -1, -1], [0, -1, 0, -1]].sum()
    if corners < 3 or _only_specks(~mask):
        return False
    y, x = np.ogrid[-1 : 1 : mask.shape[0] * 1j, -1 : 1 : mask.shape[1] * 1j]
    distance = np.hypot(y, x)
    outer = distance[mask].mean() > distance[~mask].mean()
    return bool(outer or (corners == 4 and np.mean(~mask) > _WIDEST_NOTCH))
