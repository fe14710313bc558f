"""Kernels for ranking.py. Items are ordered by score, then by a hash of the (user, item) pair."""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import kernel
from tarslib.models.offer import Offer

_STRIDE = 64


class Heaps(NamedTuple):
    """The best items so far, a row for each query. Each row is a heap with its worst item first."""

    scores: np.ndarray
    keys: np.ndarray
    items: np.ndarray


@kernel
def pair_hash(user_key: np.uint64, item_key: np.uint64) -> np.uint64:
    # The user's key is scaled first, so that the pairs (a, b) and (b, a) differ.
    bits = user_key * np.uint64(0x9E3779B97F4A7C15) + item_key
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def uniform_draws(user_keys: np.ndarray, item_keys: np.ndarray, draws: np.ndarray) -> None:
    for row in range(draws.shape[0]):
        for column in range(draws.shape[1]):
            bits = pair_hash(user_keys[row, column], item_keys[row, column])
            draws[row, column] = (bits >> np.uint64(11)) / 2.0**53


@kernel
def _beats(score: float, key: np.uint64, other_score: float, other_key: np.uint64) -> bool:
    return bool((score > other_score) | ((score == other_score) & (key > other_key)))


@kernel
def _replace_worst(
    scores: np.ndarray,
    keys: np.ndarray,
    items: np.ndarray,
    size: int,
    score: float,
    key: np.uint64,
    item: int,
) -> None:
    """Put an item at the root of a heap that has its worst item there, and let it sink."""
    # Unsigned indices are faster: Numba checks signed ones for wrapping round.
    one = np.uint64(1)
    slot = np.uint64(0)
    child = one
    while child < size:
        sibling = child + one
        if sibling < size:
            if scores[child] == scores[sibling]:
                child += np.uint64(keys[child] > keys[sibling])
            else:
                child += np.uint64(scores[child] > scores[sibling])
        if not _beats(score, key, scores[child], keys[child]):
            break
        scores[slot], keys[slot], items[slot] = scores[child], keys[child], items[child]
        slot = child
        child = child + child + one
    scores[slot], keys[slot], items[slot] = score, key, item


@kernel
def offer_items(
    scores: np.ndarray,
    first_item: int,
    user_keys: np.ndarray,
    item_keys: np.ndarray,
    offer: Offer,
    next_taken: np.ndarray,
    heaps: Heaps,
) -> bool:
    """Offer the items from `first_item` on to each query's heap. Returns whether a score was NaN.

    `scores` has a row for each query, or one for all. Items must come in rising order over the calls,
    as `next_taken` walks along each user's taken items.
    """
    found = np.empty(_STRIDE, np.uint32)
    for query in range(len(user_keys)):
        best = heaps.scores[query]
        keys = heaps.keys[query]
        items = heaps.items[query]
        position = next_taken[query]
        last_taken = offer.stop[query]
        row = scores[query % len(scores), : max(offer.n_offered[query] - first_item, 0)]
        for first in range(0, len(row), _STRIDE):
            # Most strides hold nothing good enough. This test vectorises, given a fixed length and
            # unsigned indices.
            worst = best[0]
            n_worse = np.int32(0)
            if first + _STRIDE <= len(row):
                for offset in range(_STRIDE):
                    n_worse = np.int32(n_worse + (row[np.uint64(first + offset)] < worst))
            if n_worse == _STRIDE:
                continue
            n_found = 0
            for offset in range(first, min(first + _STRIDE, len(row))):
                found[np.uint64(n_found)] = offset
                n_found += not row[np.uint64(offset)] < worst
            for index in range(n_found):
                score = row[found[index]]
                item = first_item + found[index]
                while position < last_taken and offer.item[position] < item:
                    position += 1
                is_taken = position < last_taken and offer.item[position] == item
                if is_taken and offer.since[position] < offer.n_rows_seen[query]:
                    continue
                if np.isnan(score):
                    return True
                key = pair_hash(user_keys[query], item_keys[item])
                if score > -np.inf and _beats(score, key, best[0], keys[0]):
                    _replace_worst(best, keys, items, len(items), score, key, item)
        next_taken[query] = position
    return False


@kernel
def sort_heaps(heaps: Heaps) -> None:
    """Turn each query's heap into a list, best first."""
    for query in range(len(heaps.items)):
        best = heaps.scores[query]
        keys = heaps.keys[query]
        items = heaps.items[query]
        for last in range(len(items) - 1, 0, -1):
            root = best[0], keys[0], items[0]
            _replace_worst(best, keys, items, last, best[last], keys[last], items[last])
            best[last], keys[last], items[last] = root


@kernel
def rank_targets(
    start: int,
    stop: int,
    scores: np.ndarray,
    user_keys: np.ndarray,
    item_keys: np.ndarray,
    offer: Offer,
    target_starts: np.ndarray,
    targets: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Each target's place in its query's whole list: one more than the number of items that beat it."""
    for query in range(start, stop):
        row = scores[query % len(scores), : offer.n_offered[query]]
        user_key = user_keys[query]
        for slot in range(target_starts[query], target_starts[query + 1]):
            if targets[slot] >= len(row) or row[targets[slot]] == -np.inf:
                ranks[slot] = np.inf
                continue
            score = row[targets[slot]]
            key = pair_hash(user_key, item_keys[targets[slot]])
            n_better = n_tied = 0
            for item in range(len(row)):
                n_better += row[item] > score
                n_tied += row[item] == score
            if n_tied > 1:
                for item in range(len(row)):
                    n_better += (row[item] == score) & (pair_hash(user_key, item_keys[item]) > key)
            for position in range(offer.start[query], offer.stop[query]):
                item = offer.item[position]
                is_hidden = item < len(row) and offer.since[position] < offer.n_rows_seen[query]
                if is_hidden and row[item] >= score:
                    n_better -= _beats(row[item], pair_hash(user_key, item_keys[item]), score, key)
            ranks[slot] = n_better + 1
