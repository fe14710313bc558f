import datetime as dt

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tarslib.core.cache import fingerprint, remember
from tarslib.core.checks import NotApplicable, check_memory, check_number
from tarslib.core.display import facts_html
from tarslib.core.ids import encode, locate
from tarslib.core.times import as_time, in_days, show_days


@pytest.mark.parametrize("value", ["2024-03-01", "2024-03-01T02:00+02:00", dt.date(2024, 3, 1)])
def test_moments_become_utc(value):
    assert as_time(value) == pd.Timestamp("2024-03-01", tz="UTC")


@pytest.mark.parametrize("value", [20240301, "20240301", "01/03/2024", "", None, "now", "today", 1.5])
def test_ambiguous_moments_are_refused(value):
    with pytest.raises(ValueError, match="must be a date"):
        as_time(value)


def test_durations_need_a_unit():
    assert [in_days(value) for value in ("36 hours", "1 year", dt.timedelta(days=2))] == [1.5, 365.25, 2]
    for value in (30, "30", "0 days", "-1 days", "soon"):
        with pytest.raises(ValueError, match="duration"):
            in_days(value)


@given(st.floats(1e-6, 1e5))
def test_a_shown_duration_reads_back(days):
    assert in_days(show_days(days)) == pytest.approx(days, rel=0.006)


def test_ids_are_coded_in_text_order():
    codes, ids = encode(pd.Series([9, 10, 9, 2]))
    assert (codes.tolist(), ids.tolist()) == ([2, 0, 2, 1], [10, 2, 9])


@pytest.mark.parametrize(("given_id", "known"), [("7", [7]), (7, ["007"]), ("a ", ["a"]), ("7.0", [7])])
def test_an_id_that_misses_by_type_or_padding_is_an_error(given_id, known):
    with pytest.raises(ValueError, match="type or padding"):
        locate([given_id], pd.Index(known), "user")


def test_ids_that_only_look_alike_stay_apart():
    assert locate(["007", "7", "70"], pd.Index(["7", "007"]), "user").tolist() == [1, 0, -1]


@pytest.mark.parametrize("value", [0, 1.5, True, "3", float("nan"), None])
def test_bad_numbers_are_named(value):
    with pytest.raises(ValueError, match="k must be a whole number, at least 1"):
        check_number("k", value, 1, whole=True)


def test_a_request_too_large_gives_its_size():
    with pytest.raises(NotApplicable, match=r"353\.3 GB.*Use less"):
        check_memory(8 * 210_137**2, "A square", "Use less.")


def test_the_cache_computes_each_key_once(monkeypatch, tmp_path):
    monkeypatch.setenv("TARSLIB_CACHE", str(tmp_path))
    answers = iter(range(9))
    assert [remember(key, lambda: next(answers)) for key in "aba"] == [0, 1, 0]


def test_fingerprints_see_values_labels_and_types():
    table = pd.DataFrame({"a": [1, 2]})
    others = [table + 1, table.astype(str), table.rename(columns={"a": "b"}), table.set_axis([5, 6])]
    assert len({fingerprint(own) for own in [table, table.copy(), *others]}) == 5


def test_users_text_is_escaped():
    assert "<script>" not in facts_html("<script>", {"<script>": "<script>"})
