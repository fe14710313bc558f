"""The real data sets, and the two special layouts on small made-up files."""

import gzip
import os
import tarfile
from pathlib import Path

import pytest

import tarslib as tl
from tarslib.data import hepth
from tests.data.files import utc, write


def sizes(data):
    return len(data), len(data.users), data.interactions["item"].nunique(), len(data.items)


def test_the_bundled_sample():
    data = tl.load("movielens-sample")
    assert sizes(data) == (100_004, 671, 9_066, 9_066)
    assert data.items.loc[73].tolist() == ["Misérables, Les (1995)", ("Drama", "War"), *utc("1995")]


@pytest.mark.parametrize(
    ("name", "expected", "item", "title"),
    [
        ("ml-100k", (100_000, 943, 1_682, 1_682), 543, "Misérables, Les (1995)"),
        ("ml-1m", (1_000_209, 6_040, 3_706, 3_883), 73, "Misérables, Les (1995)"),
        ("ml-latest-small", (100_836, 610, 9_724, 9_742), 73, "Misérables, Les (1995)"),
    ],
)
def test_real_movielens(real_data, name, expected, item, title):
    data = real_data(name)
    assert sizes(data) == expected
    assert data.items.loc[item, "title"] == title
    assert "Drama" in data.items.loc[item, "categories"]


def test_the_bundled_hepth():
    data = tl.load("hep-th")
    assert sizes(data) == (395_989, 7_189, 21_392, 29_555)
    assert (data.items.loc[data.interactions["item"], "released"].array < data.interactions["time"]).all()
    assert (data.items[["title", "text"]] != "").all(axis=None)


def test_the_bundled_hepth_is_what_the_reader_makes_of_the_publishers_files():
    folder = Path(os.environ.get("TARSLIB_DATA", "")) / "hep-th"
    if not (folder / hepth.ABSTRACTS).is_file():
        pytest.skip("the publisher's files of hep-th are not under TARSLIB_DATA")
    assert tl.load(folder).fingerprint() == tl.load("hep-th").fingerprint()


def test_the_pooled_ratings_hold_each_person_once():
    data = tl.load("movielens-pooled")
    rows = data.interactions
    assert sizes(data)[:3] == (258_754, 1_763, 10_913)
    assert data.end < utc("2015-03-31")[0]
    assert data.items.loc[73, "title"] == "Misérables, Les (1995)"
    assert not rows.duplicated(["item", "time"]).any()


def test_only_a_publishers_own_catalogue_counts_as_listed():
    assert tl.load("movielens-pooled").listed_items.empty
    groceries = tl.load("groceries")
    assert sizes(groceries)[:3] == (195_056, 308, 30_144)
    assert len(groceries.listed_items) == 92_331
    assert groceries.items.loc[981760, "title"] == "Eggs - x-large, 1 dz (eggs)"


PAPERS = {
    "9912001": ("Wed, 1 Dec 99 10:00:00 -0500   (9kb)", r"Jos\'e Garc\'{\i}a (Madrid, Spain (EU))"),
    "0001001": ("soon", "A. Lee, Jr. and\n  B.Roy"),
    "0002001": ("Tue, 1 Feb 2000 12:00:00 GMT", "Ann Lee, J. Garcia"),
    "0003001": ("Mon, 1 Jan 1990 12:00:00 GMT", "C. Wu"),
}
CITED = "# From\tTo\n1001\t9912001\n1001\t3001\n2001\t9912001\n2001\t1001\n"


@pytest.fixture
def hepth_folder(tmp_path):
    write(tmp_path / "set", gzip.compress(CITED.encode()), hepth.CITATIONS)
    with tarfile.open(tmp_path / "set" / hepth.ABSTRACTS, "w:gz") as archive:
        for paper, (date, authors) in PAPERS.items():
            header = f"Date: {date}\nDate (revised): 1 Jan 2003\n\nTitle: On $x$\n  again\nAuthors: {authors}"
            record = f"---\n\\\\\nPaper: hep-th/{paper}\n{header}\n\\\\\n  We show\nthis.\n\\\\\n"
            archive.add(write(tmp_path, record, "record"), f"any/{paper}.abs")
    return tmp_path / "set"


def test_hepth_keeps_first_citations_of_other_peoples_earlier_papers(hepth_folder):
    data = tl.load(hepth_folder)
    dates = utc("1999-12-01 15:00", "2000-01-15", "2000-02-01 12:00", "2000-03-15")
    assert data.items.loc[list(PAPERS)].to_numpy().tolist() == [
        ["On $x$ again", "We show this.", d] for d in dates
    ]
    lee_roy_garcia = [["9912001", dates[1]], ["9912001", dates[1]], ["0001001", dates[2]]]
    assert data.interactions[["item", "time"]].to_numpy().tolist() == lee_roy_garcia
    assert data.users.tolist() == [1, 2, 3]


def test_hepth_is_parsed_once_for_each_content(hepth_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TARSLIB_CACHE", str(tmp_path / "cache"))
    expected = tl.load(hepth_folder).fingerprint()
    with monkeypatch.context() as patch:
        patch.delattr(hepth, "_papers")
        assert tl.load(hepth_folder).fingerprint() == expected
    write(hepth_folder, gzip.compress(b"<html>"), hepth.CITATIONS)
    with pytest.raises(ValueError, match=r"cit-HepTh\.txt\.gz is damaged"):
        tl.load(hepth_folder)
