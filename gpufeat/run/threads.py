"""Describing items in this process. A cluster's workers do the same with their batches."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from gpufeat.io.saved_masks import save_mask
from gpufeat.run.engine import Engine
from gpufeat.run.rows import Block, Item, Row, digest
from gpufeat.run.runner import EngineFacts, Job
from gpufeat.settings import VALUES_VERSION, Settings


def mask_label(row: Row, settings: Settings) -> str:
    """What a saved mask was made from. A setting counts only where it is not the default."""
    chosen = settings.differences(Settings(families=settings.families))
    return f"{digest(str(row.hash), str(row.mask_digest), str(VALUES_VERSION), *chosen):x}"


class ThreadRunner:
    def __init__(self, job: Job) -> None:
        self._job = job
        engine = Engine(job.settings, job.backend, job.workers, job.saves_masks, route=job.route)
        self._engine, self.facts = engine, EngineFacts(engine.device, engine.notice, engine.workers)

    def blocks(self, items: Sequence[Item]) -> Generator[Block[Row], None, None]:
        with closing(self._engine.rows(items)) as blocks:
            yield from self._after_saving(blocks, items) if self._job.saves_masks else blocks

    def _after_saving(
        self, blocks: Iterable[Block[Row]], items: Sequence[Item]
    ) -> Generator[Block[Row], None, None]:
        """A block's masks are written while the next block is computed."""
        targets = (item.save_mask_to for item in items)
        held: list[tuple[Block[Row], list[Future[None]]]] = []
        with ThreadPoolExecutor(self.facts.workers) as pool:
            for block in blocks:
                saves = []
                for row, mask, target in zip(block.rows, block.masks, targets, strict=False):
                    if mask is not None and target and row.height and row.width:
                        label = mask_label(row, self._job.settings)
                        shape = (row.height, row.width)
                        saves.append(pool.submit(save_mask, mask, shape, target, label))
                held.append((block._replace(masks=()), saves))
                if len(held) > 1:
                    yield _once_saved(*held.pop(0))
            yield from (_once_saved(*last) for last in held)


def _once_saved(block: Block[Row], saves: list[Future[None]]) -> Block[Row]:
    for save in saves:
        save.result()
    return block
