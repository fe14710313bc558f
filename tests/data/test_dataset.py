"""The Dataset's order and its steps."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tarslib as tl
from tests.logs import day, log_of

IDS = st.sampled_from([1, 2, 10, 11])
NANOSECONDS = st.sampled_from([0, 10**9, -(10**18), 9 * 10**18, 9 * 10**18 + 1])


@given(st.lists(st.tuples(IDS, IDS, NANOSECONDS, st.sampled_from([-1.0, 0.5, 3.0])), min_size=1))
def test_rows_are_in_order_of_time_item_user_and_rating(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "time", "rating"])
    ordered = tl.Dataset(frame, time_format="ns").interactions.astype({"time": "int64"})
    expected = sorted(rows, key=lambda row: (row[2], str(row[1]), str(row[0]), row[3]))
    assert list(ordered.itertuples(index=False, name=None)) == expected


def test_steps():
    data = log_of([("a", 1, 0, 2.0), ("a", 1, 5, 4.0), ("b", 2, 3, 1.0)])
    assert data.before(day(3)).interactions["rating"].tolist() == [2]
    assert data.latest().interactions["rating"].tolist() == [1, 4]
    active = data.keep_active_users(2)
    assert (active.users.tolist(), len(active.hindsight), data.hindsight) == (["a"], 1, ())
    with pytest.raises(ValueError, match="No user"):
        data.keep_active_users(3)


def test_the_fingerprint_sees_every_value():
    def fingerprint(rating, genre):
        return log_of([("a", 1, 0, rating)], pd.DataFrame({"item": [1], "genres": [genre]})).fingerprint()

    assert len({fingerprint(1, "x"), fingerprint(1, "x"), fingerprint(2, "x"), fingerprint(1, "y")}) == 3


def test_a_name_shows_as_text(data):
    data.name = "<b>mine"
    assert "&lt;b&gt;mine" in data._repr_html_()


def test_only_the_items_of_a_given_table_are_listed():
    log = pd.DataFrame({"user": "ann", "item": [1, 2], "time": ["2024-01-01", "2024-01-02"]})
    table = pd.DataFrame({"item": [2, 3], "title": ["Two", "Three"]})
    assert tl.Dataset(log).listed_items.tolist() == []
    assert tl.Dataset(log.assign(title=["One", "Two"])).listed_items.tolist() == []
    assert tl.Dataset(log, table).listed_items.tolist() == [2, 3]
    assert tl.Dataset(log, table).before("2024-01-02").listed_items.tolist() == [2, 3]


def test_passing_an_item_table_on_does_not_list_the_items_known_only_from_rows():
    log = pd.DataFrame({"user": "ann", "item": [1, 2], "time": ["2024-01-01", "2024-01-02"]})
    other = tl.Dataset(log, pd.DataFrame({"item": [1, 3], "title": ["One", "Three"]}))
    assert tl.Dataset(log[:1], other.items).listed_items.tolist() == [1, 3]
    assert tl.Dataset(log[:1], other.items.reset_index()).listed_items.tolist() == [1, 3]
    assert tl.Dataset(log[:1], tl.Dataset(log).items).listed_items.tolist() == []
