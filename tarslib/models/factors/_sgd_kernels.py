"""One pass of stochastic gradient descent, for every model in this package."""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import vector_kernel


class Terms(NamedTuple):
    """One array for each term of the fullest model. A term that a model lacks has no rows."""

    user: np.ndarray  # b_u
    item: np.ndarray  # b_i
    drift: np.ndarray  # a_u
    day: np.ndarray  # b_ut, by user-day
    bin: np.ndarray  # b_i,Bin(t), by item-bin
    user_factors: np.ndarray  # p_u
    item_factors: np.ndarray  # q_i
    factor_drift: np.ndarray  # a'_u
    factor_day: np.ndarray  # p_ut, by user-day


class Rows(NamedTuple):
    """What the terms need to know of each row. A static model needs only the user and the item."""

    user: np.ndarray
    item: np.ndarray
    day: np.ndarray
    bin: np.ndarray
    deviation: np.ndarray
    factor_deviation: np.ndarray


@vector_kernel
def descend(
    rows: Rows,
    ratings: np.ndarray,
    terms: Terms,
    keep: Terms,
    rate: np.float32,
    user_errors: np.ndarray,
    item_errors: np.ndarray,
) -> float:
    """Step on each row in turn, and return the sum of squared errors.

    `keep` is the share of each term that its penalty leaves after a step. The static offsets do not move
    here: their errors are added up instead.
    """
    users, items, days, bins, deviations, factor_deviations = rows
    b_user, b_item, drift, b_day, b_bin, p, q, p_drift, p_day = terms
    _, _, keep_drift, keep_day, keep_bin, keep_p, keep_q, keep_p_drift, keep_p_day = keep
    zero, n_factors = np.float32(0), p.shape[1]
    loss = 0.0
    for row in range(len(ratings)):
        u, i = users[row], items[row]
        day = days[row] if len(days) else np.uint32(0)
        dev = factor_deviations[row] if len(p_drift) else zero
        guess = b_user[u] + b_item[i]
        if len(drift):
            guess += drift[u] * deviations[row]
        if len(b_day):
            guess += b_day[day]
        if len(b_bin):
            guess += b_bin[bins[row]]
        for f in range(n_factors):
            taste = p[u, f] + (p_drift[u, f] * dev if len(p_drift) else zero)
            guess += (taste + (p_day[day, f] if len(p_day) else zero)) * q[i, f]

        error = ratings[row] - guess
        loss += error * error
        user_errors[u] += error
        item_errors[i] += error
        step = rate * error
        if len(drift):
            drift[u] = keep_drift[u] * (drift[u] + step * deviations[row])
        if len(b_day):
            b_day[day] = keep_day[day] * (b_day[day] + step)
        if len(b_bin):
            b_bin[bins[row]] = keep_bin[bins[row]] * (b_bin[bins[row]] + step)
        of_p, of_q = keep_p[u], keep_q[i]
        of_drift = keep_p_drift[u] if len(p_drift) else zero
        of_day = keep_p_day[day] if len(p_day) else zero
        for f in range(n_factors):
            taste, trait = p[u, f], q[i, f]
            p[u, f] = of_p * (taste + step * trait)
            if len(p_drift):
                taste += p_drift[u, f] * dev
                p_drift[u, f] = of_drift * (p_drift[u, f] + step * trait * dev)
            if len(p_day):
                taste += p_day[day, f]
                p_day[day, f] = of_day * (p_day[day, f] + step * trait)
            q[i, f] = of_q * (trait + step * taste)
    return loss
