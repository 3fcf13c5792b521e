"""Describing items in this process. A cluster's workers do the same with their batches."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from gpufeat.io.saved_masks import save_mask
from gpufeat.run.engine import Engine
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Block, Item, digest
from gpufeat.settings import Settings


@dataclass(frozen=True)
class Job:
    settings: Settings
    backend: str = "auto"
    workers: int | None = None
    saves_masks: bool = False


class EngineFacts(NamedTuple):
    device: str
    notice: str | None
    workers: int
    columns: list[str]
    finds_lesions: bool


class Runner(Protocol):
    facts: EngineFacts

    def blocks(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        """A row for each item, in order. A row's mask is on disk before the row is given."""


def mask_label(image_hash: str | None, mask_digest: int, settings: Settings) -> str:
    """What a saved mask was made from."""
    return f"{digest(str(image_hash), str(mask_digest), *map(str, settings.to_dict().values())):x}"


class LocalRunner:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._engine = Engine(job.settings, job.backend, job.workers, keep_masks=job.saves_masks)
        self.facts = EngineFacts(*(getattr(self._engine, name) for name in EngineFacts._fields))

    def blocks(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        load = partial(load_item, settings=self._job.settings)
        chunks: Any = self._engine.stream(items, load)
        with closing(chunks):
            if self._job.saves_masks:
                yield from self._after_saving(chunks, items)
            else:
                yield from (Block(chunk.records, chunk.values) for chunk in chunks)

    def _after_saving(self, chunks: Any, items: Sequence[Item]) -> Generator[Block, None, None]:
        """A chunk's masks are written while the next chunk is computed."""
        targets = (item.save_mask_to for item in items)
        held: list[tuple[Block, list[Future[None]]]] = []
        with ThreadPoolExecutor(self.facts.workers) as pool:
            for chunk in chunks:
                saves = []
                for row, mask, target in zip(chunk.records, chunk.masks, targets, strict=False):
                    if mask is not None and target:
                        label = mask_label(row.hash, row.mask_digest, self._job.settings)
                        shape = (row.height, row.width)
                        saves.append(pool.submit(save_mask, mask, shape, target, label))
                held.append((Block(chunk.records, chunk.values), saves))
                if len(held) > 1:
                    yield _once_saved(*held.pop(0))
            yield from (_once_saved(*last) for last in held)


def _once_saved(block: Block, saves: list[Future[None]]) -> Block:
    for save in saves:
        save.result()
    return block
