"""Calling a function for many files on threads, and sharing memory among those threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched, chain
from threading import Condition, Lock

_READERS = 4  # enough to fill a disk's queue; each may hold a whole file
_MOST_FILES_A_TASK = 64


def on_readers[T, R](
    function: Callable[[T], R], things: Sequence[T], threads: int = _READERS
) -> list[R]:
    """`map` for functions that wait for the disk or the network."""
    if threads == 1:
        return list(map(function, things))
    tasks = batched(things, min(len(things) // threads**2 + 1, _MOST_FILES_A_TASK))
    with ThreadPoolExecutor(threads) as pool:
        return list(chain.from_iterable(pool.map(lambda task: list(map(function, task)), tasks)))


def in_order[T, R](
    pool: Executor, task: Callable[[T], R], items: Iterable[T], ahead: Callable[[], int]
) -> Iterator[R]:
    """`pool.map` that takes only `ahead()` items more than it has given back."""
    running: deque[Future[R]] = deque()
    for item in items:
        running.append(pool.submit(task, item))
        while running and (len(running) >= ahead() or running[0].done()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


class Room:
    """A capacity that threads share. They enter in turn, so that no large one starves."""

    def __init__(self, capacity: int) -> None:
        self.capacity = self._free = capacity
        self._turn, self._released = Lock(), Condition()

    @contextmanager
    def taken(self, size: int) -> Iterator[None]:
        """Wait for this much of the capacity, or for all of it if the size is larger."""
        size = min(size, self.capacity)
        with self._turn, self._released:
            self._released.wait_for(lambda: size <= self._free)
            self._free -= size
        try:
            yield
        finally:
            with self._released:
                self._free += size
                self._released.notify()
