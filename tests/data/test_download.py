"""Downloads, from a server that the test starts on this machine."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tarslib as tl
from tarslib.data.bundled import bundled_folder
from tarslib.data.download import DOWNLOADS
from tests.data.files import write

ARCHIVE = (bundled_folder("data") / "movielens-sample.zip").read_bytes()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.n_requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Stands in for every publisher."""
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.n_requests, server.status, server.content = 0, 200, ARCHIVE
        here, checksum = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(ARCHIVE).hexdigest()
        for name, files in DOWNLOADS.items():
            monkeypatch.setitem(DOWNLOADS, name, {f"{here}/{url.split('/')[-1]}": checksum for url in files})
        monkeypatch.setenv("TARSLIB_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_set_is_downloaded_once(server, tmp_path):
    first, second = tl.load("ml-1m"), tl.load("ml-1m")
    assert (first.name, len(first), len(second), server.n_requests) == ("ml-1m", 100_004, 100_004, 1)
    assert [path.name for path in (tmp_path / "ml-1m").iterdir()] == ["ml-1m.zip"]
    assert len(tl.load(tmp_path / "ml-1m")) == 100_004


@pytest.mark.parametrize(
    ("status", "content", "error"),
    [
        (200, ARCHIVE[:5000], FileNotFoundError),
        (200, ARCHIVE[::-1], ValueError),
        (404, b"", FileNotFoundError),
    ],
    ids=["broken transfer", "wrong checksum", "not found"],
)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(server, tmp_path, status, content, error):
    server.status, server.content = status, content
    with pytest.raises(error, match=r"ml-1m\.zip yourself"):
        tl.load("ml-1m")
    assert not list((tmp_path / "ml-1m").iterdir())
    server.status, server.content = 200, ARCHIVE
    assert len(tl.load("ml-1m")) == 100_004


@pytest.mark.parametrize("name", ["ml-100k", "citeulike"])
def test_with_no_network_the_error_says_where_the_files_go(server, tmp_path, name):
    server.shutdown()
    server.server_close()
    with pytest.raises(FileNotFoundError) as error:
        tl.load(name)
    assert f"in {tmp_path / name}" in str(error.value)


@pytest.mark.parametrize("place", ["ml-10m", "ml-10M100K", "ml-10m/ml-10M100K"])
def test_the_users_own_copy_is_read_and_checked_by_content(server, tmp_path, place):
    write(tmp_path / place, "1::2::3::881250949\n", "ratings.dat")
    assert (len(tl.load("ml-10m")), server.n_requests) == (1, 0)
    write(tmp_path / place, "1::2::3::881250949\n1::3::4", "ratings.dat")
    with pytest.raises(ValueError, match=r"ratings\.dat, row 2"):
        tl.load("ml-10m")
