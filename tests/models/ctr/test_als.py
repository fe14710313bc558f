import numba
import numpy as np
import pytest
from scipy import sparse

from tarslib.models.ctr.als import Vectors, factorise, solve_rows

B = 0.01


def problem(n_users=70, n_items=90, k=20, seed=0):
    """Rows from empty to full, so that each way to solve one is used, and confidences at and just above b."""
    rng = np.random.default_rng(seed)
    known = rng.random((n_users, n_items)) < np.linspace(0, 1, n_users)[:, None] ** 3
    confidence = np.where(known, rng.choice([B, B + 1e-15, B + 1e-6, 0.3, 1.0], known.shape), 0)
    return sparse.csr_array(confidence), rng.dirichlet(np.full(k, 0.2), n_items).astype(np.float32)


def dense(confidence):
    stored = confidence.toarray()
    return np.where(stored > 0, stored, B), (stored > 0).astype(float)


def dense_solve(fixed, c, r, penalty, prior):
    """Equation 6 as printed; with a prior of zero it is Equation 5."""
    fixed, ridge = fixed.astype(float), penalty * np.eye(fixed.shape[1])
    return np.array(
        [
            np.linalg.inv(fixed.T @ np.diag(c_i) @ fixed + ridge) @ (fixed.T @ (c_i * r_i) + penalty * p_i)
            for c_i, r_i, p_i in zip(c, r, prior, strict=True)
        ]
    )


def dense_loss(confidence, users, items, theta, user_penalty, item_penalty):
    (c, r), users, items = dense(confidence), users.astype(float), items.astype(float)
    offset = items if theta is None else items - theta
    errors = (c * (r - users @ items.T) ** 2).sum()
    return errors + user_penalty * (users**2).sum() + item_penalty * (offset**2).sum()


def fit(confidence, k, theta, user_penalty=0.01, item_penalty=10.0, n_iter=30, tol=0.0):
    penalties = {"user_penalty": user_penalty, "item_penalty": item_penalty}
    return factorise(confidence, k, theta, b=B, n_iter=n_iter, tol=tol, seed=0, **penalties)


@pytest.mark.parametrize("k", [1, 5, 20, 100])
@pytest.mark.parametrize("penalty", [0.01, 10])
@pytest.mark.parametrize("has_prior", [False, True])
def test_a_half_sweep_equals_the_dense_solve(k, penalty, has_prior):
    confidence, fixed = problem(k=k)
    prior = np.random.default_rng(1).random((70, k), np.float32) * has_prior
    solved, loss = solve_rows(Vectors.of(fixed), confidence, B, penalty, prior if has_prior else None)
    expected = dense_solve(fixed, *dense(confidence), penalty, prior)
    np.testing.assert_allclose(solved.rows(), expected, atol=2e-5 * np.abs(expected).max())
    assert loss == pytest.approx(dense_loss(confidence.T, fixed, expected, prior, 0, penalty), rel=1e-5)


@pytest.mark.parametrize("has_theta", [False, True])
def test_the_fit_ends_where_equations_5_and_6_both_hold(has_theta):
    confidence, theta = problem(k=6)
    users, items, _ = fit(confidence, 6, theta if has_theta else None, 0.1, 1.0, n_iter=500)
    c, r = dense(confidence)
    np.testing.assert_allclose(items, dense_solve(users, c.T, r.T, 1.0, theta * has_theta), atol=1e-5)
    np.testing.assert_allclose(users, dense_solve(items, c, r, 0.1, 0 * users), atol=1e-4)


@pytest.mark.parametrize("has_theta", [False, True])
@pytest.mark.parametrize("penalties", [(0.01, 10), (1, 0.01), (1e-3, 1000)])
def test_the_recorded_loss_is_the_true_loss_and_never_rises(has_theta, penalties):
    confidence, theta = problem()
    theta = theta if has_theta else None
    true = [
        dense_loss(confidence, *fit(confidence, 20, theta, *penalties, n_iter=n)[:2], theta, *penalties)
        for n in range(1, 7)
    ]
    np.testing.assert_allclose(fit(confidence, 20, theta, *penalties, n_iter=6)[2], true, rtol=1e-5)
    assert (np.diff(true) < 0).all()


def test_it_stops_at_the_first_sweep_that_gains_less_than_tol():
    confidence, theta = problem()
    losses = fit(confidence, 20, theta, n_iter=100, tol=1e-4)[2]
    gains = -np.diff(losses) / losses[1:]
    assert gains[-1] < 1e-4 <= gains[:-1].min()


@pytest.mark.parametrize("has_theta", [False, True])
def test_ten_sweeps_reach_the_loss_of_a_hundred_plain_ones(has_theta):
    confidence, items = problem()
    theta, (c, r) = items * has_theta, dense(confidence)
    for _ in range(100):
        users = dense_solve(items, c, r, 0.01, np.zeros((70, 20)))
        items = dense_solve(users, c.T, r.T, 10, theta)
    ours = fit(confidence, 20, theta if has_theta else None, n_iter=10)[2][-1]
    assert ours < 1.002 * dense_loss(confidence, users, items, theta, 0.01, 10)


@pytest.mark.parametrize("penalty", [1e-6, 1e6])
@pytest.mark.parametrize("has_theta", [False, True])
def test_extreme_penalties_and_more_factors_than_users_stay_finite(penalty, has_theta):
    confidence, theta = problem(n_users=6)
    for result in fit(confidence, 20, theta if has_theta else None, penalty, penalty):
        assert np.isfinite(result).all()


def test_threads_change_nothing_when_there_are_many_blocks(monkeypatch):
    confidence, theta = problem(n_users=600, n_items=900, k=8)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    expected = fit(confidence, 8, theta, n_iter=3)
    assert expected[2][-1] == pytest.approx(dense_loss(confidence, *expected[:2], theta, 0.01, 10), rel=1e-5)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    for actual, wanted in zip(fit(confidence, 8, theta, n_iter=3), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


def test_large_penalties_do_not_stop_the_fit_at_the_saddle_at_zero():
    known = sparse.block_diag([np.ones((30, 30)), sparse.eye(3000)], format="csr")
    users, items, _ = fit(sparse.csr_array(known), 2, None, 20, 20, tol=1e-3)
    assert users[0] @ items[0] == pytest.approx(1 - 20 / 30, abs=0.05)
