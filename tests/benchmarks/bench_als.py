"""The weighted-ALS solver against implicit's conjugate gradient, which is approximate.

implicit fixes the confidence in missing pairs at 1, so its confidences and penalty are ours divided by b.
A sweep's time is the difference between a long and a short fit. The time to a loss includes start-up.
"""

from functools import partial

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import tarslib as tl
from tarslib.core.kernels import n_threads
from tarslib.models.ctr.als import factorise
from tarslib.models.history import History
from tests.benchmarks.harness import Race, median_seconds

B = 0.01
N_FACTORS = 150
PEER = "implicit (conjugate gradient)"
TIMED_SWEEPS = 8
PEER_SWEEPS = 15  # its default


def known_pairs(data):
    history = History(data, data.end)
    return history.matrix(np.ones(len(history.user)))


def ours(known, penalty, n_iter, theta=None):
    penalties = {"user_penalty": penalty, "item_penalty": penalty}
    return factorise(known, N_FACTORS, theta, b=B, n_iter=n_iter, tol=0, seed=0, **penalties)


def theirs(known, penalty, n_iter):
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            N_FACTORS, penalty / B, iterations=n_iter, num_threads=n_threads(), random_state=0
        )
        model.fit(sparse.csr_matrix(known / B, dtype=np.float32), show_progress=False)
    return model.user_factors, model.item_factors


def loss(known, penalty, vectors):
    users, items = (side.astype(float) for side in vectors[:2])
    user, item = known.nonzero()
    scores = np.vecdot(users[user], items[item])
    errors = ((1 - scores) ** 2 - B * scores**2).sum() + B * ((users.T @ users) * (items.T @ items)).sum()
    return errors + penalty * ((users**2).sum() + (items**2).sum())


def citeulike_shape():
    """The paper's sizes with every item in use, and heavy tails on both sides."""
    n_users = 3_039
    n_items = 210_137
    n_rows = 284_960
    rng = np.random.default_rng(0)
    activity = 10 + rng.lognormal(3.6, 1.25, n_users)
    appeal = rng.pareto(2.0, n_items)
    user = rng.choice(n_users, n_rows, p=activity / activity.sum())
    item = np.r_[np.arange(n_items), rng.choice(n_items, n_rows - n_items, p=appeal / appeal.sum())]
    return sparse.csr_array((np.ones(n_rows), (user.astype(np.int32), item.astype(np.int32)))).sign()


def sweep_races(penalty=0.1):
    known = citeulike_shape()
    theta = np.random.default_rng(0).dirichlet(np.full(N_FACTORS, 0.05), known.shape[1]).astype(np.float32)
    ours(known[:50], penalty, 1)
    fits = ours, partial(ours, theta=theta), theirs
    jobs = [partial(fit, known, penalty, n_iter) for fit in fits for n_iter in (1, 1 + TIMED_SWEEPS)]
    seconds, fitted = zip(*median_seconds(*jobs, warm_up=False), strict=True)
    cf, ctr, peer = np.diff(seconds)[::2] / TIMED_SWEEPS
    losses = f"loss {loss(known, penalty, fitted[1]):,.0f} against {loss(known, penalty, fitted[5]):,.0f}"
    work = "One exact ALS sweep, citeulike's size"
    return [
        Race(work, PEER, cf, peer, losses),
        Race(f"{work}, with topics", PEER, ctr, peer, "the peer has no topics"),
    ]


def same_loss_race(known, penalty):
    goal = loss(known, penalty, theirs(known, penalty, PEER_SWEEPS))
    n_iter = 1 + np.flatnonzero(ours(known, penalty, PEER_SWEEPS).losses <= goal)[0]
    jobs = partial(ours, known, penalty, n_iter), partial(theirs, known, penalty, PEER_SWEEPS)
    (seconds, fitted), (peer, _) = median_seconds(*jobs, warm_up=False)
    losses = f"loss {loss(known, penalty, fitted):,.0f} in {n_iter} sweeps, {goal:,.0f} in {PEER_SWEEPS}"
    return Race(f"ALS to the same loss, hep-th, penalty {penalty:g}", PEER, seconds, peer, losses)


def races():
    known = known_pairs(tl.load("hep-th").keep_active_users(10))
    # 0.1 on both sides is the problem of WeightedMF's defaults; a penalty of 1 suits the peer better.
    return [*sweep_races(), same_loss_race(known, 0.1), same_loss_race(known, 1.0)]
