"""Kernels that find neighbours. A *row* is what gets compared (an item or a user); a *column* is the other.

Each row is handled alone, with sums for its own pairs only, so no rows-by-rows table is ever held. In a pair
of ratings in one column, x belongs to that row and y to the other row.
"""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import kernel
from tarslib.models.history import Groups
from tarslib.models.timelines import Ledger

# Ratings come scaled to a range of 1. A sum below this is rounding error around zero.
_NOISE = 1e-11
_N_BUCKETS = 1024
# The columns of `sums`, which has a line for each other row. The last two serve where means move.
_COUNT, _XY, _XX, _YY, _X, _Y = range(6)


class Past(NamedTuple):
    """The ratings to replay, with the step of each entry.

    means: steps by rows, each row's mean before the step.
    centres: what a prediction is centred on: the means, or zeros.
    """

    rows: Groups
    columns: Groups
    row_steps: np.ndarray
    column_steps: np.ndarray
    means: np.ndarray
    centres: np.ndarray


@kernel
def find_neighbours(
    start: int,
    stop: int,
    rows: Groups,
    columns: Groups,
    emphasis: np.ndarray,
    full_overlap: float,
    neighbours: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Fill in each row's neighbours and similarities. The Groups hold deviations from the rows' means."""
    n_rows = len(neighbours)
    sums = np.zeros((n_rows, 4))
    met_by = np.full(n_rows, -1)
    for row in range(start, stop):
        deviations = rows.values[rows.starts[row] : rows.starts[row + 1]]
        if not deviations.any():
            continue  # as for an item with one rating: it correlates with nothing
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            x = rows.values[entry]
            emphasised_x = x * emphasis[rows.rows[entry]]
            column = rows.others[entry]
            for other_entry in _unsigned_range(columns.starts[column], columns.starts[column + 1]):
                other = columns.others[other_entry]
                y = columns.values[other_entry]
                sums[other, _COUNT] += 1.0
                sums[other, _XY] += emphasised_x * y
                sums[other, _XX] += x * x
                sums[other, _YY] += y * y
        candidates = _candidates(row, rows, columns, met_by)
        strengths = np.empty(len(candidates), np.float32)
        for index, other in enumerate(candidates):
            strengths[index] = _strength(
                sums[other, _XY], sums[other, _XX], sums[other, _YY], sums[other, _COUNT], full_overlap
            )
        _keep_strongest(candidates, strengths, neighbours[row], similarities[row])
        _clear(sums, row, candidates)


@kernel
def find_neighbours_again(
    start: int,
    stop: int,
    ledger: Ledger,
    emphasis: np.ndarray,
    users: np.ndarray,
    by_item: Groups,
    n_users: int,
    full_overlap: float,
    means: np.ndarray,
    neighbours: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """For each query, fill in its user's mean rating in the ledger, and their nearest training users.

    `by_item` holds the training users' deviations from their own means.
    """
    sums = np.zeros((n_users, 6))
    everyone = np.arange(n_users).astype(np.uint32)
    no_means = np.zeros(n_users)
    total = 0.0
    count = 0.0
    for query in range(start, stop):
        is_same_user = query > start and ledger.starts[query] == ledger.starts[query - 1]
        if is_same_user and ledger.stops[query] >= ledger.stops[query - 1]:
            first_entry = ledger.stops[query - 1]
        else:
            first_entry = ledger.starts[query]
            sums.fill(0.0)
            total = 0.0
            count = 0.0
        for entry in range(first_entry, ledger.stops[query]):
            x = ledger.rating[entry]
            sign = ledger.sign[entry]
            item = ledger.item[entry]
            total += sign * x
            count += sign
            if 0 <= item < len(by_item.starts) - 1:
                for other_entry in _unsigned_range(by_item.starts[item], by_item.starts[item + 1]):
                    y = by_item.values[other_entry]
                    _add_pair(sums, by_item.others[other_entry], x, y, sign, emphasis[entry])
        means[query] = total / count
        strengths = _strengths_around(means[query], no_means, everyone, sums, full_overlap)
        if users[query] >= 0:
            strengths[users[query]] = 0.0
        _keep_strongest(everyone, strengths, neighbours[query], similarities[query])


@kernel
def replay(
    start: int,
    stop: int,
    past: Past,
    full_overlap: float,
    sizes: np.ndarray,
    slots: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """Predict ratings from those of earlier steps, once for each of the ascending `sizes`.

    A History row whose slot is not -1 gets its predictions in `predictions[slot]`. Where no neighbour has a
    rating, the value that is there stays.
    """
    rows = past.rows
    columns = past.columns
    n_rows = past.means.shape[1]
    k = sizes[-1]
    sums = np.zeros((n_rows, 6))
    met_by = np.full(n_rows, -1)
    neighbours = np.empty(k, np.uint32)
    similarities = np.empty(k, np.float32)
    n_neighbours = 0
    # All rows that are no neighbours share the rank k, whose vote is never read. That saves a test.
    ranks = np.full(n_rows, k, np.uint32)
    has_voted = np.zeros(k + 1)
    votes = np.zeros(k + 1)
    for row in range(start, stop):
        entries = slice(rows.starts[row], rows.starts[row + 1])
        if slots[rows.rows[entries]].max() < 0:
            continue
        candidates = _candidates(row, rows, columns, met_by)
        next_entries = columns.starts[rows.others[entries]]
        step = -1
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            slot = slots[rows.rows[entry]]
            if slot < 0:
                continue
            if past.row_steps[entry] != step:
                step = past.row_steps[entry]
                _add_pairs_before(step, row, past, next_entries, sums)
                means = past.means[step]
                strengths = _strengths_around(means[row], means, candidates, sums, full_overlap)
                for rank in range(n_neighbours):
                    ranks[neighbours[rank]] = k
                n_neighbours = _keep_strongest(candidates, strengths, neighbours, similarities)
                for rank in range(n_neighbours):
                    ranks[neighbours[rank]] = rank
            column = rows.others[entry]
            for other_entry in _unsigned_range(columns.starts[column], columns.starts[column + 1]):
                if past.column_steps[other_entry] >= step:
                    break
                other = columns.others[other_entry]
                has_voted[ranks[other]] = 1.0
                votes[ranks[other]] = columns.values[other_entry] - past.centres[step, other]
            centre = past.centres[step, row]
            _predict(has_voted, votes, similarities[:n_neighbours], sizes, centre, predictions[slot])
        _clear(sums, row, candidates)


@kernel
def _add_pairs_before(step: int, row: int, past: Past, next_entries: np.ndarray, sums: np.ndarray) -> None:
    """Bring the row's sums up to a step. `next_entries` says where each of its columns was left off."""
    for index in range(len(next_entries)):
        entry = past.rows.starts[row] + index
        if past.row_steps[entry] >= step:
            break
        x = past.rows.values[entry]
        column_end = past.columns.starts[past.rows.others[entry] + 1]
        n_added = 0
        for other_entry in _unsigned_range(next_entries[index], column_end):
            if past.column_steps[other_entry] >= step:
                break
            y = past.columns.values[other_entry]
            _add_pair(sums, past.columns.others[other_entry], x, y, sign=1.0, emphasis=1.0)
            n_added += 1
        next_entries[index] += n_added


@kernel
def _add_pair(sums: np.ndarray, other: int, x: float, y: float, sign: float, emphasis: float) -> None:
    """Add a pair of ratings to the sums, or take it back. An emphasis needs y's mean to be 0."""
    sums[other, _COUNT] += sign
    sums[other, _XY] += sign * emphasis * x * y
    sums[other, _XX] += sign * x * x
    sums[other, _YY] += sign * y * y
    sums[other, _X] += sign * x
    sums[other, _Y] += sign * emphasis * y


@kernel
def _strengths_around(
    mean_x: float, means: np.ndarray, candidates: np.ndarray, sums: np.ndarray, full_overlap: float
) -> np.ndarray:
    """Each candidate's `_strength`, from sums of raw ratings. Such sums stay valid while the means move."""
    strengths = np.empty(len(candidates), np.float32)
    for index, other in enumerate(candidates):
        mean_y = means[other]
        count = sums[other, _COUNT]
        centred_x = sums[other, _X] - count * mean_x
        centred_y = sums[other, _Y] - count * mean_y
        xy = sums[other, _XY] - mean_x * sums[other, _Y] - mean_y * centred_x
        xx = sums[other, _XX] - mean_x * (sums[other, _X] + centred_x)
        yy = sums[other, _YY] - mean_y * (sums[other, _Y] + centred_y)
        strengths[index] = _strength(xy, xx, yy, count, full_overlap)
    return strengths


@kernel
def _predict(
    has_voted: np.ndarray,
    votes: np.ndarray,
    similarities: np.ndarray,
    sizes: np.ndarray,
    centre: float,
    predictions: np.ndarray,
) -> None:
    """The weighted mean of the votes at each size. The votes are by rank, and `has_voted` is reset to 0."""
    total = 0.0
    total_weight = 0.0
    n_counted = 0
    for index, size in enumerate(sizes):
        for rank in _unsigned_range(n_counted, min(size, len(similarities))):
            weight = has_voted[rank] * similarities[rank]
            total += weight * votes[rank]
            total_weight += weight
            has_voted[rank] = 0.0
        n_counted = size
        if total_weight > 0:
            predictions[index] = centre + total / total_weight


@kernel
def _candidates(row: int, rows: Groups, columns: Groups, met_by: np.ndarray) -> np.ndarray:
    """The other rows that may share a column with this one. `met_by` keeps the last row to find each."""
    row_columns = rows.others[rows.starts[row] : rows.starts[row + 1]]
    n_visits = 0
    for column in row_columns:
        n_visits += columns.starts[column + 1] - columns.starts[column]
    if n_visits > len(met_by):  # then it is faster to take all the other rows
        candidates = np.empty(len(met_by) - 1, np.uint32)
        for index in range(len(candidates)):
            candidates[index] = index if index < row else index + 1
        return candidates

    candidates = np.empty(n_visits, np.uint32)
    n_found = 0
    met_by[row] = row
    for column in row_columns:
        for other_entry in _unsigned_range(columns.starts[column], columns.starts[column + 1]):
            other = columns.others[other_entry]
            candidates[n_found] = other
            if met_by[other] != row:
                n_found += 1
            met_by[other] = row
    return candidates[:n_found]


@kernel
def _strength(xy: float, xx: float, yy: float, count: float, full_overlap: float) -> float:
    """The square of the similarity if that is positive, and otherwise 0. The sums are of deviations."""
    positive_xy = xy if min(xy, xx, yy) > _NOISE else 0.0
    damped = positive_xy * min(count / full_overlap, 1.0)
    return damped * damped / max(xx * yy, _NOISE**2)


@kernel
def _keep_strongest(
    candidates: np.ndarray, strengths: np.ndarray, neighbours: np.ndarray, similarities: np.ndarray
) -> int:
    """Fill in the best candidates of positive strength, best first. Returns how many there are.

    Strengths have single precision, so that equal similarities tie. The lower code then wins.
    A count by buckets says about where each candidate belongs, and an insertion sort does the little that
    is left. That is several times faster than a heap or a partition.
    """
    k = len(neighbours)
    buckets = np.empty(len(strengths), np.uint32)
    for index in range(len(strengths)):
        # The roots spread out the many small strengths. A strength of 0 falls after the last bucket.
        height = min(np.sqrt(np.sqrt(strengths[index])), np.float32(1))
        buckets[index] = _N_BUCKETS - np.int32(np.ceil(height * np.float32(_N_BUCKETS)))
    counts = np.zeros(_N_BUCKETS + 1, np.int32)
    for bucket in buckets:
        counts[bucket] += 1

    first_slots = np.zeros(_N_BUCKETS + 1, np.int32)
    n_buckets = 0
    while n_buckets < _N_BUCKETS and first_slots[n_buckets] < k:
        first_slots[n_buckets + 1] = first_slots[n_buckets] + counts[n_buckets]
        n_buckets += 1

    next_slots = first_slots.copy()
    best = np.empty(k + 1, np.uint32)  # the last slot takes those that drop out
    for index, bucket in enumerate(buckets):
        if bucket >= n_buckets:
            continue
        slot = min(next_slots[bucket], k)
        next_slots[bucket] += 1
        while slot > first_slots[bucket]:
            rival = best[slot - 1]
            if strengths[rival] > strengths[index]:
                break
            if strengths[rival] == strengths[index] and candidates[rival] < candidates[index]:
                break
            best[slot] = rival
            slot -= 1
        best[slot] = index

    n_neighbours = min(first_slots[n_buckets], k)
    for rank in range(n_neighbours):
        neighbours[rank] = candidates[best[rank]]
        similarities[rank] = np.sqrt(strengths[best[rank]])
    return n_neighbours


@kernel
def _clear(sums: np.ndarray, row: int, candidates: np.ndarray) -> None:
    """Set to zero all the sums that a row may have touched."""
    if len(candidates) == len(sums) - 1:
        sums.fill(0.0)
        return
    sums[row] = 0.0
    for other in candidates:
        sums[other] = 0.0


@kernel
def _unsigned_range(start: int, stop: int) -> range:
    """Unsigned positions index faster, as they need no test for counting from the end."""
    return range(np.uint64(start), np.uint64(stop))
