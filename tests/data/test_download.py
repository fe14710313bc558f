"""Downloads, from a server that the test starts on this machine."""

import hashlib
import io
import os
import stat
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tarslib as tl
from tarslib.data.download import DOWNLOADS, fetch
from tests.data.files import write


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"set/{name}", text)
    return content.getvalue()


ARCHIVE = zipped(
    {
        "ratings.csv": "userId,movieId,rating,timestamp\n1,7,4.5,964982703\n2,7,3.0,964982931\n",
        "movies.csv": "movieId,title,genres\n7,Rain (1995),Drama\n",
    }
)
PAGE = b"<html>Please sign in to this network.</html>"
# Each answer is a status, the length that it announces, and the content that it then sends.
GOOD = (200, len(ARCHIVE), ARCHIVE)
NO_FILE = {"not found": (404, 0, b""), "broken transfer": (200, len(ARCHIVE), ARCHIVE[:50])}
WRONG_FILE = {
    name: (200, len(content), content)
    for name, content in {
        "web page": PAGE,
        "empty": b"",
        "other zip": zipped({"notes.txt": "Moved."}),
        "changed byte": ARCHIVE.replace(b"4.5", b"1.5"),
    }.items()
}
FAILURES = NO_FILE | WRONG_FILE
pinned_or_not = pytest.mark.parametrize("name", ["ml-32m", "ml-latest-small"])


class Sites(BaseHTTPRequestHandler):
    def do_GET(self):
        site = int(self.path.split("/")[1])
        self.server.asked.append(site)
        status, length, content = self.server.answers[site]
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Stands in for every site: the publisher's is number 0, and the copy is number 1."""
    with HTTPServer(("127.0.0.1", 0), Sites) as server:
        server.asked = []
        server.answers = [GOOD, GOOD]

        def served_here(download):
            sites = [f"http://127.0.0.1:{server.server_port}/{n}" for n in range(len(download.sites))]
            checksum = download.checksum and hashlib.new(download.algorithm, ARCHIVE).hexdigest()
            return replace(download, sites=sites, checksum=checksum)

        for name, downloads in DOWNLOADS.items():
            monkeypatch.setitem(DOWNLOADS, name, [served_here(download) for download in downloads])
        monkeypatch.setenv("TARSLIB_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", [name for name in DOWNLOADS if name.startswith("ml-")])
def test_a_set_is_downloaded_once_from_its_publisher(server, tmp_path, name):
    assert tl.load(name).name == name
    assert tl.load(name).interactions["rating"].tolist() == [4.5, 3.0]
    assert server.asked == [0]
    assert names_in(tmp_path / name) == [f"{name}.zip"]


def test_both_sources_of_hepth_are_downloaded_once(server):
    folder = fetch("hep-th")
    assert fetch("hep-th") == folder
    assert names_in(folder) == ["cit-HepTh-abstracts.tar.gz", "cit-HepTh.txt.gz"]
    assert server.asked == [0, 0]


@pinned_or_not
@pytest.mark.parametrize("failure", FAILURES)
def test_the_copy_is_tried_when_the_publisher_fails(server, tmp_path, name, failure):
    server.answers = [FAILURES[failure], GOOD]
    assert len(tl.load(name)) == 2
    assert server.asked == [0, 1]
    assert (tmp_path / name / f"{name}.zip").read_bytes() == ARCHIVE


@pinned_or_not
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(server, tmp_path, name, failure):
    server.answers = [FAILURES[failure]] * 2
    expected = FileNotFoundError if failure in NO_FILE else ValueError
    with pytest.raises(expected, match=rf"(?s)/0/{name}\.zip: .*/1/{name}\.zip: .*zip yourself"):
        tl.load(name)
    assert names_in(tmp_path / name) == []
    server.answers = [GOOD, GOOD]
    assert len(tl.load(name)) == 2


def test_an_intact_zip_of_other_ratings_is_refused_for_ml_32m(server):
    other = zipped({"ratings.csv": "userId,movieId,rating,timestamp\n", "movies.csv": "movieId,title\n"})
    server.answers = [NO_FILE["not found"], (200, len(other), other)]
    with pytest.raises(ValueError, match="wrong checksum"):
        tl.load("ml-32m")


def test_a_web_page_that_was_kept_as_the_archive_is_replaced(tmp_path):
    write(tmp_path / "ml-32m", PAGE, "ml-32m.zip")
    assert len(tl.load("ml-32m")) == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_a_download_follows_the_umask(umask, mode):
    original = os.umask(umask)
    try:
        path = fetch("ml-1m")
    finally:
        os.umask(original)
    assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("name", ["ml-100k", "citeulike"])
def test_with_no_network_the_error_says_where_the_files_go(server, tmp_path, name):
    server.shutdown()
    server.server_close()
    with pytest.raises(FileNotFoundError) as error:
        tl.load(name)
    assert f"in {tmp_path / name}" in str(error.value)


def test_a_data_folder_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "ml-1m").touch()  # unlike permissions, a file in the way also stops root
    with pytest.raises(FileNotFoundError, match=r"cannot write there.*TARSLIB_DATA"):
        tl.load("ml-1m")
    assert server.asked == []


@pytest.mark.parametrize("place", ["ml-10m", "ml-10M100K", "ml-10m/ml-10M100K"])
def test_the_users_own_copy_is_read_and_checked_by_content(server, tmp_path, place):
    write(tmp_path / place, "1::2::3::881250949\n", "ratings.dat")
    assert len(tl.load("ml-10m")) == 1
    write(tmp_path / place, "1::2::3::881250949\n1::3::4", "ratings.dat")
    with pytest.raises(ValueError, match=r"ratings\.dat, row 2"):
        tl.load("ml-10m")
    assert server.asked == []


@pytest.mark.parametrize("place", [".", "ml-1m"])
def test_the_users_own_zip_needs_no_checksum(server, tmp_path, place):
    write(tmp_path / place, zipped({"ratings.dat": "1::2::3::881250949\n"}), "ml-1m.zip")
    assert len(tl.load("ml-1m")) == 1
    assert server.asked == []
