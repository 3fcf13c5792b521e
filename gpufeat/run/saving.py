"""The PNG files that a run writes beside its table: masks and cleaned images."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from typing import Any

from gpufeat.io.saved_masks import save_mask, save_png
from gpufeat.run.rows import Block, Item, Row, digest
from gpufeat.settings import VALUES_VERSION, Settings


def label_of(row: Row, settings: Settings) -> str:
    """What a saved file was made from: the image and any given mask, and then the settings."""
    return f"{files_label(row.hash, row.mask_digest)}-{origin(settings, bool(row.mask_digest))}"


def files_label(image_hash: str | None, mask_digest: int | None) -> str:
    return f"{digest(str(image_hash), str(mask_digest)):x}"


def origin(settings: Settings, from_given_mask: bool) -> str:
    """A digest of the settings that decide an outline and the cleaning."""
    chosen = settings.recipe, settings.clean, settings.size, settings.fast_decode, VALUES_VERSION
    return f"{digest(*map(str, chosen), '' if from_given_mask else settings.segmenter):x}"


def after_saving(
    blocks: Iterable[Block], items: Sequence[Item], settings: Settings, threads: int
) -> Generator[Block, None, None]:
    """Save each block's files while the next is computed, and only then yield the block."""

    def save(block: Block, place: int, item: Item) -> None:
        row = block.rows[place]
        label = label_of(row, settings)
        if item.save_mask_to and (mask := block.masks[place]) is not None:
            save_mask(mask, (row.height, row.width), item.save_mask_to, label)
        if item.save_cleaned_to and (pixels := block.cleaned[place]) is not None:
            save_png(pixels, item.save_cleaned_to, label)

    left = iter(items)
    with ThreadPoolExecutor(threads) as pool:
        begun = ((b, pool.map(partial(save, b), range(len(b.rows)), left)) for b in blocks)
        for (block, saves), _next_one in pairwise(chain[Any](begun, [None])):
            list(saves)
            yield block._replace(masks=(), cleaned=())
