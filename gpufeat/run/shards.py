"""One job's share of an archive."""

import re
from collections.abc import Iterable

from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.sources import Source
from gpufeat.run.rows import InMemory, digest

Shard = tuple[int, int]


def checked_shard(given: str | Iterable[int] | None) -> Shard | None:
    """Read a shard from "K/N" or from a pair of numbers."""
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    text = "/".join(map(str, given)) if several else str(given)
    found = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not found or int(found[1]) >= int(found[2]):
        raise GpufeatError(
            f"{option('--shard')} is K/N, where K counts from 0 to N-1: the last of eight shards "
            f"is {option('--shard', '7/8')}. Got {given!r}."
        )
    return int(found[1]), int(found[2])


def is_in(shard: Shard | None, image: Source | InMemory) -> bool:
    """True if the shard has this image. Only its name counts, so new files move no others."""
    return shard is None or digest(canonical_id(image.stem)) % shard[1] == shard[0]


def archive_digest(images: Iterable[Source | InMemory]) -> str:
    """A digest of all names and sizes, by which the shards of one run are recognised."""
    names = (f"{canonical_id(image.stem)} {getattr(image, 'size', '')}" for image in images)
    return f"{digest(*sorted(names)):016x}"
