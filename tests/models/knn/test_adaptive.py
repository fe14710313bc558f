import numpy as np
import pandas as pd
import pytest

from tarslib.models import KNN, AdaptiveKNN, Bias
from tests.logs import day, log_of, small_log
from tests.models.knn.naive import NaiveKNN, every_pair, scores


def refitting_replay(data, now, sizes, days, **settings):
    """Each user's RMSE at each k, from models fitted afresh before every step."""
    rows = data.interactions
    parts = []
    for start in pd.date_range(end=now, periods=800 // days + 2, freq=f"{days}D")[:-1]:
        past = data.before(start)
        step = rows[rows["time"].between(start, start + pd.Timedelta(days=days), "left")]
        step = step[step["user"].isin(past.users) & step["item"].isin(past.interactions["item"])]
        if step.empty:
            continue
        knn = NaiveKNN(past.interactions, 0, **settings)
        bias = Bias().fit(past, start).predict(step)
        squares = {}
        for k in sizes:
            knn.k = k
            guesses = knn.predict(step).clip(*past.interactions["rating"].agg(["min", "max"]))
            squares[k] = (np.where(np.isnan(guesses), bias, guesses) - step["rating"].to_numpy()) ** 2
        parts.append(pd.DataFrame(squares, step["user"]))
    return pd.concat(parts).groupby("user").mean() ** 0.5


@pytest.mark.parametrize("settings", [{"by": "item"}, {"by": "user"}, {"center": False, "full_overlap": 3}])
@pytest.mark.parametrize("shape", [{"n_items": 50}, {"n_users": 100, "per_user": 5}])
def test_running_sums_give_what_refitting_gives(settings, shape):
    data = small_log(**shape)
    sizes = (0, 2, 5, 500)
    model = AdaptiveKNN(sizes, "70 days", **settings).fit(data, day(730))
    expected = refitting_replay(data, day(730), sizes, 70, **settings)
    np.testing.assert_allclose(model.replay_rmse_.sort_index(), expected, atol=1e-3)
    for user, errors in expected.iterrows():
        assert errors[model.k_[user]] < errors.min() + 1e-3


@pytest.mark.parametrize("by", ["item", "user"])
def test_each_user_gets_knn_at_their_own_k(fold, by):
    model = AdaptiveKNN((0, 3, 12), by=by)
    actual = scores(model, fold.train, fold.now)
    pairs = every_pair(fold.train)
    for k in model.sizes:
        has_this_k = (pairs["user"].map(model.k_) == k).to_numpy()
        assert has_this_k.any()
        np.testing.assert_allclose(
            actual[has_this_k], scores(KNN(k, by), fold.train, fold.now)[has_this_k], atol=1e-12
        )
    assert model.falls_back(pairs[pairs["user"].map(model.k_) == 0]).all()


def test_a_single_size_is_knn(fold):
    np.testing.assert_array_equal(*(scores(m, fold.train, fold.now) for m in (AdaptiveKNN([7]), KNN(7))))


def test_it_finds_whom_neighbours_help_and_gives_newcomers_the_best_overall():
    rng = np.random.default_rng(0)
    side = np.tile([1, -1], 40)
    rows = [
        (u, i, rng.integers(200), 3 + side[u] * side[i] + rng.normal(0, 0.3))
        for u in range(40)
        for i in range(80)
    ]
    rows += [(u, i, rng.integers(200), rng.normal(3, 1)) for u in range(40, 50) for i in range(80)]
    model = AdaptiveKNN((0, 3)).fit(log_of([*rows, (99, 0, 150, 3), (99, 1, 150, 4)]), day(200))
    assert (model.k_.loc[range(40)] == 3).all()
    assert (model.k_.loc[range(40, 50)] == 0).all()
    assert model.k_[99] == model.best_k_ == 3
    assert model.n_replayed_[99] == 0


def test_with_nothing_to_replay_the_largest_size_stands(data):
    model = AdaptiveKNN(step="10 years").fit(data, data.end)
    assert set(model.k_) == {300}
    assert model.replay_rmse_.empty


@pytest.mark.parametrize("bad", [{"sizes": []}, {"sizes": 25}, {"sizes": [-1]}, {"step": None}, {"step": 7}])
def test_bad_parameters_are_named(data, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        AdaptiveKNN(**bad).fit(data, data.end)
