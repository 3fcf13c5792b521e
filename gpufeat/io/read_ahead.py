"""Fetching from object storage ahead of the threads that decode, which are too few to hide it.

fsspec reads ahead only within a file. With this, one thread has 32 requests in flight, not one.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate
from threading import Lock

from gpufeat.io.remote import PARALLEL_REQUESTS
from gpufeat.io.sources import Source, prefetchers

_FILES_AHEAD, _BYTES_AHEAD = 4 * PARALLEL_REQUESTS, 2**26
_FILES_BEHIND, _BYTES_BEHIND = 2048, 2**28  # other threads may be this much slower


@contextmanager
def reading_ahead(sources: Iterable[Source]) -> Iterator[None]:
    """Within this, reading one of the sources requests those that follow it."""
    if not (wanted := [source for source in sources if source.is_one_request]):
        yield
        return
    window = _Window(wanted)
    prefetchers.append(window.take)
    try:
        yield
    finally:
        prefetchers.remove(window.take)
        window.close()


class _Window:
    def __init__(self, sources: list[Source]) -> None:
        self._unread = dict(zip(dict.fromkeys(sources), range(len(sources)), strict=False))
        self._sources = list(self._unread)
        self._ends = list(accumulate(source.size for source in self._sources))
        self._requested: dict[int, Future[bytes]] = {}
        self._next = 0
        self._pool = ThreadPoolExecutor(PARALLEL_REQUESTS, "gpufeat")
        self._lock = Lock()

    def take(self, source: Source) -> Future[bytes] | None:
        with self._lock:
            if (at := self._unread.pop(source, None)) is None:
                return None
            while self._next < len(self._sources) and self._is_near(
                at, self._next, _FILES_AHEAD, _BYTES_AHEAD
            ):
                if (coming := self._sources[self._next]) in self._unread:
                    self._requested[self._next] = self._pool.submit(coming.fetch)
                self._next += 1
            # Some are never asked for, such as the mask of an image that failed.
            while not self._is_near(
                oldest := next(iter(self._requested), at), at, _FILES_BEHIND, _BYTES_BEHIND
            ):
                del self._requested[oldest]
            return self._requested.pop(at, None)

    def close(self) -> None:
        with self._lock:
            self._unread.clear()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _is_near(self, first: int, last: int, files: int, size: int) -> bool:
        return last - first <= files and self._ends[last] - self._ends[first] <= size
