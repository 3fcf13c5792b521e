"""The one way in which kernels are launched, on a GPU and on the emulator."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.device import STAGING_BYTES, Device, Grid
from gpufeat.backends.cuda.pinned import is_pinned
from gpufeat.backends.cuda.sources import Parameter, all_kernels
from gpufeat.backends.expressions import Program
from gpufeat.backends.pending import Pending, eager
from gpufeat.backends.planes import ALIGNMENT, Counts, Layout, Planes
from gpufeat.backends.stack import Array

THREADS, WARPS = 256, 8  # in a block of most kernels
MAX_GRID = (2**31 - 1, 65_535, 65_535)
# A grid is as wide as its largest image needs, but kernels loop: this bounds the idle blocks
# of a batch of mixed sizes, and still fills any card.
ENOUGH_BLOCKS = 16_384


def blocks(work: NDArray[Any], per_block: int, depth: int = 1) -> Grid:
    """A grid with a row of blocks for each entry of `work`."""
    wanted = -(-int(work.max()) // per_block)
    return max(1, min(wanted, ENOUGH_BLOCKS // (len(work) * depth))), len(work), depth


def by_rows(layout: Layout, depth: int = 1) -> Grid:
    return blocks(layout.heights, WARPS, depth)


def by_column_pieces(layout: Layout, rows: int, depth: int = 1) -> Grid:
    return blocks(layout.widths * -(-layout.heights // rows), THREADS, depth)


def by_type(kernel: str, planes: Planes) -> str:
    """The name of a kernel for int16, or of its twin for uint8."""
    return f"{kernel}_of_bytes" if planes.data.dtype == np.uint8 else kernel


def by_quads(layout: Layout) -> tuple[Grid, int]:
    """A thread for every four pixels of the whole buffer, and their number."""
    return (-(-layout.total // (4 * THREADS)), 1, 1), layout.total // 4


class Launcher:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.xp = device.xp
        self.to_device = device.to_device
        self.launched: set[str] = set()  # so that `doctor` knows if it has missed a kernel

    def launch(self, name: str, grid: Grid, *arguments: Any) -> None:
        """Check the arguments against the kernel's signature, and run it."""
        kernel = all_kernels()[name]
        if not all(1 <= size <= limit for size, limit in zip(grid, MAX_GRID, strict=True)):
            raise ValueError(f"{name}: the grid {grid} is outside CUDA's limits")
        if len(arguments) != len(kernel.parameters):
            raise TypeError(f"{name} takes {len(kernel.parameters)} arguments")
        self.launched.add(name)
        self.device.run(kernel, grid, list(map(self._checked, kernel.parameters, arguments)))

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        if not parameter.is_array:
            if not isinstance(value, int):
                raise TypeError(f"{parameter.name} must be an int")
            return parameter.dtype.type(value)  # raises if it does not fit
        if not isinstance(value, self.xp.ndarray):
            raise TypeError(f"{parameter.name} must be on the device")
        if value.dtype != parameter.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{parameter.name} must be contiguous {parameter.dtype}")
        return value

    def evaluate(self, *expressions: Array, dtype: type | None = None) -> Array:
        first, kind = expressions[0], np.dtype(dtype or expressions[0].dtype)
        if len(expressions) == 1 and isinstance(first, self.xp.ndarray) and first.dtype == kind:
            return first
        program = Program(expressions)
        length, *rest = np.broadcast_shapes(*{array.shape for array in program.inputs})
        out = self.xp.empty((len(expressions) * length, *rest), kind)
        parts = [out[start : start + length] for start in range(0, len(out), length)]
        self.device.elementwise(program.code, program.inputs, parts)
        return out

    def send(self, target: Array, host: NDArray[np.uint8]) -> None:
        """Copy bytes of files to the device, through the lane's buffers if they are not pinned."""
        if is_pinned(host):
            self.device.send(target, host)
            return
        for start in range(0, len(host), STAGING_BYTES):
            with self.device.staged(target[start : start + STAGING_BYTES]) as buffer:
                buffer[:] = host[start : start + STAGING_BYTES]

    def table(self, host: NDArray[Any]) -> Array:
        """A small table that kernels only read. Equal ones are uploaded once in a batch."""
        return self._once(self.device.current.tables, host, lasting=False)

    def tables(self, *hosts: NDArray[Any]) -> list[Array]:
        """Several tables, which travel to the device in one upload."""
        pieces = [host.tobytes() + bytes(-host.nbytes % ALIGNMENT) for host in hosts]
        whole = self.table(np.frombuffer(b"".join(pieces), np.uint8))
        return [
            whole[start : start + host.nbytes].view(host.dtype).reshape(host.shape)
            for host, start in zip(hosts, accumulate(map(len, pieces), initial=0), strict=False)
        ]

    def ints(self, host: Counts) -> Array:
        """A `table` that is converted to int32."""
        return self.table(host.astype(np.int32))

    def constant(self, host: NDArray[Any]) -> Array:
        return self._once(self.device.current.constants, host, lasting=True)

    def _once(self, uploaded: dict[Any, Array], host: NDArray[Any], lasting: bool) -> Array:
        key = host.dtype, host.shape, host.tobytes()
        if key not in uploaded:
            uploaded[key] = self.device.to_device(host, lasting)
        return uploaded[key]

    @eager
    async def fetch(self, array: Array) -> NDArray[Any]:
        host = self.device.download(array)
        del array  # the stream's later work may have its memory
        await self.device.current.next_wait
        return host

    def counts(self, array: Array) -> Pending[Counts]:
        """Download an array of counts, and widen them to int64."""
        return self.fetch(array).then(lambda host: host.astype(np.int64, copy=False))

    def to_host(self, array: Array) -> NDArray[Any]:
        return self.fetch(array).result()

    def planes(self, layout: Layout, channels: int = 1, dtype: type = np.uint8) -> Planes:
        """Uninitialised planes."""
        return Planes(self.xp.empty((channels, layout.total), dtype), layout)
