import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import CTR, TCTR
from tests.logs import day, log_of


@pytest.fixture
def theta(data):
    rows = np.random.default_rng(0).dirichlet(np.full(11, 0.1), len(data.items))
    rows[::7] = 1 / 11  # as for items without text
    return pd.DataFrame(rows, data.items.index)


def scores(model, fold):
    return model.fit(fold.train, fold.now).score_items(fold.train.users, fold.train.items.index)


def test_a_drift_of_zero_equals_ctr(fold, theta):
    np.testing.assert_array_equal(scores(TCTR(theta, drift=0), fold), scores(CTR(theta), fold))


def test_drift_scores_equal_algorithm_1(fold, theta):
    sets = {
        item: set(row.index[row >= 0.01]) if row.nunique() > 1 else set() for item, row in theta.iterrows()
    }
    drift = TCTR(theta).fit(fold.train, fold.now).drift_
    for user, rows in fold.train.interactions.groupby("user"):
        ordered = sorted(rows.itertuples(), key=lambda row: (row.time, str(row.item)))
        jaccard = [len(p & q) / len(p | q) for p, q in pairwise(sets[row.item] for row in ordered) if p and q]
        assert drift[user] == pytest.approx(1 - sum(jaccard) / len(jaccard))


def test_a_user_without_a_usable_pair_has_a_drift_of_one():
    theta = pd.DataFrame([[1, 0], [0.5, 0.5], [1, 0]], index=["a", "blank", "c"])
    rows = [("one", "a", 0), ("gap", "a", 0), ("gap", "blank", 1), ("same", "a", 0), ("same", "c", 1)]
    assert TCTR(theta).fit(log_of(rows), day(2)).drift_.to_dict() == {"gap": 1, "one": 1, "same": 0}


@pytest.mark.parametrize(("age_unit", "days"), [("months", 365.25 / 12), ("years", 365.25)])
def test_item_vectors_solve_equation_6_with_the_confidences_of_equation_7(fold, theta, age_unit, days):
    model = TCTR(theta, age_unit=age_unit).fit(fold.train, fold.now)
    users, rows = model.user_vectors_.astype(float), fold.train.interactions
    ages = (fold.now - rows["time"]) / pd.Timedelta(days=days)
    weights = [
        max(2 / (1 + math.exp(model.drift_[u] * age)), 0.01)
        for u, age in zip(rows["user"], ages, strict=True)
    ]
    np.testing.assert_allclose(model.confidence_["confidence"], weights)
    for item, own in rows.assign(weight=weights).groupby("item"):
        known = own.set_index("user")["weight"].reindex(users.index)
        matrix = users.T @ users.mul(known.fillna(0.01), axis=0) + 10 * np.eye(11)
        expected = np.linalg.solve(matrix, users.T @ known.fillna(0) + 10 * theta.loc[item])
        np.testing.assert_allclose(model.item_vectors_.loc[item], expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_a_huge_drift_cannot_overflow_and_leaves_every_row_a_positive_of_confidence_b(fold, theta):
    model = TCTR(theta, drift=1e308)
    forgetful = scores(model, fold)
    assert (model.confidence_["confidence"] == 0.01).all()
    # With all confidences equal, dividing the loss by b gives CTR with b = 1 and larger penalties.
    np.testing.assert_allclose(forgetful, scores(CTR(theta, 1, 1000, b=1), fold), atol=1e-4)
    assert forgetful.max() > 0.1


def test_forgetting_follows_a_planted_change_of_interest():
    theta = pd.DataFrame(np.repeat(np.eye(2), 20, axis=0)).rename_axis("item")
    rows = [("mover", i, i) for i in range(12)] + [("mover", 20 + i, 700 + i) for i in range(4)]
    rows += [("loyal", i, 50 * i) for i in range(4, 14)]
    data = log_of(rows, theta[[]])
    [[old, new]] = CTR(theta).fit(data, day(710)).score_items(["mover"], [19, 39])
    assert old > new
    model = TCTR(theta).fit(data, day(710))
    [[old, new]] = model.score_items(["mover"], [19, 39])
    assert new > old
    assert model.drift_.to_dict() == pytest.approx({"loyal": 0, "mover": 1 / 15})


def test_a_series_of_drifts_is_matched_by_user_id(fold, theta):
    model = TCTR(theta)
    expected = scores(model, fold)
    given = pd.concat([model.drift_, pd.Series({9999: np.nan})]).sample(frac=1, random_state=0)
    np.testing.assert_array_equal(scores(TCTR(theta, drift=given), fold), expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"drift": -1}, "drift must be"),
        ({"drift": "fast"}, "drift must be"),
        ({"drift": pd.Series({1: 0.5})}, "no value for 39 training users"),
        ({"drift": pd.Series(np.nan, range(50))}, "got nan for the user 1"),
        ({"drift": pd.Series(0.5, [1, 1])}, "twice"),
        ({"drift": pd.Series({"1": 0.5})}, "type or padding"),
        ({"age_unit": "month"}, "Did you mean 'months'"),
    ],
)
def test_a_bad_drift_is_named(fold, theta, parameters, message):
    with pytest.raises(ValueError, match=message):
        TCTR(theta, **parameters).fit(fold.train, fold.now)


def test_unseen_items_are_scored_by_theta_and_change_no_other_score(fold, theta):
    model = CTR(theta).fit(fold.train, fold.now)
    users, items = fold.train.users, fold.train.items
    seen = items.index.isin(fold.train.interactions["item"])
    unseen = items.index[~seen]
    assert len(unseen)
    np.testing.assert_allclose(
        model.score_items(users, unseen), model.user_vectors_ @ theta.loc[unseen].T, atol=1e-6
    )
    assert model.offset_.loc[items.index].any(axis=1).tolist() == seen.tolist()
    smaller = CTR(theta).fit(fold.train.subset(slice(None), items=items[seen]), fold.now)
    pd.testing.assert_frame_equal(smaller.user_vectors_, model.user_vectors_, check_exact=True)


def test_an_explanation_adds_up_to_the_score(fold, theta):
    model = CTR(theta).fit(fold.train, fold.now)
    parts = model.explain(3, 5)
    assert parts["score"].sum() == pytest.approx(model.score_items([3], [5])[0, 0], abs=1e-6)
    assert parts["score"].is_monotonic_decreasing
    assert parts["share"].abs().sum() == pytest.approx(1)
    np.testing.assert_allclose(parts["theta"].sort_index(), theta.loc[5], atol=1e-6)
    np.testing.assert_allclose(
        parts["interest"] * (parts["theta"] + parts["offset"]), parts["score"], atol=1e-6
    )
    with pytest.raises(ValueError, match="not in the catalogue"):
        model.explain(3, 8888)


def test_data_without_text_is_refused(data):
    with pytest.raises(tl.NotApplicable, match="text"):
        TCTR().fit(tl.Dataset(data.interactions), data.end)
