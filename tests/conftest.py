import os
from tempfile import TemporaryDirectory

import pytest

from gpufeat.backends.choice import choose_backend, find_gpu
from gpufeat.learn.classifiers import CLASSIFIERS


def pytest_configure(config):
    os.environ["GPUFEAT_KEY"] = "5a" * 32  # so that no test or child process makes a key file
    cache = TemporaryDirectory(prefix="gpufeat-cache-", ignore_cleanup_errors=True)
    os.environ["GPUFEAT_CACHE"] = cache.name
    config.add_cleanup(cache.cleanup)
    if config.getoption("mock_gpu"):
        from tests.emulator.mock_runtime import install

        install()


def pytest_addoption(parser):
    parser.addoption("--rounds", type=int, default=1, help="repeat each GPU comparison")
    parser.addoption("--mock-gpu", action="store_true", help="run CuPy on a mock CUDA runtime")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        name, reason = find_gpu()
        assert name or not item.config.getoption("mock_gpu"), reason
        if not name:
            pytest.skip(reason or "there is no GPU")


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def cuda(request):
    """The CUDA backend, on the emulator and on a GPU."""
    if request.param == "real":
        return choose_backend("cuda")[0]
    from tests.emulator.device import emulated_backend

    return emulated_backend()


@pytest.fixture
def rounds(request):
    return range(request.config.getoption("rounds"))


@pytest.fixture
def small_searches(monkeypatch):
    """The same code with fewer trees and settings."""
    monkeypatch.setitem(CLASSIFIERS["rf"].grid, "n_estimators", [10])
    monkeypatch.setitem(CLASSIFIERS["svm"].grid, "C", [2])
    monkeypatch.setitem(CLASSIFIERS["blend"].grid, "rounds", [5])
