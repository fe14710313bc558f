"""Choosing rows, dropping those without a user, and keeping extra columns."""

import numpy as np
import pandas as pd
import pytest
import yaml

import tarslib as tl
from tests.data.files import frame, load

SHOP = """customer,sku,date,event,Quantity,Shop
c1,tea,2024-03-01,purchase,2,007
c1,jam,never,view,,007
,tea,2024-03-02,Purchase,1,008
c1,tea,2024-03-04,purchase,-2,008
c2,jam,2024-03-05,purchase,6,009
"""


def test_options_in_yaml_choose_rows_and_count_what_went(tmp_path):
    options = '{where: {event: purchase, quantity: "> 0"}, anonymous: drop, keep_columns: [Quantity, Shop]}'
    data = load(tmp_path, SHOP, **yaml.safe_load(options))
    assert data.interactions.drop(columns="time").to_dict("list") == {
        "user": ["c1", "c2"],
        "item": ["tea", "jam"],
        "Quantity": [2, 6],
        "Shop": ["007", "009"],
    }
    assert {name: n for name, n in data.summary().items() if "dropped" in name} == {
        "rows dropped where event is not 'purchase'": 1,
        "rows dropped where Quantity is not '> 0'": 1,
        "rows dropped without a user": 1,
    }


@pytest.mark.parametrize(
    ("condition", "items"),
    [
        (2, ["b"]),
        ([0, 5], ["a", "c"]),
        (">= 2", ["b", "c"]),
        ("> 0 and < 5", ["b"]),
        ("!= 2", ["a", "c", "d"]),
        (None, ["a", "b", "c", "d"]),
    ],
)
def test_conditions_mean_the_same_for_a_frame_and_a_file(tmp_path, condition, items):
    log = frame(item=list("abcd"), n=[0, 2, 5, np.nan])
    options = {"where": {"n": condition}}
    for data in (tl.Dataset(log, **options), load(tmp_path, log.to_csv(), **options)):
        assert data.interactions["item"].tolist() == items


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"event": "puchase"}}, r"no such value. It has \['Purchase', 'purchase', 'view'\]"),
        ({"where": {"event": "> 0"}}, "'purchase' is not a finite number"),
        ({"where": {"Quantity": "> none"}}, "compares with a number"),
        ({"where": {"Quantity": "> 99"}}, "No row of log.csv is left"),
        ({"where": "Quantity > 0"}, "must be a mapping"),
        ({"keep_columns": ["Price"]}, "keep_columns needs one column called 'Price'"),
        ({"anonymous": True}, "Choose from: drop, keep"),
        ({}, "row 4, column 'customer': an empty cell .* anonymous='drop'"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, SHOP, **options)


@pytest.mark.parametrize(
    "nobody", ["NA", "null", "None", "NaN", "\\N", "Guest", "(not set)", "[deleted]", "-1"]
)
def test_a_placeholder_is_no_user(tmp_path, nobody):
    log = frame(user=["7", nobody]).to_csv()
    with pytest.raises(ValueError, match=r"row 3, column 'user'.*anonymous='drop'"):
        load(tmp_path, log)
    assert load(tmp_path, log, anonymous="drop").users.tolist() == [7]
    assert len(load(tmp_path, log, anonymous="keep").users) == 2


def test_real_users_are_not_taken_for_placeholders():
    users = ["Nan", "guest_17", "0", "nullable"]
    assert len(tl.Dataset(frame(user=users, item=1), anonymous="drop")) == 4


def test_extra_columns_break_ties_and_are_in_the_fingerprint():
    log = frame(item=1, n=[3, np.nan, 1, 1], shop=["a", "a", "b", None])
    orders = ([0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1])
    versions = [tl.Dataset(log.iloc[order], keep_columns=["n", "shop"]) for order in orders]
    assert len({data.latest().fingerprint() for data in versions}) == 1
    assert len({data.fingerprint() for data in versions}) == 1
    assert tl.Dataset(log.assign(n=2), keep_columns=["n", "shop"]).fingerprint() != versions[0].fingerprint()


def test_extra_columns_reach_every_fold_and_change_no_score(data):
    rows = data.interactions.replace({"user": {data.users[0]: "guest"}})
    # Some of these names are also those of columns that an evaluation makes.
    extras = {"quantity": -1 - np.arange(len(rows)), "code": "x", "rank": 1, "score": 0.5, "fold": "y"}
    plain = tl.Dataset(rows, anonymous="keep")
    options = {"anonymous": "keep", "where": {"quantity": None}, "keep_columns": list(extras)}
    wide = tl.Dataset(rows.assign(**extras), **options)
    middle = rows["time"].quantile(0.7)

    def folds_of(log):
        folds = tl.splits.cutoff(log, middle)
        return [*folds, *tl.splits.leave_last_out(log), *tl.splits.time_ignorant(folds)]

    for narrow_fold, fold in zip(folds_of(plain), folds_of(wide), strict=True):
        assert fold.train.extra_columns == fold.test.extra_columns == list(extras)
        tables = [
            tl.evaluate(tl.models.Popularity(), one, ["ndcg@5", "rmse"]).table()
            for one in (narrow_fold, fold)
        ]
        pd.testing.assert_frame_equal(*tables)
    assert tl.check_time_travel(tl.models.Popularity(), wide, middle).passed


def test_extra_columns_take_the_decimal_mark_of_the_ratings(tmp_path):
    log = frame(rating=["4,5", "3"], grams=["1.200", "7"]).to_csv(sep="\t")
    assert load(tmp_path, log, keep_columns="grams").interactions["grams"].tolist() == [1200, 7]
