"""From scores to ranked lists. Masking and tie-breaking happen here and nowhere else."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import check_memory, check_seed
from tarslib.core.ids import id_hashes
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.progress import progress
from tarslib.models._ranking_kernels import best_items, rank_targets, sort_heaps, uniform_draws
from tarslib.models.scoring import as_scores

_SCORES_PER_BLOCK = 2**25
_MIN_USERS_PER_BLOCK = 64
_TILE_USERS, _TILE_ITEMS, _TILES_PER_BLOCK = 160, 1024, 32


@dataclass
class Product:
    """Scores that are users' vectors times items' vectors, not yet multiplied.

    A scorer may return one. `rank` then multiplies a tile at a time, which stays in the CPU's cache.
    """

    users: np.ndarray
    items: np.ndarray

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.users @ self.items.T, dtype)


class Ranking(NamedTuple):
    """Each user's best items as positions in the candidates (-1 past the last), with their scores.

    `target_ranks` has a rank from 1 for each row of `targets`, or infinity if that item was not ranked.
    """

    top: np.ndarray
    scores: np.ndarray
    target_ranks: np.ndarray


def rank(
    score: Callable[[pd.Index], np.ndarray | Product],
    users: pd.Index,
    candidates: pd.Index,
    own: pd.DataFrame,
    n: int,
    *,
    targets: pd.DataFrame | None = None,
    seed: int = 0,
) -> Ranking:
    """Rank the candidates for distinct users, a block of users at a time.

    score: from some users to their users-by-candidates scores, or to their `Product`.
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

    def fill_top(start: int, stop: int, first_user: int, scores: np.ndarray | Product) -> None:
        rows = slice(first_user + start, first_user + stop)
        skip = (hidden.indptr[:-1][rows].copy(), hidden.indptr[1:][rows], hidden.indices)
        top_scores[rows], top[rows] = _best(_tiles(scores, start, stop), n, user_keys[rows], item_keys, *skip)

    step = max(_MIN_USERS_PER_BLOCK, _SCORES_PER_BLOCK // len(candidates))
    if len(users) > step and not wanted.nnz and isinstance(score(users[:1]), Product):
        step = _TILE_USERS * _TILES_PER_BLOCK
    for start in progress(range(0, len(users), step), "Ranking"):
        block, starts = slice(start, start + step), slice(start, start + step + 1)
        scores, size = score(users[block]), len(users[block])
        if isinstance(scores, Product) and not wanted.nnz:
            # Tiles are the same whatever the thread count, and so is the rounding of their products.
            with one_blas_thread():
                in_threads(_by_tiles, math.ceil(size / _TILE_USERS), size, fill_top, start, scores)
            continue
        scores = as_scores(scores, users[block], candidates)
        scores = np.require(scores, np.float32 if scores.dtype == np.float32 else np.float64, ["C", "W"])
        in_threads(fill_top, size, start, scores)
        if wanted.nnz:
            pairs = (hidden.indptr[starts], hidden.indices, wanted.indptr[starts], wanted.indices)
            in_threads(rank_targets, size, scores, user_keys[block], item_keys, *pairs, ranks)
        del scores  # so that two blocks are never held at once

    target_ranks = np.full(len(targets), np.inf)
    target_ranks[wanted.data] = ranks
    return Ranking(top, top_scores, target_ranks)


def seeded_hashes(users: pd.Index, seed: int, purpose: str) -> np.ndarray:
    """Users' hashes under a seed. Each purpose has its own, so that draws and ties are independent."""
    check_seed(seed)
    return id_hashes(users) ^ id_hashes(pd.Index([f"{purpose} {seed}"]))


def pair_draws(user_keys: np.ndarray, item_keys: np.ndarray) -> np.ndarray:
    """A stable draw from [0, 1) for each pair of keys, broadcast in two dimensions."""
    draws = np.empty(np.broadcast_shapes(user_keys.shape, item_keys.shape))
    uniform_draws(np.broadcast_to(user_keys, draws.shape), np.broadcast_to(item_keys, draws.shape), draws)
    return draws


def _by_tiles(first: int, last: int, size: int, work: Callable[..., None], *args: Any) -> None:
    for start in range(first * _TILE_USERS, last * _TILE_USERS, _TILE_USERS):
        work(start, min(start + _TILE_USERS, size), *args)


def _tiles(scores: np.ndarray | Product, start: int, stop: int) -> Iterator[np.ndarray]:
    """Some users' scores, from the first candidate to the last."""
    if isinstance(scores, Product):
        for first in range(0, len(scores.items), _TILE_ITEMS):
            yield scores.users[start:stop] @ scores.items[first : first + _TILE_ITEMS].T
    else:
        yield scores[start:stop]


def _best(tiles: Iterator[np.ndarray], n: int, *keys_and_own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `n` best scores of each user and their items, best first."""
    first = 0
    for tile in tiles:
        if not first:
            shape = (len(tile), n)
            heaps = (
                np.full(shape, -np.inf, tile.dtype),
                np.zeros(shape, np.uint64),
                np.full(shape, -1, np.int32),
            )
        if best_items(tile, first, *keys_and_own, *heaps):
            raise ValueError("score_items returned NaN. Give unknown users and items a score, such as 0.")
        first += tile.shape[1]
    sort_heaps(*heaps)
    return heaps[0], heaps[2]


def _row_numbers(rows: pd.DataFrame, users: pd.Index, items: pd.Index) -> sparse.csr_array:
    """Users by items, holding the position of a row that has the pair."""
    user, item = users.get_indexer(rows["user"]), items.get_indexer(rows["item"])
    kept = np.flatnonzero((user >= 0) & (item >= 0))
    pairs = (user[kept].astype(np.int32), item[kept].astype(np.int32))
    return sparse.csr_array((kept, pairs), shape=(len(users), len(items)))
