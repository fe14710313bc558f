"""Kernels that find neighbours. A *row* is what gets compared (an item or a user); a *column* is the other.

Each row is handled alone, with sums for its own pairs only, so no rows-by-rows table is ever held.
"""

import numpy as np

from tarslib.core.kernels import kernel
from tarslib.models.factors.groups import Groups

# Ratings come scaled to a range of 1. A sum below this is rounding error around zero.
_NOISE = 1e-11
_N_BUCKETS = 1024


@kernel
def _candidates(row: int, rows: Groups, columns: Groups, marks: np.ndarray, found: np.ndarray) -> int:
    """List in `found` the other rows that may share a column with this one. Returns their number."""
    own = rows.others[rows.starts[row] : rows.starts[row + 1]]
    n = n_visits = 0
    for column in own:
        n_visits += columns.starts[column + 1] - columns.starts[column]
    if n_visits > len(marks):
        for other in range(len(marks)):
            found[n] = other
            n += other != row
        return n
    marks[row] = row + 1
    for column in own:
        for other in columns.others[columns.starts[column] : columns.starts[column + 1]]:
            found[n] = other
            n += marks[other] != row + 1
            marks[other] = row + 1
    return n


@kernel
def _strength(product: float, own: float, other: float, common: float, full_overlap: float) -> float:
    """The square of the similarity where that is positive, and otherwise 0."""
    damped = product * min(common / full_overlap, 1.0)
    return damped * damped / max(own * other, _NOISE**2) * (min(product, own, other) > _NOISE)


@kernel
def _bucket(bits: int) -> int:
    # Positive floats are ordered like their bits. This gives 64 buckets to each halving, from 4 down.
    return min((0x40800000 - bits) >> 17, _N_BUCKETS - 1)


@kernel
def _strongest(
    found: np.ndarray, strengths: np.ndarray, n: int, keys: np.ndarray, near: np.ndarray, sims: np.ndarray
) -> int:
    """Fill `near` and `sims` with the best of the first n candidates, best first. Returns how many.

    Strengths have single precision, so that equal similarities tie; the lower code then wins.
    A count by buckets says about where each belongs, which leaves little for an insertion sort to do.
    """
    bits, k = strengths.view(np.int32), len(near)
    slots = np.zeros(_N_BUCKETS, np.int32)
    # A key has the strength in its upper half and the reversed code in its lower half.
    n_kept = 0
    for index in range(n):
        keys[n_kept] = np.int64(bits[index]) << 32 | (0xFFFFFFFF - np.int64(found[index]))
        n_kept += bits[index] > 0
    for index in range(n_kept):
        slots[_bucket(keys[index] >> 32)] += 1
    # Turn the counts into first slots, up to the last bucket that is needed.
    total, last = 0, -1
    while total < min(k, n_kept):
        last += 1
        total, slots[last] = total + slots[last], total
    n, n_kept = n_kept, 0
    for index in range(n):
        keys[n_kept] = keys[index]
        n_kept += _bucket(keys[index] >> 32) <= last
    best = np.full(k + 1, 1 << 62)
    for key in keys[:n_kept]:
        bucket = _bucket(key >> 32)
        slot = min(slots[bucket], k)
        slots[bucket] += 1
        while slot > 0 and best[slot - 1] < key and _bucket(best[slot - 1] >> 32) == bucket:
            best[slot] = best[slot - 1]
            slot -= 1
        best[slot] = key
    for slot in range(min(k, n_kept)):
        near[slot], bits[0] = 0xFFFFFFFF - (best[slot] & 0xFFFFFFFF), best[slot] >> 32
        sims[slot] = np.sqrt(strengths[0])
    return min(k, n_kept)


@kernel
def find_neighbours(
    start: int,
    stop: int,
    rows: Groups,
    columns: Groups,
    emphasis: np.ndarray,
    full_overlap: float,
    near: np.ndarray,
    sims: np.ndarray,
) -> None:
    """Each row's neighbours and their similarities. Both Groups hold deviations from the rows' means."""
    n_rows = len(near)
    sums, strengths = np.zeros(4 * n_rows), np.empty(n_rows + 1, np.float32)
    marks, found, keys = np.zeros(n_rows, np.int32), np.empty(n_rows + 1, np.uint32), np.full(n_rows + 1, 0)
    starts, _, others, deviations = columns
    for row in range(start, stop):
        # Four sums for each other row: of the products, of the squares on both sides, and the count.
        for own in range(rows.starts[row], rows.starts[row + 1]):
            column, x = rows.others[own], rows.ratings[own]
            stressed, square = x * emphasis[rows.rows[own]], x * x
            for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                at, y = 4 * np.int64(others[entry]), deviations[entry]
                sums[at] += stressed * y
                sums[at + 1] += square
                sums[at + 2] += y * y
                sums[at + 3] += 1.0
        n = _candidates(row, rows, columns, marks, found)
        for index in range(n):
            at = 4 * np.int64(found[index])
            strengths[index] = _strength(sums[at], sums[at + 1], sums[at + 2], sums[at + 3], full_overlap)
            sums[at] = sums[at + 1] = sums[at + 2] = sums[at + 3] = 0.0
        for term in range(4):
            sums[4 * row + term] = 0.0
        _strongest(found, strengths, n, keys, near[row], sims[row])


@kernel
def _add_pairs(sums: np.ndarray, x: float, others: np.ndarray, ratings: np.ndarray, span: range) -> None:
    """Add to the running sums the pairs that a rating x makes with some entries of its column."""
    for entry in span:
        at, y = 6 * np.int64(others[np.uint64(entry)]), ratings[np.uint64(entry)]
        sums[at] += 1.0
        sums[at + 1] += x
        sums[at + 2] += y
        sums[at + 3] += x * x
        sums[at + 4] += y * y
        sums[at + 5] += x * y


@kernel
def _strength_around(
    sums: np.ndarray, other: int, mean_x: float, mean_y: float, full_overlap: float
) -> float:
    """`_strength` from sums of raw ratings, which stay valid while the means move."""
    at = 6 * np.int64(other)
    common, x, y, xx, yy, xy = sums[at], sums[at + 1], sums[at + 2], sums[at + 3], sums[at + 4], sums[at + 5]
    dx, dy = x - common * mean_x, y - common * mean_y
    product = xy - mean_x * y - mean_y * dx
    return _strength(product, xx - mean_x * (x + dx), yy - mean_y * (y + dy), common, full_overlap)


@kernel
def _guess(
    votes: np.ndarray, sims: np.ndarray, n_near: int, sizes: np.ndarray, centre: float, guesses: np.ndarray
) -> None:
    """The weighted mean at each size. `votes` has, by rank, 1 if the neighbour votes, and its value."""
    total, weight, done = 0.0, 0.0, 0
    for size in range(len(sizes)):
        for rank in range(done, min(sizes[size], n_near)):
            weight += votes[rank, 0] * sims[rank]
            total += votes[rank, 0] * sims[rank] * votes[rank, 1]
            votes[rank, 0] = 0.0
        done = sizes[size]
        if weight > 0:
            guesses[size] = centre + total / weight


@kernel
def replay(
    start: int,
    stop: int,
    rows: Groups,
    columns: Groups,
    row_steps: np.ndarray,
    column_steps: np.ndarray,
    means: np.ndarray,
    center: bool,
    full_overlap: float,
    sizes: np.ndarray,
    slots: np.ndarray,
    guesses: np.ndarray,
) -> None:
    """Predict ratings from those of earlier steps, once for each of the ascending `sizes`.

    `means[step]` has the rows' means before that step. A History row with a slot gets its predictions in
    `guesses[slot]`, which stays as it is where no neighbour has a rating.
    """
    n_rows, k = means.shape[1], sizes[-1]
    sums, strengths = np.zeros(6 * n_rows), np.empty(n_rows + 1, np.float32)
    marks, found, keys = np.zeros(n_rows, np.int32), np.empty(n_rows + 1, np.uint32), np.full(n_rows + 1, 0)
    near, sims, n_near = np.empty(k, np.uint32), np.empty(k, np.float32), 0
    ranks, votes = np.full(n_rows, k), np.zeros((k + 1, 2))  # rank k is for all that are not neighbours
    starts, _, others, ratings = columns
    for row in range(start, stop):
        first, last = rows.starts[row], rows.starts[row + 1]
        n = _candidates(row, rows, columns, marks, found)
        n_added, step = np.full(last - first, 0), -1
        for own in range(first, last):
            slot = slots[rows.rows[own]]
            if slot < 0:
                continue
            if row_steps[own] != step:
                step = row_steps[own]
                for earlier in range(first, own):
                    column = rows.others[earlier]
                    begin = end = starts[column] + n_added[earlier - first]
                    while end < starts[column + 1] and max(row_steps[earlier], column_steps[end]) < step:
                        end += 1
                    _add_pairs(sums, rows.ratings[earlier], others, ratings, range(begin, end))
                    n_added[earlier - first] = end - starts[column]
                for index in range(n):
                    mean_x, mean_y = means[step, row], means[step, found[index]]
                    strengths[index] = _strength_around(sums, found[index], mean_x, mean_y, full_overlap)
                for rank in range(n_near):
                    ranks[near[rank]] = k
                n_near = _strongest(found, strengths, n, keys, near, sims)
                for rank in range(n_near):
                    ranks[near[rank]] = rank
            entry = np.uint64(starts[rows.others[own]])
            while column_steps[entry] < step:
                voter = np.uint64(ranks[others[entry]])
                votes[voter, 0], votes[voter, 1] = 1.0, ratings[entry] - center * means[step, others[entry]]
                entry += np.uint64(1)
            _guess(votes, sims, n_near, sizes, center * means[step, row], guesses[slot])
        found[n] = row
        for index in range(n + 1):
            for term in range(6):
                sums[6 * np.int64(found[index]) + term] = 0.0
