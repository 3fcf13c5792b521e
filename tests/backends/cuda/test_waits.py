"""How often a batch waits for the device, and the means by which it does so seldom."""

import gc
from contextlib import contextmanager

import numpy as np
import pytest

import gpufeat
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.pending import eager, results
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.prepare.regions import disc
from gpufeat.run import engine
from gpufeat.synthetic import draw_lesion
from tests.emulator.device import EmulatedDevice, emulated_backend
from tests.jpeg_files import jpeg
from tests.patterns import clouds, describe

MOST_WAITS, MOST_UPLOADS, MOST_CUCIM_CALLS = 13, 50, 16


def test_a_batch_of_full_from_jpeg_files(tmp_path, monkeypatch):
    """Other ways of waiting, such as indexing by a mask, are errors on the emulator."""
    gpu, lane, batches = emulated_backend(), EmulatedDevice.lane, []
    for seed in range(3):
        drawn = draw_lesion(seed, (90 + seed, 120), hairs=4, vignette=seed == 0)
        (tmp_path / f"{seed}.jpg").write_bytes(jpeg(drawn.pixels))

    @contextmanager
    def counted(device):
        with lane(device):
            device.calls.clear()
            yield
        batches.append(device.calls.copy())

    monkeypatch.setattr(EmulatedDevice, "lane", counted)
    monkeypatch.setattr(engine, "choose_backend", lambda wanted: (gpu, None))
    for _ in range(2):
        batches.clear()
        table = gpufeat.extract(tmp_path, size=100, workers=1)
        calls = max(batches, key=lambda calls: calls["launch"])
        assert len(table) == 3 and not table["qc_no_lesion"].any()
        assert "decode_blocks" in gpu.device.launched and calls["cucim"]
        assert calls["wait"] <= MOST_WAITS
        assert calls["upload"] <= MOST_UPLOADS
        assert calls["cucim"] <= MOST_CUCIM_CALLS
    assert calls["constant"] == 0


def test_work_in_step_shares_its_waits():
    gpu = emulated_backend()

    @eager
    async def count_down(turns):
        seen = []
        for turn in range(turns, 0, -1):
            asked = [gpu.fetch(gpu.to_device(np.array([k * turn]))) for k in (1, 10)]
            seen += [(await each).item() for each in asked]
        return seen

    with gpu.lane():
        shared = count_down(2)
        found = results([count_down(3), shared.then(sum), shared, count_down(0)])
    assert found == [[3, 30, 2, 20, 1, 10], 33, [2, 20, 1, 10], []]
    assert gpu.device.calls["wait"] == 3


def test_a_table_is_uploaded_once_in_a_batch_and_a_constant_once():
    gpu, zeros = emulated_backend(), np.zeros(4, np.int32)
    for _ in range(2):
        with gpu.lane():
            for table in (zeros, zeros.copy(), zeros.reshape(2, 2), zeros.view("u4"), zeros + 1):
                for place in (gpu.table, gpu.constant):
                    np.testing.assert_array_equal(gpu.to_host(place(table)), table, strict=True)
    assert (gpu.device.calls["upload"], gpu.device.calls["constant"]) == (8, 4)


@pytest.mark.parametrize("radius", range(1, 7))
def test_discs_made_of_boxes(cuda, radius):
    levels = np.random.default_rng(radius).integers(0, 256, (2, THUMBNAIL, THUMBNAIL), np.uint8)
    with cuda.lane():
        for stack in (levels, levels > 1, levels < 2):
            for name in ("erode", "dilate"):
                found = getattr(cuda, name)(cuda.to_device(stack), disc(radius))
                expected = getattr(CpuBackend(), name)(stack, disc(radius))
                np.testing.assert_array_equal(cuda.to_host(found), expected, strict=True)


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cucim_does_not_wait():
    import cupyx

    from gpufeat.backends.choice import choose_backend

    gpu = choose_backend("cuda")[0]
    with gpu.lane(), cupyx.allow_synchronize(False):
        stack = gpu.to_device(np.zeros((2, THUMBNAIL, THUMBNAIL), np.uint8))
        gpu.dilate(gpu.erode(gpu.median(stack, 5), disc(2)) > 0, disc(5))


@pytest.mark.parametrize("kernel", ["channel_pairs", "burn"])
def test_a_retry_has_all_the_memory_of_the_batch_that_failed(kernel):
    images, gpu = [clouds(60, 80, seed) for seed in range(2)], emulated_backend()
    expected = describe(images, gpu, recipe="kruk2015")
    launch, upload, held = gpu.launch, gpu.upload, []

    def short_at_first(name, *arguments):
        if name == kernel and len(held) == 1:
            raise MemoryError
        launch(name, *arguments)

    gpu.launch = short_at_first
    gpu.upload = lambda batch: held.append(gpu.xp.used) or upload(batch)
    gc.disable()
    try:
        assert describe(images, gpu, recipe="kruk2015").equals(expected)
    finally:
        gc.enable()
    assert held == [held[0]] * 3
