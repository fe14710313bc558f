"""The training rows, gathered by user and by item."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tarslib.models.history import History


class Groups(NamedTuple):
    """Group g, a user or an item, owns the entries from `starts[g]` to `starts[g + 1]`, oldest first.

    An entry has its row in the History, the code on the other side of that row, and its rating.
    """

    starts: np.ndarray
    rows: np.ndarray
    others: np.ndarray
    ratings: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """The number of entries in each group."""
        return np.diff(self.starts)


def gather(codes: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each group starts, and the positions in `codes` by group. A stable sort in linear time."""
    column_starts = np.arange(len(codes) + 1)
    members = sparse.csc_array((np.ones(len(codes), bool), codes, column_starts), (n_groups, len(codes)))
    by_group = members.tocsr()
    return by_group.indptr.astype(np.int64, copy=False), by_group.indices.astype(np.int64, copy=False)


def by_user_and_item(history: History) -> tuple[Groups, Groups]:
    """The rows by user, and the same rows by item."""

    def groups(codes: np.ndarray, n_groups: int, others: np.ndarray) -> Groups:
        starts, rows = gather(codes, n_groups)
        # Kernels index faster with unsigned codes, which need no test for counting from the end.
        return Groups(starts, rows, others[rows].astype(np.uint32), history.rating[rows])

    return (
        groups(history.user, history.n_users, history.item),
        groups(history.item, history.n_seen, history.user),
    )
