"""Kernels that average the neighbours' ratings, for all of one user's items at once."""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import kernel


class Links(NamedTuple):
    """By user: each user's neighbours. By item: the items that have each item as a neighbour.

    `ranks` says which neighbour it is, from 0, and ascends within a list.
    """

    starts: np.ndarray
    others: np.ndarray
    sims: np.ndarray
    ranks: np.ndarray


class Votes(NamedTuple):
    """Each user's ratings, or their deviations. One weighs `weights * exp(-levels)`, which may underflow."""

    starts: np.ndarray
    items: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    levels: np.ndarray
    has_levels: bool


@kernel
def _align(sums: np.ndarray, kept_at: np.ndarray, item: int, level: float) -> float:
    """Keep an item's sums at the lowest level so far, and return the worth of a vote of this level there."""
    if level == kept_at[item]:
        return 1.0
    ratio = np.exp(-abs(level - kept_at[item]))
    if level > kept_at[item] and sums[item] != 0:
        return ratio
    sums[item] *= ratio
    kept_at[item] = level
    return 1.0


@kernel
def weighted_means(
    start: int,
    stop: int,
    users: np.ndarray,
    sizes: np.ndarray,
    spans: np.ndarray,
    items: np.ndarray,
    by_item: bool,
    links: Links,
    votes: Votes,
    centres: np.ndarray,
    n_items: int,
    scores: np.ndarray,
    voted: np.ndarray,
) -> None:
    """Overwrite the scores for which one of the user's `sizes` nearest neighbours has a rating.

    A row of `spans` is where the user's items start and stop in `items`, and where they start in `scores`.
    """
    link_starts, others, sims, ranks = links
    vote_starts, rated, values, weights, levels, has_levels = votes
    # The real part is the weighted total and the imaginary part the weight, so one addition serves both.
    sums, kept_at = np.empty(n_items, np.complex128), np.zeros(n_items)
    for index in range(start, stop):
        user = users[index]
        if user < 0:
            continue
        k = sizes[user]
        sums[:] = 0.0
        if by_item:
            for vote in range(vote_starts[user], vote_starts[user + 1]):
                first, last = link_starts[rated[vote]], link_starts[rated[vote] + 1]
                while last > first and ranks[last - 1] >= k:
                    last -= 1
                value, weight, level = values[vote], weights[vote], levels[vote]
                for link in range(np.uint64(first), np.uint64(last)):
                    item, share = others[link], weight * sims[link]
                    if has_levels:
                        share *= _align(sums, kept_at, item, level)
                    sums[item] += complex(share * value, share)
        else:
            for near in range(link_starts[user], min(link_starts[user] + k, link_starts[user + 1])):
                first, last, sim = vote_starts[others[near]], vote_starts[others[near] + 1], sims[near]
                for own in range(np.uint64(first), np.uint64(last)):
                    item, share = rated[own], weights[own] * sim
                    if has_levels:
                        share *= _align(sums, kept_at, item, levels[own])
                    sums[item] += complex(share * values[own], share)
        for position in range(spans[index, 0], spans[index, 1]):
            asked, out = items[position], spans[index, 2] + position - spans[index, 0]
            if 0 <= asked < n_items and sums[asked].imag > 0:
                scores[out] = centres[asked if by_item else user] + sums[asked].real / sums[asked].imag
                voted[out] = True
