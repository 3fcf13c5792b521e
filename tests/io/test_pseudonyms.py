import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import xxhash

from gpufeat.errors import GpufeatError
from gpufeat.io import pseudonyms
from gpufeat.io.pseudonyms import DICOM_LINK, VARIABLE, key_id, keyed, link_hashes, pseudonym

PLAIN = hashlib.sha256(b"1234567").hexdigest()[:32]


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "gpufeat/key"


def test_the_key_is_made_once_kept_private_and_can_be_shared(key_file, monkeypatch):
    assert pseudonym(None) is None and not key_file.exists()
    with ThreadPoolExecutor(8) as jobs:
        assert len(set(jobs.map(pseudonyms._read_or_create, [key_file] * 8))) == 1
    assert os.name == "nt" or key_file.stat().st_mode & 0o077 == 0
    here = pseudonym(PLAIN)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(key_file.parent / "another machine"))
    assert pseudonym(PLAIN)[-16:] != here[-16:]
    monkeypatch.setenv(VARIABLE, key_file.read_text())
    assert pseudonym(PLAIN) == here


def test_a_weak_damaged_or_unwritable_key_is_refused(key_file, monkeypatch):
    key_file.parent.write_text("a file in the folder's place")
    with pytest.raises(GpufeatError, match=f"cannot be kept.*{VARIABLE}"):
        key_id()
    key_file.parent.unlink()
    key_file.parent.mkdir()
    key_file.write_text("")
    with pytest.raises(GpufeatError, match="key does not hold a key"):
        key_id()
    monkeypatch.setenv(VARIABLE, "hunter2")
    with pytest.raises(GpufeatError, match=f"^{VARIABLE} does not hold") as caught:
        key_id()
    assert "hunter2" not in str(caught.value)


def test_a_pseudonym_is_the_keyed_hash_of_what_older_models_stored():
    older = [xxhash.xxh3_64_intdigest(text.encode()) for text in (f"DICOM patient:{PLAIN}", "id:a")]
    key = bytes.fromhex(os.environ[VARIABLE])
    expected = hashlib.blake2b(older[0].to_bytes(8, "big"), key=key, digest_size=8).hexdigest()
    assert pseudonym(PLAIN) == pseudonym(pseudonym(PLAIN)) == f"k{key_id()}-{expected}"
    assert list(link_hashes([DICOM_LINK, "id"], [pseudonym(PLAIN), "a"])) == list(keyed(older))


def test_another_keys_patients_are_not_taken_for_strangers(monkeypatch):
    theirs = pseudonym(PLAIN)
    monkeypatch.setenv(VARIABLE, "0f" * 32)
    with pytest.raises(GpufeatError, match="another private key"):
        link_hashes([DICOM_LINK], [theirs])
