"""Column names, ids, ratings and item descriptions."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tests.data.files import ITEMS, LOG, assert_has_the_items, assert_is_the_log, load, write


def frame(**columns):
    return pd.DataFrame({"user": "ann", "item": [1, 2], "time": "2024-01-31"} | columns)


def log_with_ids(ids):
    return "user,item,time\n" + "".join(f"{name},{name},2024-01-{n + 1:02}\n" for n, name in enumerate(ids))


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,Rating,TIMESTAMP",
        "User ID,item_id,stars,date",
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "# reviewerID,asin,overall,created_at",
    ],
)
def test_usual_names(tmp_path, header):
    assert_is_the_log(load(tmp_path, LOG.replace("user,item,rating,time", header)))


def test_columns_settles_the_rest(tmp_path):
    log = LOG.replace("user,item", "Reader,work")
    for items, name in [
        (ITEMS, "work"),
        (ITEMS.replace("item", "work"), "work"),
        (ITEMS.replace("item", "key"), ["work", "key"]),
    ]:
        data = load(tmp_path, log, items, columns={"user": "reader", "item": name})
        assert_is_the_log(data)
        assert_has_the_items(data)
    assert not load(tmp_path, columns={"rating": None}).has_ratings
    assert tl.Dataset(frame(reader="bo"), columns={"user": "reader"}).users.tolist() == ["bo"]


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("who,item,rating,time", None, r"log.csv has no user column; it has \['who'.*columns="),
        ("user,item,rating,time", {"user": "reader"}, "log.csv has no column 'reader'"),
        ("user,item,rating,time", {"title": "name"}, "log.csv has no column 'name'"),
        ("user,item,rating,time", {"reader": "user"}, "write {'user': 'reader'}"),
        ("user,item,rating,time", {"usr": "reader"}, "Did you mean 'user'"),
        ("user,item,rating,time", ["user"], "must be a mapping"),
        ("user,movie_id,book_id,time", None, "'movie_id', 'book_id'.* could be the item"),
        ("user,item,item,time", None, "could be the item"),
    ],
)
def test_unclear_columns_are_named(tmp_path, header, columns, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, LOG.replace("user,item,rating,time", header), columns=columns)


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7"],
        ["NA", "null", "nan", "None"],
        ["1e5", "100000"],
        ["1.0", "1", "+1", "-0"],
        ["9223372036854775808", "9223372036854775809"],
        ["张伟", "Иван", "٣", "e\u0301"],
        [9223372036854775807, 1234567890123456789, -3, 0],
    ],
)
def test_ids_stay_as_written(tmp_path, ids):
    items = "item,title\n" + "".join(f"{name},Title of {n}\n" for n, name in enumerate(ids))
    data = load(tmp_path, log_with_ids(ids), items, anonymous="keep")
    assert data.interactions["user"].tolist() == data.interactions["item"].tolist() == ids
    assert data.items.loc[ids, "title"].tolist() == [f"Title of {n}" for n in range(len(ids))]
    top = tl.models.Popularity().fit(data, now=data.end).recommend([ids[0]])
    assert set(top["item"]) == set(ids[1:])


def test_the_two_tables_share_one_type_of_id(tmp_path):
    data = load(tmp_path, items="item,title\n1,One\nx9,Other")
    assert data.interactions["item"].tolist() == ["1", "2", "3"]
    assert data.items["title"].to_dict() == {"1": "One", "2": "", "3": "", "x9": "Other"}
    as_text = pd.DataFrame({"title": ["One"]}, index=["1"])
    assert tl.load(write(tmp_path, LOG), as_text).items["title"].to_dict() == {1: "One", 2: "", 3: ""}


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["1", "2"], ["1", "2"]),
        ([1.0, 2.0], [1, 2]),
        ([1, "b"], ["1", "b"]),
        (pd.Categorical([" a", "b"]), ["a", "b"]),
        (np.array([1, 2**64 - 1], np.uint64), ["1", str(2**64 - 1)]),
        (["e\u0301", "é"], ["é", "é"]),
    ],
)
def test_a_frames_ids(ids, expected):
    assert tl.Dataset(frame(item=ids)).interactions["item"].tolist() == expected


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("item,title\n001,One\n2,Two", "log.csv and items.csv write their item ids differently"),
        ("item,title\n1.0,One", "type or padding"),
        ("item,title\ntt1,One", "No item of log.csv"),
        ("item,title\n1,One\n1,Uno", "items.csv, row 3, column 'item': '1' is described differently"),
        ("item,title\n1,One\n,Two", "items.csv, row 3, column 'item': an empty cell"),
        ("item,title\n", "items.csv has no rows"),
        ("key,title\n1,One", "items.csv has no item column"),
        ("item,year\n1,soon", "items.csv, row 2, column 'year': 'soon'.*'released': None"),
    ],
)
def test_a_bad_item_table_is_named(tmp_path, items, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, items=items)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("user", ["ann", None]),
        ("user", ["ann", " "]),
        ("item", [1, np.nan]),
        ("item", [1, 1e18]),
        ("item", pd.array([1, None], "Int64")),
        *(("rating", [1, bad]) for bad in (np.nan, np.inf, "inf", "n/a", "1e999", "4 stars", "1.2.3", ".")),
    ],
)
def test_a_bad_value_is_pointed_out(column, values):
    with pytest.raises(ValueError, match=f"The log, row b, column '{column}'"):
        tl.Dataset(frame(**{column: values}).set_axis(["a", "b"]))


@pytest.mark.parametrize(
    ("ratings", "decimal", "expected"),
    [
        (["1,234", "7"], ",", [1.234, 7]),
        (["1,234", "7"], ".", [1234, 7]),
        (["1.234", "7"], ",", [1234, 7]),
        (["1.234,5", "7"], ",", [1234.5, 7]),
    ],
)
def test_an_ambiguous_number_needs_the_option(tmp_path, ratings, decimal, expected):
    log = frame(rating=ratings).to_csv(sep=";")
    with pytest.raises(ValueError, match=r"row 2, column 'rating'.*decimal="):
        load(tmp_path, log)
    assert load(tmp_path, log, decimal=decimal).interactions["rating"].tolist() == expected


def test_any_scale_and_repeated_rows_are_kept():
    assert tl.Dataset(frame(rating=["-10", "2,5e2"])).interactions["rating"].tolist() == [-10, 250]
    assert tl.Dataset(frame(rating=[True, False])).interactions["rating"].tolist() == [1, 0]
    assert len(tl.Dataset(frame(item=[1, 1]))) == 2
    with pytest.raises(ValueError, match=r"'4\.5' is not a number with decimal=','"):
        tl.Dataset(frame(rating="4.5"), decimal=",")


@pytest.mark.parametrize(
    "cell", ["a b|c", "a b; c", "a b, c,", "['a b', 'c']", ["a b", "c"], np.array(["a b", "c"])]
)
def test_labels_become_tuples(cell):
    items = pd.DataFrame({"item": [1, 2], "genres": [cell, None], "abstract": np.nan, "title": [1984, 2001]})
    assert tl.Dataset(frame(), items).items.to_dict("list") == {
        "title": ["1984", "2001"],
        "text": ["", ""],
        "categories": [("a b", "c"), ()],
    }


def test_an_index_may_hold_columns_and_the_frames_are_left_alone():
    log, items = (
        frame().set_index(["user", "time"]),
        pd.DataFrame({"title": [" One ", " One "]}, index=[1, 1]),
    )
    before = log.copy(), items.copy()
    assert tl.Dataset(log, items).items["title"].to_dict() == {1: "One", 2: ""}
    assert log.equals(before[0])
    assert items.equals(before[1])
    with pytest.raises(ValueError, match="no item column"):
        tl.Dataset(log, items.reset_index(drop=True))


def test_true_numbers_among_text_ignore_the_decimal_mark():
    assert tl.Dataset(frame(rating=[1.234, "2,5"]), decimal=",").interactions["rating"].tolist() == [
        1.234,
        2.5,
    ]


def test_an_item_table_that_describes_nothing_says_so(tmp_path):
    with pytest.warns(UserWarning, match=r"items.csv: none of .*'Titel'"):
        assert load(tmp_path, items="id,doi,Titel\n1,10.1/x,Eins").items.index.tolist() == [1, 2, 3]


def test_words_may_be_lists_or_counts():
    items = pd.DataFrame({"item": [1, 2], "words": [["gene", "cell"], {"gene": 2, "cell": 1}]})
    assert tl.Dataset(frame(), items).items["words"].tolist() == ["gene cell", "gene gene cell"]


def test_a_named_index_competes_with_the_columns():
    items = pd.DataFrame({"id": [2, 1], "title": ["One", "Two"]}, pd.Index([1, 2], name="movieId"))
    data = tl.Dataset(frame(username="Ann B.", rating=[4, 5]).set_index(["user", "rating"]), items)
    assert data.items["title"].to_dict() == {1: "One", 2: "Two"}
    assert data.interactions[["user", "rating"]].to_numpy().tolist() == [["ann", 4], ["ann", 5]]


def test_row_numbers_are_the_ids_where_the_log_counts_from_zero():
    items = pd.DataFrame({"title": ["Zero", "One", "Two"]})
    assert tl.Dataset(frame(item=[0, 2]), items).items.loc[2, "title"] == "Two"
    with pytest.raises(ValueError, match="no item column"):
        tl.Dataset(frame(item=[1, 2]), items)


def test_a_frame_of_unknown_descriptions_is_not_dropped_silently():
    with pytest.warns(UserWarning, match="headline"):
        tl.Dataset(frame(), pd.DataFrame({"item": [1, 2], "headline": "News"}))


def test_single_precision_ratings_are_the_numbers_written():
    assert tl.Dataset(frame(rating=np.float32([4.1, 0.3]))).interactions["rating"].tolist() == [4.1, 0.3]


def test_only_words_are_repeated_by_their_counts():
    items = pd.DataFrame({"item": [1, 2], "text": [{"views": 3}, ""], "words": [{"gene": np.int64(2)}, ""]})
    assert tl.Dataset(frame(), items).items.loc[1].tolist() == ["{'views': 3}", "gene gene"]
    with pytest.raises(ValueError, match="whole counts"):
        tl.Dataset(frame(), items.assign(words=[{"gene": 0.5}, ""]))
