"""Random access to what can only be read forwards: a compressed tar, or a Parquet row group.

A run asks for members nearly in order, so a stream is read once, and the members that it passes
wait in a bounded cache for the threads that want them. A stream that has to be started again and
again, as for a shuffled list, is copied to a temporary file, or time would grow quadratically.
"""

import atexit
import os
import tempfile
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Generator, Hashable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from threading import Lock
from typing import IO

type Stream = Generator[tuple[int, bytes], None, None]  # members, by rising places

WAITING_BYTES = 2**27
BYTES_AHEAD = 2**23  # most row groups end within this, and so need not stay open
RESTARTS = 3

_OPEN_STREAMS = 4
_ENTRY_BYTES = 300


def read(key: Hashable, place: int, start: Callable[[], Stream]) -> bytes:
    """`key` names the stream, in one version of its file, and `start` opens it."""
    return _reader.read(key, place, start)


class _Cache:
    def __init__(self, capacity: int) -> None:
        self._entries: OrderedDict[Hashable, bytes] = OrderedDict()
        self._free = capacity

    def put(self, key: Hashable, data: bytes) -> None:
        self.pop(key)
        self._entries[key] = data
        self._free -= len(data) + _ENTRY_BYTES
        while self._free < 0 and len(self._entries) > 1:
            self.pop(next(iter(self._entries)))

    def pop(self, key: Hashable) -> bytes | None:
        if (data := self._entries.pop(key, None)) is not None:
            self._free += len(data) + _ENTRY_BYTES
        return data


@dataclass(slots=True)
class _History:
    turn: Lock = field(default_factory=Lock)
    restarts: int = 0
    copied: dict[int, tuple[int, int]] | None = None  # each member's offset and size in the copy


class _Reader:
    def __init__(self) -> None:
        self._lock = Lock()  # for all below; a stream is advanced under its own lock only
        self._waiting, self._recent = _Cache(WAITING_BYTES), _Cache(BYTES_AHEAD)
        self._histories: dict[Hashable, _History] = defaultdict(_History)
        self._paused: dict[Hashable, tuple[Stream, int]] = {}  # with the last place that it gave
        self._copy: IO[bytes] | None = None

    def read(self, key: Hashable, place: int, start: Callable[[], Stream]) -> bytes:
        with self._lock:
            history = self._histories[key]
        if (data := self._kept(key, place, history)) is None:
            with history.turn:
                if (data := self._kept(key, place, history)) is None:
                    data = self._advance(key, place, start, history)
        return data

    def _kept(self, key: Hashable, place: int, history: _History) -> bytes | None:
        with self._lock:
            if self._copy and history.copied and place in history.copied:
                offset, size = history.copied[place]
                self._copy.seek(offset)
                return self._copy.read(size)
            if (data := self._waiting.pop((key, place))) is None:
                data = self._recent.pop((key, place))
            if data is not None:
                self._recent.put((key, place), data)
            return data

    def _advance(
        self, key: Hashable, place: int, start: Callable[[], Stream], history: _History
    ) -> bytes:
        with self._lock:
            stream, last = self._paused.pop(key, (None, place))
        is_new = stream is None or last >= place
        if is_new and history.restarts >= RESTARTS and history.copied is None:
            self._copy_out(start(), history)
            if (data := self._kept(key, place, history)) is not None:
                return data
        if is_new or stream is None:
            stream = start()
        found, skipped, ahead = None, 0, 0
        try:
            for last, data in stream:
                with self._lock:
                    (self._recent if last == place else self._waiting).put((key, last), data)
                if last == place:
                    found = data
                elif found is None:
                    skipped += len(data) + _ENTRY_BYTES
                elif (ahead := ahead + len(data) + _ENTRY_BYTES) > BYTES_AHEAD:
                    self._pause(key, stream, last)
                    break
        except Exception:
            if found is None:  # damage further on is another member's
                raise
        finally:
            history.restarts += is_new and skipped > BYTES_AHEAD
        if found is None:
            raise EOFError("it is no longer in its container")
        return found

    def _pause(self, key: Hashable, stream: Stream, last: int) -> None:
        with self._lock:
            self._paused[key] = stream, last
            if len(self._paused) > _OPEN_STREAMS:
                self._paused.pop(next(iter(self._paused)))[0].close()

    def _copy_out(self, stream: Stream, history: _History) -> None:
        """Members that damage or a full disk keeps out of the copy are still read in place."""
        history.copied = {}
        with closing(stream), suppress(Exception):
            for place, data in stream:
                with self._lock:
                    self._copy = self._copy or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                    offset = self._copy.seek(0, os.SEEK_END)
                    if self._copy.write(data) == len(data):
                        history.copied[place] = offset, len(data)

    def close(self) -> None:
        for stream, _ in self._paused.values():
            stream.close()
        if self._copy:
            self._copy.close()


def _start_afresh() -> None:
    """A forked process would share its parent's places in the open files."""
    global _reader
    _reader = _Reader()


_reader = _Reader()
atexit.register(lambda: _reader.close())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
