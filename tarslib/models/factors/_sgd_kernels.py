"""One pass of stochastic gradient descent, for every model in this package."""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import vector_kernel

_NO_CODES = np.empty(0, np.uint32)
_NO_VALUES = np.empty(0, np.float32)


class Terms(NamedTuple):
    """One array for each term of time-aware MF. The array is empty where a model lacks the term."""

    user: np.ndarray  # b_u
    item: np.ndarray  # b_i
    drift: np.ndarray  # a_u
    day: np.ndarray  # b_u,day(t), by user-day
    bin: np.ndarray  # b_i,bin(t), by item-bin
    user_factors: np.ndarray  # p_u
    item_factors: np.ndarray  # q_i
    factor_drift: np.ndarray  # a'_u
    factor_day: np.ndarray  # p_u,day(t), by user-day


class Rows(NamedTuple):
    """What the terms need to know of each training row. A static model needs only the user and the item."""

    user: np.ndarray
    item: np.ndarray
    day: np.ndarray = _NO_CODES  # the code of the user-day
    bin: np.ndarray = _NO_CODES  # the code of the item-bin
    deviation: np.ndarray = _NO_VALUES  # what a_u is multiplied by
    factor_deviation: np.ndarray = _NO_VALUES  # what a'_u is multiplied by


@vector_kernel
def descend(
    rows: Rows,
    ratings: np.ndarray,
    terms: Terms,
    shrink: Terms,
    rate: np.float32,
    user_errors: np.ndarray,
    item_errors: np.ndarray,
) -> float:
    """Take a step on each row in turn, and return the sum of the squared errors.

    The penalty multiplies a term by `shrink` after each step. The static offsets b_u and b_i do not move
    here: their errors are added up in `user_errors` and `item_errors` instead.
    """
    has_drift = len(terms.drift) > 0
    has_day = len(terms.day) > 0
    has_bin = len(terms.bin) > 0
    has_factor_drift = len(terms.factor_drift) > 0
    has_factor_day = len(terms.factor_day) > 0
    n_factors = terms.user_factors.shape[1]
    zero = np.float32(0)
    loss = 0.0
    for row in range(len(ratings)):
        user = rows.user[row]
        item = rows.item[row]
        day = rows.day[row] if len(rows.day) else np.uint32(0)
        factor_deviation = rows.factor_deviation[row] if has_factor_drift else zero

        prediction = terms.user[user] + terms.item[item]
        if has_drift:
            prediction += terms.drift[user] * rows.deviation[row]
        if has_day:
            prediction += terms.day[day]
        if has_bin:
            prediction += terms.bin[rows.bin[row]]
        for factor in range(n_factors):
            user_factor = terms.user_factors[user, factor]
            # Adding zero compiles to faster code here than an `if` statement does.
            user_factor += terms.factor_drift[user, factor] * factor_deviation if has_factor_drift else zero
            user_factor += terms.factor_day[day, factor] if has_factor_day else zero
            prediction += user_factor * terms.item_factors[item, factor]

        error = ratings[row] - prediction
        loss += error * error
        user_errors[user] += error
        item_errors[item] += error

        step = rate * error
        if has_drift:
            terms.drift[user] = shrink.drift[user] * (terms.drift[user] + step * rows.deviation[row])
        if has_day:
            terms.day[day] = shrink.day[day] * (terms.day[day] + step)
        if has_bin:
            item_bin = rows.bin[row]
            terms.bin[item_bin] = shrink.bin[item_bin] * (terms.bin[item_bin] + step)

        user_shrink = shrink.user_factors[user]
        item_shrink = shrink.item_factors[item]
        drift_shrink = shrink.factor_drift[user] if has_factor_drift else zero
        day_shrink = shrink.factor_day[day] if has_factor_day else zero
        for factor in range(n_factors):
            user_factor = terms.user_factors[user, factor]
            item_factor = terms.item_factors[item, factor]
            user_step = step * item_factor
            terms.user_factors[user, factor] = user_shrink * (user_factor + user_step)
            if has_factor_drift:
                drift = terms.factor_drift[user, factor]
                user_factor += drift * factor_deviation
                terms.factor_drift[user, factor] = drift_shrink * (drift + user_step * factor_deviation)
            if has_factor_day:
                day_factor = terms.factor_day[day, factor]
                user_factor += day_factor
                terms.factor_day[day, factor] = day_shrink * (day_factor + user_step)
            terms.item_factors[item, factor] = item_shrink * (item_factor + step * user_factor)
    return loss
