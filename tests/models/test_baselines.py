"""The two baselines, and the checks that the base class makes for them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tarslib as tl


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
