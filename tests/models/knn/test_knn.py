import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import KNN, Bias, TimeWeightKNN
from tests.logs import day, log_of, small_log
from tests.models.knn.naive import NaiveKNN, every_pair, scores


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("by", ["item", "user"])
def test_knn_is_its_formula(fold, by, center):
    settings = {"k": 6, "by": by, "center": center, "full_overlap": 5}
    model = KNN(**settings).fit(fold.train, fold.now)
    pairs = every_pair(fold.train)
    expected = NaiveKNN(fold.train.interactions, **settings).predict(pairs)
    fell_back = np.isnan(expected)
    assert 0 < fell_back.mean() < 0.5
    np.testing.assert_array_equal(model.falls_back(pairs), fell_back)
    expected[fell_back] = scores(Bias(), fold.train, fold.now)[fell_back]
    np.testing.assert_allclose(scores(model, fold.train, fold.now), expected, atol=1e-6)


@pytest.mark.parametrize("by", ["item", "user"])
@pytest.mark.parametrize("k", [1, 3, 1000])
def test_neighbours_on_a_sparse_log_full_of_ties(by, k):
    data = small_log(n_users=150, n_items=120, per_user=4)
    found = KNN(k, by).fit(data, data.end).neighbours()
    naive = NaiveKNN(data.interactions, k, by)
    expected = [(row, *pair) for row in sorted(naive.ratings, key=str) for pair in naive.neighbours(row)]
    expected = pd.DataFrame(expected, columns=[by, "neighbour", "similarity"])
    pd.testing.assert_frame_equal(found.drop(columns="rank"), expected, atol=1e-7)
    assert found["rank"].tolist() == (found.groupby(by).cumcount() + 1).tolist()


def test_neighbours_of_some_ids(data):
    model = KNN(k=3).fit(data, data.end)
    assert model.neighbours([5, 9999])["item"].tolist() == [5, 5, 5]


@pytest.mark.parametrize("by", ["item", "user"])
@pytest.mark.parametrize("half_life", [None, "1 day", "2 hours", "1 second"])
def test_time_weight_is_its_formula_even_where_the_weights_underflow(fold, by, half_life):
    model = TimeWeightKNN(k=8, by=by, **{"half_life": half_life} if half_life else {})
    decay_days = pd.Timedelta(half_life) / pd.Timedelta(days=1) / np.log(2) if half_life else 250
    expected = NaiveKNN(fold.train.interactions, 8, by, decay_days=decay_days).predict(every_pair(fold.train))
    voted = ~np.isnan(expected)
    np.testing.assert_allclose(scores(model, fold.train, fold.now)[voted], expected[voted], atol=1e-5)


def test_no_decay_is_knn_and_no_neighbours_is_bias(fold):
    for model, twin in [(TimeWeightKNN(half_life=None), KNN()), (KNN(k=0), Bias())]:
        np.testing.assert_allclose(*(scores(m, fold.train, fold.now) for m in (model, twin)), atol=1e-12)


def test_time_weight_follows_a_user_who_changed_sides():
    taste = np.tile([1, -1], 10)
    rows = [(u, i, 0, 3 + 2 * taste[i] * taste[u]) for u in range(20) for i in range(20)]
    rows += [(99, i, 0, 3 + 2 * taste[i]) for i in range(12)]
    rows += [(99, i, 900, 3 - 2 * taste[i]) for i in range(12, 18)]
    data = log_of(rows)
    old, new = (m.fit(data, day(901)).score_items([99], [18, 19])[0] for m in (KNN(), TimeWeightKNN()))
    assert old[0] > old[1]
    np.testing.assert_allclose(new, [1, 5], atol=0.5)


@pytest.mark.parametrize(
    "bad", [{"k": -1}, {"k": 2.5}, {"by": "items"}, {"center": "no"}, {"full_overlap": 0}, {"half_life": 250}]
)
def test_bad_parameters_are_named(data, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        TimeWeightKNN(**bad).fit(data, data.end)


def test_neighbours_that_cannot_fit_are_refused(data, monkeypatch):
    monkeypatch.setenv("TARSLIB_MEMORY_GB", "0.0001")
    with pytest.raises(tl.NotApplicable, match="Lower k"):
        KNN().fit(data, data.end)
