"""What a table or a checkpoint says of itself: `frame.attrs["gpufeat"]`."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from gpufeat import __version__
from gpufeat.errors import GpufeatError
from gpufeat.settings import VALUES_VERSION, Settings

FORMAT = 3

# The columns before the values. Every table has the first seven.
IDENTITY_COLUMNS: dict[str, type] = {
    "id": str,
    "path": str,
    "hash": str,
    "status": str,
    "error": str,
    "width": int,
    "height": int,
    "patient": str,
    "fingerprint": str,
}
REQUIRED_COLUMNS = tuple(IDENTITY_COLUMNS)[:7]


@dataclass(frozen=True)
class Description:
    settings: Settings
    # The columns of each role: identity, quality and feature. Format 1 did not state them.
    roles: Mapping[str, list[str]] | None
    values_version: int = VALUES_VERSION
    shard: tuple[int, int] | None = None  # K and N, of `--shard K/N`
    # Equal in the shards of one run: a digest of the ids and sizes of all its files.
    shard_of: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, settings: Settings, value_roles: Mapping[str, list[str]]) -> Self:
        return cls(settings, {"identity": list(IDENTITY_COLUMNS), **value_roles})

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], owner: object) -> Self:
        if stored["format"] > FORMAT:
            raise GpufeatError(
                f"{owner} has format {stored['format']}, and this release reads up to {FORMAT}. "
                "Upgrade gpufeat to open it."
            )
        settings = Settings.from_dict(stored["settings"])
        roles, shard = stored.get("roles"), stored.get("shard")
        version = stored.get("values_version", 1)
        return cls(settings, roles, version, shard and tuple(shard), stored.get("shard_of"))

    def to_dict(self) -> dict[str, Any]:
        import cv2

        return {
            "format": FORMAT,
            "values_version": self.values_version,
            "settings": self.settings.to_dict(),
            "roles": self.roles,
            **({"shard": list(self.shard), "shard_of": self.shard_of} if self.shard else {}),
            "versions": {
                "gpufeat": __version__,
                "python": platform.python_version(),
                "numpy": np.__version__,
                "opencv": cv2.__version__,
            },
        }

    def holds_number(self, column: str) -> bool:
        if self.roles is None:
            return column.startswith(("qc_", *(f"{name}_" for name in self.settings.families)))
        return column in self.roles["quality"] or column in self.roles["feature"]
