"""Describing items in this process. A cluster's workers do the same with their batches."""

from collections.abc import Generator, Sequence
from contextlib import closing

from gpufeat.run.engine import Engine
from gpufeat.run.rows import Block, Item, joined
from gpufeat.run.runner import EngineFacts, Job
from gpufeat.run.saving import after_saving
from gpufeat.run.warm_up import compiling_ahead


class ThreadRunner:
    def __init__(self, job: Job) -> None:
        self._job = job
        engine = Engine(
            job.settings,
            job.backend,
            job.workers,
            bool(job.masks_folder),
            keep_cleaned=bool(job.cleaned_folder),
            route=job.route,
        )
        self._engine, self.facts = engine, EngineFacts(engine.device, engine.notice, engine.workers)

    def blocks(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        cores = self.facts.workers if self.facts.device == "cpu" else 1
        ahead = compiling_ahead(self._job.settings, cores)
        with ahead, closing(self._engine.rows(items)) as blocks:
            if self._job.masks_folder or self._job.cleaned_folder:
                yield from after_saving(blocks, items, self._job.settings, self.facts.workers)
            else:
                yield from blocks

    def describe(self, items: Sequence[Item]) -> Block:
        """All rows in one block."""
        return joined(list(self.blocks(items)))
