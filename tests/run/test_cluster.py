import os
import signal
import weakref

import pandas as pd
import pytest

import gpufeat
from gpufeat.errors import GpufeatError, command_line
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.io.tables import read_table
from tests.extraction.test_checkpoints import SETTINGS
from tests.image_files import fill, picture, put
from tests.run.test_extract import QUICK

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_command_and_arrays(client, run, tmp_path):
    fill(tmp_path / "in", 5)
    assert "cpu on Dask" in run(tmp_path / "in", "--scheduler", client.scheduler.address).stdout
    assert "Computed:    0" in run(tmp_path / "in").stdout
    arrays = [picture(seed) for seed in range(3)]
    there, here = (gpufeat.extract(arrays, client=way, **QUICK) for way in (client, None))
    pd.testing.assert_frame_equal(there, here, check_exact=True)
    with pytest.raises(GpufeatError, match="backend"):
        gpufeat.extract(arrays, client=client, **QUICK | {"backend": "tpu"})
    with pytest.raises(GpufeatError, match="`workers` must be"):
        gpufeat.extract(arrays, client=client, **QUICK | {"workers": 0})
    with command_line(), pytest.raises(GpufeatError, match="--workers must be"):
        gpufeat.extract(arrays, client=client, **QUICK | {"workers": 0})


def test_a_worker_killed_mid_run(client, tmp_path, monkeypatch):
    fill(tmp_path / "in", 300)
    put(tmp_path / "in/0100.png", b"cut")
    doomed = list(client.run(os.getpid).values())[:1]
    flying, most, submit = weakref.WeakSet(), [], client.submit

    def counting(*arguments, **options):
        flying.add(future := submit(*arguments, **options))
        most.append(len(flying))
        return future

    def kill(done, total):
        if 0 < done < total / 2 and doomed:
            os.kill(doomed.pop(), signal.SIGKILL)

    monkeypatch.setattr(client, "submit", counting)
    output = tmp_path / "t.parquet"
    extract_to_file(
        [tmp_path / "in"], output, SETTINGS, backend="cpu", client=client, progress=kill
    )
    assert not doomed
    assert max(most) <= 6 < len(most)
    expected = gpufeat.extract(tmp_path / "in", **QUICK)
    pd.testing.assert_frame_equal(read_table(output), expected, check_exact=True)
