"""Times come out right, or the reader stops and names the option."""

import datetime as dt

import pandas as pd
import pytest

import tarslib as tl
from tests.data.files import load, utc

EXACT = utc("2024-01-31 00:05", "2024-02-01 13:30")
DAYS = utc("2024-01-31", "2024-02-01")


def times_of(values, **options):
    data = tl.Dataset(
        pd.DataFrame({"user": range(len(values)), "item": 1, "when": values}),
        columns={"time": "when"},
        **options,
    )
    assert data.interactions["time"].dtype == "datetime64[ns, UTC]"
    return data.interactions.sort_values("user")["time"].tolist()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        *(([1706659500 * 10**n, 1706794200 * 10**n], EXACT) for n in (0, 3, 6, 9)),
        (["1706659500000", " 1706794200000"], EXACT),
        (["1706659500.0", "1.7067942e9"], EXACT),
        ([1706659500.25], utc("2024-01-31 00:05:00.25")),
        (["1706659500000000001"], utc("2024-01-31 00:05:00.000000001")),
        ([20240131, 20240201], DAYS),
        (["202401310005", "202402011330"], EXACT),
        ([20240131000500, 20240201133000], EXACT),
        (["20240131T000500Z", "20240201T133000Z"], EXACT),
        (["2024-01-31T01:05:00+01:00", "2024-02-01 13:30"], EXACT),
        (["2024-01-31 00:05:00 UTC", "2024-02-01 08:30:00,0 -0500"], EXACT),
        (["2024/01/31", "2024/2/1"], DAYS),
        (["31/01/2024", "01/02/2024"], DAYS),
        (["31.01.2024", "01.02.2024"], DAYS),
        (["31.1.2024 0:05", "1.2.2024 13:30:00"], EXACT),
        (["1/31/24 12:05 AM", "2/1/24 1:30\u202fpm"], EXACT),
        (["31-Jan-2024", "February 1st, 2024"], DAYS),
        (["Wed, 31 Jan 2024 00:05:00 GMT", "Thu, 01 Feb 2024 14:30:00 +0100"], EXACT),
        (["02/02/2024"], utc("2024-02-02")),
        ([dt.date(2024, 1, 31), "2024-02-01"], DAYS),
        ([EXACT[0].tz_convert("Asia/Tokyo"), dt.datetime(2024, 2, 1, 13, 30)], EXACT),
        (pd.DatetimeIndex(EXACT).tz_convert("Asia/Tokyo").as_unit("s"), EXACT),
        (pd.Categorical(["2024-01-31", "2024-02-01"]), DAYS),
        (pd.array([1706659500, 1706794200], "Int64"), EXACT),
        (pd.array([day.date() for day in DAYS], "date32[pyarrow]"), DAYS),
    ],
)
def test_times_that_can_be_read_in_one_way(values, expected):
    assert times_of(values) == expected


@pytest.mark.parametrize(
    ("value", "time_format", "expected"),
    [
        ("01/02/2024", "dayfirst", "2024-02-01"),
        ("01/02/2024", "monthfirst", "2024-01-02"),
        ("24-01-31", "%y-%m-%d", "2024-01-31"),
        ("31/01/24", "dayfirst", "2024-01-31"),
        (45322.5, "excel", "2024-01-31 12:00"),
        (3, "days", "1970-01-04"),
        (0, "s", "1970-01-01"),
        (2024013110, "%Y%m%d%H", "2024-01-31 10:00"),
        (2024013110, "s", "2034-02-20 01:51:50"),
        (31012024, "%d%m%Y", "2024-01-31"),
        (2024, "%Y", "2024-01-01"),
    ],
)
def test_an_ambiguous_time_needs_the_option(value, time_format, expected):
    with pytest.raises(ValueError, match=r"row 0, column 'when'.*time_format"):
        times_of([value])
    assert times_of([value], time_format=time_format) == utc(expected)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("2024-01-31", None),
        ("2024-01-31", "2024-02-30"),
        ("2024-01-31", "now"),
        ("2024-01-31", "2024"),
        ("2024-01-31", "2024-01-31 25:00"),
        ("2024-01-31", "2024-01-31 10:00 CST"),
        ("2024-01-31", "9999-12-31"),
        ("2024-01-31", "1706659500"),
        ("31/01/2024", "01/31/2024"),
        (1706659500, 1706659500000),
        (1706659500, 0),
        (1706659500, float("inf")),
        ("1706659500", "2024-01-31"),
        ("1706659500000", "1.70666E+12"),
        (20240131, 20240231),
        (20240131, 2024111),
        (pd.Timestamp("2024-01-31"), pd.NaT),
    ],
)
def test_one_bad_time_is_pointed_out(good, bad):
    with pytest.raises(ValueError, match="The log, row 2, column 'when'"):
        times_of([good, good, bad, good])


@pytest.mark.parametrize("unit", ["excel", "s", "ns"])
def test_a_huge_number_does_not_wrap_around(unit):
    with pytest.raises(ValueError, match="too large"):
        times_of([1e30], time_format=unit)


def test_a_pattern_must_fit_every_row():
    with pytest.raises(ValueError, match=r"row 1.*'today' does not fit"):
        times_of(["31.01.2024", "today"], time_format="%d.%m.%Y")


def test_date_and_time_of_day_in_two_columns(tmp_path):
    data = load(tmp_path, "user,item,Date,Time\na,1,31.01.2024,0:05\na,2,01.02.2024,13:30")
    assert data.interactions["time"].tolist() == EXACT


def test_release_dates_may_be_years_unknown_or_ancient(tmp_path):
    with pytest.warns(UserWarning, match="1 items released before 1800"):
        data = load(tmp_path, items="item,year\n1,1995.0\n2,n/a\n3,1605\n4,2001-04-25")
    assert data.items["released"].dropna().tolist() == utc("1995", "1800", "2001-04-25")


def test_release_dates_take_the_logs_order_of_day_and_month(tmp_path):
    log, items = "user,item,time\na,1,03/04/2024 10h", "item,released\n1,01/02/2020"
    assert load(tmp_path, log, items, time_format="%d/%m/%Y %Hh").items["released"].tolist() == utc(
        "2020-02-01"
    )
    with pytest.raises(ValueError, match=r"items.csv, row 2, column 'released'.*dayfirst"):
        load(tmp_path, items=items)


@pytest.mark.parametrize("released", ["2001-04-25", "20010425", "37006"])
def test_the_logs_format_binds_release_dates_only_where_they_need_it(tmp_path, released):
    data = load(tmp_path, "user,item,time\na,1,45322", f"item,released\n1,{released}", time_format="excel")
    assert data.items["released"].tolist() == utc("2001-04-25")


@pytest.mark.parametrize("dates", [("3-Feb-48", "9-Jul-99"), ("2/23/48", "7/9/99"), ("48", "99")])
def test_a_two_digit_year_never_puts_a_release_in_the_future(tmp_path, dates):
    items = "item,released\n1,{}\n2,{}".format(*dates)
    with pytest.raises(ValueError, match=r"row 2.*1948 or 2048.*latest_year=2024"):
        load(tmp_path, items=items)
    released = load(tmp_path, items=items, latest_year=2024).items["released"]
    assert released.dropna().dt.year.tolist() == [1948, 1999]


def test_a_two_digit_release_is_checked_against_the_items_first_row(tmp_path):
    log = "user,item,time\na,1,2005-01-01\na,2,2022-01-01"
    assert load(tmp_path, log, "item,released\n2,1-Jan-21").items.loc[2, "released"].year == 2021
    with pytest.raises(ValueError, match="1921 or 2021"):
        load(tmp_path, log, "item,released\n1,1-Jan-21")


@pytest.mark.parametrize(("value", "time_format"), [("1/31/67", None), ("670131", "%y%m%d")])
def test_a_two_digit_year_never_puts_a_row_in_the_future(value, time_format):
    with pytest.raises(ValueError, match="1967 or 2067"):
        times_of([value], time_format=time_format)
    assert times_of([value], time_format=time_format, latest_year=2000) == utc("1967-01-31")
