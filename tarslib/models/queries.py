"""Queries: what a model is asked. Each is one user at one moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_NO_ROWS = pd.DataFrame({"user": [], "item": [], "time": pd.DatetimeIndex([], tz="UTC")})


@dataclass(frozen=True)
class Queries:
    """A block of requests for scores. One user may ask several times, at different moments.

    users, times: who asks, and when.
    rows: rows that arrived after the fit, by user and then by time.
    starts, stops: a query may see `rows[start:stop]`, which are its own user's rows from before its time.
    is_live: whether the asker passes on newer rows at all, as a running system does.

    >>> times = pd.to_datetime(["2024-03-01", "2024-03-02", "2024-03-03"], utc=True)
    >>> clicks = pd.DataFrame({"user": "ann", "item": list("abc"), "time": times})
    >>> queries = Queries.of(pd.Index(["ann"] * 3), times, clicks)
    >>> queries.stops - queries.starts
    array([0, 1, 2])
    """

    users: pd.Index
    times: pd.DatetimeIndex
    rows: pd.DataFrame
    starts: np.ndarray
    stops: np.ndarray
    is_live: bool

    @classmethod
    def of(
        cls, users: pd.Index, times: pd.Timestamp | pd.DatetimeIndex, rows: pd.DataFrame | None = None
    ) -> Self:
        """Queries at one time or at a time each. `rows` are the newer rows, in order of time."""
        if isinstance(times, pd.Timestamp):
            times = pd.DatetimeIndex([times]).repeat(len(users))
        if rows is None or rows.empty:
            nothing = np.zeros(len(users), np.int64)
            return cls(users, times, _NO_ROWS, nothing, nothing, is_live=rows is not None)

        query_user, distinct_users = pd.factorize(users)
        row_user = distinct_users.get_indexer(rows["user"])
        order = np.argsort(row_user, kind="stable")
        # One number sorts the rows by user and time: a user's number, then the row's place in the log.
        row_keys = row_user[order] * len(rows) + order
        n_earlier = pd.DatetimeIndex(rows["time"]).as_unit("ns").searchsorted(times.as_unit("ns"))
        starts = row_keys.searchsorted(query_user * len(rows))
        stops = row_keys.searchsorted(query_user * len(rows) + n_earlier)
        return cls(users, times, rows.take(order).reset_index(drop=True), starts, stops, is_live=True)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, block: slice | np.ndarray) -> Queries:
        """Some of the queries, with only the stretch of `rows` that they need."""
        starts = self.starts[block]
        stops = self.stops[block]
        last = stops.max(initial=0)
        first = starts.min(initial=last)
        rows = self.rows.iloc[first:last]
        return Queries(
            self.users[block], self.times[block], rows, starts - first, stops - first, self.is_live
        )


def spell_out(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every number in these ranges: which range it is from, and the number.

    >>> spell_out(np.array([5, 0]), np.array([7, 1]))
    (array([0, 0, 1]), array([5, 6, 0]))
    """
    counts = stops - starts
    ranges = np.repeat(np.arange(len(counts)), counts)
    n_before = np.cumsum(counts) - counts
    return ranges, np.arange(len(ranges)) + (starts - n_before)[ranges]
