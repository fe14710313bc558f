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
    n_kept = 0
    for index in range(n):
        keys[n_kept] = np.int64(bits[index]) << 32 | (0xFFFFFFFF - np.int64(found[index]))
        n_kept += bits[index] > 0
    for index in range(n_kept):
        slots[_bucket(keys[index] >> 32)] += 1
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
    sums, strengths = np.zeros((n_rows, 4)), np.empty(n_rows + 1, np.float32)
    marks, found, keys = np.zeros(n_rows, np.int32), np.empty(n_rows + 1, np.uint32), np.full(n_rows + 1, 0)
    starts, _, others, deviations = columns
    flat = sums.reshape(-1)
    for row in range(start, stop):
        for own in range(rows.starts[row], rows.starts[row + 1]):
            column, x = rows.others[own], rows.ratings[own]
            stressed, square = x * emphasis[rows.rows[own]], x * x
            for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                at, y = 4 * np.int64(others[entry]), deviations[entry]
                flat[at] += stressed * y
                flat[at + 1] += square
                flat[at + 2] += y * y
                flat[at + 3] += 1.0
        n = _candidates(row, rows, columns, marks, found)
        for index in range(n):
            at = 4 * np.int64(found[index])
            strengths[index] = _strength(flat[at], flat[at + 1], flat[at + 2], flat[at + 3], full_overlap)
            flat[at] = flat[at + 1] = flat[at + 2] = flat[at + 3] = 0.0
        for term in range(4):
            sums[row, term] = 0.0
        _strongest(found, strengths, n, keys, near[row], sims[row])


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
    Sums of raw ratings only ever grow, and give Pearson's terms around the means of any step.
    """
    n_rows, k = means.shape[1], sizes[-1]
    sums, strengths = np.zeros(6 * n_rows), np.empty(n_rows + 1, np.float32)
    marks, found, keys = np.zeros(n_rows, np.int32), np.empty(n_rows + 1, np.uint32), np.full(n_rows + 1, 0)
    near, sims = np.empty(k, np.uint32), np.empty(k, np.float32)
    starts, _, others, ratings = columns
    place, weights, values = np.full(n_rows, k), np.zeros(k + 1), np.zeros(k + 1)
    for row in range(start, stop):
        first, last = rows.starts[row], rows.starts[row + 1]
        n = _candidates(row, rows, columns, marks, found)
        n_added, step, n_near = np.full(last - first, 0), -1, 0
        mean = means[0]
        for own in range(first, last):
            slot = slots[rows.rows[own]]
            if slot < 0:
                continue
            if row_steps[own] != step:
                step = row_steps[own]
                mean = means[step]
                for earlier in range(first, own):
                    if row_steps[earlier] == step:
                        break
                    column, x = rows.others[earlier], rows.ratings[earlier]
                    entry, end = starts[column] + n_added[earlier - first], starts[column + 1]
                    while entry < end and column_steps[np.uint64(entry)] < step:
                        at, y = 6 * np.int64(others[np.uint64(entry)]), ratings[np.uint64(entry)]
                        sums[at] += 1.0
                        sums[at + 1] += x
                        sums[at + 2] += y
                        sums[at + 3] += x * x
                        sums[at + 4] += y * y
                        sums[at + 5] += x * y
                        entry += 1
                    n_added[earlier - first] = entry - starts[column]
                for index in range(n):
                    at, mx, my = 6 * np.int64(found[index]), mean[row], mean[found[index]]
                    common, sx, sy = sums[at], sums[at + 1], sums[at + 2]
                    dx, dy = sx - common * mx, sy - common * my
                    xx, yy = sums[at + 3] - mx * (sx + dx), sums[at + 4] - my * (sy + dy)
                    strengths[index] = _strength(
                        sums[at + 5] - mx * sy - my * dx, xx, yy, common, full_overlap
                    )
                for index in range(n_near):
                    place[near[index]] = k
                n_near = _strongest(found, strengths, n, keys, near, sims)
                for index in range(n_near):
                    place[near[index]] = index
            entry = np.uint64(starts[rows.others[own]])
            while column_steps[entry] < step:
                index = np.uint64(place[others[entry]])
                weights[index], values[index] = 1.0, ratings[entry] - center * mean[others[entry]]
                entry += np.uint64(1)
            total, weight, done = 0.0, 0.0, 0
            for size in range(len(sizes)):
                for index in range(done, min(sizes[size], n_near)):
                    weight += weights[index] * sims[index]
                    total += weights[index] * sims[index] * values[index]
                    weights[index] = 0.0
                done = sizes[size]
                if weight > 0:
                    guesses[slot, size] = center * mean[row] + total / weight
        for index in range(n_near):
            place[near[index]] = k
        found[n] = row
        for index in range(n + 1):
            for term in range(6):
                sums[6 * np.int64(found[index]) + term] = 0.0
