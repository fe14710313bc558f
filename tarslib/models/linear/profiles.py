"""What the linear models share: a query's scores are its profile times an item-by-item matrix.

A profile is a weighted sum of the user's items. From one of a user's queries to the next it only fades and
gains a few rows. So do the scores, which is why a long run of events costs little.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.base import Recommender
from tarslib.models.history import History
from tarslib.models.linear._kernels import add_carried
from tarslib.models.queries import Queries, spell_out
from tarslib.models.ranking import Scorer
from tarslib.models.recency import halved_by

_MOST_QUERIES_PER_RUN = 256
_FEWEST_RUNS = 16  # so that a small block is spread over the cores too
_SCORES_PER_RUN = 2**22


class Timelines:
    """Some users' rows in order of time: those from training, and then the newer ones.

    owner, item, day: one value a row. `owner` tells the users apart, and `day` is in days after `now`.
    starts, stops: each query sees the rows from its start up to its stop.
    """

    def __init__(
        self, owner: np.ndarray, item: np.ndarray, day: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> None:
        self.owner = owner
        self.item = item
        self.day = day
        self.starts = starts
        self.stops = stops

    @classmethod
    def of_training(cls, history: History) -> Timelines:
        """Every training user, with one query each that sees all of their rows."""
        starts, item, day = history.rows_by_user
        owner = np.repeat(np.arange(history.n_users), np.diff(starts))
        return cls(owner, item, day, starts[:-1], starts[1:])

    @classmethod
    def of_queries(cls, history: History, queries: Queries) -> Timelines:
        """The rows that these queries may see."""
        asker, users = pd.factorize(queries.users)
        codes = history.user_codes(users)
        trained = history.rows_by_user
        n_trained = np.where(codes >= 0, trained.starts[codes + 1] - trained.starts[codes], 0)
        owner, rows = spell_out(trained.starts[codes], trained.starts[codes] + n_trained)
        item = trained.item[rows]
        day = trained.day[rows]

        if not queries.rows.empty:
            newer = history.newer_rows(queries)
            newer_owner = users.get_indexer(queries.rows["user"])
            is_wanted = newer_owner >= 0
            owner = np.append(owner, newer_owner[is_wanted])
            item = np.append(item, newer.item[is_wanted])
            day = np.append(day, newer.day[is_wanted])
            order = np.lexsort((day, owner))
            owner, item, day = owner[order], item[order], day[order]

        starts = owner.searchsorted(asker)
        stops = starts + n_trained[asker] + (queries.stops - queries.starts)
        return cls(owner, item, day, starts, stops)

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
        pair = self.owner.astype(np.int64) * (self.item.max(initial=0) + 2) + self.item
        order = np.argsort(pair, kind="stable")
        is_repeat = np.diff(pair[order]) == 0
        previous = np.full(len(pair), -1)
        previous[order[1:][is_repeat]] = order[:-1][is_repeat]
        return previous

    def stretches(self, run_length: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query: whether it goes on from the one before, and the first row that is new to it."""
        goes_on = np.arange(len(self.starts)) % run_length > 0
        goes_on &= self.starts == np.roll(self.starts, 1)
        stops_before = np.roll(self.stops, 1)
        goes_on &= (self.starts < stops_before) & (stops_before <= self.stops)
        return goes_on, np.where(goes_on, stops_before, self.starts)


class Steps(NamedTuple):
    """Profiles as steps: a query's profile is its `carry` times the last query's, plus its rows here."""

    carry: np.ndarray
    query: np.ndarray
    item: np.ndarray
    weight: np.ndarray


def fading_steps(
    timelines: Timelines,
    run_length: int,
    clock: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    once_each: bool = False,
) -> Steps:
    """Profiles in which a row weighs `weights` times 2^-(the newest row's clock - its own clock).

    clock: each row's time, in half-lives.
    once_each: a repeated item counts only through its latest row.
    """
    goes_on, first_new = timelines.stretches(run_length)
    newest = np.append(clock, 0)[timelines.stops - 1]
    carry = np.zeros(len(newest))
    carry[goes_on] = halved_by((newest - np.roll(newest, 1))[goes_on])
    query, row = spell_out(first_new, timelines.stops)
    sign = np.ones(len(row))
    if once_each:
        query, row, sign = _without_replaced_rows(timelines, first_new, query, row)
    weight = sign * halved_by(newest[query] - clock[row])
    if weights is not None:
        weight *= weights[row]
    return Steps(carry, query, timelines.item[row], weight)


class ProfileModel(Recommender):
    """A subclass says how rows add up to a profile (`_steps`) and how that becomes scores (`_spread`).

    Its `_fit` sets `popularity_`, a share for each seen item, which answers where a profile is empty.
    """

    predicts_ratings = False
    uses_time = False
    uses_newer_rows = True
    popularity_: np.ndarray
    _score_without_column = 0.0

    def _steps(self, timelines: Timelines, run_length: int) -> Steps:
        raise NotImplementedError

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        """Profiles times the model's matrix. Both have a column for each of `_n_columns` items."""
        raise NotImplementedError

    @property
    def _n_columns(self) -> int:
        return self.history_.n_seen

    def _finish(self, scores: np.ndarray, is_empty: np.ndarray) -> None:
        """Add what does not follow from the profiles."""
        scores[is_empty] = self.popularity_

    def scorer(self, items: pd.Index) -> Scorer:
        """Threads take runs of queries, and each run starts from whole profiles."""
        codes = self.history_.item_codes(items)
        has_no_column = (codes < 0) | (codes >= self._n_columns)
        longest_run = min(_MOST_QUERIES_PER_RUN, max(1, _SCORES_PER_RUN // self._n_columns))

        def score(queries: Queries) -> np.ndarray:
            run_length = min(longest_run, max(1, math.ceil(len(queries) / _FEWEST_RUNS)))
            timelines = Timelines.of_queries(self.history_, queries)
            steps = self._steps(timelines, run_length)
            profiles = self._as_matrix(steps)
            is_empty = self._has_no_column(timelines)
            scores = np.empty((len(queries), len(items)))

            def fill(first_run: int, last_run: int) -> None:
                for start in range(first_run * run_length, last_run * run_length, run_length):
                    run = slice(start, start + run_length)
                    spread = np.ascontiguousarray(self._spread(profiles[run]), float)
                    add_carried(spread, steps.carry[run])
                    self._finish(spread, is_empty[run])
                    spread.take(codes, axis=1, mode="clip", out=scores[run])
                    scores[run, has_no_column] = self._score_without_column

            with one_blas_thread():
                in_threads(fill, math.ceil(len(queries) / run_length))
            return scores

        return score

    def _as_matrix(self, steps: Steps) -> sparse.csr_array:
        kept = (steps.item >= 0) & (steps.item < self._n_columns)
        places = (steps.query[kept].astype(np.int32), steps.item[kept].astype(np.int32))
        return sparse.csr_array((steps.weight[kept], places), shape=(len(steps.carry), self._n_columns))

    def _has_no_column(self, timelines: Timelines) -> np.ndarray:
        """Which queries see no item that the model knows."""
        is_known = (timelines.item >= 0) & (timelines.item < self._n_columns)
        n_known = np.append(0, is_known.cumsum())
        return n_known[timelines.stops] == n_known[timelines.starts]


def _without_replaced_rows(
    timelines: Timelines, first_new: np.ndarray, query: np.ndarray, row: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A step's rows with their signs: +1 for each item's latest, and -1 for the carried row it replaces."""
    previous = timelines.previous[row]
    replaces_a_new_row = previous >= first_new[query]
    replaces_a_carried_row = (previous >= 0) & ~replaces_a_new_row
    is_latest = np.ones(len(row), bool)
    repeats = np.flatnonzero(replaces_a_new_row)
    is_latest[repeats - (row - previous)[repeats]] = False
    query = np.append(query[is_latest], query[replaces_a_carried_row])
    row = np.append(row[is_latest], previous[replaces_a_carried_row])
    sign = np.repeat([1.0, -1.0], [is_latest.sum(), replaces_a_carried_row.sum()])
    return query, row, sign
