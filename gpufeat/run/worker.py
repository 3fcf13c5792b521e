"""A process that describes the items which its parent sends, and that ends with its parent.

`multiprocessing` would run the caller's script again, or fork after CUDA was used, and the workers
of its pools outlive a killed parent. So this is a plain subprocess, with pickles on its pipes.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from gpufeat.io.limits import hand_back_large_images
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.malloc import reuse_freed_memory
from gpufeat.run.rows import Block, Item, Row, joined
from gpufeat.run.runner import Job
from gpufeat.run.threads import ThreadRunner

PROGRAM = "from gpufeat.run.worker import serve; serve()"


class WorkerError(Exception):
    """The process is of no more use."""


class Worker:
    def __init__(self, job: Job, environment: Mapping[str, str]) -> None:
        self._job = job
        ours = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **ours, **environment},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    def describe(self, items: Sequence[Item]) -> Block[Row]:
        try:
            _send((self._job, items), self._process.stdin)
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            reply = "it ended, perhaps for lack of memory"
        if isinstance(reply, DeviceFault):
            raise reply
        if isinstance(reply, str):
            raise WorkerError(reply)
        return reply

    def stop(self) -> None:
        with suppress(OSError), self._process:  # closes the pipes, and waits
            self._process.kill()


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    tasks: SimpleQueue[tuple[Job, Sequence[Item]]] = SimpleQueue()
    Thread(target=_listen, args=[tasks], daemon=True).start()
    reuse_freed_memory()
    try:
        job, items = tasks.get()
        if job.backend == "cpu":
            hand_back_large_images(scaled=bool(job.settings.size))
        runner = ThreadRunner(job)
        while True:
            _send(joined(list(runner.blocks(items))), replies)
            items = tasks.get()[1]
    except DeviceFault as fault:
        _send(fault, replies)
    except Exception as error:
        _send(f"{type(error).__name__}: {error}", replies)
    finally:
        os._exit(1)


def _listen(tasks: SimpleQueue[Any]) -> None:
    """The system closes the pipe when the parent dies, however that happens."""
    try:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
