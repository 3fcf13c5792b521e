"""The commands that need no data: demo, features, doctor and bench."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gpufeat.backends.cuda.sources import source_of
from gpufeat.cli import app
from gpufeat.diagnostics.self_test import self_test
from gpufeat.errors import GpufeatError
from tests import baseline
from tests.patterns import noise


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(GpufeatError, match="--overwrite"):
        run("demo", "-o", tmp_path)
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_features_lists_the_columns_with_meanings():
    lines = [
        line.split(maxsplit=1) for line in run("features", "--recipe", "kruk2015").splitlines()
    ]
    assert [name for name, _ in lines] == ["qc_hair", *baseline.describe(noise(20, 20))]
    meanings = [line.split(maxsplit=1)[1] for line in run("features").splitlines()]
    assert len(set(meanings)) == len(meanings)


def test_doctor_tests_the_cpu():
    assert "Test cpu:  passed" in run("doctor")


def test_the_self_test_passes(cuda):
    assert self_test(cuda) is None


def test_the_self_test_notices_a_wrong_kernel():
    from tests.emulator.device import emulated_backend

    wrong = {"glcm.cu": source_of("glcm.cu").replace("2 - direction", "direction - 2")}
    assert "differs" in self_test(emulated_backend(sources=wrong))


def test_bench_reports_each_stage():
    output = run("bench", "--recipe", "kruk2015", "--size", 40)
    assert all(word in output for word in ("prepare", "percolation", "from files", "svm on"))


def test_help_imports_nothing_heavy():
    code = "import sys, gpufeat.cli; print(*{'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
