"""The rating models use a user's rows from after the fit. Each is checked against a naive twin."""

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tarslib as tl
from tarslib.models import (
    KNN,
    MF,
    AdaptiveKNN,
    AutoSimilarityKNN,
    Bias,
    TimeAwareBias,
    TimeAwareMF,
    TimeWeightKNN,
)
from tarslib.models.queries import Queries
from tests.logs import day, small_frames
from tests.models.knn.naive import NaiveKNN

NOW = day(500)
DAY = pd.Timedelta(days=1)
NEWCOMER = 9999
UNKNOWN_ITEMS = [7777, 8888]


@pytest.fixture(scope="module")
def train():
    frame, items = small_frames(n_users=20, n_items=45, per_user=20)
    items["categories"] = [(*names, f"extra {item % 3}") for item, names in items["categories"].items()]
    return tl.Dataset(frame, items).before(NOW)


@pytest.fixture(scope="module")
def queries(train):
    """Events of some known users and a new one, with repeats, and with unseen and unknown items."""
    rng = np.random.default_rng(0)
    n_rows = 90
    rows = pd.DataFrame(
        {
            "user": rng.choice([1, 2, 3, 4, NEWCOMER], n_rows),
            "item": rng.choice([*train.items.index[::2], *UNKNOWN_ITEMS * 2], n_rows),
            "time": day(np.sort(500 + 30 * rng.integers(0, 6, n_rows))),
            "rating": rng.integers(0, 6, n_rows).astype(float),
        }
    )
    # A row that arrives late, and is older than the training rating of its item.
    late = train.interactions[train.interactions["user"] == 1].tail(1).assign(time=day(-5), rating=2.5)
    rows = pd.concat([late, rows], ignore_index=True)
    events = pd.MultiIndex.from_product([[1, 2, 3, 4, 5, NEWCOMER], day(np.arange(500, 710, 30))])
    return Queries.of(events.get_level_values(0), events.get_level_values(1), rows)


def scores_of(model, queries):
    return np.asarray(model.scorer(model.history_.train.items.index)(queries))


def events_with_newer_rows(train, queries):
    """The position, user and time of each such query, and the ratings of its user that stand by then."""
    for position, (user, time) in enumerate(zip(queries.users, queries.times, strict=True)):
        newer = queries.rows[(queries.rows["user"] == user) & (queries.rows["time"] < time)]
        if len(newer):
            ratings = pd.concat([train.interactions[train.interactions["user"] == user], newer])
            ratings = ratings.sort_values("time", kind="stable").drop_duplicates("item", keep="last")
            yield position, user, time, ratings


def naive_bias(bias, ratings, items):
    residuals = ratings["rating"] - bias.mean_ - ratings["item"].map(bias.item_offsets_).fillna(0)
    user_offset = residuals.sum() / (len(residuals) + bias.user_penalty)
    return bias.mean_ + user_offset + bias.item_offsets_.reindex(items, fill_value=0).to_numpy()


def naive_ridge(model, train, user, time, ratings):
    """The user's scores at `time`, by least squares on the model's public tables."""
    asked = pd.DataFrame({"user": user, "item": train.items.index, "time": time})
    rows = pd.concat([ratings, asked], ignore_index=True)
    trained = train.interactions
    has_offsets = getattr(model, "offsets", True)
    largest_target = (trained["rating"] - (model.mean_ if has_offsets else 0)).abs().max()
    unit = max(trained["rating"].std(ddof=0), largest_target / 5)

    def deviations(beta):
        user_mean = trained.loc[trained["user"] == user, "time"].mean()
        if pd.isna(user_mean):
            return np.zeros((len(rows), 1))
        span = trained["time"].max() - trained["time"].min()
        distances = ((rows["time"] - user_mean) / span).to_numpy()[:, None]
        return np.sign(distances) * np.abs(distances) ** beta

    terms = []
    if has_offsets:
        terms.append((np.ones((len(rows), 1)), model.user_penalty))
        fixed = model.mean_ + rows["item"].map(model.item_offsets_).fillna(0)
    else:
        fixed = np.where(rows["item"].isin(trained["item"]), 0, model.mean_)
    if isinstance(model, TimeAwareBias):
        terms.append((deviations(model.beta), model.drift_penalty))
        days = rows.assign(day=rows["time"].dt.normalize()).merge(model.day_offsets_, how="left")
        item_offsets = model.offsets_at(rows[["user", "item", "time"]])["item_offset"].to_numpy()
        fixed = model.mean_ + item_offsets + days["offset"].fillna(0)
    if isinstance(model, MF | TimeAwareMF):
        item_factors = model.item_factors_.reindex(rows["item"], fill_value=0).to_numpy()
        terms.append((item_factors, model.penalty * unit))
    if isinstance(model, TimeAwareMF):
        terms.append((item_factors * deviations(model.factor_beta), model.factor_drift_penalty * unit))

    features, asked_features = np.split(np.hstack([columns for columns, _ in terms]), [len(ratings)])
    fixed, asked_fixed = np.split(np.asarray(fixed), [len(ratings)])
    penalties = np.concatenate([np.full(columns.shape[1], penalty) for columns, penalty in terms])
    design = np.vstack([features, np.diag(np.sqrt(penalties))])
    targets = np.concatenate([ratings["rating"] - fixed, np.zeros(len(penalties))])
    return asked_fixed + asked_features @ np.linalg.lstsq(design, targets)[0]


RIDGE_MODELS = [
    Bias(user_penalty=3),
    Bias(user_penalty=0),
    TimeAwareBias(user_penalty=3, drift_penalty=2, day_penalty=4, bin_penalty=5, beta=0.7),
    MF(3, penalty=1, user_penalty=3),
    MF(3, offsets=False, penalty=1),
    TimeAwareMF(3, 1, drift_penalty=2, factor_drift_penalty=0.5, factor_day_penalty=None, factor_beta=1),
]


@pytest.mark.parametrize("model", RIDGE_MODELS, ids=str)
def test_a_users_terms_are_the_ridge_solution_on_all_their_ratings(model, train, queries):
    model = clone(model).fit(train, NOW)
    actual = scores_of(model, queries)
    for position, user, time, ratings in events_with_newer_rows(train, queries):
        np.testing.assert_allclose(
            actual[position], naive_ridge(model, train, user, time, ratings), atol=1e-6
        )


def test_solving_again_agrees_with_what_sgd_converged_to(train):
    """This ties the penalties and day terms of the solution to those of the fit."""
    model = TimeAwareMF(1, 1, 3, 2, 2, 2, 2, 1, 1, learning_rate=0.01, n_iter=4000).fit(train, NOW)
    same_again = train.interactions.drop_duplicates("user")
    solved = scores_of(model, Queries.of(train.users, NOW, same_again))
    np.testing.assert_allclose(solved, model.score_items(train.users, train.items.index), atol=0.01)


def naive_knn(model, train, user, ratings):
    """The user's scores. They are NaN where no neighbour has a rating."""
    k = model.k_.get(user, model.best_k_) if isinstance(model, AdaptiveKNN) else model.k
    half_life = pd.Timedelta(model.half_life) / DAY if isinstance(model, TimeWeightKNN) else np.inf
    settings = (k, model.by, model.center, model.full_overlap, half_life / np.log(2))
    trained = train.interactions
    merged = pd.concat([trained[trained["user"] != user], ratings], ignore_index=True)
    if isinstance(model, AutoSimilarityKNN):
        assert 1 in model.drifts_.index  # one of the users who ask
        trained = with_stress(trained, model.drifts_)
        merged = with_stress(merged, model.drifts_)
    naive = NaiveKNN(merged, *settings)
    if model.by == "item":  # the items keep their fitted means and neighbours
        fitted = NaiveKNN(trained, *settings)
        naive.means = fitted.means
        naive.neighbours = fitted.neighbours
    return naive.predict(pd.DataFrame({"user": user, "item": train.items.index}))


def with_stress(rows, drifts):
    drifted = rows.join(drifts, on="user")
    return rows.assign(stress=drifted["weight"].where(drifted["time"] >= drifted["start"], 1.0))


KNN_MODELS = [
    KNN(4, full_overlap=5),
    KNN(100, center=False),
    TimeWeightKNN(6, half_life="40 days"),
    TimeWeightKNN(6, half_life="1 hour"),
    AdaptiveKNN((2, 5), "60 days"),
    AutoSimilarityKNN(4, interval="120 days", threshold=0.5),
]


@pytest.mark.parametrize("by", ["item", "user"])
@pytest.mark.parametrize("model", KNN_MODELS, ids=str)
def test_knn_is_its_formula_on_all_of_a_users_ratings(model, by, train, queries):
    model = clone(model).set_params(by=by).fit(train, NOW)
    bias = Bias().fit(train, NOW)
    actual = scores_of(model, queries)
    for position, user, _, ratings in list(events_with_newer_rows(train, queries))[::2]:
        voted = naive_knn(model, train, user, ratings)
        expected = np.where(np.isnan(voted), naive_bias(bias, ratings, train.items.index), voted)
        np.testing.assert_allclose(actual[position], expected, atol=1e-5)


@pytest.mark.parametrize(
    "model", [Bias(), TimeAwareMF(3), KNN(5), KNN(5, "user"), TimeWeightKNN(half_life="1 hour")], ids=str
)
def test_blocks_order_and_threads_change_nothing(model, train, queries, monkeypatch):
    model = clone(model).fit(train, NOW)
    expected = scores_of(model, queries)
    blocks = [scores_of(model, queries[start : start + 5]) for start in range(0, len(queries), 5)]
    np.testing.assert_allclose(np.vstack(blocks), expected, atol=1e-12)
    order = np.random.default_rng(0).permutation(len(queries))
    np.testing.assert_allclose(scores_of(model, queries[order]), expected[order], atol=1e-12)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    np.testing.assert_array_equal(scores_of(model, queries), expected)

    has_no_rows = queries.starts == queries.stops
    as_fitted = scores_of(model, Queries.of(queries.users, queries.times))
    np.testing.assert_array_equal(expected[has_no_rows], as_fitted[has_no_rows])


def test_without_a_penalty_a_newcomers_one_rating_is_matched(train):
    model = MF(5, penalty=0, user_penalty=0).fit(train, NOW)
    item = train.interactions["item"].iloc[0]
    history = pd.DataFrame({"user": [NEWCOMER], "item": item, "time": NOW, "rating": 1.0})
    scores = model.recommend([NEWCOMER], n=45, history=history, repeats=True).set_index("item")["score"]
    assert scores[item] == pytest.approx(1.0)
    assert scores.abs().max() < 20


def test_without_offsets_a_newcomer_keeps_the_mean_until_they_rate_a_seen_item(train):
    model = MF(3, offsets=False).fit(train, NOW)
    history = pd.DataFrame({"user": NEWCOMER, "item": UNKNOWN_ITEMS, "time": NOW, "rating": 1.0})
    np.testing.assert_allclose(model.recommend([NEWCOMER], history=history)["score"], model.mean_)
