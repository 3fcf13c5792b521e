"""The palette that a lesion's colours are sorted into, and a name for each of its cells."""

from itertools import product
from typing import NamedTuple

# The cells in balanced Lab, where skin is (76, 0, 0): first edge, width and number.
PALETTE = {"l": (22, 12, 5), "a": (-4, 6, 4), "b": (-10, 7, 4)}

TONES = "very dark", "dark", "medium", "light", "very light"
_HUES = (  # redder downwards, and yellower to the right
    ("blue-grey", "grey", "grey-brown", "yellow-brown"),
    ("violet-grey", "pinkish grey", "dull brown", "brown"),
    ("violet", "dull pink", "red-brown", "orange-brown"),
    ("purple", "pink-red", "red", "rust"),
)


class Colour(NamedTuple):
    name: str
    lab: tuple[float, ...]  # the middle of its cell


def _colour(cell: tuple[int, ...]) -> Colour:
    tone, red, yellow = cell
    axes = zip(PALETTE.values(), cell, strict=True)
    middle = tuple(first + width * (place + 0.5) for (first, width, _), place in axes)
    return Colour(f"{TONES[tone]} {_HUES[red][yellow]}", middle)


PALETTE_COLOURS = {
    "color_palette_l{}_a{}_b{}".format(*(place + 1 for place in cell)): _colour(cell)
    for cell in product(*(range(count) for _, _, count in PALETTE.values()))
}
