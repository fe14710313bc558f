"""Sparse items against dense profiles. SciPy's product is several times slower, and comes out transposed."""

import numpy as np

from tarslib.core.kernels import vector_kernel

USERS_PER_TILE = 64


@vector_kernel
def score_tile(
    start: int,
    stop: int,
    starts: np.ndarray,
    terms: np.ndarray,
    values: np.ndarray,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[user, item] = sum of the item's values times tile[term, user], for a whole tile at once."""
    sums = np.empty((16, USERS_PER_TILE), np.float32)
    for first in range(start, stop, 16):  # 16 items fill a cache line of `out`
        n_items = min(16, stop - first)
        for item in range(n_items):
            for user in range(USERS_PER_TILE):
                sums[item, user] = 0.0
            for slot in range(starts[first + item], starts[first + item + 1]):
                term, value = np.uint32(terms[slot]), values[slot]
                for user in range(tile.shape[1]):
                    sums[item, user] += value * tile[term, user]
        for user in range(len(out)):
            for item in range(n_items):
                out[user, np.uint64(first + item)] = sums[item, user]
