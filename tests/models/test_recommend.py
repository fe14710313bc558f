"""The options of `recommend`."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tests.logs import day, log_of, small_frames

ROWS = [(1, "a", 0), (2, "a", 0), (3, "a", 0), (2, "b", 1), (3, "b", 1), (3, "c", 2)]


@pytest.fixture
def model():
    return tl.models.Popularity().fit(log_of(ROWS), day(10))


def items_for(model, user, **options):
    return "".join(model.recommend([user], **options)["item"])


def test_history_hides_what_the_user_took_before_the_time(model):
    history = log_of([(1, "b", 11), (1, "c", 13), (2, "c", 11)]).interactions
    assert items_for(model, 1, history=history) == ""
    assert items_for(model, 1, history=history, time=day(13)) == "c"
    assert items_for(model, 1, history=history, time=day(11)) == "bc"
    assert items_for(model, 1, history=history.iloc[:0]) == "bc"


def test_users_who_are_only_in_the_history_get_lists_too(model):
    lists = model.recommend(history=log_of([(4, "a", 11)]))
    assert lists.groupby("user")["item"].sum().to_dict() == {1: "bc", 2: "c", 4: "bc"}


def test_training_rows_in_the_history_do_not_count_twice():
    class Counter:
        def fit(self, train, now):
            pass

        def score_items(self, users, items, time):
            return [[0] * len(items)] * len(users)

        def score_user(self, user, items, time, history):
            return [len(history)] * len(items)

    model = tl.models.Adapter(Counter()).fit(log_of(ROWS), day(10))
    lists = model.recommend([2, 3], n=1, history=log_of([*ROWS, (3, "a", 11)]), repeats=True)
    assert lists["score"].tolist() == [0, 1]


def test_repeats_follow_the_training_rows_unless_they_are_chosen(model):
    assert items_for(model, 2) == "c"
    assert items_for(model, 2, repeats=True) == "abc"
    twice_in_a_day = tl.models.Popularity().fit(log_of([*ROWS, (2, "a", 0.5)]), day(10))
    assert items_for(twice_in_a_day, 2) == "c"
    shop = tl.models.Popularity().fit(log_of([*ROWS, (2, "a", 5)]), day(10))
    assert items_for(shop, 2) == "abc"
    assert items_for(shop, 2, repeats=False) == "c"


def test_only_the_allowed_items_are_offered(model):
    assert items_for(model, 1, items=["z", "c", "a", "c"]) == "cz"


def test_an_item_is_offered_once_it_is_released():
    items = pd.DataFrame({"item": list("abcd"), "released": day([0, 0, 0, 20])})
    model = tl.models.Popularity().fit(tl.Dataset(log_of(ROWS).interactions, items), day(10))
    assert items_for(model, 3) == ""
    assert items_for(model, 3, time=day(20)) == "d"


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"time": day(9)}, "before now"),
        ({"items": []}, "items is empty"),
        ({"repeats": "no"}, "repeats"),
        ({"history": pd.DataFrame({"user": ["1"], "item": "b", "time": day(11)})}, "type or padding"),
    ],
)
def test_requests_that_cannot_be_right_are_refused(model, options, problem):
    with pytest.raises(ValueError, match=problem):
        model.recommend([1], **options)


def test_rows_without_a_time_are_predicted_after_the_history():
    log = tl.Dataset(small_frames()[0])
    model = tl.models.Bias().fit(log.before(day(300)), day(300))
    lists = model.recommend(1, n=3, history=log)
    np.testing.assert_allclose(model.predict(lists[["user", "item"]], history=log), lists["score"])


def test_a_mask_or_a_table_is_not_taken_for_ids(data):
    model = tl.models.Popularity().fit(data, data.end)
    for items in (data.items.index > 5, data.items):
        with pytest.raises(ValueError, match="Expected ids"):
            model.recommend(items=items)
