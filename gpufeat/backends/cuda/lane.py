"""What one stream has under way, and the tables that are on the device for it."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from gpufeat.backends.pending import Wait
from gpufeat.backends.stack import Array


class Lane:
    """One stream's copies and tables. Lanes share no table, so none is read before it arrives."""

    def __init__(self, synchronize: Callable[[], None]) -> None:
        self._synchronize = synchronize
        self.constants: dict[Any, Array] = {}
        self.tables: dict[Any, Array] = {}  # of the current batch
        self.in_flight: list[NDArray[Any]] = []  # pinned memory must outlive its copy
        self.next_wait = Wait(self.wait)

    def wait(self) -> None:
        self._synchronize()
        self.in_flight.clear()
        self.next_wait.is_over = True
        self.next_wait = Wait(self.wait)

    def end_batch(self) -> None:
        self.tables.clear()
        if self.in_flight:
            self.wait()
