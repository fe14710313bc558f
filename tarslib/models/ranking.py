"""From scores to ranked lists. Masking and tie-breaking happen here and nowhere else."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import check_memory, check_number
from tarslib.core.ids import id_hashes
from tarslib.core.kernels import in_threads
from tarslib.core.progress import progress
from tarslib.models._ranking_kernels import best_items, rank_targets, uniform_draws

_SCORES_PER_BLOCK = 2**25
_MIN_USERS_PER_BLOCK = 64


class Ranking(NamedTuple):
    """Each user's best items as positions in the candidates (-1 past the last), with their scores.

    `target_ranks` has a rank from 1 for each row of `targets`, or infinity if that item was not ranked.
    """

    top: np.ndarray
    scores: np.ndarray
    target_ranks: np.ndarray


def rank(
    score: Callable[[pd.Index], np.ndarray],
    users: pd.Index,
    candidates: pd.Index,
    own: pd.DataFrame,
    n: int,
    *,
    targets: pd.DataFrame | None = None,
    seed: int = 0,
) -> Ranking:
    """Rank the candidates for distinct users, a block of users at a time.

    score: from some users to their users-by-candidates scores.
    own: rows of user and item that are never recommended.
    targets: distinct rows of user and item, none in `own`, whose place in the whole list is wanted.
        It costs a pass over the candidates for each.
    """
    n = max(1, min(n, len(candidates)))
    check_memory(12 * len(users) * n, f"{n:,} items for {len(users):,} users", "Ask for shorter lists.")
    user_keys, item_keys = seeded_hashes(users, seed, "ties"), id_hashes(candidates)
    hidden = _row_numbers(own, users, candidates)
    targets = own.iloc[:0] if targets is None else targets
    wanted = _row_numbers(targets, users, candidates)
    top, top_scores = np.empty((len(users), n), np.int32), np.empty((len(users), n))
    ranks = np.empty(wanted.nnz)

    step = max(_MIN_USERS_PER_BLOCK, _SCORES_PER_BLOCK // len(candidates))
    for start in progress(range(0, len(users), step), "Ranking"):
        block, starts = slice(start, start + step), slice(start, start + step + 1)
        scores = _checked(score(users[block]), (len(users[block]), len(candidates)))
        shared = (len(scores), scores, user_keys[block], item_keys, hidden.indptr[starts], hidden.indices)
        if any(in_threads(best_items, *shared, top[block], top_scores[block])):
            raise ValueError("score_items returned NaN. Give unknown users and items a score, such as 0.")
        if wanted.nnz:
            in_threads(rank_targets, *shared, wanted.indptr[starts], wanted.indices, ranks)
        del scores, shared  # so that two blocks are never held at once

    target_ranks = np.full(len(targets), np.inf)
    target_ranks[wanted.data] = ranks
    return Ranking(top, top_scores, target_ranks)


def seeded_hashes(users: pd.Index, seed: int, purpose: str) -> np.ndarray:
    """Users' hashes under a seed. Each purpose has its own, so that draws and ties are independent."""
    check_number("seed", seed, 0, whole=True)
    return id_hashes(users) ^ id_hashes(pd.Index([f"{purpose} {seed}"]))


def pair_draws(user_keys: np.ndarray, item_keys: np.ndarray) -> np.ndarray:
    """A stable draw from [0, 1) for each pair of keys, broadcast in two dimensions."""
    draws = np.empty(np.broadcast_shapes(user_keys.shape, item_keys.shape))
    uniform_draws(np.broadcast_to(user_keys, draws.shape), np.broadcast_to(item_keys, draws.shape), draws)
    return draws


def _row_numbers(rows: pd.DataFrame, users: pd.Index, items: pd.Index) -> sparse.csr_array:
    """Users by items, holding the position of a row that has the pair."""
    user, item = users.get_indexer(rows["user"]), items.get_indexer(rows["item"])
    kept = np.flatnonzero((user >= 0) & (item >= 0))
    pairs = (user[kept].astype(np.int32), item[kept].astype(np.int32))
    return sparse.csr_array((kept, pairs), shape=(len(users), len(items)))


def _checked(scores: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    scores = np.asarray(scores)
    if scores.shape != shape:
        raise ValueError(f"score_items must return users by items, {shape}; got the shape {scores.shape}.")
    return np.require(scores, np.float32 if scores.dtype == np.float32 else np.float64, ["C", "W"])
