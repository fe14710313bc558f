"""EASE: a ridge regression of each item on all the others."""

import numpy as np
from scipy import sparse

from tarslib.core.checks import check_memory, check_positive
from tarslib.core.times import Duration
from tarslib.models.algebra import dense_product, gram_matrix, quadratic_forms, ridge_inverse
from tarslib.models.linear.neighbours import DecayedModel


class DecayEASE(DecayedModel):
    """EASE (Steck, WWW 2019) on decayed rows, solved exactly on the smaller of the user and item sides.

    W holds 2^(-age / half_life), scaled to a mean square of 1 so that `penalty` keeps its scale. B minimises
    |W - W B|^2 + penalty |B|^2 with a zero diagonal, and a user's scores are their profile times B.
    With P the inverse of W'W + penalty I, that is B = I - P / diag(P).

    With fewer users than items, penalty P = I - W' inverse(WW' + penalty I) W (Woodbury's identity), so no
    item-by-item matrix is ever formed.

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
        n_users, n_items = rows.shape
        side = min(n_users, n_items)
        what = f"EASE on {n_users:,} users and {n_items:,} items, with its {side:,}-square matrix,"
        check_memory(10 * side**2, what, "Use DecayItemKNN, or a shorter training period.")
        self._by_users = n_users < n_items
        self._item_by_user = rows.T.tocsr()
        if self._by_users:
            self._inverse = ridge_inverse(gram_matrix(rows), self.penalty)
            self._diagonal = 1 - quadratic_forms(self._item_by_user, self._inverse)
        else:
            self._inverse = ridge_inverse(gram_matrix(self._item_by_user), self.penalty)
            self._diagonal = self._inverse.diagonal().copy()

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        entries = profiles.tocoo()
        if self._by_users:
            neighbours = self._inverse @ dense_product(profiles, self._item_by_user).T
            scores = (self._item_by_user @ neighbours).T
            scores[entries.coords] -= entries.data
        else:
            scores = -(profiles @ self._inverse)
        scores /= self._diagonal
        scores[entries.coords] += entries.data
        return scores
