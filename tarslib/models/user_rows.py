"""All that a query may know of its user: their training rows and their newer rows, each item once."""

from typing import NamedTuple

import numpy as np

from tarslib.models.history import History, lookup
from tarslib.models.queries import Queries

_QUERIES_PER_RUN = 64


class Ages(NamedTuple):
    """`days[q, i]` is how long before query q its user last had `items[i]`, or infinity if they have not."""

    items: np.ndarray
    days: np.ndarray


class UserRows:
    """The rows of a block of queries, read in runs: a few successive queries of one user.

    is_usable: for each item code, whether the model can learn anything from a row of that item.
    with_training: False leaves the training rows out.
    """

    def __init__(
        self, history: History, queries: Queries, is_usable: np.ndarray, with_training: bool = True
    ) -> None:
        self.users = history.user_codes(queries.users)
        self._query_days = history.days_after_now(queries.times)
        self._is_usable = is_usable
        self._training = history.rows_by_user if with_training else None

        newer = history.newer_rows(queries)
        kept = np.flatnonzero(lookup(is_usable, newer.item, default=False))
        self._newer_item = newer.item[kept]
        self._newer_day = newer.day[kept]
        self._starts = kept.searchsorted(newer.starts)
        self._stops = kept.searchsorted(newer.stops)

    def runs(self, among: slice = slice(None)) -> list[np.ndarray]:
        """The positions of the queries that see a usable newer row, cut into runs."""
        positions = np.arange(len(self.users))[among]
        positions = positions[self._starts[positions] < self._stops[positions]]
        positions = positions[np.lexsort((self._stops[positions], self._starts[positions]))]
        # Unknown users share a code, but no two users share their first row.
        user_edges = 1 + np.flatnonzero(np.diff(self._starts[positions]))
        return [
            of_user[first : first + _QUERIES_PER_RUN]
            for of_user in np.split(positions, user_edges)
            for first in range(0, len(of_user), _QUERIES_PER_RUN)
        ]

    def ages(self, run: np.ndarray) -> Ages:
        """The items of the run's user, and how old each is at each of its queries."""
        stops = self._stops[run]
        rows = np.arange(self._starts[run[0]], stops[-1])
        item = self._newer_item[rows]
        day = self._newer_day[rows]
        first_query = stops.searchsorted(rows, side="right")  # the first that may see the row

        user = self.users[run[0]]
        if self._training is not None and user >= 0:
            rows = np.arange(self._training.starts[user], self._training.starts[user + 1])
            rows = rows[self._is_usable[self._training.item[rows]]]
            item = np.append(item, self._training.item[rows])
            day = np.append(day, self._training.day[rows])
            first_query = np.append(first_query, np.zeros_like(rows))

        items, column = np.unique(item, return_inverse=True)
        latest_day = np.full((len(run), len(items)), -np.inf)
        np.maximum.at(latest_day, (first_query, column), day)
        np.maximum.accumulate(latest_day, axis=0, out=latest_day)
        return Ages(items, self._query_days[run, None] - latest_day)
