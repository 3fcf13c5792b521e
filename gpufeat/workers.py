"""Running functions in other processes, which end when this one does.

`multiprocessing` would run the caller's script again, or fork after CUDA was used. The workers of
joblib outlive a killed parent. So a worker is a plain subprocess, with pickles on its pipes.
"""

import atexit
import ctypes
import mmap
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from queue import SimpleQueue
from tempfile import NamedTemporaryFile, TemporaryFile, gettempdir
from threading import Thread, Timer
from typing import IO, Any

from gpufeat.errors import GpufeatError, command_line, on_command_line, option
from gpufeat.io.atomic import writing_to

PROGRAM = "from gpufeat.workers import serve; serve()"

_LOG_BYTES_SHOWN = 4000
_SPARE_SECONDS = 300
_spare: list["Worker"] = []  # kept for the next job, since their imports take seconds
_expiry = Timer(0, _spare.clear)  # never started; `_keep` replaces it
_shared: Any = None  # in a worker, what all tasks of `map_in_workers` get


class WorkerError(GpufeatError):
    """A worker process died. The message says how, and has the last lines that it printed."""


class Worker(AbstractContextManager["Worker"]):
    """A process that imports some modules, and then calls one function at a time."""

    def __init__(self, environment: Mapping[str, str] = {}, imports: Iterable[str] = ()) -> None:
        self._log = TemporaryFile()  # noqa: SIM115  (a pipe would need a reader, or else fill up)
        ours = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-X", "faulthandler", "-c", PROGRAM, str(os.getpid()), *imports],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **ours, **environment},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    def send(self, function: Callable[..., object], *arguments: object) -> None:
        """Begin a call, and do not wait for it."""
        with suppress(OSError):  # `call` then says how the process ended
            _send((function, arguments, on_command_line()), self.process.stdin)

    def call[R](self, function: Callable[..., R], *arguments: object) -> R:
        """Return what the function returns there, or raise what it raises."""
        self.send(function, *arguments)
        try:
            result, error = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerError(self._how_it_ended()) from None
        if error:
            raise error
        return result

    def __exit__(self, *_error: object) -> None:
        self.stop()

    def stop(self) -> None:
        with suppress(OSError), closing(self._log), self.process:  # closes the pipes, and waits
            self.process.kill()

    def _how_it_ended(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.process.kill()
        status = self.process.wait()
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_BYTES_SHOWN, 0))
        printed = self._log.read().decode(errors="replace").strip()
        ending = f"signal {-status}" if status < 0 else f"status {status}"
        return (
            f"A worker process ended with {ending}. If memory ran out, lower {option('--workers')}."
        ) + (f" It printed:\n{printed}" if printed else "")


def map_in_workers[S, T, R](
    function: Callable[[S, T], R], shared: S, tasks: Iterable[T], processes: int
) -> Generator[R, None, None]:
    """Yield `function(shared, task)` for each task in order. One process means this one.

    The function must be importable. All processes map one copy of the arrays in `shared`.
    """
    if processes < 2:
        yield from (function(shared, task) for task in tasks)
        return
    idle: SimpleQueue[Worker] = SimpleQueue()

    def run(task: T) -> R:
        worker = idle.get()
        try:
            return worker.call(_call_with_shared, function, task)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(processes) as threads, ExitStack() as killing:
        workers = [killing.enter_context(_spare_or_new()) for _ in range(processes)]
        with _arrays_in_a_file(shared) as place:
            list(threads.map(lambda worker: worker.call(_load_shared, *place), workers))
        for worker in workers:
            idle.put(worker)
        yield from threads.map(run, tasks)
        for worker in workers:
            worker.call(_load_shared, pickle.dumps(None), "", [])
        killing.pop_all()
    _keep(workers)


def start_workers(processes: int, *imports: str) -> None:
    """Have the processes of a later `map_in_workers` import its modules in the meantime."""
    _keep([Worker(imports=imports) for _ in range(processes - len(_spare))])


def _spare_or_new() -> Worker:
    with suppress(IndexError):
        while (worker := _spare.pop()).process.poll() is not None:
            worker.stop()
        return worker
    return Worker()


def _keep(workers: list[Worker]) -> None:
    global _expiry
    _expiry.cancel()
    _spare.extend(workers)
    _expiry = timer = Timer(_SPARE_SECONDS, _stop_spare)
    timer.daemon = True
    timer.start()


@atexit.register
def _stop_spare() -> None:
    with suppress(IndexError):
        while True:
            _spare.pop().stop()


@contextmanager
def _arrays_in_a_file(value: object) -> Iterator[tuple[bytes, str, list[slice]]]:
    """A pickle without its arrays, the file that holds those, and their places in it."""
    arrays: list[pickle.PickleBuffer] = []
    rest, places = pickle.dumps(value, 5, buffer_callback=arrays.append), []
    with writing_to(f"a file in {gettempdir()}"), NamedTemporaryFile(prefix="gpufeat-") as file:
        for array in arrays:
            file.write(bytes(64 - file.tell() % 64))  # aligned for any type
            start = file.tell()
            places.append(slice(start, start + file.write(array.raw())))
        file.flush()
        yield rest, file.name, places


def _load_shared(rest: bytes, file: str, places: list[slice]) -> None:
    global _shared
    memory = memoryview(b"")
    if places:
        descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_TEMPORARY", 0))
        memory = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
        os.close(descriptor)
    _shared = pickle.loads(rest, buffers=[memory[place] for place in places])


def _call_with_shared[T, R](function: Callable[[Any, T], R], task: T) -> R:
    return function(_shared, task)


def serve() -> None:
    """A worker's main loop. It reads calls on this thread, because on Windows another thread that
    waits on a piped stdin would deadlock the import of a library such as SciPy."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    Thread(target=_end_with_parent, args=[int(sys.argv[1])], daemon=True).start()
    for module in sys.argv[2:]:
        __import__(module)
    while True:
        function, arguments, from_command_line = pickle.load(sys.stdin.buffer)
        try:
            with command_line(from_command_line):
                _send((function(*arguments), None), replies)
        except Exception as error:
            if not isinstance(error, GpufeatError):
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            _send((None, error), replies)


def _end_with_parent(parent: int) -> None:
    if sys.platform == "win32":  # where a process keeps its dead parent's id
        system, synchronize, for_ever = ctypes.windll.kernel32, 0x100000, -1
        system.WaitForSingleObject(system.OpenProcess(synchronize, False, parent), for_ever)
    else:
        while os.getppid() == parent:
            time.sleep(0.2)
    os._exit(0)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
