"""The linear models against naive twins, at every event of a log with baskets, repeats and new users."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import BuyAgain, DecayItemKNN, Markov, RP3beta, SequenceEASE
from tarslib.models.queries import Queries
from tests.logs import day

NOW = day(60.25)
N_SEEN = 15
ITEMS = pd.RangeIndex(N_SEEN + 2)  # the last two come only after the cutoff


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"user": rng.integers(8, size=700), "day": rng.integers(200, size=700) / 2})
    is_late = log["day"] > 60.25
    log["item"] = rng.integers(np.where(is_late, len(ITEMS), N_SEEN))
    log = log[is_late | (log["user"] > 0)]
    return log.assign(time=day(log["day"].to_numpy())).sort_values("day")


def scores_at_each_event(model, rows):
    """The model's scores, and the rows that each event's user had before it."""
    data = tl.Dataset(rows[["user", "item", "time"]], pd.DataFrame({"item": ITEMS, "title": "x"}))
    model.fit(data.before(NOW), NOW)
    newer = data.interactions[data.interactions["time"] >= NOW]
    events = newer[["user", "time"]].drop_duplicates().sort_values(["user", "time"])
    queries = Queries.of(pd.Index(events["user"]), pd.DatetimeIndex(events["time"]), newer)
    earlier = [rows[(rows["user"] == user) & (rows["time"] < time)] for user, time in events.to_numpy()]
    return model.scorer(ITEMS)(queries), earlier


def training(rows):
    return rows[rows["time"] < NOW]


def events_in(user_rows):
    return [basket["item"].tolist() for _, basket in user_rows.groupby("day")]


def as_vector(weights):
    return np.array([weights.get(item, 0.0) for item in ITEMS])


def latest_days(rows):
    return rows.groupby(["user", "item"])["day"].max().unstack().reindex(columns=ITEMS)


def faded(days, half_life):
    return (0.5 ** ((np.nanmax(days) - days) / half_life)).fillna(0).to_numpy()


def test_buy_again_counts_days_and_then_follows_popularity(rows):
    scores, earlier = scores_at_each_event(BuyAgain("10 days"), rows)
    popularity = faded(latest_days(training(rows)), 10).sum(axis=0)
    for found, user_rows in zip(scores, earlier, strict=True):
        first_of_day = user_rows.groupby(["item", user_rows["day"] // 1])["day"].min()
        counts = as_vector((0.5 ** ((user_rows["day"].max() - first_of_day) / 10)).groupby("item").sum())
        np.testing.assert_allclose(found, np.where(counts > 0, counts, popularity / popularity.sum() - 1))


def test_buy_again_settles_ties_by_popularity():
    log = tl.Dataset(pd.DataFrame({"user": [1, 1, 1, 2, 2, 3], "item": list("abccbc"), "time": day(0)}))
    assert BuyAgain().fit(log, log.end).recommend([1], repeats=True)["item"].tolist() == list("cba")


@pytest.mark.parametrize("n_events", [1, 3])
def test_markov_follows_the_last_events(rows, n_events):
    followers = defaultdict(Counter)
    for _, user_rows in training(rows).groupby("user"):
        for first, second in pairwise(events_in(user_rows)):
            for before in first:
                for after in second:
                    followers[before][after] += 1 / len(first) / len(second)
    scores, earlier = scores_at_each_event(Markov(n_events), rows)
    for found, user_rows in zip(scores, earlier, strict=True):
        expected = np.zeros(len(ITEMS))
        for steps_back, event in enumerate(events_in(user_rows)[::-1][:n_events]):
            for item in event:
                shares = as_vector(followers[item]) / (followers[item].total() or 1)
                expected += 0.5**steps_back * shares / len(event)
        np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("max_items", [6, 100])
def test_sequence_ease_is_a_ridge_regression_on_the_next_event(rows, max_items):
    def vector_of(event):
        return as_vector(Counter(event)) / np.sqrt(len(event))

    def profile_of(events):
        parts = [0.5 ** (back / 2) * vector_of(event) for back, event in enumerate(events[::-1])]
        return sum(parts, np.zeros(len(ITEMS)))

    inputs, outputs = [], []
    for _, user_rows in training(rows).groupby("user"):
        events = events_in(user_rows)
        inputs += [profile_of(events[:number]) for number in range(1, len(events))]
        outputs += [vector_of(event) for event in events[1:]]
    counts = training(rows)["item"].value_counts()
    most_used = sorted(counts.index, key=lambda item: (-counts[item], str(item)))[:max_items]
    x = np.array(inputs) * ITEMS.isin(most_used)
    y = np.array(outputs) * ITEMS.isin(most_used)
    slopes = np.linalg.solve(x.T @ x + 5 * np.eye(len(ITEMS)), x.T @ y)

    scores, earlier = scores_at_each_event(SequenceEASE(penalty=5, memory=2, max_items=max_items), rows)
    expected = [profile_of(events_in(user_rows)) @ slopes for user_rows in earlier]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def walk(weights, beta):
    popularity = weights.sum(axis=0).clip(1e-99)
    return (weights / popularity).T @ (weights / weights.sum(axis=1, keepdims=True)) / popularity**beta


def cosines(weights):
    unit = weights / np.linalg.norm(weights, axis=0).clip(1e-99)
    return unit.T @ unit * (1 - np.eye(len(ITEMS)))


@pytest.mark.parametrize(
    ("model", "matrix_of"),
    [
        (RP3beta(0.6, half_life="20 days", profile_half_life="5 days"), lambda weights: walk(weights, 0.6)),
        (DecayItemKNN(half_life="20 days", profile_half_life="5 days"), cosines),
    ],
)
def test_a_profile_holds_each_item_once_at_its_latest_time(model, matrix_of, rows):
    weights = faded(latest_days(training(rows)), 20)
    weights = weights / np.sqrt(np.mean(weights[weights > 0] ** 2))
    scores, earlier = scores_at_each_event(model, rows)
    for found, user_rows in zip(scores, earlier, strict=True):
        expected = weights.sum(axis=0) / weights.sum()
        if (user_rows["item"] < N_SEEN).any():
            expected = faded(latest_days(user_rows), 5)[0] @ matrix_of(weights)
        np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("kind", [Markov, SequenceEASE])
def test_no_order_is_read_into_one_instant(kind):
    basket = [(user, item, day(0)) for user in range(5) for item in "abc"]
    log = tl.Dataset(pd.DataFrame([*basket, (9, "a", day(0))], columns=["user", "item", "time"]))
    [scores] = kind().fit(log, log.end).score_items([9], ["b", "c"])
    assert scores[0] == pytest.approx(scores[1], abs=1e-12)
    assert scores.max() < 1e-8


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Markov(0), "n_events"),
        (SequenceEASE(memory="3 days"), "memory"),
        (SequenceEASE(penalty=0), "penalty"),
        (RP3beta(beta=-1), "beta"),
        (BuyAgain(30), "half_life"),
    ],
)
def test_bad_parameters_are_named(model, cause, data):
    with pytest.raises(ValueError, match=cause):
        model.fit(data, data.end)
