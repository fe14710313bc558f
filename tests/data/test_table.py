"""Ids and numbers are read as written, or refused."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tests.data.files import LOG, frame, load, write


def log_with_ids(ids):
    return "user,item,time\n" + "".join(f"{name},{name},2024-01-{n + 1:02}\n" for n, name in enumerate(ids))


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


def test_true_numbers_among_text_ignore_the_decimal_mark():
    assert tl.Dataset(frame(rating=[1.234, "2,5"]), decimal=",").interactions["rating"].tolist() == [
        1.234,
        2.5,
    ]


def test_single_precision_ratings_are_the_numbers_written():
    assert tl.Dataset(frame(rating=np.float32([4.1, 0.3]))).interactions["rating"].tolist() == [4.1, 0.3]


@pytest.mark.parametrize(
    "ids",
    [
        *(["12", rounded] for rounded in ["4.00638E+12", "4,00638E+12", "4.00638e12", "4.01E+012", "4E+12"]),
        ["12", "1.23456789012346E+18"],
        ["4006380000000", "5012340000000"],
        ["4,006,380,000,000", "5012340000000.00"],
        ["1234567890123450000", "1234567890123470000"],
    ],
)
@pytest.mark.parametrize("role", ["user", "item"])
def test_ids_that_a_spreadsheet_rounded_are_refused(tmp_path, role, ids):
    with pytest.raises(ValueError, match=f"column '{role}'.*lost digits"):
        load(tmp_path, frame(**{role: ids}).to_csv(sep=";"))


@pytest.mark.parametrize("ids", [["4e12", "12e45678"], ["1e+05", "1.5"], ["4006381333930", "5012345678900"]])
def test_ids_that_only_look_rounded_are_kept(tmp_path, ids):
    assert set(load(tmp_path, frame(item=ids).to_csv()).items.index.astype(str)) == set(ids)


@pytest.mark.parametrize(
    ("bad", "message"), [([1, 2], "a row for each id"), ("#NAME?", "spreadsheet's error")]
)
def test_a_basket_or_a_formula_error_is_no_id(bad, message):
    with pytest.raises(ValueError, match=message):
        tl.Dataset(frame(item=["a", bad]))
