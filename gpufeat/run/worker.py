"""A process that describes the items which its parent sends, and that ends with its parent.

`multiprocessing` would run the caller's script again, or fork after CUDA was used. The workers of
loky outlive a killed parent, and one that is killed while it replies leaves the parent waiting for
ever. So this is a plain subprocess, with pickles on its pipes.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, Any

from gpufeat.errors import GpufeatError, command_line
from gpufeat.io.limits import hand_back_large_images
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.malloc import reuse_freed_memory
from gpufeat.run.rows import Block, Item, Row, joined
from gpufeat.run.runner import Job
from gpufeat.run.threads import ThreadRunner

PROGRAM = "from gpufeat.run.worker import serve; serve()"

_LOG_BYTES_SHOWN = 4000
_WATCH_SECONDS = 0.2


class WorkerError(Exception):
    """The process is of no more use. The message has how it ended, and the last that it printed."""


class Worker:
    def __init__(self, job: Job, environment: Mapping[str, str]) -> None:
        self._job = job
        self._log = TemporaryFile()  # noqa: SIM115  (a pipe would need a reader, or else fill up)
        ours = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-X", "faulthandler", "-c", PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **ours, **environment},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    def describe(self, items: Sequence[Item]) -> Block[Row]:
        try:
            _send((self._job, items), self._process.stdin)
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise WorkerError(self._how_it_ended()) from None
        if isinstance(reply, DeviceFault):
            raise reply
        return reply

    def stop(self) -> None:
        with suppress(OSError), self._log, self._process:  # closes the pipes, and waits
            self._process.kill()

    def _how_it_ended(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._process.kill()
        status, printed = self._process.wait(), ""
        with suppress(ValueError):  # `stop` has closed it
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_BYTES_SHOWN, 0))
            printed = self._log.read().decode(errors="replace").strip()
        ending = f"signal {-status}" if status < 0 else f"status {status}"
        if not printed:
            return f"It ended with {ending}, perhaps for lack of memory."
        return f"It ended with {ending}, and printed:\n{printed}"


def serve() -> None:
    """Tasks are read on this thread, between which nothing else runs. On Windows, a thread that
    waits on a piped stdin would deadlock another's import of a library such as SciPy."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    reuse_freed_memory()
    try:
        job, items = pickle.load(sys.stdin.buffer)
        with command_line(job.from_command_line):
            if job.backend == "cpu":
                hand_back_large_images(scaled=bool(job.settings.size))
            runner = ThreadRunner(job)
            while True:
                _send(joined(list(runner.blocks(items))), replies)
                items = pickle.load(sys.stdin.buffer)[1]
    except DeviceFault as fault:
        _send(fault, replies)
    except GpufeatError as error:
        print(error, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)  # threads may be compiling


def _end_with_parent(parent: int) -> None:
    """Windows keeps a dead parent's id, so there the closed pipe ends us after the present task."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(0)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
