"""Folding in: a user's vector from their rows, while the item vectors stay as they were fitted."""

import numpy as np
from scipy import linalg, sparse

from tarslib.models.ctr.als import in_blocks, move_to_optimum

# A user's own factorisation pays from about this many pairs of a query and an item whose weight is steady.
_WORTH_A_FACTORISATION = 1_000


class FoldIn:
    """Solves Equation 5 of the T-CTR paper for successive queries of one user. Use `one_blas_thread`.

        (b V'V + penalty I + sum of weight_i v_i v_i') x = penalty prior + sum of c_i v_i

    V holds the first `n_seen` items, which have a training row. The sums are over the user's items. A seen
    item's weight is c - b, because b V'V has counted it with b already. Any other item's weight is c.
    """

    def __init__(self, item_vectors: np.ndarray, n_seen: int, b: float, penalty: float) -> None:
        self._item_vectors = item_vectors
        self._n_seen = n_seen
        self._b = b
        self._penalty = penalty
        identity = np.eye(item_vectors.shape[1])
        self._shared = b * _gram(item_vectors[:n_seen]) + penalty * identity
        self._shared_whitening = _whitening(self._shared)

    def solve(self, items: np.ndarray, confidences: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """A vector for each query. `confidences` is queries by `items`, with 0 before the user has one."""
        vectors = self._item_vectors[items].astype(float)
        already_counted = np.where(items < self._n_seen, self._b, 0.0)
        weights = np.maximum(confidences - already_counted, 0)

        # What is the same at all the queries can go into one matrix, which is factorised once.
        whiten = self._shared_whitening
        is_steady = weights.min(axis=0) == weights.max(axis=0)
        is_steady &= weights[0] > 0
        if is_steady.sum() * (len(weights) - 1) >= _WORTH_A_FACTORISATION:
            scaled = vectors[is_steady] * np.sqrt(weights[0, is_steady])[:, None]
            whiten = _whitening(self._shared + scaled.T @ scaled)
            weights[:, is_steady] = 0

        # The items that still have a weight are entries of a half-sweep with b = 0. There each pulls with
        # its weight, so the rest of its confidence goes into the starting point.
        pulls = (confidences - weights) @ vectors + self._penalty * prior
        solved = (pulls @ whiten).astype(np.float32)
        is_entry = weights.any(axis=0)
        entries = sparse.csr_array(weights[:, is_entry])
        whitened = (vectors[is_entry] @ whiten).astype(np.float32)
        no_curvature = np.zeros(len(whiten), np.float32)  # it only adds to the loss, which is not used here
        move_to_optimum(solved, entries.indptr, entries, 0.0, whitened, no_curvature)
        return solved @ whiten.T


def _whitening(matrix: np.ndarray) -> np.ndarray:
    """The W for which W' matrix W is the identity."""
    inverse, _ = linalg.lapack.dtrtri(np.linalg.cholesky(matrix), lower=True)
    return inverse.T


def _gram(rows: np.ndarray) -> np.ndarray:
    """X'X in float64, without a float64 copy of all the rows."""

    def of_block(block: slice) -> np.ndarray:
        precise = rows[block].astype(float)
        return precise.T @ precise

    return np.sum(in_blocks(of_block, len(rows)), axis=0)
