import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import tarslib as tl
from tarslib.models import CTR, TCTR, CollaborativeEvolution, WeightedMF
from tests.logs import log_of


def test_it_agrees_with_the_exact_solver_of_implicit(fold):
    als = pytest.importorskip("implicit.cpu.als")
    b, penalty = 0.01, 0.5
    model = WeightedMF(4, penalty, penalty, b, n_iter=1000, tol=0).fit(fold.train, fold.now)
    history = model.history_
    with threadpool_limits(1):
        peer = als.AlternatingLeastSquares(
            4, penalty / b, dtype=np.float64, use_cg=False, iterations=2000, num_threads=1, random_state=0
        )
        peer.fit(sparse.csr_matrix(history.matrix(np.full(len(history.user), 1 / b))), show_progress=False)
    ours = model.score_items(history.users, history.items[: history.n_seen])
    np.testing.assert_allclose(ours, peer.user_factors @ peer.item_factors.T, atol=1e-4)


def test_fallbacks_are_the_mean_user_and_a_score_of_zero(fold):
    model = WeightedMF().fit(fold.train, fold.now)
    items = fold.train.items.index
    scores = model.score_items(fold.train.users, items)
    np.testing.assert_allclose(model.score_items([9999], items)[0], scores.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(model.user_vectors_ @ model.item_vectors_.loc[items].T, scores, atol=1e-6)
    unseen = ~items.isin(fold.train.interactions["item"])
    assert unseen.any()
    assert not scores[:, unseen].any()


def test_the_default_number_of_factors_fits_the_data_and_too_many_are_refused(fold):
    assert WeightedMF().fit(fold.train, fold.now).user_vectors_.shape == (40, 10)
    with pytest.raises(tl.NotApplicable, match="at most 40 factors"):
        WeightedMF(n_factors=41).fit(fold.train, fold.now)


def test_a_rating_of_zero_is_a_positive_like_any_other():
    data = log_of([("ann", "a", 0, 0.0), ("bo", "a", 0, 5.0), ("cy", "b", 0, 3.0)])
    [ann], [bo] = WeightedMF(n_factors=2).fit(data, data.end).score_items(["ann", "bo"], ["a"])
    assert ann == pytest.approx(bo, abs=1e-3)
    assert ann > 0.8


def test_a_fit_that_cannot_fit_in_memory_is_refused(fold, monkeypatch):
    monkeypatch.setenv("TARSLIB_MEMORY_GB", "1e-6")
    with pytest.raises(tl.NotApplicable, match="fewer factors"):
        WeightedMF().fit(fold.train, fold.now)


@pytest.mark.parametrize("kind", [WeightedMF, CTR, TCTR, CollaborativeEvolution])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("b", 0),
        ("b", 2),
        ("user_penalty", 0),
        ("item_penalty", 1e40),
        ("n_iter", 0),
        ("tol", -1),
        ("seed", 0.5),
    ],
)
def test_a_bad_parameter_is_named(fold, kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        kind(**{name: value}).fit(fold.train, fold.now)
