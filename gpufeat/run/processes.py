"""Long jobs on all of a host's cores or GPUs. Threads alone would queue for the GIL."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from queue import SimpleQueue
from threading import Lock
from time import monotonic
from typing import TypeAlias

from gpufeat.io.limits import HANDED_BACK
from gpufeat.run.batching import in_order
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.rows import Block, Item, Row, joined
from gpufeat.run.runner import Job
from gpufeat.run.threads import ThreadRunner
from gpufeat.run.worker import Worker, WorkerError
from gpufeat.run.worker_pool import WorkerPool, plan_pool

Describe: TypeAlias = Callable[[Sequence[Item]], Block[Row]]

WATCHED_SECONDS = 0.3
SECONDS_WORTH_PROCESSES = 3  # they take about half of that to start
_TASKS_AHEAD = 3  # for each process, so that one slow task does not leave the others idle


class ProcessRunner:
    """Threads begin every job, and go on until processes are both worth it and ready.

    So a small job starts none, and the first run compiles only once. What a process cannot do
    comes back to the threads, where any real error is then raised. A `DeviceFault` in a process
    is raised as it is, since it withdraws that process's earlier rows too.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._threads, self._turn = job, ThreadRunner(job), Lock()
        self._stopping = False  # our own killing of the processes is no failure
        self.facts = self._threads.facts

    def blocks(self, items: Sequence[Item]) -> Generator[Block[Row], None, None]:
        idle: SimpleQueue[Describe] = SimpleQueue()
        pool: WorkerPool | None = None
        done, first = 0, None
        with ExitStack() as stack:
            with closing(self._threads.blocks(items)) as blocks:
                for block in blocks:
                    yield block
                    done += len(block.rows)
                    first = first or (done, monotonic())  # the first block waits for the compiler
                    if pool is None and _is_long(done - first[0], first[1], len(items) - done):
                        pool = plan_pool(self._job, self.facts, items)
                        senders = self._start(pool, items[0], idle, stack)
                    if pool and 2 * idle.qsize() > len(pool.environments) and done < len(items):
                        break
                else:
                    return
            self.facts = self.facts._replace(device=pool.name)
            if pool.with_parent:
                idle.put(self._here)

            def describe(task: Sequence[Item]) -> Block[Row]:
                member = idle.get()
                try:
                    block = member(task)
                except WorkerError as error:
                    member = self._instead(error)
                    block = member(task)
                finally:
                    idle.put(member)
                return self._with_handed_back(block, task)

            tasks = _tasks(items, done, pool)
            yield from in_order(senders, describe, tasks, lambda: _TASKS_AHEAD * pool.size)

    def _start(
        self, pool: WorkerPool, trial: Item, idle: SimpleQueue[Describe], stack: ExitStack
    ) -> ThreadPoolExecutor:
        """Each process joins `idle` when it has described one image."""

        def join(worker: Worker) -> None:
            try:
                worker.describe([Item(trial.image, trial.mask)])
                idle.put(worker.describe)
            except WorkerError as error:
                idle.put(self._instead(error))
            except DeviceFault as fault:  # that card has made no row yet
                idle.put(self._instead(f"{fault.reason}."))

        self._stopping = False
        senders = ThreadPoolExecutor(2 * max(pool.size, 1), "gpufeat")
        for environment in pool.environments:
            try:
                worker = Worker(pool.job, environment)
            except OSError as error:
                idle.put(self._instead(error))
            else:
                stack.callback(worker.stop)
                senders.submit(join, worker)
        stack.callback(senders.shutdown, wait=False, cancel_futures=True)
        stack.callback(setattr, self, "_stopping", True)
        return senders

    def _instead(self, cause: Exception | str) -> Describe:
        if not self._stopping:
            notice = f"A worker process failed, and the main process did its share. {cause}"
            self.facts = self.facts._replace(notice=notice)
        return self._here

    def _here(self, items: Sequence[Item]) -> Block[Row]:
        with self._turn:
            if self._stopping:
                raise InterruptedError
            return joined(list(self._threads.blocks(items)))

    def _with_handed_back(self, block: Block[Row], items: Sequence[Item]) -> Block[Row]:
        if large := [n for n, row in enumerate(block.rows) if HANDED_BACK in (row.error or "")]:
            again = self._here([items[n] for n in large])
            block.values[large] = again.values
            for n, row in zip(large, again.rows, strict=True):
                block.rows[n] = row
        return block


def _is_long(done: int, since: float, left: int) -> bool:
    seconds = monotonic() - since
    return seconds >= WATCHED_SECONDS and left * seconds > SECONDS_WORTH_PROCESSES * done


def _tasks(items: Sequence[Item], start: int, pool: WorkerPool) -> Iterator[Sequence[Item]]:
    """Smaller towards the end, so that all finish together."""
    while left := len(items) - start:
        size = min(max(left // (2 * pool.size), pool.task_images // 8), pool.task_images, left)
        yield items[start : start + size]
        start += size
