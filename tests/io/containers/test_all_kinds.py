"""What holds for every container."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.io.bulk import read_files
from gpufeat.io.find import find_images
from gpufeat.io.limits import ImageError
from gpufeat.io.sources import content_hash
from gpufeat.io.walk import locate
from gpufeat.report.thumbnails import thumbnail
from gpufeat.settings import Settings
from tests.backends.cuda.test_feeding import on_device
from tests.container_files import WRITERS, jpegs, pack
from tests.image_files import put

FILES = jpegs(7)
OPTIONS = {"features": "glcm", "size": 0, "backend": "cpu", "workers": 2}


@pytest.fixture(params=WRITERS)
def container(request, tmp_path):
    return pack(tmp_path / f"in/images.{request.param}", FILES)


def contents(source):
    try:
        return source.read()
    except ImageError:
        return None


def in_one_buffer(sources):
    buffer, spans = read_files(sources, lambda size: np.zeros(size, np.uint8))
    return [buffer[start:stop].tobytes() for start, stop in spans]


def test_the_table_is_that_of_the_plain_files(container, tmp_path):
    for name, data in FILES.items():
        put(tmp_path / "plain" / name, data)
    plain, packed = (gpufeat.extract(p, **OPTIONS) for p in (tmp_path / "plain", container.parent))
    assert list(plain["status"]) == ["ok"] * len(FILES)
    assert_frame_equal(plain.drop(columns="path"), packed.drop(columns="path"), check_exact=True)


def test_a_members_path_is_an_input(container, tmp_path):
    sources = find_images([container]).images
    assert [locate(source.path) for source in sources] == sources
    paths = [source.path for source in reversed(sources)]
    listed = put(tmp_path / "list.txt", "\n".join(paths).encode())
    assert find_images([listed]).images == find_images(paths).images == sources[::-1]
    assert thumbnail(paths[0], content_hash(FILES["ISIC_0000006.jpg"]))
    assert locate(f"{container}/absent.jpg").problem


def test_any_thread_reads_any_member_in_any_order(container):
    sources = pickle.loads(pickle.dumps(find_images([container]).images))
    order = np.random.default_rng(0).integers(0, len(FILES), 200)
    with ThreadPoolExecutor(8) as pool:
        read = list(pool.map(lambda n: sources[n].read(), order))
    assert read == [list(FILES.values())[n] for n in order]


def test_members_reach_a_gpus_buffer(container):
    sources = find_images([container]).images
    assert in_one_buffer(sources) == list(FILES.values())


def test_members_are_decoded_on_the_device(container, cuda):
    assert on_device(pack(container, jpegs(2)), cuda) == 2


def test_a_rerun_computes_only_what_is_new_and_loses_no_row(container, tmp_path):
    def computed():
        settings = Settings.of(features="glcm", size=0)
        return extract_to_file(
            [container], tmp_path / "t.parquet", settings, backend="cpu"
        ).computed

    assert (computed(), computed()) == (7, 0)
    pack(container, dict(reversed(jpegs(9).items())))
    assert computed() == 2

    table = (tmp_path / "t.parquet").read_bytes()
    put(container, container.read_bytes()[:3000])
    with pytest.raises(GpufeatError, match="would discard"):
        computed()
    assert (tmp_path / "t.parquet").read_bytes() == table


def test_a_container_that_was_written_again_gives_no_other_image(container):
    files = {name: data.ljust(3000, b"\1") for name, data in FILES.items()}
    first = find_images([pack(container, files)]).images[0]
    container.rename(container.with_name("old"))
    pack(container, dict(zip(files, reversed(files.values()), strict=True)))
    with pytest.raises(ImageError, match=r"changed|CRC"):
        first.read()
    if sys.platform != "win32":  # only a GPU reads in bulk
        assert in_one_buffer([first]) == [b""]


def test_a_cut_container_loses_nothing_in_silence(container):
    whole = container.read_bytes()
    for size in [*range(0, len(whole), 512), len(whole) - 1]:
        cut = put(container.with_name(f"{size}-{container.name}"), whole[:size])
        read = {source.id: contents(source) for source in find_images([cut]).images}
        assert all(data in (None, FILES.get(f"{key}.jpg")) for key, data in read.items())
        assert None in read.values() or len(read) == len(FILES)


def test_a_damaged_container_loses_nothing_in_silence(container):
    whole, rng = container.read_bytes(), np.random.default_rng(0)
    for at in range(0, len(whole) - 40, len(whole) // 40):
        data = whole[:at] + rng.bytes(40) + whole[at + 40 :]
        damaged = put(container.with_name(f"{at}-{container.name}"), data)
        read = list(map(contents, sources := find_images([damaged]).images))
        if sys.platform != "win32":  # only a GPU reads in bulk
            assert in_one_buffer(sources) == [data or b"" for data in read]
        assert None in read or len(read) == len(FILES)
