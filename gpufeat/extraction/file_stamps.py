"""What a finished table remembers of its files, so that a rerun need not read them again."""

import base64
from array import array
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xxhash

from gpufeat.run.rows import Row


class FileStamps:
    """Two numbers a row, and a seal that tells whether they still go with the table's rows."""

    def __init__(self) -> None:
        self._numbers = array("Q")
        self._seal = xxhash.xxh3_64()

    def add(self, row: Row) -> None:
        self._numbers.extend((row.stamp, row.mask_digest))
        self._seal.update(f"{row.path}\0{row.hash}\0".encode())

    def notes(self, copies: Iterable[int]) -> dict[str, str]:
        seal = self._seal.hexdigest()
        return {"seal": seal, "receipts": _packed(self._numbers), "copies": _packed(list(copies))}


def restore_stamps(rows: list[Row], notes: Mapping[str, Any]) -> bool:
    """Rows that were sorted or filtered since get none, and their files are hashed instead."""
    check = FileStamps()
    for row in rows:
        check.add(row)
    if notes.get("seal") != check.notes(())["seal"]:
        return False
    for index, (stamp, mask) in enumerate(_unpacked(notes["receipts"]).reshape(-1, 2)):
        rows[index] = rows[index]._replace(stamp=int(stamp), mask_digest=int(mask))
    return True


def known_copies(notes: Mapping[str, Any]) -> set[int]:
    return set(_unpacked(notes.get("copies", "")).tolist())


def _packed(numbers: Any) -> str:
    return base64.b64encode(np.array(numbers, "<u8").tobytes()).decode()


def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<u8")
