"""Kernels for ranking.py. Items are ordered by score, then by a hash of the (user, item) pair."""

import numpy as np

from tarslib.core.kernels import kernel

_STRIDE = 64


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
    return bool(score > other_score or (score == other_score and key > other_key))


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
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and _beats(scores[child], keys[child], scores[child + 1], keys[child + 1]):
            child += 1
        if not _beats(score, key, scores[child], keys[child]):
            break
        scores[slot], keys[slot], items[slot] = scores[child], keys[child], items[child]
        slot = child
    scores[slot], keys[slot], items[slot] = score, key, item


@kernel
def best_items(
    start: int,
    stop: int,
    scores: np.ndarray,
    user_keys: np.ndarray,
    item_keys: np.ndarray,
    own_starts: np.ndarray,
    own: np.ndarray,
    top: np.ndarray,
    top_scores: np.ndarray,
) -> bool:
    """Fill `top` with each user's best items, best first, then -1. Returns whether a score was NaN."""
    n_items, n = scores.shape[1], top.shape[1]
    hidden = np.zeros(n_items, np.bool_)
    keys = np.empty(n, np.uint64)
    for user in range(start, stop):
        hidden[own[own_starts[user] : own_starts[user + 1]]] = True
        items, best = top[user], top_scores[user]
        items[:], best[:], keys[:] = -1, -np.inf, 0
        for first in range(0, n_items, _STRIDE):
            # Most strides hold nothing good enough, and this test of a whole one vectorises.
            stride, worst, n_worse = scores[user, first : first + _STRIDE], best[0], 0
            for offset in range(len(stride)):
                n_worse += stride[offset] < worst
            if n_worse == len(stride):
                continue
            for offset in range(len(stride)):
                score, item = stride[offset], first + offset
                if score < best[0] or hidden[item]:
                    continue
                if np.isnan(score):
                    return True
                key = pair_hash(user_keys[user], item_keys[item])
                if _beats(score, key, best[0], keys[0]):
                    _replace_worst(best, keys, items, n, score, key, item)
        for last in range(n - 1, 0, -1):
            root = best[0], keys[0], items[0]
            _replace_worst(best, keys, items, last, best[last], keys[last], items[last])
            best[last], keys[last], items[last] = root
        hidden[own[own_starts[user] : own_starts[user + 1]]] = False
    return False


@kernel
def rank_targets(
    start: int,
    stop: int,
    scores: np.ndarray,
    user_keys: np.ndarray,
    item_keys: np.ndarray,
    own_starts: np.ndarray,
    own: np.ndarray,
    target_starts: np.ndarray,
    targets: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Each target's place in the user's whole list: one more than the number of items that beat it."""
    for user in range(start, stop):
        row, user_key = scores[user], user_keys[user]
        for slot in range(target_starts[user], target_starts[user + 1]):
            score, key = row[targets[slot]], pair_hash(user_key, item_keys[targets[slot]])
            n_better = n_tied = 0
            for item in range(len(row)):
                n_better += row[item] > score
                n_tied += row[item] == score
            if n_tied > 1:
                for item in range(len(row)):
                    n_better += (row[item] == score) & (pair_hash(user_key, item_keys[item]) > key)
            for position in range(own_starts[user], own_starts[user + 1]):
                item = own[position]
                if row[item] >= score:
                    n_better -= _beats(row[item], pair_hash(user_key, item_keys[item]), score, key)
            ranks[slot] = n_better + 1
