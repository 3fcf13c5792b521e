"""The same batches on Dask workers, which read the files from a shared file system."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from operator import attrgetter, methodcaller
from typing import Any
from uuid import uuid4

from gpufeat import __version__
from gpufeat.backends.choice import find_gpu
from gpufeat.errors import GpufeatError, command_line, install_command, on_command_line, option
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.loading import fetched
from gpufeat.run.rows import Block, Item
from gpufeat.run.runner import EngineFacts, Job
from gpufeat.run.threads import ThreadRunner

# A batch is a second or two of work, which is what a dead worker costs.
_GPU_BATCH = 1024
_CPU_BATCH_PER_THREAD = 16
_BATCHES_PER_WORKER = 3
_CONNECT_SECONDS = 15

_engine_turn = threading.Lock()  # one batch at a time, since the engine has its own threads


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client of the scheduler at this address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise GpufeatError(
            f"{option('--scheduler')} needs Dask: {install_command('dask')}"
        ) from error
    # Dask logs a lost connection with pages of traceback; our error says it in a line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GpufeatError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from error
    with client:
        yield client


class ClusterRunner:
    def __init__(self, job: Job, client: Any) -> None:
        self._job, self._client, self._run = job, client, uuid4().hex
        with _cluster_errors():
            facts = self._submit(attrgetter("facts")).result()  # waits for a first worker
        on_gpu = facts.device != "cpu"
        self._batch = _GPU_BATCH if on_gpu else _CPU_BATCH_PER_THREAD * facts.workers
        self.facts: EngineFacts = facts._replace(device=f"{facts.device} on Dask")

    def blocks(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        flying: deque[Any] = deque()  # dropping a future cancels its task
        items, sent = fetched(items), 0
        while flying or sent < len(items):
            with _cluster_errors():
                workers = max(len(self._client.nthreads()), 1)  # they may come and go
                size = min(self._batch, len(items) // workers + 1)
                while sent < len(items) and len(flying) < _BATCHES_PER_WORKER * workers:
                    flying.append(self._submit(methodcaller("describe", items[sent : sent + size])))
                    sent += size
                try:
                    block = flying.popleft().result()
                except DeviceFault:
                    # Dask cannot stop a task, which might save its masks over the next attempt's.
                    for future in flying:
                        future.exception()
                    raise
            yield block

    def _submit(self, action: Callable[[ThreadRunner], object]) -> Any:
        # Dask does not search the arguments of a `partial` for its own keys.
        task = partial(_on_worker, action, self._job, __version__, self._run, on_command_line())
        return self._client.submit(task, pure=False)


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except GpufeatError:
        raise
    except Exception as error:
        raise GpufeatError(
            f"The Dask cluster failed ({type(error).__name__}: {error}). Check that the scheduler "
            "is up, and that it and the workers have gpufeat and enough memory; then run again."
        ) from error


def _on_worker(
    action: Callable[[ThreadRunner], object], job: Job, version: str, run: str, from_command: bool
) -> object:
    with _engine_turn, command_line(from_command):
        return action(_runner(job, version, run))


@lru_cache(maxsize=1)
def _runner(job: Job, version: str, _run: str) -> ThreadRunner:
    """An engine compiles kernels and owns device memory, so a worker keeps its one for a run.

    The next run gets another, which checks the GPU anew.
    """
    from distributed import get_worker

    if version != __version__:
        raise GpufeatError(f"A worker has gpufeat {__version__}. Install {version} on every host.")
    # A GPU worker has one Dask thread, but needs the host's cores to decode.
    if job.workers is None and (job.backend == "cpu" or find_gpu()[0] is None):
        job = replace(job, workers=get_worker().state.nthreads)
    return ThreadRunner(job)
