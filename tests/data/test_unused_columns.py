"""A column that changes what the log means is used or is an error; any other is left out."""

import pytest

import tarslib as tl
from tests.data.files import frame


@pytest.mark.parametrize("name", ["star_rating", "My Rating", "review/score"])
def test_usual_names_of_ratings_are_used(name):
    assert tl.Dataset(frame(**{name: [1, 5]})).interactions["rating"].tolist() == [1, 5]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Rating (1-10)", [1, 9, 9, 2]),
        ("starsGiven", ["★", "★★★", "★", "★"]),
        ("Bewertung", [1, 5, 5, 2]),
        ("grade", [1, 9, 9, 2]),
        ("liked", [True, False, True, True]),
        ("r", [1, 5, 5, 3.5]),
    ],
)
def test_other_ratings_are_never_dropped_silently(name, values):
    log = frame(item=range(4), **{name: values})
    with pytest.raises(ValueError, match="seems to hold ratings"):
        tl.Dataset(log)
    assert not tl.Dataset(log, columns={"rating": None}).has_ratings


@pytest.mark.parametrize(
    "other", [["2023-05-01", None], ["01/05/2023", "02/05/2023"], [1682899200, 1682899201]]
)
def test_a_second_time_needs_a_choice(other):
    log = frame(seen_on=other).rename(columns={"time": "date"})
    with pytest.raises(ValueError, match=r"\['date', 'seen_on'\] hold different times"):
        tl.Dataset(log)
    assert tl.Dataset(log, columns={"time": "date"}).start.year == 2024


@pytest.mark.parametrize(
    ("name", "values", "condition"),
    [
        ("event_type", ["a", "b"], "a"),
        ("Order status", ["shipped", "cancelled"], "!= cancelled"),
        ("what", ["buy", "view"], ["buy"]),
        ("is_return", [False, True], False),
        ("Qty", [2, -2], "> 0"),
        ("order_amount", ["9,50", "-9,50"], "> 0"),
    ],
)
def test_views_and_returns_need_a_choice(name, values, condition):
    log = frame(**{name: values})
    with pytest.raises(ValueError, match=f"where=.'{name}'"):
        tl.Dataset(log)
    assert tl.Dataset(log, where={name: condition}).interactions["item"].tolist() == [1]
    assert len(tl.Dataset(log, where={name: None})) == 2


def test_harmless_columns_are_left_out():
    harmless = {
        "timestamp": [1706659500, 1706794200, 1706794201, 1706794202],
        "date": ["30/01/2024", "01/02/2024", "01/02/2024", "01/02/2024"],
        "signup_date": "2020-01-01",
        "ship_date": "2024-03-01",
        "month": "2024-01-01",
        "discount_amount": [0, -2.5, 0, 0],
        "n_items": [1, 5, 3, 1],
        "watch_time": [35, 3600, 1, 2],
        "average_rating": 4.2,
        "operating_system": "Linux",
        "quantity": [1, 5, 3, 1],
        "event": "purchase",
        "device_type": ["phone", "tv", "tv", "tv"],
        "note": ["gift", "", "2nd copy", ""],
    }
    data = tl.Dataset(frame(item=range(4), **harmless).drop(columns="time"))
    assert list(data.interactions) == ["user", "item", "time"]


def test_frames_for_a_fold_an_audit_or_a_history_are_taken_as_chosen():
    times = ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"]
    log = frame(item=range(4), user="ann", time=times, event=["view", "buy"] * 2, quantity=[1, -1] * 2)
    fold = tl.Fold(log[:2], log[2:])
    assert (len(fold.train), len(fold.test)) == (2, 2)
    assert tl.audit(log[:2], log[2:]).verdict == "clean"
    model = tl.models.Popularity().fit(fold.train, fold.now)
    assert model.recommend("ann", history=log, items=range(5))["item"].tolist() == [4]
