"""EASE's closed form, from whichever side of the matrix is smaller."""

import numpy as np
from scipy import sparse

from tarslib.core.checks import check_memory
from tarslib.models.linear.matrices import dense_product, quadratic_forms, ridge_inverse


class Ease:
    """B = I - P / diag(P), where P is the inverse of W'W + penalty I.

    With fewer users than items, penalty P = I - W' inverse(WW' + penalty I) W (Woodbury), so that no
    item-by-item matrix is ever formed.
    """

    def __init__(self, rows: sparse.csr_array, penalty: float) -> None:
        n_users, n_items = rows.shape
        side = min(n_users, n_items)
        what = f"EASE on {n_users:,} users and {n_items:,} items, with its {side:,}-square matrix,"
        check_memory(10 * side**2, what, "Use DecayItemKNN, or a shorter training period.")
        self.by_users = n_users < n_items
        self.columns = rows.T.tocsr()
        self.inverse = ridge_inverse(rows if self.by_users else self.columns, penalty)
        self.diagonal = (
            1 - quadratic_forms(self.columns, self.inverse) if self.by_users else self.inverse.diagonal()
        )

    def scores(self, profiles: sparse.csr_array) -> np.ndarray:
        """`profiles @ B`."""
        own = profiles.tocoo()
        if self.by_users:
            neighbours = self.inverse @ dense_product(profiles, self.columns).T
            scores = (self.columns @ neighbours).T
            scores[own.coords] -= own.data
        else:
            scores = -(profiles @ self.inverse)
        scores /= self.diagonal
        scores[own.coords] += own.data
        return scores
