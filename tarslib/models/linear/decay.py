"""Item kNN and EASE, with each row's weight halving as it ages."""

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import check_memory, check_number, check_positive
from tarslib.core.ids import id_hashes
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.times import Duration, in_days
from tarslib.models.base import Recommender
from tarslib.models.history import History
from tarslib.models.linear.ease import Ease
from tarslib.models.linear.matrices import dense_product, largest_products
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer
from tarslib.models.recency import half_life_days, halved, show_half_life

_MAX_USERS_PER_BLOCK, _SCORES_PER_BLOCK = 32, 2**23


class _ItemToItem(Recommender):
    """Scores are a user's decayed profile times an item-by-item matrix, learned from decayed rows."""

    predicts_ratings = False
    uses_time = False
    half_life: Duration
    profile_half_life: Duration

    def _fit(self, history: History) -> None:
        days = half_life_days(self.half_life, history, 1 / 2)
        follows = self.profile_half_life == "same"
        profile_days = days if follows else in_days(self.profile_half_life, "profile_half_life")
        self.half_life_, self.profile_half_life_ = show_half_life(days), show_half_life(profile_days)
        weights = halved(history.age, days)
        rows = history.matrix(weights / np.sqrt(np.mean(weights**2)))
        self._learn(rows)
        self.profiles_ = history.matrix(halved(history.age, profile_days, history.user))
        self.popularity_ = rows.sum(axis=0) / rows.sum()

    def _learn(self, rows: sparse.csr_array) -> None:
        raise NotImplementedError

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        """Profiles by seen items."""
        raise NotImplementedError

    def scorer(self, items: pd.Index) -> Scorer:
        codes = self.history_.item_codes(items)
        is_seen = self.history_.is_seen(codes)
        step = max(1, min(_MAX_USERS_PER_BLOCK, _SCORES_PER_BLOCK // self.history_.n_seen))

        def fill(start: int, stop: int, users: np.ndarray, scores: np.ndarray) -> None:
            for first in range(start * step, stop * step, step):
                block = slice(first, first + step)
                seen = self._spread(self.profiles_[users[block]])
                seen[users[block] < 0] = self.popularity_
                np.multiply(seen.take(codes, axis=1, mode="clip"), is_seen, out=scores[block])

        def score(queries: Queries) -> np.ndarray:
            users = self.history_.user_codes(queries.users)
            scores = np.empty((len(users), len(items)))
            with one_blas_thread():
                in_threads(fill, -(-len(users) // step), users, scores)
            return scores

        return score


class DecayItemKNN(_ItemToItem):
    """Item-based top-N with decay before and after the similarities (as in Liu et al., RecSys 2010).

    With w_ui = 2^(-age / half_life), items i and j are as similar as the cosine of their columns of w. Each
    item keeps its `k` most similar, and score(u, j) = sum over u's items i of p_ui similarity(i, j), where
    p_ui halves every `profile_half_life` back from u's newest row. Every row counts, whatever its rating.

    half_life: a duration, or None for no decay. "auto" is half the training rows' mean age.
    profile_half_life: a duration, None, or "same" to follow `half_life`.

    An unknown user gets decayed popularity, and an unseen item scores 0.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample").before("2000-01-01")
    >>> model = DecayItemKNN(half_life="2 years", profile_half_life="90 days").fit(data, now=data.end)
    >>> model.recommend([2], n=3)["rank"].tolist()
    [1, 2, 3]
    """

    def __init__(
        self, k: int = 200, half_life: Duration = "auto", profile_half_life: Duration = "same"
    ) -> None:
        self.k = k
        self.half_life = half_life
        self.profile_half_life = profile_half_life

    def _learn(self, rows: sparse.csr_array) -> None:
        check_number("k", self.k, 1, whole=True)
        n_items = rows.shape[1]
        k = min(self.k, n_items)
        check_memory(16 * k * n_items, f"Keeping {k:,} neighbours of {n_items:,} items", "Lower k.")
        directions = rows.multiply(rows.power(2).sum(axis=0) ** -0.5).T
        self.similarities_ = largest_products(directions, k, id_hashes(self.history_.items[:n_items]))

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        return dense_product(profiles, self.similarities_)


class DecayEASE(_ItemToItem):
    """EASE (Steck, WWW 2019) on decayed rows, solved exactly on the smaller of the user and item sides.

    W holds 2^(-age / half_life), scaled to a mean square of 1 so that `penalty` keeps its scale. B minimises
    |W - W B|^2 + penalty |B|^2 with a zero diagonal, and a user's scores are their profile times B.
    The half-lives, the profile and the fallbacks are those of `DecayItemKNN`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> DecayEASE(half_life="5 years").fit(data, now=data.end).score_items([1, 2], [1, 2, 3]).shape
    (2, 3)
    """

    def __init__(
        self, penalty: float = 2000.0, half_life: Duration = "auto", profile_half_life: Duration = "same"
    ) -> None:
        self.penalty = penalty
        self.half_life = half_life
        self.profile_half_life = profile_half_life

    def _learn(self, rows: sparse.csr_array) -> None:
        check_positive("penalty", self.penalty)
        self.solution_ = Ease(rows, self.penalty)

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        return self.solution_.scores(profiles)
