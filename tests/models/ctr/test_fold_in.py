"""Users' vectors from their newer rows, against a dense solve for each query."""

import math

import numba
import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import CTR, TCTR, CollaborativeEvolution, LearnedDriftCTR, WeightedMF
from tarslib.models.queries import Queries
from tests.logs import day, log_of
from tests.models.newer_events import ITEMS, NOW, events, latest_times, training_log

THETA = pd.DataFrame(np.random.default_rng(0).dirichlet(np.full(12, 0.3), len(ITEMS)), ITEMS.index)
MODELS = {
    "CF": WeightedMF(12, n_iter=3),
    "CTR": CTR(THETA, n_iter=3),
    "CTR where every confidence is b": CTR(THETA, b=1, n_iter=3),
    "T-CTR": TCTR(THETA, n_iter=3),
    "T-CTR in years": TCTR(THETA, drift=0.5, age_unit="years", n_iter=3),
    "T-CTR that forgets at once": TCTR(THETA, drift=1e6, n_iter=3),
    "learned drift": LearnedDriftCTR(THETA, n_iter=3),
    "evolution": CollaborativeEvolution(n_factors=5, n_iter=3),
}


def naive_confidence(model, user, age):
    if not isinstance(model, TCTR):
        return 1.0
    unit = pd.Timedelta(days=365.25 if model.age_unit == "years" else 365.25 / 12)
    drift = model.drift_.get(user, model.drift_.median())
    return max(2 / (1 + math.exp(min(drift * (age / unit), 700))), model.b)


def naive_vector(model, train, newer, user, time):
    """Weighted least squares with a line for each item: the seen ones, and those that the user has."""
    vectors = model.item_vectors_.astype(float)
    usable = set(vectors.index[vectors.any(axis=1)])
    fitted = model.user_vectors_
    if not usable & latest_times([newer], user, time).keys():
        return fitted.loc[user] if user in fitted.index else fitted.mean()

    prior = np.zeros(vectors.shape[1])
    logs = [train, newer]
    if isinstance(model, CollaborativeEvolution):
        logs = [newer]
        prior = fitted.loc[user].to_numpy() if user in fitted.index else prior
    confidence = dict.fromkeys(train["item"].unique(), model.b)
    target = dict.fromkeys(confidence, 0.0)
    for item, when in latest_times(logs, user, time).items():
        if item in usable:
            confidence[item] = naive_confidence(model, user, time - when)
            target[item] = 1.0
    roots = np.sqrt(list(confidence.values()))
    ridge = math.sqrt(model.user_penalty)
    lines = np.vstack([roots[:, None] * vectors.loc[list(confidence)], ridge * np.eye(len(prior))])
    return np.linalg.lstsq(lines, np.append(roots * list(target.values()), ridge * prior))[0]


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param].fit(training_log(), NOW)


def test_each_event_equals_a_dense_solve(model):
    queries = events()
    train = training_log().interactions
    actual = np.asarray(model.scorer(ITEMS.index)(queries))
    item_vectors = model.item_vectors_.loc[ITEMS.index].to_numpy()
    for query in [*range(0, 150, 7), *range(150, len(queries))]:
        vector = naive_vector(model, train, queries.rows, queries.users[query], queries.times[query])
        expected = item_vectors @ np.asarray(vector)
        np.testing.assert_allclose(actual[query], expected, atol=2e-5 * np.abs(expected).max())


def test_blocks_order_and_threads_change_nothing(model, monkeypatch):
    queries = events()
    score = model.scorer(ITEMS.index)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    whole = np.asarray(score(queries))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    np.testing.assert_array_equal(score(queries), whole)
    shuffled = np.random.default_rng(0).permutation(len(queries))
    for block in np.array_split(shuffled, 9):
        np.testing.assert_allclose(score(queries[block]), whole[block], atol=2e-5)


def test_a_query_without_newer_rows_keeps_its_scores_exactly(model):
    queries = events()
    score = model.scorer(ITEMS.index)
    is_first = queries.starts == queries.stops
    without_rows = np.asarray(score(Queries.of(queries.users, queries.times)))
    np.testing.assert_array_equal(np.asarray(score(queries))[is_first], without_rows[is_first])


@pytest.mark.parametrize("penalty", [1e-6, 1e9])
def test_extreme_parameters_stay_finite(penalty):
    model = TCTR(THETA, user_penalty=penalty, b=1e-4, n_iter=3).fit(training_log(), NOW)
    assert np.isfinite(model.scorer(ITEMS.index)(events())).all()


def test_recommendations_follow_a_new_interest_in_unseen_items():
    theta = pd.DataFrame(np.repeat(np.eye(2), 20, axis=0)).rename_axis("item")
    rows = [("mover", item, item) for item in range(5)]
    rows += [(f"reader {item}", item, 0) for item in [*range(15), *range(20, 30)]]
    model = TCTR(theta, drift=1).fit(log_of(rows, theta[[]]), day(20))
    newer = pd.DataFrame({"user": ["mover", "newcomer"], "item": 35, "time": day(400)})
    assert model.recommend(["mover"], n=1, items=[19, 39])["item"].tolist() == [19]
    lists = model.recommend(["mover", "newcomer"], n=1, items=[19, 39], history=tl.Dataset(newer))
    assert lists["item"].tolist() == [39, 39]
