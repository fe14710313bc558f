"""Learned drift against its formula, and against rates that are known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import TCTR, LearnedDriftCTR, learn_drift
from tarslib.models.ctr.learned_drift import Visits
from tarslib.models.history import History
from tests.logs import day, log_of

TWO_TOPICS = pd.DataFrame([[1.0, 0.0]] * 200 + [[0.0, 1.0]] * 200)


def true_themes(data):
    return pd.get_dummies(data.items["categories"].str[0]).astype(float)


def reader(user, topics, days):
    return [(user, 200 * topic + n, when) for n, (topic, when) in enumerate(zip(topics, days, strict=True))]


def naive_log_likelihood(months, visits, mean, rate, lasting, noise):
    """Each visit predicted by Gaussian process regression on all the earlier ones."""
    covariance = lasting + (1 - lasting) * np.exp(-rate * abs(months[:, None] - months))
    total = 0.0
    for n in range(1, len(months)):
        weights = np.linalg.solve(covariance[:n, :n] + noise * np.eye(n), covariance[:n, n])
        total += visits[n] @ np.log(1 + weights @ (visits[:n] - mean) / mean)
    return total


def test_the_filter_gives_the_likelihood_of_the_documented_model(data):
    history = History(data, data.end)
    theta = np.random.default_rng(0).dirichlet([20.0] * 5, history.n_seen)
    grid = np.array([0.01, 0.4, 90.0]), np.array([0.0, 0.6]), np.array([0.5, 3.0])
    actual = Visits(history, theta).log_likelihoods(np.array([0, 7]), *grid)
    for user, found in zip((0, 7), actual, strict=True):
        own = history.user == user
        visits = pd.DataFrame(theta[history.item[own]]).groupby(-history.age[own] * 12 / 365.25).mean()
        assert len(visits) < own.sum()
        known = visits.index.to_numpy(), visits.to_numpy(), theta[history.item].mean(axis=0)
        np.testing.assert_allclose(
            found.ravel(), [naive_log_likelihood(*known, *at) for at in product(*grid)], atol=1e-12
        )


@pytest.mark.parametrize("seed", range(5))
def test_it_recovers_the_true_drift_better_than_the_jaccard_score(seed):
    data = tl.synthetic_library(n_users=120, n_items=600, n_rows=7_500, seed=seed)
    topics = tl.Topics(n_topics=20)
    rates = learn_drift(data, topics)["drift"], TCTR(topics, n_iter=1).fit(data, data.end).drift_
    learned, jaccard = (rate.corr(data.true_drift, method="spearman") for rate in rates)
    assert learned > max(jaccard, 0.8)


def test_with_the_true_themes_the_intervals_cover_and_the_population_is_found():
    data = tl.synthetic_library(seed=3, n_words=0)
    found = learn_drift(data, true_themes(data))
    assert 0.88 < data.true_drift.between(found["low"], found["high"]).mean() < 0.99
    assert np.log(found["population"].iloc[0]) == pytest.approx(np.log(data.true_drift).mean(), abs=0.3)
    assert found["spread"].iloc[0] == pytest.approx(np.log(data.true_drift).std(), abs=0.3)


def test_users_who_share_one_rate_are_given_little_spread():
    rng = np.random.default_rng(0)
    topics = np.cumsum(rng.random((60, 100)) < 0.1, axis=1) % 2
    rows = [row for user in range(60) for row in reader(user, topics[user] ^ user % 2, range(0, 1000, 10))]
    assert learn_drift(log_of(rows), TWO_TOPICS)["spread"].iloc[0] < 0.3


def test_tied_rows_say_nothing_about_order():
    days = range(0, 600, 10)
    others = [*reader("loyal", [0] * 60, days), *reader("fickle", [n // 3 % 2 for n in range(60)], days)]
    blocks = reader("blocks", [0] * 30 + [1] * 30, [300] * 60)
    found = learn_drift(log_of([*others, *blocks, ("once", 0, 5)]), TWO_TOPICS)
    assert found.loc["blocks", :"high"].tolist() == pytest.approx(found.loc["once", :"high"].tolist())
    assert found.loc["blocks", "visits"] == 1
    assert found.loc["loyal", "drift"] < found.loc["blocks", "drift"] < found.loc["fickle", "drift"]
    width = found["high"] / found["low"]
    assert width["blocks"] > width["fickle"]


def test_renaming_tied_items_changes_nothing():
    data = tl.synthetic_library(n_users=40, n_items=300, n_rows=2_000, n_words=0)
    renamed = tl.Dataset(data.interactions.assign(item=lambda rows: 1000 - rows["item"]))
    theta = true_themes(data)
    pd.testing.assert_frame_equal(
        learn_drift(renamed, theta.set_axis(1000 - theta.index)), learn_drift(data, theta), rtol=1e-3
    )


def test_rates_are_per_month_whatever_the_span():
    data = tl.synthetic_library(n_users=40, n_items=300, n_rows=2_000, n_words=0)
    fast = tl.Dataset(data.interactions.assign(time=lambda rows: day(0) + (rows["time"] - data.start) / 100))
    slow, quick = (learn_drift(log, true_themes(data))["drift"] for log in (data, fast))
    np.testing.assert_allclose(quick, 100 * slow, rtol=1e-2)


def test_the_model_is_t_ctr_with_the_learned_rates(fold):
    topics = tl.Topics(n_topics=4)
    learned = LearnedDriftCTR(topics).fit(fold.train, fold.now)
    np.testing.assert_allclose(learned.drift_, learn_drift(fold.train, topics)["forgetting"], rtol=1e-3)
    given = TCTR(topics, drift=learned.drift_).fit(fold.train, fold.now)
    pd.testing.assert_frame_equal(learned.recommend(), given.recommend())


def test_forgetting_ranks_better_than_the_bare_drift_rate():
    [fold] = tl.splits.cutoff(tl.synthetic_library(seed=4, n_words=0), "2019-01-01", "2019-07-01")
    theta = true_themes(fold.train)
    bare = TCTR(theta, drift=learn_drift(fold.train, theta)["drift"], item_penalty=1)
    results = tl.evaluate({"bare": bare, "learned": LearnedDriftCTR(theta, item_penalty=1)}, fold, "ndcg@50")
    assert results.compare("bare")["verdict"].item() == "better"
