"""What the first paper's eight personalised models promise together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tarslib as tl
from tarslib.models import KNN, MF, Bias, Popularity, TimeAwareMF, TimeWeightKNN, factors, knn
from tests.logs import START, small_frames, small_log

each_model = pytest.mark.parametrize(
    "kind", [getattr(tl.models, name) for name in (*factors.__all__, *knn.__all__)]
)


def scores(model, frame, items):
    data = tl.Dataset(frame, items)
    return model.fit(data, data.end).score_items(data.users, items.index)


@each_model
@pytest.mark.parametrize(("stretch", "shift"), [(20, -50), (1e-6, 0), (1e9, 0), (1, 1e6)])
def test_another_rating_scale_gives_the_same_scores_on_that_scale(kind, stretch, shift):
    frame, items = small_frames()
    rescaled = scores(kind(), frame.assign(rating=frame["rating"] * stretch + shift), items)
    np.testing.assert_allclose((rescaled - shift) / stretch, scores(kind(), frame, items), atol=1e-4)


@each_model
@pytest.mark.parametrize(
    "oddity", ["one rating", "one moment", "one user", "outliers", "seconds", "centuries"]
)
def test_odd_logs_give_finite_scores(kind, oddity):
    frame, items = small_frames()
    elapsed = frame["time"] - START
    odd = {
        "one rating": frame.assign(rating=0.1),
        "one moment": frame.assign(time=START),
        "one user": frame[frame["user"] == 1],
        "outliers": frame.assign(rating=10 ** (frame["rating"] ** 2 / 3)),
        "seconds": frame.assign(time=START + elapsed / 1e7),
        "centuries": frame.assign(time=START - elapsed * 100),
    }[oddity]
    assert np.isfinite(scores(kind(), odd, items)).all()


@given(
    learning_rate=st.floats(-8, 3).map(lambda power: 10**power),
    n_iter=st.integers(1, 4),
    penalties=st.lists(st.sampled_from([0, 1e-9, 1, 100, 1e12]), min_size=8, max_size=8),
    betas=st.tuples(st.floats(0, 5), st.floats(0, 5)),
)
def test_any_parameters_give_finite_scores_or_a_clear_error(learning_rate, n_iter, penalties, betas):
    data = small_log(n_users=8)
    model = TimeAwareMF(3, *penalties, *betas, learning_rate=learning_rate, n_iter=n_iter)
    try:
        model.fit(data, data.end)
    except ValueError as error:
        assert "diverged" in str(error)
        assert learning_rate > 0.1
    else:
        assert np.isfinite(model.score_items(data.users, data.items.index, "2100-01-01")).all()


def test_table_2_on_movielens_1m(real_data):
    folds = tl.splits.campos(real_data("ml-1m"))
    # Each of the 500 users is in four of the five samples.
    assert folds.table()[["train rows", "test rows"]].sum().tolist() == [4 * 153_624, 4 * 38_604]
    reference = pd.DataFrame(
        [
            [1.582, 1.856, 1.839, 0.277, 0.244, 0.050, 0.524],
            [0.733, 0.947, 0.902, 0.037, 0.040, 0.008, 0.415],
            [0.732, 0.946, 0.902, 0.036, 0.041, 0.008, 0.415],
        ],
        ["Popularity", "KNN", "TimeWeightKNN"],
        ["mae", "rmse", "user_rmse", "precision@5", "precision@10", "recall@10", "ndcg"],
    )
    models = {kind.__name__: kind() for kind in (Popularity, KNN, TimeWeightKNN, Bias, MF)}
    table = tl.evaluate(models, folds, list(reference)).table()
    np.testing.assert_allclose(table.loc[reference.index], reference, atol=0.01)
    assert table.loc["Bias", "rmse"] <= 0.945
    assert table.loc["MF", "rmse"] <= 0.935
