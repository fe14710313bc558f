"""A user's own model, and the two baselines."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tarslib as tl
from tests.logs import day, log_of


class Clock(tl.models.Recommender):
    predicts_ratings = False

    def fit(self, train, now):
        self.n_rows_ = len(train)

    def score_items(self, users, items, time):
        return np.add.outer(100 * np.array(users), np.array(items)) + time.day / 100


def test_two_methods_are_enough_for_predict_and_recommend():
    data = log_of([(1, 1, 0), (1, 1, 1), (2, 2, 0), (2, 3, 0)])
    model = Clock().fit(data, now=day(4))
    assert model.n_rows_ == 3
    rows = pd.DataFrame({"user": [1, 2, 1], "item": [3, 1, 2], "time": day([9, 9, 19])})
    np.testing.assert_allclose(model.predict(rows), [103.1, 201.1, 102.2])
    assert model.recommend(n=5)[["user", "item"]].to_numpy().tolist() == [[1, 3], [1, 2], [2, 1]]


def test_a_users_model_cannot_be_fitted_on_the_future(data):
    with pytest.raises(ValueError, match="at or after now"):
        Clock().fit(data, now=day(100))


def test_a_failed_refit_leaves_no_half_fitted_model(fold):
    model = tl.models.Random().fit(fold.train, fold.now)
    with pytest.raises(ValueError, match="seed"):
        model.set_params(seed=-1).fit(fold.train, fold.now)
    with pytest.raises(ValueError, match="not fitted"):
        model.recommend()


@pytest.mark.parametrize("kind", [tl.models.Popularity, tl.models.Random])
def test_too_many_scores_are_refused(kind, fold):
    with pytest.raises(ValueError, match="GB"):
        kind().fit(fold.train, fold.now).score_items(range(210_137), range(210_137))


def test_popularity_follows_its_formula(fold):
    counts = fold.train.interactions["item"].value_counts().reindex(fold.train.items.index, fill_value=0)
    scores = tl.models.Popularity().fit(fold.train, fold.now).score_items([1], counts.index)
    np.testing.assert_allclose(scores[0], 0 + (5 - 0) * counts / counts.max())


def test_random_is_uniform_on_the_scale_and_independent_between_users_and_seeds(fold):
    first, second = (
        tl.models.Random(seed).fit(fold.train, fold.now).score_items([1, 2], range(5000)) for seed in (0, 1)
    )
    assert stats.kstest(first.ravel(), stats.uniform(0, 5).cdf).pvalue > 0.01
    assert np.abs(np.corrcoef([*first, *second]) - np.eye(4)).max() < 0.05


def test_random_can_put_unseen_items_first(fold):
    items = fold.train.items.index
    scores = tl.models.Random(unseen_first=True).fit(fold.train, fold.now).score_items([1], items)[0]
    is_seen = items.isin(fold.train.interactions["item"])
    assert scores[~is_seen].min() > scores[is_seen].max()


@pytest.mark.parametrize("dtype", [float, object, "category", "Int64", "uint8"])
def test_the_type_of_a_number_changes_no_draw_and_no_list(dtype, fold):
    model, users = tl.models.Random().fit(fold.train, fold.now), pd.Series([2, 1], dtype=dtype)
    pd.testing.assert_frame_equal(model.recommend(users), model.recommend([2, 1]))
    assert (model.predict(pd.DataFrame({"user": users, "item": 3})) == model.score_items([2, 1], 3).T).all()


def test_rows_to_predict_are_read_as_a_log_is():
    model = Clock().fit(log_of([(1, 1, 0)]), now=day(4))
    raw = pd.DataFrame({"userId": [1], "movieId": [1], "timestamp": [int(day(9).timestamp())]})
    assert model.predict(raw).tolist() == model.predict(raw.set_index("timestamp")).tolist() == [101.1]
    assert model.predict(raw.drop(columns="timestamp")).tolist() == [101.05]
    with pytest.raises(ValueError, match="one column called 'item'"):
        model.predict(raw.drop(columns="movieId"))
