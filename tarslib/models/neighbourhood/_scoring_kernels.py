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


@kernel
def _vote(sums: np.ndarray, item: int, value: float, weight: float, level: float) -> None:
    """Add to an item's weighted total and its weight, which are kept at the lowest level so far."""
    at = 3 * np.int64(item)
    if level != sums[at + 2]:
        if level < sums[at + 2] or sums[at + 1] == 0:
            shrink = np.exp(-abs(level - sums[at + 2]))
            sums[at], sums[at + 1], sums[at + 2] = sums[at] * shrink, sums[at + 1] * shrink, level
        weight *= np.exp(sums[at + 2] - level)
    sums[at] += weight * value
    sums[at + 1] += weight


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
    vote_starts, rated, values, weights, levels = votes
    sums = np.empty(3 * n_items)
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
                    _vote(sums, others[link], value, weight * sims[link], level)
        else:
            for near in range(link_starts[user], min(link_starts[user] + k, link_starts[user + 1])):
                first, last, sim = vote_starts[others[near]], vote_starts[others[near] + 1], sims[near]
                for own in range(np.uint64(first), np.uint64(last)):
                    _vote(sums, rated[own], values[own], weights[own] * sim, levels[own])
        for position in range(spans[index, 0], spans[index, 1]):
            item, out = items[position], spans[index, 2] + position - spans[index, 0]
            if 0 <= item < n_items and sums[3 * item + 1] > 0:
                scores[out] = centres[item if by_item else user] + sums[3 * item] / sums[3 * item + 1]
                voted[out] = True
