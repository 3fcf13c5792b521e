"""Finding the matching pairs once for a table.

An entry holds only row numbers and similarities, under a digest of the fingerprints and of the code
that matches them. A missing, damaged or unwritable cache costs nothing but time.
"""

import io
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from xxhash import xxh3_128, xxh3_128_digest

from gpufeat.errors import GpufeatError
from gpufeat.io import fingerprints as layout
from gpufeat.io.atomic import replacing

VARIABLE = "GPUFEAT_CACHE"
MOST_ENTRIES = 20
_CHECKSUM_BYTES = 16


def cached_matches(fingerprints: list[str]) -> pd.DataFrame:
    """The result of `find_matches`, from the cache if it is there."""
    entry = _folder() / f"{_digest(fingerprints)}.pairs"
    with suppress(OSError):
        stored = entry.read_bytes()
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == xxh3_128_digest(entry.name.encode() + data):
            with suppress(OSError):
                entry.touch()  # the entries that were used last stay
            return pd.DataFrame(np.load(io.BytesIO(data)))
    from gpufeat.matching.pairs import find_matches  # Numba and FAISS are slow to import

    pairs = find_matches(fingerprints)
    np.save(buffer := io.BytesIO(), pairs.to_records(index=False))
    data = buffer.getvalue()
    with suppress(OSError, GpufeatError):  # a full disk raises the second
        entry.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(entry, sync=False) as partial:
            partial.write_bytes(xxh3_128_digest(entry.name.encode() + data) + data)
        for old in sorted(entry.parent.glob("*.pairs"), key=os.path.getmtime)[:-MOST_ENTRIES]:
            old.unlink()
    return pairs


def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get(VARIABLE) or Path(home, "gpufeat"), "pairs")


def _digest(fingerprints: list[str]) -> str:
    digest = xxh3_128()
    for source in (*sorted(Path(__file__).parent.glob("*.py")), Path(layout.__file__)):
        digest.update(source.read_bytes())
    for text in fingerprints:
        digest.update(f"{text}\n".encode())
    return digest.hexdigest()
