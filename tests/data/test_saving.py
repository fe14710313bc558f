"""Saved tables keep their numbers and hold no formula."""

import csv

import pandas as pd
import pytest

import tarslib as tl


def cells(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [str, object, "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_text_is_never_a_formula(tmp_path, text, dtype):
    table = pd.DataFrame({text: [text]}, dtype=dtype, index=pd.Index([text], name="=name"))
    assert cells(tl.save(table, tmp_path / "t.csv")) == [["'=name", f"'{text}"], [f"'{text}"] * 2]
    assert pd.read_parquet(tl.save(table, tmp_path / "t.parquet")).to_numpy().tolist() == [[text, text]]


def test_everything_else_is_untouched(tmp_path):
    table = pd.DataFrame({"id": ["-5", "007"], "n": [-1, 2**62], "x": [-0.5, None], "t": ["a\r=b", None]})
    assert cells(tl.save(table.assign(tags=[("é", "b"), ()]), tmp_path / "new" / "t.csv"))[1:] == [
        ["-5", "-1", "-0.5", "a\r=b", "é|b"],
        ["007", str(2**62), "", "", ""],
    ]


def test_titles_go_beside_their_items(tmp_path, data):
    top = tl.models.Popularity().fit(data, now=data.end).recommend(n=2)
    saved = pd.read_csv(tl.save(top, tmp_path / "top.csv", items=data.items))
    assert list(saved.columns) == ["user", "item", "title", "score", "rank"]
    assert saved["title"].tolist() == data.items.loc[top["item"], "title"].tolist()
    assert "title" not in top


def test_a_saved_dataset_loads_again(tmp_path, data):
    for ending in ("csv", "parquet"):
        paths = (
            tl.save(data.interactions, tmp_path / f"log.{ending}"),
            tl.save(data.items, tmp_path / f"i.{ending}"),
        )
        assert tl.load(*paths).fingerprint() == data.fingerprint()


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tl.save(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
    with pytest.raises(UnicodeError):
        tl.save(pd.DataFrame({"a": ["fine", "\udc80"]}, dtype=object), path)
    assert cells(path) == [["a"], ["1"]]
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(ValueError, match=r"Unknown file type '\.xlsx'"):
        tl.save(pd.DataFrame(), tmp_path / "t.xlsx")


def test_excel_gets_its_byte_order_mark_and_intervals_stay_as_they_are(tmp_path):
    table = pd.DataFrame(
        {"título": ["Брат", "-1 to -2+A1"], "interval": ["-0.0150 to -0.0050", "-1% to +2%"]}
    )
    path = tl.save(table, tmp_path / "t.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(path).equals(table.assign(título=["Брат", "'-1 to -2+A1"]))


def test_load_takes_off_the_apostrophes_that_save_added(tmp_path):
    ids = ["-x7", "@ann", "'=a", "'tis"]
    data = tl.Dataset(pd.DataFrame({"user": ids, "item": ids, "time": "2024-01-31"}))
    assert tl.load(tl.save(data.interactions, tmp_path / "log.csv")).fingerprint() == data.fingerprint()
