import pytest
from typer.testing import CliRunner

from gpufeat.cli import app

QUICK = ["--features", "ks", "--no-clean", "--size", "32", "--backend", "cpu"]


@pytest.fixture
def run(tmp_path):
    """`gpufeat extract` with quick settings. Errors for users are raised."""

    def invoke(*arguments, output="t.parquet"):
        words = ["extract", *QUICK, "-o", tmp_path / output, *arguments]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    return invoke
