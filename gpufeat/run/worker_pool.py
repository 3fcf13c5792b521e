"""Which processes a long job gets on this host."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpufeat.backends.choice import other_gpus
from gpufeat.io.sources import Source
from gpufeat.run.engine import FEW_THREADS
from gpufeat.run.rows import Item
from gpufeat.run.runner import EngineFacts, Job
from gpufeat.wording import counted

MOST_PROCESSES = 32  # more cores give each more threads
_MEMORY_A_PROCESS = 2**30  # of the host's; a process needs about half at worst
_LARGEST_SIZE = 1500  # larger images keep threads busy without the GIL
_LARGEST_ARRAY_BYTES = 8_000_000  # arrays are copied to the process
_CPU_TASK_A_THREAD, _GPU_TASK = 16, 4096  # images: up to a few seconds, which a crash would lose


@dataclass(frozen=True)
class WorkerPool:
    name: str
    job: Job  # each process's
    environments: list[dict[str, str]]  # one for each process; none if threads do as well
    task_images: int
    with_parent: bool = False

    @property
    def size(self) -> int:
        return len(self.environments) + self.with_parent


def plan_pool(job: Job, facts: EngineFacts, items: Sequence[Item]) -> WorkerPool:
    """A process for each further GPU, or else for each core if there are many."""
    if facts.device != "cpu":
        from_files = all(isinstance(item.image, Source) for item in items)
        cards = [{"CUDA_VISIBLE_DEVICES": card} for card in (other_gpus() if from_files else [])]
        each = replace(job, backend="cuda", workers=max(facts.workers // (len(cards) + 1), 1))
        name = f"{facts.device}, and {counted(len(cards), 'more GPU')}"
        return WorkerPool(name, each, cards, _GPU_TASK, with_parent=True)

    cores = _cores(job, facts) if _suits_processes(job, items) else 1
    threads = -(-cores // _most_processes())
    count = cores // threads if cores > FEW_THREADS and cores >= 2 * threads else 0
    each = replace(job, backend="cpu", workers=threads)
    return WorkerPool(
        f"cpu, on {count} processes", each, [{}] * count, _CPU_TASK_A_THREAD * threads
    )


def _cores(job: Job, facts: EngineFacts) -> int:
    if job.workers or facts.workers <= FEW_THREADS:
        return facts.workers
    from joblib import cpu_count  # knows a container's quota, which costs idle threads nothing

    return min(facts.workers, cpu_count())


def _most_processes() -> int:
    if not hasattr(os, "sysconf"):
        return MOST_PROCESSES
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(MOST_PROCESSES, max(memory // _MEMORY_A_PROCESS, 1))


def _suits_processes(job: Job, items: Sequence[Item]) -> bool:
    in_memory = (item.image.pixels for item in items if not isinstance(item.image, Source))
    return job.settings.size <= _LARGEST_SIZE and all(map(_is_cheap_to_send, in_memory))


def _is_cheap_to_send(image: object) -> bool:
    if isinstance(image, np.ndarray):
        return image.nbytes <= _LARGEST_ARRAY_BYTES
    if isinstance(image, bytes):
        return len(image) <= _LARGEST_ARRAY_BYTES
    return isinstance(image, Source)
