"""kNN with a neighbourhood size for each user, chosen by replaying the past."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from tarslib.core.checks import check_memory, check_number
from tarslib.core.kernels import in_threads
from tarslib.core.progress import progress
from tarslib.core.times import Duration, in_finite_days
from tarslib.models.history import GroupedRatings, Groups, History
from tarslib.models.knn._similarity_kernels import Past, replay
from tarslib.models.knn.neighbourhood import Neighbourhood
from tarslib.models.offsets import solve_offsets
from tarslib.models.recency import periods_back

_BIAS_TOLERANCE = 1e-4  # as a share of the rating scale, for the refit of Bias before each step


class AdaptiveKNN(Neighbourhood):
    """kNN in which each user has the k that would have served them best (Lathia et al., SIGIR 2009).

    The training period is replayed in steps. Each step's ratings are predicted from earlier steps alone
    (similarities, means and Bias too), once for every k. A user keeps the k with the least squared error.
    A rating whose user or item is new in its step is skipped, since every k would hand it to Bias.
    The k that is best over all users settles ties, and serves new users and those with no replayed rating.

    sizes: the values of k to choose from; 0 is Bias. With one value, the model is KNN.
    step: the duration of a step. Steps are counted back from `now`.
    by, center, full_overlap and the fallback: as in KNN.

    Learned: `k_` by user, `best_k_` overall, `replay_rmse_` (replayed users by k), `n_replayed_` by user.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample").before("2002-01-01")
    >>> sorted(AdaptiveKNN(sizes=(0, 50)).fit(data, now=data.end).k_.unique().tolist())
    [0, 50]
    """

    def __init__(
        self,
        sizes: Sequence[int] = tuple(range(0, 301, 25)),
        step: Duration = "7 days",
        by: str = "item",
        center: bool = True,
        full_overlap: int = 50,
    ) -> None:
        self.sizes = sizes
        self.step = step
        self.by = by
        self.center = center
        self.full_overlap = full_overlap

    def _choose_k(self, history: History, grouped: GroupedRatings) -> np.ndarray:
        sizes = self._checked_sizes()
        users, errors = self._replay(history, grouped, sizes)
        squared_errors = np.column_stack(
            [np.bincount(users, errors_of_size**2, history.n_users) for errors_of_size in errors.T]
        )
        # `argmin` takes the first of equal values, so put the sizes that are best overall first.
        best_first = np.lexsort((-sizes, squared_errors.sum(axis=0)))
        chosen = best_first[squared_errors[:, best_first].argmin(axis=1)]

        self.best_k_ = int(sizes[best_first[0]])
        self.k_ = pd.Series(sizes[chosen], history.users, name="k")
        self.n_replayed_ = pd.Series(np.bincount(users, minlength=history.n_users), history.users, name="n")
        table = pd.DataFrame(squared_errors, history.users, pd.Index(sizes, name="k"))
        mean_squares = table.div(self.n_replayed_, axis=0)[self.n_replayed_ > 0]
        self.replay_rmse_ = mean_squares**0.5 * self._scale_width
        return np.append(sizes[chosen], self.best_k_)

    def _checked_sizes(self) -> np.ndarray:
        if not pd.api.types.is_list_like(self.sizes) or not len(self.sizes):
            raise ValueError(f"sizes must list one or more values of k, such as [0, 50]; got {self.sizes!r}.")
        for k in self.sizes:
            check_number("Each of sizes", k, 0, 2**31, whole=True)
        return np.array(sorted(set(self.sizes)), np.int64)

    def _replay(
        self, history: History, grouped: GroupedRatings, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The user of each replayed rating, and its error at each size as a share of the rating scale."""
        # The steps that have rows are numbered from 0, oldest first.
        periods = periods_back(history.age, in_finite_days(self.step, "step"))
        steps = pd.factorize(periods)[0].astype(np.int32)
        n_steps = int(steps[-1]) + 1
        user_is_known = steps > _first_steps(grouped.by_user, steps)[history.user]
        item_is_known = steps > _first_steps(grouped.by_item, steps)[history.item]
        is_replayed = user_is_known & item_is_known

        ratings = self._from_0_to_1(history.rating)
        rows, columns = self._rows_and_columns(grouped, ratings)
        n_rows = len(rows.sizes)
        n_bytes = 8 * n_steps * n_rows + 4 * int(is_replayed.sum()) * len(sizes)
        check_memory(n_bytes, f"Replaying {n_steps:,} steps", "Use a longer step or fewer sizes.")

        means = _means_before_each_step(self._row_codes(history), ratings, steps)
        centres = means if self.center else np.zeros(means.shape)
        past = Past(rows, columns, steps[rows.rows], steps[columns.rows], means, centres)
        bias = self._from_0_to_1(_replay_bias(history, grouped, steps)[is_replayed])
        predictions = np.repeat(bias.astype(np.float32)[:, None], len(sizes), axis=1)
        slots = np.where(is_replayed, np.cumsum(is_replayed) - 1, -1)
        sizes = np.minimum(sizes, n_rows)
        in_threads(replay, n_rows, past, float(self.full_overlap), sizes, slots, predictions)

        # Even the scale that a prediction is clipped to comes from earlier steps.
        last_earlier_row = np.searchsorted(steps, steps[is_replayed]) - 1
        lowest = np.minimum.accumulate(ratings)[last_earlier_row, None]
        highest = np.maximum.accumulate(ratings)[last_earlier_row, None]
        errors = np.clip(predictions, lowest, highest, out=predictions)
        errors -= ratings[is_replayed, None]
        return history.user[is_replayed], errors


def _first_steps(groups: Groups, steps: np.ndarray) -> np.ndarray:
    """The step of each group's first rating."""
    return steps[groups.rows[groups.starts[:-1]]]


def _rows_by_step(steps: np.ndarray) -> list[slice]:
    starts = np.searchsorted(steps, np.arange(steps[-1] + 2))
    return [slice(start, stop) for start, stop in pairwise(starts)]


def _means_before_each_step(codes: np.ndarray, ratings: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Steps by codes: each code's mean rating in the earlier steps."""
    totals = np.zeros(codes.max() + 1)
    counts = np.zeros(len(totals), np.int64)
    means = np.empty((steps[-1] + 1, len(totals)))
    for step, rows in enumerate(_rows_by_step(steps)):
        means[step] = totals / counts.clip(1)
        np.add.at(totals, codes[rows], ratings[rows])
        np.add.at(counts, codes[rows], 1)
    return means


def _replay_bias(history: History, grouped: GroupedRatings, steps: np.ndarray) -> np.ndarray:
    """What Bias, fitted on the earlier steps, predicts for each row. The first step's rows get 0."""
    predictions = np.zeros(len(steps))
    user_counts = np.zeros(history.n_users, np.int64)
    item_counts = np.zeros(history.n_seen, np.int64)
    offsets = None
    for rows in progress(_rows_by_step(steps), "Replaying"):
        if rows.start > 0:
            earlier = history.rating[: rows.start]
            counts = (user_counts, item_counts)
            offsets = solve_offsets(grouped, earlier, counts=counts, start=offsets, tolerance=_BIAS_TOLERANCE)
            predictions[rows] = offsets.predict(history.user[rows], history.item[rows])
        np.add.at(user_counts, history.user[rows], 1)
        np.add.at(item_counts, history.item[rows], 1)
    return predictions
