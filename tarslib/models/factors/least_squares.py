"""User and item offsets by exact least squares: Bias itself, the start of every SGD and kNN's fallback."""

from typing import NamedTuple

import numpy as np

from tarslib.core.kernels import vector_kernel
from tarslib.models.factors.groups import Groups
from tarslib.models.history import lookup

USER_PENALTY, ITEM_PENALTY = 20.0, 5.0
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
    sides: tuple[Groups, Groups],
    ratings: np.ndarray,
    penalties: tuple[float, float] = (USER_PENALTY, ITEM_PENALTY),
    *,
    counts: tuple[np.ndarray, np.ndarray] | None = None,
    start: Offsets | None = None,
    tol: float = 1e-8,
) -> Offsets:
    """Solve for items and users in turn, until no offset moves by more than `tol` of the rating scale.

    sides, penalties, counts: each the users', then the items'.
    ratings: those of the rows to fit. If they are only the earliest, `counts` has each group's share.
    """
    counts = counts or (sides[0].sizes, sides[1].sizes)
    mean, enough = float(ratings.mean()), tol * np.ptp(ratings)
    user, item = (start.user.copy(), start.item.copy()) if start else map(np.zeros, map(len, counts))
    user_penalty, item_penalty = map(float, penalties)
    has_user, has_item = counts[0] > 0, counts[1] > 0
    stiffness = user_penalty * has_user.sum() + item_penalty * has_item.sum()
    for _ in range(_MAX_SWEEPS):
        _refit(item, sides[1], counts[1], item_penalty, mean, user)
        if _refit(user, sides[0], counts[0], user_penalty, mean, item) <= enough:
            break
        # Moving a constant from all items to all users changes only the penalty, so that sweeps
        # alone would take hundreds of turns to find the best one.
        shift = (item_penalty * item.sum() - user_penalty * user.sum()) / (stiffness or 1.0)
        user += shift * has_user
        item -= shift * has_item
    return Offsets(mean, user, item)


@vector_kernel
def _refit(
    offsets: np.ndarray, groups: Groups, counts: np.ndarray, penalty: float, mean: float, fixed: np.ndarray
) -> float:
    """Set each offset to its best value given the other side's. Returns the largest change."""
    starts, _, others, ratings = groups
    change = 0.0
    for group in range(len(offsets)):
        if counts[group]:
            total = 0.0
            for entry in range(np.uint64(starts[group]), np.uint64(starts[group] + counts[group])):
                total += ratings[entry] - mean - fixed[others[entry]]
            best = total / (counts[group] + penalty)
            change = max(change, abs(best - offsets[group]))
            offsets[group] = best
    return change
