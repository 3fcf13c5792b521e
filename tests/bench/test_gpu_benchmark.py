"""What `bench.gpu` may put into the manual."""

import json

import pytest

from bench.gpu import publish, tables

HOST = {"gpus": ["a card"], "cpu": "a processor", "cores": 16, "libraries": {"Python": "3"}}


def files(cores, rate):
    return {"cores": cores, "jobs": {"small full": {"steady": rate, "whole": rate / 2}}}


@pytest.fixture
def published(tmp_path):
    manual = tmp_path / publish.MANUAL
    manual.parent.mkdir()
    manual.write_text(f"before\n{publish.BEGIN}older figures\n{publish.END}after\n")
    (tmp_path / "bench").mkdir()

    def run(*parts):
        paths = [tmp_path / f"{n}.json" for n in range(len(parts))]
        for path, part in zip(paths, parts, strict=True):
            usual = {"commit": "abc", "emulated": False, "hardware": HOST, "stages": {}}
            path.write_text(json.dumps(usual | part))
        publish.publish(paths, tmp_path)
        return manual.read_text("utf-8")

    return run


def test_parts_join_and_a_failed_stage_gives_no_figure(published):
    failed = files(4, 777) | {"failed": "the decoder differs"}
    text = published(
        {"stages": {"gpu_files": files(16, 1), "gpu_files_4_cores": failed}},
        {"stages": {"gpu_files": files(16, 3000), "cpu_files": files(16, 400)}},
    )
    assert text.startswith("before\n") and text.endswith("after\n")
    for there in ("commit abc", "3,000 (1,500)", "7.50×", "page cache", "decoder differs"):
        assert there in text
    assert "777" not in text and "older" not in text
    assert "`nvjpeg`" in text.split("Stages not run")[1]
    assert published() == text


@pytest.mark.parametrize(
    "parts",
    [
        [{}, {"emulated": True}],
        [{}, {"commit": "other"}],
        [{}, {"hardware": HOST | {"cores": 4}}],
        [{"commit": "abc-dirty"}],
    ],
)
def test_what_is_not_one_real_run_is_refused(published, tmp_path, parts):
    with pytest.raises(SystemExit):
        published(*parts)
    assert not (tmp_path / publish.RESULTS).exists()


def test_the_manual_has_the_stored_run_or_says_that_there_is_none():
    manual, stored = (publish.ROOT / name for name in (publish.MANUAL, publish.RESULTS))
    section = manual.read_text("utf-8").split(publish.BEGIN)[1].split(publish.END)[0]
    if stored.exists():
        assert tables.sections(json.loads(stored.read_text())) in section
    else:
        assert "belong to commit 9eb0a7b" in section
