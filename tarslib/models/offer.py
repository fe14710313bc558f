"""Which candidates each query may be offered."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tarslib.models.queries import Queries, spell_out

_FROM_TRAINING = -1


class Offer(NamedTuple):
    """For each query, the first `n_offered` candidates, minus those that its user has already taken.

    A user's taken candidates are `item[start:stop]`, in rising order. Each was first taken in the newer row
    `since`, or in training (-1). It is hidden from the queries that see that row: `since < n_rows_seen`.
    So memory grows with the rows, and not with the queries times the rows.
    """

    n_offered: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    n_rows_seen: np.ndarray
    item: np.ndarray
    since: np.ndarray

    @classmethod
    def of(
        cls,
        queries: Queries,
        candidates: pd.Index,
        taken: pd.DataFrame | None,
        n_offered: np.ndarray | None = None,
    ) -> Self:
        """The offer to these queries.

        taken: the training rows. With None nothing is hidden, so lists may hold the user's own items.
        n_offered: for each query, how many of the candidates are out yet. By default all are.
        """
        if n_offered is None:
            n_offered = np.full(len(queries), len(candidates))
        asker, users = pd.factorize(queries.users)
        pairs = np.empty(0, np.int64)
        since = np.empty(0, np.int64)
        if taken is not None:
            trained, _ = _pair_numbers(taken, users, candidates)
            newer, newer_rows = _pair_numbers(queries.rows, users, candidates)
            pairs, first = np.unique(np.append(trained, newer), return_index=True)
            since = np.append(np.full(len(trained), _FROM_TRAINING), newer_rows)[first]
        user, item = np.divmod(pairs, len(candidates))
        edges = user.searchsorted(np.arange(len(users) + 1))
        return cls(n_offered.astype(np.int64), edges[asker], edges[asker + 1], queries.stops, item, since)

    def to_some(self, queries: slice) -> Offer:
        """The offer to some of the queries."""
        return self._replace(
            n_offered=self.n_offered[queries],
            start=self.start[queries],
            stop=self.stop[queries],
            n_rows_seen=self.n_rows_seen[queries],
        )

    def holds(self, query: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Whether each of these queries may get the candidate at the position `item`. -1 is no candidate."""
        # A user's `start` tells them apart from all others who have taken something.
        starts = np.unique(self.start[self.start < self.stop])
        start_of_taken = starts[starts.searchsorted(np.arange(len(self.item)), side="right") - 1]
        taken = pd.MultiIndex.from_arrays([start_of_taken, self.item])
        position = taken.get_indexer(pd.MultiIndex.from_arrays([self.start[query], item]))
        is_taken = (position >= 0) & (position < self.stop[query])
        is_taken[is_taken] = self.since[position[is_taken]] < self.n_rows_seen[query[is_taken]]
        return (item >= 0) & (item < self.n_offered[query]) & ~is_taken

    def hidden(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a query and a candidate that is out, but that the query's user already has."""
        query, position = spell_out(self.start, self.stop)
        item = self.item[position]
        is_hidden = (self.since[position] < self.n_rows_seen[query]) & (item < self.n_offered[query])
        return query[is_hidden], item[is_hidden]


def _pair_numbers(rows: pd.DataFrame, users: pd.Index, candidates: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """One number for each row of these users on a candidate, and the positions of those rows."""
    user = users.get_indexer(rows["user"])
    positions = np.flatnonzero(user >= 0)
    item = candidates.get_indexer(rows["item"].take(positions))
    positions = positions[item >= 0]
    return user[positions] * len(candidates) + item[item >= 0], positions
