"""Every kind of file, archive and folder gives the same two tables."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import tarslib as tl
from tests.data.files import ITEMS, LOG, assert_has_the_items, assert_is_the_log, utc, write


def frames():
    log, items = pd.read_csv(io.StringIO(LOG)), pd.read_csv(io.StringIO(ITEMS))
    return log.astype({"time": "datetime64[s]"}), items.astype({"released": "datetime64[s]"})


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


WRITERS = {
    "parquet": lambda frame, path: frame.set_index("item").to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso", indent=2),
    "jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "CSV": lambda frame, path: frame.to_csv(path),
    "csv.zip": lambda frame, path: frame.to_csv(path),
    "csv.tar.gz": lambda frame, path: frame.to_csv(path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_formats(tmp_path, ending):
    paths = tmp_path / f"log.{ending}", tmp_path / f"items.{ending}"
    for frame, path in zip(frames(), paths, strict=True):
        WRITERS[ending](frame, path)
    data = tl.load(*paths)
    assert_is_the_log(data)
    assert_has_the_items(data)
    assert data.name == f"log.{ending}"


@pytest.mark.parametrize(
    ("ending", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_compression(tmp_path, ending, pack):
    assert_is_the_log(tl.load(write(tmp_path, pack(LOG.encode()), f"log.csv.{ending}")))
    with pytest.raises(ValueError, match=f"cut.csv.{ending} is damaged"):
        tl.load(write(tmp_path, pack(LOG.encode())[:-15], f"cut.csv.{ending}"))


def test_one_workbook_may_hold_both_tables(tmp_path):
    log, items = frames()
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        items.to_excel(book, sheet_name="Films")
        log.to_excel(book, sheet_name="January")
    assert_has_the_items(data := tl.load(path, items=path))
    assert_is_the_log(data)
    with pd.ExcelWriter(path, mode="a") as book:
        log.to_excel(book, sheet_name="February")
    with pytest.raises(ValueError, match=r"'January' and .*'February'"):
        tl.load(path)


def test_excel_errors_point_to_the_sheets_row(tmp_path):
    log = frames()[0]
    log.assign(item=[1, 1234567890123456789, 3]).to_excel(path := tmp_path / "log.xlsx", startrow=1)
    with pytest.raises(ValueError, match=r"log.xlsx, row 4, column 'item'.*lost digits"):
        tl.load(path)


def test_json_keeps_long_ids_and_lists(tmp_path):
    ids = [2**63 + 1, 2**63 + 2]
    rows = "\n".join(json.dumps({"user": "7", "item": item, "time": 1706695200}) for item in ids)
    items = json.dumps({"item": ids[0], "tags": ["a, b", "c"]})
    data = tl.load(write(tmp_path, rows, "log.jsonl"), write(tmp_path, items, "items.jsonl"))
    assert data.users.tolist() == ["7"]
    assert data.items["keywords"].to_dict() == {str(ids[0]): ("a, b", "c"), str(ids[1]): ()}


FLAGS = "|0|1" + "|0" * 16 + "|1"
LAYOUTS = {
    "100k": {"u.data": "7\t1\t4\t881250949\n", "u.item": f'1|"Cité" (1995)|01-Jan-1995||url{FLAGS}\n'},
    "1m": {"ratings.dat": "7::1::4::881250949\n", "movies.dat": '1::"Cité" (1995)::Action|Western\n'},
    "25m": {
        "ratings.csv": "userId,movieId,rating,timestamp\n7,1,4.0,881250949\n",
        "movies.csv": 'movieId,title,genres\n1,"""Cité"" (1995)",Action|Western\n',
        "tags.csv": "userId,movieId,tag,timestamp\n7,1,fun,881250949\n",
    },
    "RecBole": {
        "ml.inter": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n7\t1\t4\t881250949\n",
        "ml.item": "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n"
        '1\t"Cité" (1995)\t1995\tAction Western\n',
    },
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("packing", ["folder", "zip"])
@pytest.mark.parametrize(("layout", "encoding"), [*((name, "utf-8") for name in LAYOUTS), ("1m", "latin-1")])
def test_layouts(tmp_path, layout, encoding, packing):
    files = {f"inner/{name}": text.encode(encoding) for name, text in LAYOUTS[layout].items()}
    files |= {"__MACOSX/._ratings.csv": b"\0", "inner/README.txt": b"Hello"}
    for name, content in files.items():
        write(tmp_path / "set", content, name)
    data = tl.load(tmp_path / "set" if packing == "folder" else zipped(tmp_path / "set.zip", files))
    assert data.interactions.to_numpy().tolist() == [[7, 1, *utc("1997-12-04 15:55:49"), 4.0]]
    assert data.items.to_numpy().tolist() == [['"Cité" (1995)', ("Action", "Western"), *utc("1995")]]


def test_archives_write_nothing(tmp_path):
    folder = tmp_path / "inner"
    folder.mkdir()
    assert_is_the_log(tl.load(zipped(folder / "log.zip", {"../escaped.csv": LOG})))
    with tarfile.open(folder / "log.tar", "w") as archive:
        archive.add(source := write(tmp_path, LOG), "../escaped.csv")
    source.unlink()
    assert_is_the_log(tl.load(folder / "log.tar"))
    assert {path.name for path in tmp_path.rglob("*")} == {"inner", "log.zip", "log.tar"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.xlsx", LOG, "log.xlsx is damaged"),
        ("log.parquet", LOG, "log.parquet is damaged"),
        ("log.zip", LOG, "log.zip is damaged"),
        ("log.xls", LOG, "Save it as .xlsx"),
        ("log.json", "[]", "log.json has no"),
        ("log.jsonl", '{"user": 1}\n\n{"user": }', "log.jsonl, row 3: .* not valid JSON"),
        ("log.jsonl", '{"user": 1}\n2', "log.jsonl, row 2: '2' is not a JSON object"),
        ("log.jsonl", '{"user":1,"item":1,"time":1e9}\n{"item":1,"time":1e9}', "row 2, column 'user'"),
        ("log.dat", "1::2::881250949", "no header, and 3 columns"),
        ("ratings.dat", "1::2::3::881250949\n1::3::x::881250949", "ratings.dat, row 2, column 'rating'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        tl.load(write(tmp_path, content, name))


def test_a_bad_source_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        tl.load(tmp_path / "absent.csv")
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        tl.load(write(tmp_path, LOG), items=tmp_path / "absent.csv")
    with pytest.raises(FileNotFoundError, match="Did you mean 'ml-1m'"):
        tl.load("ML-1M")
    with pytest.raises(ValueError, match=r"use tl\.Dataset"):
        tl.load(frames()[0])
    with pytest.raises(ValueError, match="sep= does not apply"):
        tl.load("synthetic-library", sep=";")
    write(tmp_path, LOG, "other.csv")
    with pytest.raises(ValueError, match=r"holds log\.csv, other\.csv"):
        tl.load(tmp_path)
    with pytest.raises(ValueError, match=r"holds ratings\.csv, ratings\.csv"):
        tl.load(zipped(tmp_path / "two.zip", {"a/ratings.csv": LOG, "b/ratings.csv": LOG}))


def test_json_by_columns_is_refused_with_the_remedy(tmp_path):
    pd.DataFrame({"user": [1], "item": [2], "time": [3]}).to_json(tmp_path / "log.json")
    with pytest.raises(ValueError, match="orient='records'"):
        tl.load(tmp_path / "log.json")


def test_spaces_after_the_last_genre_flag_do_not_lose_it(tmp_path):
    (tmp_path / "u.data").write_text("7\t1\t4\t881250949\n")
    (tmp_path / "u.item").write_text(f"1|Heat (1995)|01-Jan-1995||url{FLAGS}  \n")
    assert tl.load(tmp_path).items.loc[1, "categories"] == ("Action", "Western")
