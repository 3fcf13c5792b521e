"""The C allocator of a process that is ours: the command's, or a worker."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def reuse_freed_memory() -> None:
    """Keep the tens of megabytes that each batch frees, which the system would have to map anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 128 << 20)
        mallopt(_ARENA_MAX, 4)  # each keeps its own freed memory, and each thread would have one
