"""Files that hold many images, one module a format. `interface.py` says what each must do."""

import re
from functools import lru_cache

from gpufeat.io.containers.hdf5 import Hdf5
from gpufeat.io.containers.interface import Container
from gpufeat.io.containers.parquet import Parquet
from gpufeat.io.containers.tar import Tar
from gpufeat.io.containers.zip import Zip

_KINDS: list[type[Container]] = [Zip, Tar, Hdf5, Parquet]
_BY_ENDING = {ending: kind for kind in _KINDS for ending in kind.endings}
_ENDINGS = tuple(_BY_ENDING)
# Where a container's path ends in that of a member.
CONTAINER_END = re.compile(rf"({'|'.join(map(re.escape, _ENDINGS))})(?=[/\\])", re.IGNORECASE)


def is_container(name: str) -> bool:
    return name.lower().endswith(_ENDINGS)


@lru_cache(maxsize=256)
def container_of(file: str) -> Container:
    name = file.lower()
    return next(kind for ending, kind in _BY_ENDING.items() if name.endswith(ending))(file)
