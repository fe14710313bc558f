"""Kernels of the linear models."""

import numpy as np

from tarslib.core.kernels import kernel


@kernel
def add_carried(scores: np.ndarray, carry: np.ndarray) -> None:
    """Add to each row its `carry` times the row before, from the top down."""
    for row in range(1, len(scores)):
        if carry[row] > 0:
            for column in range(scores.shape[1]):
                scores[row, column] += carry[row] * scores[row - 1, column]


@kernel
def add_what_came_before(
    start: int,
    stop: int,
    owner: np.ndarray,
    event: np.ndarray,
    item: np.ndarray,
    weight: np.ndarray,
    fading: np.ndarray,
    sums: np.ndarray,
) -> None:
    """To `sums[j]`, for the items j from `start` up to `stop`, add the profile before each row of j.

    `fading[n]` is what is left of an event's weight after n more events, as far as that is not negligible.
    """
    first_of_event = 0
    for row in range(len(item)):
        if event[row] != event[first_of_event]:
            first_of_event = row
        if not start <= item[row] < stop:
            continue
        before = sums[item[row]]
        for earlier in range(first_of_event - 1, -1, -1):
            n_between = event[row] - event[earlier] - 1
            if owner[earlier] != owner[row] or n_between >= len(fading):
                break
            before[item[earlier]] += weight[row] * weight[earlier] * fading[n_between]
