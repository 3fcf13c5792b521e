"""Object storage, against the server of `.ci/with-s3`. Requests stay on the loopback address."""

import os
import threading
import traceback
import uuid
from collections import Counter
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pytest
from pandas.testing import assert_frame_equal

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io import remote
from gpufeat.io.find import find_images
from gpufeat.io.limits import ImageError
from gpufeat.io.path_lists import read_path_list
from gpufeat.io.paths import absolute, user_path
from gpufeat.io.read_ahead import reading_ahead
from gpufeat.io.sources import Source
from gpufeat.io.tables import read_table
from gpufeat.io.walk import locate
from tests.cli.test_tools import run
from tests.container_files import WRITERS, jpegs, pack
from tests.image_files import put

FILES = jpegs(6)
OPTIONS = {"features": "glcm", "size": 0, "backend": "cpu", "workers": 1}
SERVER = os.environ.get("GPUFEAT_TEST_S3", "").split()


class Proxy(ThreadingHTTPServer):
    """Passes requests on to the server, unless `fault(request)` names another fate or answer."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Relay)
        self.requests, self.fault, self.ended = Counter(), lambda _: None, threading.Event()

    def handle_error(self, *_):
        """A client that gave up has closed its connection."""


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.command, self.path] += 1
        self.count = self.server.requests[self.command, self.path]
        if (fault := self.server.fault(self)) == "error":
            return self.send_error(500, f"for {self.headers['Authorization']}")
        if isinstance(fault, bytes):
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(fault)
        if fault == "deny":
            return self.send_error(403)
        if fault in ("hang", "drop"):
            return self.server.ended.wait(60 * (fault == "hang"))
        connection = HTTPConnection("127.0.0.1", int(SERVER[0]))
        connection.request(self.command, self.path, headers=dict(self.headers))
        answer = connection.getresponse()
        body = answer.read()
        connection.close()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def proxy(monkeypatch, tmp_path):
    """No key, profile, endpoint or proxy of the user's applies, and none is looked up."""
    server = Proxy()
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "FSSPEC_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    key, secret = SERVER[1:] or ("key", "secret")
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "absent"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "absent"),
        "BOTO_CONFIG": str(tmp_path / "absent"),
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setitem(fsspec.config.conf, "s3", {})
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.ended.set()
    server.shutdown()
    server.server_close()
    remote.reconnect()


@pytest.fixture
def impatient(monkeypatch):
    """Without botocore's attempts, between which it waits for seconds."""
    monkeypatch.setenv("FSSPEC_S3", '{"config_kwargs": {"retries": {"total_max_attempts": 1}}}')


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bucket")
    for name, data in FILES.items():
        put(folder / "plain" / name, data)
    for name in ("plain/notes.txt", "plain/@eaDir/a.jpg", "plain/masks/a.png"):
        put(folder / name, b"x")
    put(folder / "odd/a b+é%20#[1].jpg", FILES["ISIC_0000000.jpg"])
    put(folder / "odd/1.2.840", FILES["ISIC_0000001.jpg"])
    pack(folder / "odd/empty.zip", {})
    for kind in WRITERS:
        pack(folder / f"packed/images.{kind}", FILES)
    return folder


@pytest.fixture(scope="module")
def uploaded():
    return {}


@pytest.fixture
def bucket(local, proxy, uploaded):
    if not SERVER:
        pytest.skip("needs the S3 server of .ci/with-s3")
    if not uploaded:
        store = fsspec.filesystem("s3", endpoint_url=f"http://127.0.0.1:{SERVER[0]}")
        store.mkdir(name := uuid.uuid4().hex)
        for file in filter(Path.is_file, local.rglob("*")):
            store.pipe_file(f"{name}/{file.relative_to(local).as_posix()}", file.read_bytes())
        uploaded["url"] = f"s3://{name}"
    return uploaded["url"]


def test_a_bucket_is_searched_and_read_as_a_folder_is(bucket, local):
    here, there = find_images([local]), find_images([bucket + "/"])
    assert len(there.images) == 2 + len(FILES) * (1 + len(WRITERS))
    assert here.passed_over == there.passed_over
    for ours, theirs in zip(here.images, there.images, strict=True):
        assert theirs.path == ours.path.replace(str(local), bucket)
        assert theirs.read() == ours.read()
        assert locate(theirs.path) == theirs


def test_lists_of_urls(bucket, tmp_path):
    sources = find_images([bucket]).images[::-3]
    for line in ("{}", "{},nevus", "7;{}"):
        lines = ["path", *(line.format(source.path) for source in sources)]
        assert find_images([put(tmp_path / "a.csv", "\n".join(lines).encode())]).images == sources


def test_the_command_gives_the_table_and_resumes_without_reading(bucket, local, proxy, tmp_path):
    table = tmp_path / "table.parquet"
    command = ["extract", f"{bucket}/plain/", "-o", table, "--features=glcm", "--size=0"]
    run(*command)
    expected = gpufeat.extract(local / "plain", **OPTIONS)
    assert_frame_equal(read_table(table).drop(columns="path"), expected.drop(columns="path"))
    assert not any(key.encode() in table.read_bytes() for key in SERVER[1:])
    proxy.requests.clear()
    run(*command)
    assert not [path for _, path in proxy.requests if path.endswith(".jpg")]


@pytest.mark.parametrize("fault", ["error", "drop", "cut", "hang"])
def test_requests_are_retried(bucket, proxy, monkeypatch, fault):
    if fault == "hang":
        monkeypatch.setenv("FSSPEC_S3", '{"config_kwargs": {"read_timeout": 1}}')
    source = find_images([f"{bucket}/plain"]).images[0]
    proxy.fault = lambda request: fault if request.count == 1 else None
    assert source.read() == FILES["ISIC_0000000.jpg"]
    assert proxy.requests["GET", source.path[4:]] >= 2


@pytest.mark.parametrize("fault", ["error", "drop"])
def test_a_page_of_a_listing_is_retried_by_itself(proxy, fault):
    def pages(request):
        is_last = "continuation-token" in request.path
        if is_last and request.count < 3:
            return fault
        more = "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>"
        entry = f"<Contents><Key>in/{int(is_last)}.jpg</Key><Size>1</Size></Contents>"
        return f"<ListBucketResult>{'' if is_last else more}{entry}</ListBucketResult>".encode()

    proxy.fault = pages
    assert [name for name, _ in remote.objects_under("s3://bucket/in")] == ["0.jpg", "1.jpg"]
    assert list(proxy.requests.values()) == [1, 3]


def test_a_key_that_may_read_only_inside_one_folder(bucket, proxy):
    def policy(request):
        inside = "/plain/" in request.path or "prefix=plain%2F" in request.path
        return None if inside else "deny"

    proxy.fault = policy
    assert [source.read() for source in find_images([f"{bucket}/plain"]).images] == [
        *FILES.values()
    ]
    with pytest.raises(GpufeatError, match="access was denied"):
        find_images([f"{bucket}/packed"])


def test_a_public_bucket_can_be_chosen_after_fsspec_was_imported(bucket, proxy, monkeypatch):
    signed = []
    proxy.fault = lambda request: signed.append("Authorization" in request.headers)
    monkeypatch.setenv("FSSPEC_S3_ANON", "true")
    with pytest.raises(GpufeatError, match="access was denied"):  # this bucket is not public
        find_images([bucket])
    assert signed and not any(signed)


def test_an_object_that_never_comes_is_a_failed_row(bucket, proxy, impatient):
    proxy.fault = lambda request: "error" if request.path.endswith("2.jpg") else None
    table = gpufeat.extract(f"{bucket}/plain", **OPTIONS)
    assert list(table["status"] == "ok") == [True, True, False, True, True, True]
    assert "did not answer" in table["error"][2]
    assert SERVER[1] not in table["error"][2]


def test_a_server_that_is_down_stops_the_run(bucket, proxy, impatient, monkeypatch):
    monkeypatch.setattr(remote, "FAILURES_IN_A_ROW", 2)
    proxy.fault = lambda request: "drop" if request.path.endswith(".jpg") else None
    sources = find_images([f"{bucket}/plain"]).images
    for source in sources[:2]:
        with pytest.raises(ImageError):
            source.read()
    with pytest.raises(GpufeatError, match="stopped answering") as caught:
        sources[2].read()
    assert not isinstance(caught.value, ImageError)
    proxy.fault = lambda _: None
    assert sources[2].read() == FILES["ISIC_0000002.jpg"]


@pytest.mark.parametrize("place", ["plain", "packed/images.tar", "packed/images.zip"])
def test_reads_run_in_parallel_and_each_once(bucket, proxy, place):
    sources = find_images([f"{bucket}/{place}"]).images
    together = threading.Barrier(len(sources), timeout=10)
    proxy.requests.clear()
    proxy.fault = lambda request: request.command == "GET" and together.wait() and None
    with reading_ahead(sources):
        assert [source.read() for source in sources] == list(FILES.values())
    assert sum(n for (verb, _), n in proxy.requests.items() if verb == "GET") == len(sources)
    assert not [path for verb, path in proxy.requests if verb == "HEAD" and path.endswith(".jpg")]


def test_one_reading_thread_has_32_requests_in_flight(proxy):
    sources = [Source(f"s3://bucket/{n}.jpg", 1, 0) for n in range(64)]
    together = threading.Barrier(32, timeout=30)

    def answer(request):
        together.wait()
        return request.path.encode()

    proxy.fault = answer
    with reading_ahead(sources):
        assert [source.read().decode() for source in sources] == [s.file[4:] for s in sources]


def test_a_listing_that_fails_is_an_error(bucket, proxy, impatient):
    proxy.fault = lambda request: "error" if "list-type" in request.path else None
    with pytest.raises(GpufeatError, match="did not answer"):
        find_images([bucket])


def test_wrong_names_and_keys_are_explained(bucket, monkeypatch):
    with pytest.raises(GpufeatError, match="no file or folder"):
        find_images([f"{bucket}/typo"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", wrong := uuid.uuid4().hex)
    for url in (f"{bucket}/plain", f"{bucket}/plain/ISIC_0000000.jpg"):
        with pytest.raises(GpufeatError, match="access was denied") as caught:
            find_images([url]).images[0].read()
        told = "".join(traceback.format_exception(caught.value))
        assert wrong not in told and SERVER[1] not in told
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(GpufeatError, match="No credentials"):
        find_images([bucket])


@pytest.mark.parametrize(
    "url",
    [
        "s3://KEY:hunter2@bucket/a.jpg",
        "s3://KEY:hun/hunter2@bucket/a",
        "s3://hunter2@bucket",
        "s3://bucket/a.jpg?X-Amz-Signature=hunter2",
        "https://user:hunter2@127.0.0.1/a.jpg",
    ],
)
def test_a_url_with_a_secret_is_refused_and_not_repeated(url, proxy):
    for attempt in (lambda: find_images([Path(url)]), lambda: user_path(url), locate(url).read):
        with pytest.raises(GpufeatError) as caught:
            attempt()
        assert "hunter2" not in str(caught.value)
    assert not proxy.requests


def test_a_url_survives_pathlib():
    assert absolute(Path("s3://bucket/a b/")) == absolute("S3://bucket/a b") == "s3://bucket/a b"


@pytest.mark.parametrize("name", ["a.hdf5/ISIC_1", "a, b.jpg"])
@pytest.mark.parametrize("line", ["{}", '"{}",nevus', "{};nevus", "{}\tb.txt"])
def test_a_lists_urls_are_told_from_its_other_cells(tmp_path, name, line):
    listed = put(tmp_path / "a.csv", line.format(url := f"s3://bucket/{name}").encode())
    assert read_path_list(listed) == [(url, None)]


def test_a_column_of_urls_beside_local_files_is_not_followed(tmp_path, proxy):
    image = put(tmp_path / "a.jpg", FILES["ISIC_0000000.jpg"])
    listed = put(tmp_path / "a.csv", b"source,file\ns3://bucket/a.jpg,a.jpg\n")
    assert [source.path for source in find_images([listed]).images] == [str(image)]
    assert not proxy.requests
