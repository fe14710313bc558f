"""Which column is which."""

import pandas as pd
import pytest

import tarslib as tl
from tests.data.files import ITEMS, LOG, assert_has_the_items, assert_is_the_log, frame, load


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
