"""Popularity, item kNN and EASE, with each row's weight halving as it ages."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tarslib.core.checks import check_memory, check_number, check_positive
from tarslib.core.ids import id_hashes
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.times import Duration, in_days
from tarslib.models.base import Recommender
from tarslib.models.baselines import Popularity
from tarslib.models.beyond.ease import Ease
from tarslib.models.beyond.matrices import dense_product, largest_products
from tarslib.models.history import History
from tarslib.models.recency import half_life_days, halved, show_half_life

_MAX_USERS_PER_BLOCK, _SCORES_PER_BLOCK = 32, 2**23


class DecayPopularity(Popularity):
    """Popularity in which a row counts 2^(-age / half_life).

    half_life: a duration such as "30 days". "auto" is an eighth of the training rows' mean age, and
        `half_life_` shows it. None gives `Popularity`.

    An unseen item has a count of 0.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> best = DecayPopularity("1 year").fit(data, now=data.end).recommend([1], n=1)
    >>> data.items.loc[best["item"], "title"].str[:9].tolist()
    ['Inception']
    """

    def __init__(self, half_life: Duration = "auto") -> None:
        self.half_life = half_life

    def _weights(self, history: History) -> np.ndarray:
        days = half_life_days(self.half_life, history, 1 / 8)
        self.half_life_ = show_half_life(days)
        return halved(history.age, days)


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

    def _scorer(self, items: np.ndarray, day: float) -> Callable[[np.ndarray], np.ndarray]:
        is_seen = self._history.is_seen(items)
        step = max(1, min(_MAX_USERS_PER_BLOCK, _SCORES_PER_BLOCK // self._history.n_seen))

        def fill(start: int, stop: int, users: np.ndarray, scores: np.ndarray) -> None:
            for first in range(start * step, stop * step, step):
                block = slice(first, first + step)
                seen = self._spread(self.profiles_[users[block]])
                seen[users[block] < 0] = self.popularity_
                np.multiply(seen.take(items, axis=1, mode="clip"), is_seen, out=scores[block])

        def score(users: np.ndarray) -> np.ndarray:
            scores = np.empty((len(users), len(items)))
            with one_blas_thread():
                in_threads(fill, -(-len(users) // step), users, scores)
            return scores

        return score

    def _score(self, users: np.ndarray, items: np.ndarray, day: float) -> np.ndarray:
        return self._scorer(items, day)(users)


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
        self.similarities_ = largest_products(directions, k, id_hashes(self._history.items[:n_items]))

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
