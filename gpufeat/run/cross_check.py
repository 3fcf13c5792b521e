"""Comparing a sample of a GPU's rows with the CPU backend's, in every bit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import thread_time
from typing import Any, NamedTuple

import numpy as np

from gpufeat.backends.interface import Backend, DeviceBackend
from gpufeat.errors import GpufeatError
from gpufeat.features.family import Floats
from gpufeat.io.deferred import Encoded, Resident
from gpufeat.prepare.scene import Sample
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.runner import Route
from gpufeat.run.sampling import RowSampler, kind_of


class Described(NamedTuple):
    """A batch's results. Each field has an entry for every image, or none if it is not kept."""

    values: Floats
    fingerprints: list[str]
    masks: list[np.ndarray]
    cleaned_pixels: list[np.ndarray]


class DeviceBatch(NamedTuple):
    samples: Sequence[Sample]
    records: Any  # an array of rows, or of what another loader gives
    load: Callable[[int], tuple[Any, Sample | None]]  # the image at a place, by the host alone
    is_last: bool = True
    is_sampled: bool = False  # otherwise every row is compared

    @property
    def is_deferred(self) -> bool:
        return any(map(_is_deferred, self.samples))


type Describe = Callable[[Backend, Sequence[Sample]], Described]


class CrossCheck:
    """Checks one run on one GPU against the CPU. All lanes use it at the same time."""

    def __init__(self, gpu: DeviceBackend, columns: list[str]) -> None:
        from gpufeat.backends.cpu.backend import CpuBackend

        self._gpu, self._cpu, self._columns = gpu, CpuBackend(), columns
        self._sampler = RowSampler()
        self._fault: DeviceFault | None = None

    @contextmanager
    def guarding(self, decodes: bool) -> Iterator[None]:
        """Turns an error of the device into a `DeviceFault`. The first fault stops every lane."""
        if self._fault:
            raise DeviceFault(*self._fault.args)
        try:
            yield
        except DeviceFault as fault:
            self._remember(fault)
            raise
        except (GpufeatError, MemoryError):
            raise
        except Exception as error:  # CuPy, cuCIM and NVRTC fail in many ways
            # After an illegal address, every call in the process fails.
            route = Route.HOST_DECODING if decodes and self._gpu_answers() else Route.CPU
            cause = f"{type(error).__name__}: {str(error).strip()}"
            raise self._remember(DeviceFault(f"The GPU failed ({cause})", route)) from error

    def compare(self, batch: DeviceBatch, found: Described, describe: Describe) -> int:
        """Compare some of a batch's rows, and give their number. Raises `DeviceFault`."""
        samples, started = batch.samples, thread_time()
        places: Sequence[int] = range(len(samples))
        if batch.is_sampled:
            places = self._sampler.pick(samples, batch.is_last)
        if places := [n for n in places if self._compare_row(batch, found, n, describe)]:
            self._sampler.passed(samples, places, batch.is_last, thread_time() - started)
        return len(places)

    def _compare_row(
        self, batch: DeviceBatch, found: Described, place: int, describe: Describe
    ) -> bool:
        """Raise if this row differs on the CPU. False if its file has changed meanwhile."""
        record, sample = batch.records[place], batch.samples[place]
        name = (
            (record.path or f"image {record.id}") if isinstance(record, np.record) else "an image"
        )
        if _is_deferred(sample):
            theirs, loaded = batch.load(place)
            other_mask = theirs.width and theirs.mask_digest != record.mask_digest
            if other_mask or (record.path and theirs.hash != record.hash):
                return False
            if loaded is None or theirs != record.item():
                reason = f"The GPU read {name} differently from the host"
                raise DeviceFault(reason, Route.HOST_DECODING)
            sample = loaded
        differences = self._differences(found, place, describe(self._cpu, [sample]))
        # Only a decoder that is seen to be wrong is blamed. Otherwise the next attempt could keep
        # the real fault, and its sample might miss it. Wrong pixels count even where they leave
        # this row as it is.
        together, at = (batch.samples, place) if differences else ([batch.samples[place]], 0)
        if any(map(_is_deferred, together)) and self._has_wrong_pixels(together, at, sample):
            reason = f"The GPU decoded or scaled {name} differently from the host"
            raise DeviceFault(reason, Route.HOST_DECODING)
        if not differences:
            return True
        more = f" and {len(differences) - 1:,} more" if differences[1:] else ""
        reason = f"The GPU's result for {name} differs from the CPU's in {differences[0]}{more}"
        raise DeviceFault(reason, Route.CPU)

    def _differences(self, found: Described, place: int, expected: Described) -> list[str]:
        unequal = found.values[place].view(np.int64) != expected.values[0].view(np.int64)
        names = [self._columns[n] for n in np.flatnonzero(unequal)]
        for field in Described._fields[1:]:
            ours, theirs = getattr(found, field), getattr(expected, field)
            if len(theirs) and not np.array_equal(ours[place], theirs[0]):
                names.append(f"the {field.replace('_', ' ')}")
        return names

    def _has_wrong_pixels(self, samples: Sequence[Sample], place: int, expected: Sample) -> bool:
        with suppress(MemoryError), self._gpu.lane():
            rgb = self._gpu.upload([sample.pixels for sample in samples])
            if kind_of(samples[place]):
                pixels = rgb.layout.views(self._gpu.to_host(rgb.data).T)[place]
                return not np.array_equal(pixels, np.asarray(expected.pixels))
        return False

    def _gpu_answers(self) -> bool:
        try:
            with self._gpu.lane():
                self._gpu.to_host(self._gpu.to_device(np.zeros(1, np.uint8)))
        except Exception:
            return False
        return True

    def _remember(self, fault: DeviceFault) -> DeviceFault:
        self._fault = self._fault or DeviceFault(*fault.args)  # a copy holds no batch's frames
        return fault


def _is_deferred(sample: Sample) -> bool:
    return isinstance(sample.pixels, Encoded | Resident)
