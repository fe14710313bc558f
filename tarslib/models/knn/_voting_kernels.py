"""Kernels that average the neighbours' ratings, for all of a user's items at once."""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import kernel

# The columns of `sums`, which has a line for each item.
_TOTAL, _WEIGHT = range(2)


class Links(NamedTuple):
    """A list for each user or item, from `starts[code]` up to `starts[code + 1]`.

    A user's list has that user's neighbours. An item's list has the items whose neighbour it is.
    `ranks` says which neighbour it is, from 0, and ascends within a list. A user's list needs no ranks, and
    may end in unused places, whose similarity is 0.
    """

    starts: np.ndarray
    others: np.ndarray
    similarities: np.ndarray
    ranks: np.ndarray


class Votes(NamedTuple):
    """Ratings, or their deviations, in a run for each user: from `starts[user]` up to `stops[user]`.

    A vote weighs `weights * exp(-levels)`. The two parts are kept apart, as their product may underflow.
    `has_levels` is False if all levels are zero, which is usual. A negative weight takes a vote back.
    """

    starts: np.ndarray
    stops: np.ndarray
    items: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    levels: np.ndarray
    has_levels: bool


class Evidence(NamedTuple):
    """All that a vote needs. `centres` has, for each item (or user), what the mean vote is added to."""

    links: Links
    votes: Votes
    centres: np.ndarray
    n_items: int


class Requests(NamedTuple):
    """What to score. Each request is for one user, and for `items[item_starts:item_stops]`.

    Its scores are written from `score_starts` on. `users` are positions in the `Evidence`, or -1.
    """

    users: np.ndarray
    k: np.ndarray
    items: np.ndarray
    item_starts: np.ndarray
    item_stops: np.ndarray
    score_starts: np.ndarray


@kernel
def vote_by_item(
    start: int,
    stop: int,
    requests: Requests,
    evidence: Evidence,
    scores: np.ndarray,
    has_votes: np.ndarray,
) -> None:
    """Each of the user's ratings votes for the items that have the rated item among their k neighbours.

    A score that gets no vote stays as it is. A user's next request only adds to the sums of the last.
    """
    links, votes, centres, n_items = evidence
    sums = np.zeros((n_items, 2))
    sum_levels = np.zeros(n_items)
    summed_start = 0
    summed_stop = 0
    for request in range(start, stop):
        user = requests.users[request]
        if user < 0:
            continue
        if votes.starts[user] != summed_start or votes.stops[user] < summed_stop:
            sums.fill(0.0)
            summed_start = votes.starts[user]
            summed_stop = summed_start
        for vote in range(summed_stop, votes.stops[user]):
            first = links.starts[votes.items[vote]]
            last = links.starts[votes.items[vote] + 1]
            while last > first and links.ranks[last - 1] >= requests.k[request]:
                last -= 1
            value = votes.values[vote]
            vote_weight = votes.weights[vote]
            for link in range(np.uint64(first), np.uint64(last)):
                item = links.others[link]
                weight = vote_weight * links.similarities[link]
                if votes.has_levels:
                    weight *= _align(sums, sum_levels, item, votes.levels[vote])
                sums[item, _TOTAL] += weight * value
                sums[item, _WEIGHT] += weight
        summed_stop = votes.stops[user]
        _write_means(requests, request, sums, centres, scores, has_votes)


@kernel
def vote_by_user(
    start: int,
    stop: int,
    requests: Requests,
    evidence: Evidence,
    scores: np.ndarray,
    has_votes: np.ndarray,
) -> None:
    """Each of the user's k neighbours votes for the items that they rated.

    A score that gets no vote stays as it is.
    """
    links, votes, centres, n_items = evidence
    sums = np.zeros((n_items, 2))
    sum_levels = np.zeros(n_items)
    item_centres = np.empty(n_items)
    for request in range(start, stop):
        user = requests.users[request]
        if user < 0:
            continue
        sums.fill(0.0)
        last = min(links.starts[user] + requests.k[request], links.starts[user + 1])
        for link in range(links.starts[user], last):
            neighbour = links.others[link]
            similarity = links.similarities[link]
            if similarity == 0:
                break
            for vote in range(np.uint64(votes.starts[neighbour]), np.uint64(votes.stops[neighbour])):
                item = votes.items[vote]
                value = votes.values[vote]
                weight = votes.weights[vote] * similarity
                if votes.has_levels:
                    weight *= _align(sums, sum_levels, item, votes.levels[vote])
                sums[item, _TOTAL] += weight * value
                sums[item, _WEIGHT] += weight
        item_centres.fill(centres[user])
        _write_means(requests, request, sums, item_centres, scores, has_votes)


@kernel
def _align(sums: np.ndarray, sum_levels: np.ndarray, item: int, level: float) -> float:
    """Keep an item's sums at the lowest level so far. Returns what a vote of this level is worth there."""
    if level == sum_levels[item]:
        return 1.0
    ratio = np.exp(-abs(level - sum_levels[item]))
    if level > sum_levels[item] and sums[item, _WEIGHT] != 0:
        return ratio
    sums[item, _TOTAL] *= ratio
    sums[item, _WEIGHT] *= ratio
    sum_levels[item] = level
    return 1.0


@kernel
def _write_means(
    requests: Requests,
    request: int,
    sums: np.ndarray,
    centres: np.ndarray,
    scores: np.ndarray,
    has_votes: np.ndarray,
) -> None:
    """For each of the request's items that has a vote, write its centre plus the mean vote."""
    items = requests.items[requests.item_starts[request] : requests.item_stops[request]]
    first_score = requests.score_starts[request]
    for index, item in enumerate(items):
        if 0 <= item < len(sums) and sums[item, _WEIGHT] > 0:
            scores[first_score + index] = centres[item] + sums[item, _TOTAL] / sums[item, _WEIGHT]
            has_votes[first_score + index] = True
