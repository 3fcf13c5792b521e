"""What a model keeps to recognise its training images and patients, and nobody can enumerate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpufeat.io.pseudonyms import key_id, keyed


@dataclass(frozen=True)
class Traces:
    """The hashes of the ids, lesions and patients that were hashed with one private key."""

    key_id: str | None  # None in formats 1 and 2, whose hashes are plain
    kinds: list[str] | None  # of patients and lesions; None in those formats, which held no numbers
    hashes: np.ndarray
    contents: np.ndarray  # plain hashes of the files, which need no key since they name nobody

    def with_key(self) -> Self:
        return self if self.key_id else replace(self, key_id=key_id(), hashes=keyed(self.hashes))
