"""User and item offsets by exact least squares. They are Bias, the start of every SGD, and kNN's fallback."""

from typing import NamedTuple

import numpy as np

from tarslib.models._least_squares_kernels import refit_offsets
from tarslib.models.history import GroupedRatings, lookup

USER_PENALTY = 20.0
ITEM_PENALTY = 5.0
_MAX_SWEEPS = 500


class Offsets(NamedTuple):
    """The mean rating, and an offset for each user and each seen item."""

    mean: float
    user: np.ndarray
    item: np.ndarray

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The mean plus both offsets, for each pair of codes."""
        return self.mean + lookup(self.user, users) + lookup(self.item, items)


def solve_offsets(
    grouped: GroupedRatings,
    ratings: np.ndarray,
    user_penalty: float = USER_PENALTY,
    item_penalty: float = ITEM_PENALTY,
    *,
    counts: tuple[np.ndarray, np.ndarray] | None = None,
    start: Offsets | None = None,
    tolerance: float = 1e-8,
) -> Offsets:
    """Minimise the squared errors + user_penalty sum(b_u^2) + item_penalty sum(b_i^2).

    Items and users are solved in turn, until no offset moves by more than `tolerance` of the rating scale.

    ratings: those of all training rows, or of the earliest ones.
    counts: how many of `ratings` each user and each item has, if they are only the earliest.
    start: a first guess.
    """
    user_counts, item_counts = counts or (grouped.by_user.sizes, grouped.by_item.sizes)
    user_offsets = start.user.copy() if start else np.zeros(len(user_counts))
    item_offsets = start.item.copy() if start else np.zeros(len(item_counts))
    mean = float(ratings.mean())
    small_change = tolerance * np.ptp(ratings)
    user_has_rows = user_counts > 0
    item_has_rows = item_counts > 0
    total_penalty = user_penalty * user_has_rows.sum() + item_penalty * item_has_rows.sum()

    for _ in range(_MAX_SWEEPS):
        refit_offsets(item_offsets, grouped.by_item, item_counts, float(item_penalty), mean, user_offsets)
        change = refit_offsets(
            user_offsets, grouped.by_user, user_counts, float(user_penalty), mean, item_offsets
        )
        if change <= small_change:
            break
        if total_penalty > 0:
            # Moving a constant from all items to all users changes only the penalty. Sweeps alone would
            # need hundreds of turns to find the best constant.
            shift = (item_penalty * item_offsets.sum() - user_penalty * user_offsets.sum()) / total_penalty
            user_offsets[user_has_rows] += shift
            item_offsets[item_has_rows] -= shift
    return Offsets(mean, user_offsets, item_offsets)
