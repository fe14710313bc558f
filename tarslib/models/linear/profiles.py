"""What the linear models share: a query's scores are its profile times an item-by-item matrix.

A profile is a weighted sum of the user's items. From one of a user's queries to the next it only fades and
gains a few rows. So do the scores, which is why a long run of events costs little.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.base import Recommender
from tarslib.models.linear._kernels import add_carried
from tarslib.models.queries import Queries, spell_out
from tarslib.models.ranking import Scorer
from tarslib.models.recency import halved_by
from tarslib.models.timelines import Timelines

_MOST_QUERIES_PER_RUN = 256
_FEWEST_QUERIES_PER_RUN = 32  # a run may read the model's whole matrix, however short it is
_FEWEST_RUNS = 16  # so that a small block is spread over the cores too
_SCORES_PER_RUN = 2**22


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
    goes_on, first_new = _stretches(timelines, run_length)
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
        has_no_column = ~self._has_column(codes)
        longest_run = min(_MOST_QUERIES_PER_RUN, max(1, _SCORES_PER_RUN // self._n_columns))

        def score(queries: Queries) -> np.ndarray:
            shortest_run = max(_FEWEST_QUERIES_PER_RUN, math.ceil(len(queries) / _FEWEST_RUNS))
            run_length = min(longest_run, shortest_run)
            timelines = Timelines.of_queries(self.history_, queries)
            steps = self._steps(timelines, run_length)
            profiles = self._as_matrix(steps)
            is_empty = ~timelines.sees_any(self._has_column(timelines.item))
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
        kept = self._has_column(steps.item)
        places = (steps.query[kept].astype(np.int32), steps.item[kept].astype(np.int32))
        return sparse.csr_array((steps.weight[kept], places), shape=(len(steps.carry), self._n_columns))

    def _has_column(self, items: np.ndarray) -> np.ndarray:
        return (items >= 0) & (items < self._n_columns)


def _stretches(timelines: Timelines, run_length: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query: whether it goes on from the one before, and the first row that is new to it."""
    starts = timelines.starts
    stops_before = np.roll(timelines.stops, 1)
    goes_on = np.arange(len(starts)) % run_length > 0
    goes_on &= starts == np.roll(starts, 1)
    goes_on &= (starts < stops_before) & (stops_before <= timelines.stops)
    return goes_on, np.where(goes_on, stops_before, starts)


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
