"""From scores to ranked lists. Lists follow an `Offer`, and ties are broken, here and nowhere else."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import check_memory, check_seed
from tarslib.core.ids import id_hashes
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.progress import progress
from tarslib.models._ranking_kernels import Heaps, offer_items, rank_targets, sort_heaps, uniform_draws
from tarslib.models.offer import Offer
from tarslib.models.queries import Queries

_SCORES_PER_BLOCK = 2**25
_MIN_QUERIES_PER_BLOCK = 64
# A tile of this many queries and items stays in the processor's cache.
_TILE_QUERIES = 160
_TILE_ITEMS = 1024
_TILES_PER_BLOCK = 32


@dataclass
class Product:
    """Scores that are the queries' vectors times the items' vectors, not yet multiplied."""

    users: np.ndarray
    items: np.ndarray

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.users @ self.items.T, dtype)


type Scorer = Callable[[Queries], np.ndarray | Product]


class Ranking(NamedTuple):
    """Each query's best items as positions in the candidates (-1 past the last), with their scores.

    `target_ranks` has a rank from 1 for each row of `targets`, or infinity for one that is not listed.
    """

    top: np.ndarray
    scores: np.ndarray
    target_ranks: np.ndarray


def rank(
    score: Scorer,
    queries: Queries,
    candidates: pd.Index,
    offer: Offer,
    n: int,
    *,
    targets: pd.DataFrame | None = None,
    seed: int = 0,
    block_size: int | None = None,
) -> Ranking:
    """The best `n` candidates for each query. Memory is needed for one block of queries at a time.

    score: gives the candidates' scores. An item with a score of minus infinity is never listed.
    offer: which of the candidates each query may get.
    targets: distinct rows of `query` (a position) and `item`, whose place in the whole list is wanted. None
        may be a hidden item. Each costs a pass over the candidates.
    seed: settles ties.
    block_size: how many queries to score at once. By default it follows from the number of candidates.
    """
    n = max(1, min(n, len(candidates)))
    check_memory(20 * len(queries) * n, f"{n:,} items for {len(queries):,} lists", "Ask for shorter lists.")
    user_keys = seeded_hashes(queries.users, seed, "ties")
    item_keys = id_hashes(candidates)
    wanted = _target_matrix(targets, len(queries), candidates)
    block_size = block_size or _block_size(score, queries, len(candidates), needs_all_scores=wanted.nnz > 0)

    top = np.empty((len(queries), n), np.int32)
    top_scores = np.empty((len(queries), n))
    target_ranks = np.full(0 if targets is None else len(targets), np.inf)
    for start in progress(range(0, len(queries), block_size), "Ranking"):
        part = slice(start, start + block_size)
        asked = queries[part]
        scores = score(asked)
        if wanted.nnz or not isinstance(scores, Product):
            scores = _as_floats(scores, (len(asked), len(candidates)))
        block = _Block(scores, user_keys[part], item_keys, offer.to_some(part))
        block.fill_lists(top[part], top_scores[part])
        if wanted.nnz:
            block_targets = wanted[part]
            target_ranks[block_targets.data] = block.ranks_of(block_targets)
        del scores, block  # so that two blocks are never held at once
    return Ranking(top, top_scores, target_ranks)


def seeded_hashes(users: pd.Index, seed: int, purpose: str) -> np.ndarray:
    """Users' hashes under a seed. Each purpose has its own, so that draws and ties are independent."""
    check_seed(seed)
    position, distinct_users = pd.factorize(users)
    return id_hashes(distinct_users)[position] ^ id_hashes(pd.Index([f"{purpose} {seed}"]))


def pair_draws(user_keys: np.ndarray, item_keys: np.ndarray) -> np.ndarray:
    """A stable draw from [0, 1) for each pair of keys, broadcast in two dimensions."""
    draws = np.empty(np.broadcast_shapes(user_keys.shape, item_keys.shape))
    uniform_draws(np.broadcast_to(user_keys, draws.shape), np.broadcast_to(item_keys, draws.shape), draws)
    return draws


@dataclass
class _Block:
    """The scores of some queries, the keys that break their ties, and the items that each may get."""

    scores: np.ndarray | Product
    user_keys: np.ndarray
    item_keys: np.ndarray
    offer: Offer

    def fill_lists(self, top: np.ndarray, top_scores: np.ndarray) -> None:
        def fill(start: int, stop: int) -> None:
            heaps = self._best(slice(start, stop), top.shape[1])
            top[start:stop] = heaps.items
            top_scores[start:stop] = heaps.scores

        def fill_by_tiles(first_tile: int, last_tile: int) -> None:
            for start in range(first_tile * _TILE_QUERIES, last_tile * _TILE_QUERIES, _TILE_QUERIES):
                fill(start, start + _TILE_QUERIES)

        if isinstance(self.scores, Product):
            # The tiles are the same whatever the thread count, and so is the rounding of their products.
            with one_blas_thread():
                in_threads(fill_by_tiles, math.ceil(len(top) / _TILE_QUERIES))
        else:
            in_threads(fill, len(top))

    def ranks_of(self, targets: sparse.csr_array) -> np.ndarray:
        ranks = np.empty(targets.nnz)
        keys = (self.user_keys, self.item_keys)
        wanted = (targets.indptr, targets.indices)
        in_threads(rank_targets, len(self.user_keys), self.scores, *keys, self.offer, *wanted, ranks)
        return ranks

    def _best(self, queries: slice, n: int) -> Heaps:
        """The `n` best items of these queries, best first."""
        user_keys = self.user_keys[queries]
        offer = self.offer.to_some(queries)
        next_taken = offer.start.copy()
        step = _TILE_ITEMS if isinstance(self.scores, Product) else len(self.item_keys)
        for first in range(0, len(self.item_keys), step):
            tile = self._tile(queries, slice(first, first + step))
            if first == 0:
                heaps = _empty_heaps((len(user_keys), n), tile.dtype)
            found_nan = offer_items(tile, first, user_keys, self.item_keys, offer, next_taken, heaps)
            if found_nan:
                raise ValueError("score_items returned NaN. Give unknown users and items a score, such as 0.")
        sort_heaps(heaps)
        return heaps

    def _tile(self, queries: slice, items: slice) -> np.ndarray:
        if isinstance(self.scores, Product):
            return self.scores.users[queries] @ self.scores.items[items].T
        return self.scores if len(self.scores) == 1 else self.scores[queries]


def _empty_heaps(shape: tuple[int, int], dtype: np.dtype) -> Heaps:
    return Heaps(np.full(shape, -np.inf, dtype), np.zeros(shape, np.uint64), np.full(shape, -1, np.int32))


def _block_size(score: Scorer, queries: Queries, n_candidates: int, needs_all_scores: bool) -> int:
    size = max(_MIN_QUERIES_PER_BLOCK, _SCORES_PER_BLOCK // n_candidates)
    if len(queries) > size and not needs_all_scores and isinstance(score(queries[:1]), Product):
        return _TILE_QUERIES * _TILES_PER_BLOCK
    return size


def _as_floats(scores: np.ndarray | Product, shape: tuple[int, int]) -> np.ndarray:
    """The scores in the one layout that the kernels are compiled for. Scores that all share keep one row."""
    scores = np.asarray(scores)
    if scores.shape != shape:
        raise ValueError(f"A scorer must return queries by items, {shape}; got the shape {scores.shape}.")
    if scores.strides[0] == 0:  # from np.broadcast_to
        scores = scores[:1]
    dtype = np.float32 if scores.dtype == np.float32 else np.float64
    return np.require(scores, dtype, ["C", "W"])


def _target_matrix(targets: pd.DataFrame | None, n_queries: int, candidates: pd.Index) -> sparse.csr_array:
    """Queries by candidates, holding each target's position in `targets`."""
    shape = (n_queries, len(candidates))
    if targets is None:
        return sparse.csr_array(shape, dtype=int)
    item = candidates.get_indexer(targets["item"])
    offered = np.flatnonzero(item >= 0)
    places = (targets["query"].to_numpy(np.int32)[offered], item[offered].astype(np.int32))
    return sparse.csr_array((offered, places), shape=shape)
