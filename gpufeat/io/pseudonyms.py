"""Hashes of ids that only the holder of a private key can confirm or enumerate.

The key is applied to the plain hashes that formats 1 and 2 stored, so old files still link with
new ones. Only the process that writes a table or a model needs it, never a worker.
"""

import hashlib
import os
import re
import secrets
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock

from gpufeat.errors import GpufeatError

VARIABLE = "GPUFEAT_KEY"
DICOM_LINK = "DICOM patient"

_KEY = re.compile(r"[0-9a-f]{64}")
_PLAIN = re.compile(r"[0-9a-f]{32}")
_PSEUDONYM = re.compile(r"k([0-9a-f]{8})-([0-9a-f]{16})")


def key_id() -> str:
    """A short public name for the private key, which reveals nothing about it."""
    return _hashed(b"key id", _key()).hex()[:8]


def keyed(plain_hashes: Iterable[int]) -> np.ndarray:
    key = _key()
    digests = (_hashed(int(plain).to_bytes(8, "big"), key) for plain in plain_hashes)
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def pseudonym(patient: str | None) -> str | None:
    """A table's `patient`, with its key's id. Any text but a plain hash is left as it is."""
    if not patient or not _PLAIN.fullmatch(patient):
        return patient
    return f"k{key_id()}-{keyed([_plain_hash(DICOM_LINK, patient)])[0]:016x}"


def keys_of(patients: Iterable[str | None]) -> set[str]:
    """The ids of the keys that these pseudonyms were made with."""
    return {found[1] for patient in patients if (found := _PSEUDONYM.fullmatch(patient or ""))}


def link_hashes(kinds: Iterable[str], values: Iterable[str]) -> np.ndarray:
    """What a model keeps of its training links. A format 2 model's are these before `keyed`."""
    links = list(zip(kinds, values, strict=True))
    hashes = keyed(_plain_hash(*link) for link in links)
    for index, (kind, value) in enumerate(links):
        if kind == DICOM_LINK and (found := _PSEUDONYM.fullmatch(value)):
            require_own_key(found[1], "A table's `patient` column")
            hashes[index] = int(found[2], 16)
    return hashes


def require_own_key(stored_id: str, owner: object) -> None:
    if stored_id != key_id():
        raise GpufeatError(
            f"{owner} was made with another private key ({stored_id}, not {key_id()}), so its "
            f"patients cannot be recognised. Set {VARIABLE} to the text of "
            "~/.config/gpufeat/key on the machine that made it."
        )


def _plain_hash(kind: str, value: str) -> int:
    return xxhash.xxh3_64_intdigest(f"{kind}:{value}".encode())


def _hashed(data: bytes, key: bytes) -> bytes:
    return hashlib.blake2b(data, key=key, digest_size=8).digest()


def _key() -> bytes:
    return _key_from(os.environ.get(VARIABLE), os.environ.get("XDG_CONFIG_HOME") or "~/.config")


@cache
def _key_from(variable: str | None, config: str) -> bytes:
    path = Path(os.path.expanduser(config), "gpufeat", "key")  # noqa: PTH111
    advice = f"Set {VARIABLE} to 64 random hex digits, as `openssl rand -hex 32` prints them."
    try:
        text = (variable or _read_or_create(path)).strip().lower()
    except OSError as error:
        raise GpufeatError(
            f"The private key for patient ids cannot be kept in {path}: {error.strerror}. {advice}"
        ) from error
    if not _KEY.fullmatch(text):
        raise GpufeatError(f"{VARIABLE if variable else path} does not hold a key. {advice}")
    return bytes.fromhex(text)


def _read_or_create(path: Path) -> str:
    """Read the key, or create it under a lock, since many jobs may start at once."""
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as private:
                    print(secrets.token_hex(32), file=private, flush=True)
                    os.fsync(private.fileno())
                Path(private.name).replace(path)
    return path.read_text("utf-8-sig", "replace")
