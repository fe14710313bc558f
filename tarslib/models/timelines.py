"""What a query knows of its user: their training rows and their newer rows, in order of time.

`Timelines` holds these rows, repeats included. A model that counts each item once, at its latest row, reads
them through `Timelines.latest_days`, or as a `Ledger` if it keeps running sums of ratings.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models._least_squares_kernels import solve_ridges
from tarslib.models.history import History, ratings_of
from tarslib.models.queries import Queries, spell_out

_QUERIES_PER_RUN = 64


@dataclass(frozen=True)
class Timelines:
    """Some users' rows, by user and then by time. Query q sees those from `starts[q]` up to `stops[q]`.

    owner: tells the users apart, also those whom the model does not know.
    item: a code. Each item outside the catalogue has a negative code of its own.
    day: in days after `now`.
    rating: all ones where the data has none.
    is_newer: whether the row arrived after the fit.
    """

    starts: np.ndarray
    stops: np.ndarray
    owner: np.ndarray
    item: np.ndarray
    day: np.ndarray
    rating: np.ndarray
    is_newer: np.ndarray

    @classmethod
    def of_training(cls, history: History) -> Timelines:
        """Every training user, with one query each that sees all of their rows."""
        starts, item, day, rating = history.rows_by_user
        owner = np.repeat(np.arange(history.n_users), np.diff(starts))
        return cls(starts[:-1], starts[1:], owner, item, day, rating, np.zeros(len(item), bool))

    @classmethod
    def of_queries(cls, history: History, queries: Queries) -> Timelines:
        """The rows that these queries may see. Owners are numbered in the order of their first query."""
        asker, users = pd.factorize(queries.users)
        codes = history.user_codes(users)
        trained = history.rows_by_user
        n_trained = np.where(codes >= 0, trained.starts[codes + 1] - trained.starts[codes], 0)
        owner, rows = spell_out(trained.starts[codes], trained.starts[codes] + n_trained)
        item = trained.item[rows]
        day = trained.day[rows]
        rating = trained.rating[rows]
        order: np.ndarray | slice = slice(None)

        if not queries.rows.empty:
            newer_owner = users.get_indexer(queries.rows["user"])
            newer = queries.rows[newer_owner >= 0]
            owner = np.append(owner, newer_owner[newer_owner >= 0])
            item = np.append(item, _distinct_codes(history, newer["item"]))
            day = np.append(day, history.days_after_now(newer["time"]))
            rating = np.append(rating, ratings_of(newer))
            # A row that arrived late may be older than some training rows. The others are in order already.
            order = np.lexsort((day, owner)) if (day[len(rows) :] < 0).any() else owner.argsort(stable=True)

        is_newer = np.arange(len(owner)) >= len(rows)
        starts = owner[order].searchsorted(asker)
        stops = starts + n_trained[asker] + (queries.stops - queries.starts)
        return cls(starts, stops, *(column[order] for column in (owner, item, day, rating, is_newer)))

    def keeping(self, is_kept: np.ndarray) -> Timelines:
        """The same queries, with only some of the rows."""
        columns = (self.owner, self.item, self.day, self.rating, self.is_newer)
        return Timelines(*_keeping(is_kept, self.starts, self.stops, columns))

    def sees_any(self, is_wanted: np.ndarray) -> np.ndarray:
        """Which queries see at least one of the wanted rows."""
        n_wanted_before = np.cumulative_sum(is_wanted, include_initial=True)
        return n_wanted_before[self.starts] < n_wanted_before[self.stops]

    @cached_property
    def event(self) -> np.ndarray:
        """A number for each row, which goes up by one with each new user or moment."""
        is_new = (np.diff(self.owner, prepend=-1) != 0) | (np.diff(self.day, prepend=np.nan) != 0)
        return np.cumsum(is_new) - 1

    @cached_property
    def event_size(self) -> np.ndarray:
        """For each row, how many rows its event has."""
        return np.bincount(self.event)[self.event]

    @cached_property
    def previous(self) -> np.ndarray:
        """For each row, the user's last earlier row with the same item, or -1."""
        n_codes = self.item.max(initial=0) - self.item.min(initial=0) + 1
        pair = self.owner.astype(np.int64) * n_codes + self.item
        order = np.argsort(pair, kind="stable")
        is_repeat = np.diff(pair[order]) == 0
        previous = np.full(len(pair), -1)
        previous[order[1:][is_repeat]] = order[:-1][is_repeat]
        return previous

    def runs(self, queries: np.ndarray) -> list[np.ndarray]:
        """Cut the positions of queries that see some rows into runs: a few successive queries of one user."""
        queries = queries[np.lexsort((self.stops[queries], self.starts[queries]))]
        user_edges = 1 + np.flatnonzero(np.diff(self.starts[queries]))
        return [
            of_user[first : first + _QUERIES_PER_RUN]
            for of_user in np.split(queries, user_edges)
            for first in range(0, len(of_user), _QUERIES_PER_RUN)
        ]

    def latest_days(self, run: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The items of a run's user, and queries by items: the day of the latest row, or minus infinity."""
        stops = self.stops[run]
        rows = np.arange(self.starts[run[0]], stops[-1])
        first_query = stops.searchsorted(rows, side="right")  # the first that sees the row
        items, column = np.unique(self.item[rows], return_inverse=True)
        days = np.full((len(run), len(items)), -np.inf)
        np.maximum.at(days, (first_query, column), self.day[rows])
        return items, np.maximum.accumulate(days, axis=0, out=days)


class Ledger(NamedTuple):
    """Timelines of ratings as signed entries. Query q has those from `starts[q]` up to `stops[q]`.

    As in an account book, nothing is erased: when an item is rated again after the fit, a further entry with
    the sign -1 takes back the old rating. So a sum over a user's ratings is a signed sum over entries, and it
    carries on from one query to the next. `user` and `item` are codes, with -1 for an unknown one.
    """

    starts: np.ndarray
    stops: np.ndarray
    user: np.ndarray
    item: np.ndarray
    day: np.ndarray
    rating: np.ndarray
    sign: np.ndarray

    def keeping(self, is_kept: np.ndarray) -> Ledger:
        """The same queries, with only some of the entries."""
        columns = (self.user, self.item, self.day, self.rating, self.sign)
        return Ledger(*_keeping(is_kept, self.starts, self.stops, columns))

    def ridge(self, features: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """For each query, the w that minimises sum (target - features . w)^2 + sum penalties w^2.

        `features` and `targets` have a row for each entry. The first sum is over the query's ratings.
        """
        solutions = np.empty((len(self.starts), len(penalties)))
        problem = (np.ascontiguousarray(features), targets, penalties.astype(float))
        with one_blas_thread():
            in_threads(solve_ridges, len(solutions), self.starts, self.stops, self.sign, *problem, solutions)
        return solutions


def write_ledger(history: History, queries: Queries) -> Ledger:
    """The ledger of the queries' users."""
    timelines = Timelines.of_queries(history, queries)
    previous = timelines.previous
    is_repeat = previous >= 0
    is_before_now = timelines.day < 0
    # No query sees a rating that was replaced before `now`, so it is left out.
    is_entered = np.ones(len(previous), bool)
    is_entered[previous[is_repeat & is_before_now]] = False

    # Each row has two places: for its own rating, and for the one that it takes back.
    is_used = np.column_stack([is_entered, is_repeat & ~is_before_now]).ravel()
    rows = np.column_stack([np.arange(len(previous)), previous]).ravel()
    signs = np.tile([1.0, -1.0], len(previous))
    starts, stops, rows, signs = _keeping(is_used, 2 * timelines.starts, 2 * timelines.stops, (rows, signs))
    users = history.user_codes(queries.users.unique())[timelines.owner[rows]]
    items = timelines.item[rows].astype(np.int64).clip(min=-1)
    return Ledger(starts, stops, users, items, timelines.day[rows], timelines.rating[rows], signs)


def _distinct_codes(history: History, items: pd.Series) -> np.ndarray:
    """Item codes in which two unknown items differ, so that they are not taken for a repeat."""
    position, distinct_items = pd.factorize(items)
    codes = history.item_codes(distinct_items)[position]
    return np.where(codes >= 0, codes, -1 - position)


def _keeping(
    is_kept: np.ndarray, starts: np.ndarray, stops: np.ndarray, columns: tuple[np.ndarray, ...]
) -> list[np.ndarray]:
    """The starts, the stops and the columns, after the other rows are removed."""
    n_kept_before = np.cumulative_sum(is_kept, include_initial=True)
    return [n_kept_before[starts], n_kept_before[stops], *(column[is_kept] for column in columns)]
