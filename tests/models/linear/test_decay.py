"""The decayed baselines against their formulas, written densely."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import DecayEASE, DecayItemKNN, DecayPopularity, Popularity
from tests.logs import day, log_of, small_frames, small_log

KINDS = [DecayPopularity, DecayItemKNN, DecayEASE]


def dense_weights(data, half_life):
    rows = data.interactions
    age = (data.end - rows["time"]) / pd.Timedelta(days=1)
    return rows.assign(w=0.5 ** (age / half_life)).pivot(index="user", columns="item", values="w").fillna(0)


def dense_profiles(data, half_life):
    weights = dense_weights(data, half_life).to_numpy()
    return weights / weights.max(axis=1, keepdims=True)


def scores(model, data):
    table = dense_weights(data, 1e9)
    return model.fit(data, now=data.end).score_items(table.index, table.columns)


def test_popularity_is_the_sum_of_halved_rows(data):
    counts = dense_weights(data, 60).sum().to_numpy()
    np.testing.assert_allclose(scores(DecayPopularity("60 days"), data)[0], 5 * counts / counts.max())


def test_popularity_without_decay_is_popularity(data):
    np.testing.assert_array_equal(scores(DecayPopularity(None), data), scores(Popularity(), data))


@pytest.mark.parametrize("k", [3, 1000])
def test_item_knn_is_the_profile_times_the_nearest_cosines(data, k):
    weights = dense_weights(data, 200).to_numpy()
    unit = weights / np.linalg.norm(weights, axis=0)
    cosines = unit.T @ unit
    np.fill_diagonal(cosines, 0)
    for row in cosines:
        row[np.argsort(-row)[k:]] = 0
    actual = scores(DecayItemKNN(k, "200 days", "30 days"), data)
    np.testing.assert_allclose(actual, dense_profiles(data, 30) @ cosines, atol=1e-12)


@pytest.mark.parametrize("n_users", [20, 70], ids=["fewer users than items", "more"])
def test_ease_is_a_ridge_regression_of_each_item_on_the_others(n_users):
    data = small_log(n_users=n_users, n_items=45, per_user=10)
    weights = dense_weights(data, 200).to_numpy()
    weights = weights / np.sqrt(np.mean(weights[weights > 0] ** 2))
    n = weights.shape[1]
    slopes = np.zeros((n, n))
    for item in range(n):
        others = np.delete(weights, item, axis=1)
        fitted = np.linalg.solve(others.T @ others + 3 * np.eye(n - 1), others.T @ weights[:, item])
        slopes[np.arange(n) != item, item] = fitted
    model = DecayEASE(3, "200 days", "30 days")
    np.testing.assert_allclose(scores(model, data), dense_profiles(data, 30) @ slopes, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_without_decay_times_do_not_matter(kind):
    frame, _ = small_frames()
    shuffled = frame.assign(time=frame["time"].to_numpy()[::-1])
    first, second = (scores(kind(half_life=None), tl.Dataset(rows)) for rows in (frame, shuffled))
    np.testing.assert_allclose(first, second, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_decay_follows_a_planted_change_of_fashion(kind):
    old = [(user, item, 0) for user in range(10) for item in ("hat", "cane")]
    new = [(user, item, 300) for user in range(10, 14) for item in ("hat", "phone")]
    data = log_of([*old, *new, (99, "hat", 300)])
    best = [kind(half_life=h).fit(data, data.end).recommend([99], n=1)["item"][0] for h in (None, "30 days")]
    assert best == ["cane", "phone"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_half_life_far_below_the_ages_does_not_underflow(kind, data):
    model = kind(half_life="1 second").fit(data, now=day(5000))
    values = model.score_items([1, 2, 999], data.items.index)
    assert np.isfinite(values).all()
    assert (np.ptp(values, axis=1) > 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_half_life_scales_with_the_log(kind):
    frame, _ = small_frames()
    slow, fast = (tl.Dataset(frame.assign(time=day(0) + (frame["time"] - day(0)) / n)) for n in (1, 100))
    np.testing.assert_allclose(scores(kind(), slow), scores(kind(), fast), atol=1e-3)


def test_unknown_users_get_the_recently_popular_items(data):
    best = DecayPopularity("90 days").fit(data, data.end).recommend([999])["item"]
    for kind in (DecayItemKNN, DecayEASE):
        assert kind(half_life="90 days").fit(data, data.end).recommend([999])["item"].equals(best)


def test_ease_refuses_what_cannot_fit(data, monkeypatch):
    monkeypatch.setenv("TARSLIB_MEMORY_GB", "1e-6")
    with pytest.raises(tl.NotApplicable, match=r"40-square.*DecayItemKNN"):
        DecayEASE().fit(data, data.end)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DecayPopularity(30), "half_life"),
        (DecayItemKNN(k=0), "k must"),
        (DecayItemKNN(profile_half_life="soon"), "profile_half_life"),
        (DecayEASE(penalty=0), "penalty"),
    ],
)
def test_bad_parameters_are_named(model, cause, data):
    with pytest.raises(ValueError, match=cause):
        model.fit(data, data.end)
