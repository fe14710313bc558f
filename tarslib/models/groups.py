"""The training rows, grouped by user and by item, in the form that kernels read."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tarslib.models.history import History


class Groups(NamedTuple):
    """Group g, a user or an item, has the entries from `starts[g]` up to `starts[g + 1]`, oldest first.

    rows: each entry's row in the History.
    others: the item of a user's entry, or the user of an item's entry.
    values: the entry's rating, or a number made from it.
    """

    starts: np.ndarray
    rows: np.ndarray
    others: np.ndarray
    values: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """The number of entries in each group."""
        return np.diff(self.starts)

    def holding(self, values: np.ndarray) -> Groups:
        """The same groups with other values, which are given in the order of the History's rows."""
        return self._replace(values=values[self.rows])


class GroupedRatings(NamedTuple):
    """The same ratings twice."""

    by_user: Groups
    by_item: Groups


def group_ratings(history: History) -> GroupedRatings:
    """Group the training ratings by user and by item."""

    def groups(codes: np.ndarray, n_groups: int, others: np.ndarray) -> Groups:
        starts, rows = group_positions(codes, n_groups)
        # Kernels index faster with unsigned codes, which need no test for counting from the end.
        return Groups(starts, rows, others[rows].astype(np.uint32), history.rating[rows])

    by_user = groups(history.user, history.n_users, history.item)
    by_item = groups(history.item, history.n_seen, history.user)
    return GroupedRatings(by_user, by_item)


def group_positions(codes: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each group starts, and the positions that sort `codes`. Equal codes keep their order.

    SciPy's change of sparse format does this in linear time, several times faster than `np.argsort`.

    >>> group_positions(np.array([1, 0, 1, 0]), n_groups=3)
    (array([0, 2, 4, 4]), array([1, 3, 0, 2]))
    """
    is_member = np.ones(len(codes), bool)
    column_starts = np.arange(len(codes) + 1)
    members = sparse.csc_array((is_member, codes, column_starts), shape=(n_groups, len(codes))).tocsr()
    return members.indptr.astype(np.int64, copy=False), members.indices.astype(np.int64, copy=False)
