"""The product on the real CuPy and cuCIM: on a card, or with `--mock-gpu` on a mock runtime."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from gpufeat.backends.choice import choose_backend
from gpufeat.cli import app
from gpufeat.diagnostics.sample_files import SIZE, write_sample_files

pytestmark = pytest.mark.gpu


@pytest.fixture
def card(request):
    if not request.config.getoption("mock_gpu"):
        pytest.skip("a real card cannot be made to fail")
    from tests.emulator.mock_runtime import install

    return install()


@pytest.fixture
def extract(tmp_path):
    """Asserts that a backend gives the CPU's table, and returns what the command said."""
    (folder := tmp_path / "images").mkdir()
    write_sample_files(folder)

    def run(backend):
        output = tmp_path / f"{backend}.parquet"
        words = ["extract", folder, "-o", output, "--size", SIZE, "--backend", backend]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return pd.read_parquet(output), " ".join(result.output.split())

    def compare(backend):
        table, said = run(backend)
        pd.testing.assert_frame_equal(table, run("cpu")[0], check_exact=True)
        return said

    return compare


def test_doctor_runs_every_kernel():
    result = CliRunner().invoke(app, ["doctor"], catch_exceptions=False)
    assert result.exit_code == 0 and "Test cuda: passed" in result.output, result.output


def test_files_give_the_cpus_table(extract):
    said = extract("cuda")
    assert "cuda (" in said and "discarded" not in said


@pytest.mark.parametrize("lane_bytes", [2**27, 0], ids=["files pinned", "files staged"])
def test_no_copy_is_pageable(extract, card, monkeypatch, lane_bytes):
    monkeypatch.setattr("gpufeat.backends.cuda.backend.LANE_PINNED_BYTES", lane_bytes)
    before = card.pageable_copies
    extract("cuda")
    assert card.pageable_copies == before


def test_a_refusal_to_pin_is_not_taken_for_a_full_card(extract, card, monkeypatch):
    device, before = choose_backend("cuda")[0].device, card.pageable_copies
    device.release()
    monkeypatch.setattr(card.pinned, "limit", 0)
    assert "discarded" not in extract("cuda")
    assert card.pageable_copies > before


def test_a_sticky_error_ends_on_the_cpu(extract, card, monkeypatch):
    device = choose_backend("cuda")[0].device
    run = device.run

    def lose_the_card(kernel, *launch):
        run(kernel, *launch)
        if kernel.name == "relief":
            monkeypatch.setattr(card, "lost", True)

    monkeypatch.setattr(device, "run", lose_the_card)
    assert "discarded" in extract("auto")
