"""Top 200 and metrics at citeulike's size, against implicit, from the same 150 factors.

Our side is the whole of `evaluate`, from a fold with the user's own ids. The peer starts from ready matrices.
"""

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
from scipy import sparse
from threadpoolctl import threadpool_limits

import tarslib as tl
from tarslib.core.kernels import n_threads
from tarslib.models.ranking import Product
from tests.benchmarks.harness import Race, median_seconds

N_USERS, N_ITEMS, N_TRAIN, N_TARGETS, N_FACTORS, K = 3_039, 210_137, 254_570, 10, 150, 200
METRICS = [f"{kind}@{K}" for kind in ("recall", "map", "ndcg")]


def problem():
    """Vectors, and training and test pairs. Users lean towards their targets, so that some are hit."""
    rng = np.random.default_rng(0)
    items = rng.standard_normal((N_ITEMS, N_FACTORS), np.float32)
    targets = rng.choice(N_ITEMS, (N_USERS, N_TARGETS), replace=False)
    users = items[targets].sum(axis=1)
    test = pd.DataFrame({"user": np.arange(N_USERS).repeat(N_TARGETS), "item": targets.ravel()})
    train = pd.DataFrame({"user": rng.integers(N_USERS, size=N_TRAIN), "item": np.arange(N_TRAIN) % N_ITEMS})
    return users, items, pd.concat([test, train]).drop_duplicates()[len(test) :], test


def jobs():
    users, items, train, test = problem()

    class Factors(tl.models.Recommender):
        def scorer(self, candidates):
            vectors = items[candidates]
            return lambda queries: Product(users[queries.users], vectors)

    rows = pd.concat([train.assign(time="2020-01-01"), test.assign(time="2021-01-01")])
    log = tl.Dataset(rows, pd.DataFrame({"item": np.arange(N_ITEMS)}))
    folds = tl.splits.cutoff(log, "2021-01-01")
    peer = AlternatingLeastSquares(N_FACTORS)
    peer.user_factors, peer.item_factors = users, items
    matrices = [
        sparse.csr_matrix((np.ones(len(rows)), (rows["user"], rows["item"])), (N_USERS, N_ITEMS))
        for rows in (train, test)
    ]

    def ours():
        return tl.evaluate(Factors(), folds, METRICS).table().iloc[0]

    def theirs():
        return ranking_metrics_at_k(peer, *matrices, K=K, show_progress=False, num_threads=n_threads())

    def theirs_on_one_blas_thread():  # as implicit advises
        with threadpool_limits(1, "blas"):
            return theirs()

    def bare_product():  # in tiles and into one buffer, which is its fastest form
        scores = np.empty((1024, N_USERS), np.float32)
        for tile in np.split(items, range(len(scores), N_ITEMS, len(scores))):
            np.matmul(tile, users.T, out=scores[: len(tile)])

    return ours, theirs, theirs_on_one_blas_thread, bare_product


def races():
    (seconds, found), (peer, expected), (advised, _), (product, _) = median_seconds(*jobs())
    accuracy = (
        f"nDCG {found[f'ndcg@{K}']:.6f} against {expected['ndcg']:.6f}; "
        f"{product / seconds:.0%} of the bare matrix product's speed"
    )
    work = f"Top {K} and metrics, {N_USERS:,} users by {N_ITEMS:,} items"
    return [Race(work, "implicit", seconds, min(peer, advised), accuracy)]
