"""What a finished table remembers of its files, so that a rerun need not read them again."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
import xxhash

from gpufeat.run.rows import Rows


class FileStamps:
    """Each row's stamp and mask digest, with a checksum of the rows that they belong to."""

    def __init__(self) -> None:
        self._numbers, self.seal = bytearray(), xxhash.xxh3_64()

    def add(self, rows: Rows) -> None:
        self._numbers += np.column_stack([rows.stamp, rows.mask_digest]).astype("<u8").data
        self.seal.update("".join(map("{}\0{}\0".format, rows.path, rows.hash)).encode())

    def notes(self, copies: list[int]) -> dict[str, str]:
        numbers = bytes(self._numbers), np.array(copies, "<u8").tobytes()
        stamps, receipts = (base64.b64encode(data).decode() for data in numbers)
        return {"seal": self.seal.hexdigest(), "receipts": stamps, "copies": receipts}


def restore_stamps(rows: Rows, notes: Mapping[str, Any]) -> bool:
    """Put the stored stamps into the rows. False if those were sorted or filtered since."""
    (check := FileStamps()).add(rows)
    if is_sealed := notes.get("seal") == check.seal.hexdigest():
        rows.stamp, rows.mask_digest = stored_numbers(notes, "receipts").reshape(-1, 2).T
    return is_sealed


def stored_numbers(notes: Mapping[str, Any], name: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(notes.get(name, "")), "<u8")
