"""Long jobs on all of a host's cores or GPUs. Threads alone would queue for the GIL."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cache
from queue import SimpleQueue
from threading import Lock
from time import monotonic

from gpufeat.io.limits import hand_back_large_images
from gpufeat.io.parallel import in_order
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.malloc import reuse_freed_memory
from gpufeat.run.rows import Block, Item
from gpufeat.run.runner import Job
from gpufeat.run.threads import ThreadRunner
from gpufeat.run.worker_pool import WorkerPool, plan_pool
from gpufeat.workers import Worker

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
        self._threads, self._job, self._turn = ThreadRunner(job), job, Lock()
        self._stopping = False  # our own killing of the processes is no failure
        self.facts = self._threads.facts

    def blocks(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        idle: SimpleQueue[Worker | None] = SimpleQueue()  # None stands for this process
        pool: WorkerPool | None = None
        done, first = 0, None
        with ExitStack() as stack:
            with closing(self._threads.blocks(items)) as blocks:
                for block in blocks:
                    yield block
                    done += len(block.values)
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
                idle.put(None)

            def describe(task: Sequence[Item]) -> Block:
                worker = idle.get()
                try:
                    block = self._there(worker, pool.job, task) if worker else None
                    if block is None:
                        worker = None
                        return self._here(task)
                finally:
                    idle.put(worker)
                return self._with_failures_repeated(block, task)

            tasks = _tasks(items, done, pool)
            yield from in_order(senders, describe, tasks, lambda: _TASKS_AHEAD * pool.size)

    def _start(
        self, pool: WorkerPool, trial: Item, idle: SimpleQueue[Worker | None], stack: ExitStack
    ) -> ThreadPoolExecutor:
        """Each process joins `idle` when it has described one image."""

        def join(worker: Worker) -> None:
            try:
                block = self._there(worker, pool.job, [Item(trial.image, trial.mask)])
                idle.put(None if block is None else worker)
            except DeviceFault as fault:  # that card has made no row yet
                self._note_failure(f"{fault.reason}.")
                idle.put(None)

        self._stopping = False
        senders = ThreadPoolExecutor(2 * max(pool.size, 1), "gpufeat")
        for environment in pool.environments:
            try:
                senders.submit(join, stack.enter_context(Worker(environment)))
            except OSError as error:
                self._note_failure(error)
                idle.put(None)
        stack.callback(senders.shutdown, wait=False, cancel_futures=True)
        stack.callback(setattr, self, "_stopping", True)
        return senders

    def _there(self, worker: Worker, job: Job, items: Sequence[Item]) -> Block | None:
        """The worker's rows. If it fails, it is stopped and the result is None."""
        try:
            return worker.call(_describe, job, items)
        except DeviceFault:
            raise
        except Exception as error:
            self._note_failure(error)
            worker.stop()
            return None

    def _note_failure(self, cause: Exception | str) -> None:
        if not self._stopping:
            notice = f"The main process did the share of a worker that failed. {cause}"
            self.facts = self.facts._replace(notice=notice)

    def _here(self, items: Sequence[Item]) -> Block:
        with self._turn:
            if self._stopping:
                raise InterruptedError
            return self._threads.describe(items)

    def _with_failures_repeated(self, block: Block, items: Sequence[Item]) -> Block:
        """A worker on the CPU refuses large images, for which only this process has the memory."""
        failed = block.rows.error.astype(bool).nonzero()[0]
        if len(failed) and not block.by_gpu:
            again = self._here([items[n] for n in failed])
            block.rows[failed], block.values[failed] = again.rows, again.values
        return block


def _describe(job: Job, items: Sequence[Item]) -> Block:
    return _workers_runner(job).describe(items)


@cache
def _workers_runner(job: Job) -> ThreadRunner:
    reuse_freed_memory()
    if job.backend == "cpu":
        hand_back_large_images(scaled=bool(job.settings.size))
    return ThreadRunner(job)


def _is_long(done: int, since: float, left: int) -> bool:
    seconds = monotonic() - since
    return seconds >= WATCHED_SECONDS and left * seconds > SECONDS_WORTH_PROCESSES * done


def _tasks(items: Sequence[Item], start: int, pool: WorkerPool) -> Iterator[Sequence[Item]]:
    """Smaller towards the end, so that all finish together."""
    while left := len(items) - start:
        size = min(max(left // (2 * pool.size), pool.task_images // 8), pool.task_images, left)
        yield items[start : start + size]
        start += size
