"""The cache of matching pairs changes no result."""

import pandas as pd
import pytest

from gpufeat.matching import cache, pairs
from tests.fingerprints import random_patterns, texts_of, worn

PRINTS = texts_of(worn(random_patterns(3)[[0, 1, 0, 2]], 0.03, 0))


@pytest.fixture
def searches(monkeypatch, tmp_path):
    calls, find = [], pairs.find_matches
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(pairs, "find_matches", lambda prints: calls.append(1) or find(prints))
    return calls


def test_pairs_are_found_once_for_the_same_fingerprints(searches):
    first, second = (cache.cached_matches(PRINTS) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert first[["a", "b"]].values.tolist() == [[0, 2]] and len(searches) == 1
    assert cache.cached_matches(PRINTS[::-1])[["a", "b"]].values.tolist() == [[1, 3]]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9] + b"\1" + data[-8:]])
def test_a_damaged_entry_is_made_again(searches, tmp_path, damage):
    first = cache.cached_matches(PRINTS)
    (entry,) = tmp_path.rglob("*.pairs")
    assert entry.parent.stat().st_mode & 0o077 == 0
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        pd.testing.assert_frame_equal(cache.cached_matches(PRINTS), first)
    assert len(searches) == 2


def test_a_cache_that_cannot_be_written_is_done_without(searches, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert len(cache.cached_matches(PRINTS)) == 1


def test_only_the_latest_entries_stay(searches, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    for count in range(1, 5):
        cache.cached_matches(PRINTS[:count])
    assert len(list(tmp_path.rglob("*.pairs"))) == 2
