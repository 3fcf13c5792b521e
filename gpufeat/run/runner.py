"""What a runner does: describe items with threads, on processes or on a cluster."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from gpufeat.features import column_roles
from gpufeat.io.description import Description
from gpufeat.run.rows import Block, Item
from gpufeat.settings import Settings


class Route(IntEnum):
    """How much of the work a GPU may do."""

    CPU = 0
    HOST_DECODING = 1  # the host decodes, scales and hashes, and the GPU counts
    DEVICE_DECODING = 2


@dataclass(frozen=True)
class Job:
    """What an extraction computes and saves, and on which backend."""

    settings: Settings
    backend: str = "auto"
    workers: int | None = None
    masks_folder: Path | None = None  # to save to, like the next
    cleaned_folder: Path | None = None
    route: Route = Route.DEVICE_DECODING

    @cached_property
    def description(self) -> Description:
        return Description.of(self.settings, column_roles(self.settings))

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns in a block's values."""
        return [name for names in column_roles(self.settings).values() for name in names]


class EngineFacts(NamedTuple):
    device: str
    notice: str | None  # for the user, such as why a GPU is not used
    workers: int


class Runner(Protocol):
    facts: EngineFacts

    def blocks(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        """A row for each item, in order. A row's files are on disk before the row is given.

        A `DeviceFault` withdraws every block so far that is `by_gpu`, and no more is written.
        """
