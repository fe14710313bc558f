"""kNN with a neighbourhood size for each user, chosen by replaying the past."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tarslib.core.checks import check_memory, check_number
from tarslib.core.kernels import in_threads
from tarslib.core.progress import progress
from tarslib.core.times import Duration, in_finite_days
from tarslib.models.factors.groups import Groups
from tarslib.models.factors.least_squares import solve_offsets
from tarslib.models.history import History
from tarslib.models.knn._similarity_kernels import replay
from tarslib.models.knn.base import Neighbourhood
from tarslib.models.recency import periods_back

_BIAS_TOL = 1e-4  # of the rating scale, for the refit of Bias before each step


class AdaptiveKNN(Neighbourhood):
    """kNN in which each user has the k that would have served them best (Lathia et al., SIGIR 2009).

    The training period is replayed in steps. Each step's ratings are predicted from earlier steps alone
    (similarities, means and Bias too), once for every k. A user keeps the k with the least squared error.
    A rating whose user or item is new in its step is skipped, since every k would hand it to Bias.
    The k that is best over all users settles ties, and serves users with no replayed rating.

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

    def _sizes(self, history: History, sides: tuple[Groups, Groups]) -> np.ndarray:
        if not pd.api.types.is_list_like(self.sizes) or not len(self.sizes):
            raise ValueError(f"sizes must list one or more values of k, such as [0, 50]; got {self.sizes!r}.")
        for k in self.sizes:
            check_number("Each of sizes", k, 0, 2**31, whole=True)
        sizes = np.array(sorted(set(self.sizes)), np.int64)
        users, errors = self._replay(history, sides, sizes)
        totals = np.column_stack([np.bincount(users, error**2, history.n_users) for error in errors.T])
        preferred = np.lexsort((-sizes, totals.sum(axis=0)))
        chosen = sizes[preferred[totals[:, preferred].argmin(axis=1)]]

        self.best_k_ = int(sizes[preferred[0]])
        self.k_ = pd.Series(chosen, history.users, name="k")
        self.n_replayed_ = pd.Series(np.bincount(users, minlength=history.n_users), history.users, name="n")
        table = pd.DataFrame(totals, history.users, pd.Index(sizes, name="k"))
        self.replay_rmse_ = table.div(self.n_replayed_, axis=0)[self.n_replayed_ > 0] ** 0.5 * self._unit
        return chosen

    def _replay(
        self, history: History, sides: tuple[Groups, Groups], sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The user of each replayed rating, and its error at each size as a share of the rating scale."""
        steps = pd.factorize(periods_back(history.age, in_finite_days(self.step, "step")))[0].astype(np.int32)
        user_joins, item_joins = (steps[side.rows[side.starts[:-1]]] for side in sides)
        is_replayed = (steps > user_joins[history.user]) & (steps > item_joins[history.item])
        ratings = history.rating - history.scale[0]
        rows, columns = self._oriented(sides, ratings)
        n_steps, n_rows = int(steps[-1]) + 1, len(rows.sizes)
        n_bytes = 8 * n_steps * n_rows + 4 * int(is_replayed.sum()) * len(sizes)
        check_memory(n_bytes, f"Replaying {n_steps:,} steps", "Use a longer step or fewer sizes.")

        means, bias = self._before_each_step(history, sides, steps)
        guesses = np.repeat(self._scaled(bias[is_replayed]).astype(np.float32)[:, None], len(sizes), axis=1)
        slots = np.where(is_replayed, np.cumsum(is_replayed) - 1, -1)
        past = (rows, columns, steps[rows.rows], steps[columns.rows], means)
        settings = (bool(self.center), float(self.full_overlap), np.minimum(sizes, n_rows))
        in_threads(replay, n_rows, *past, *settings, slots, guesses)

        ratings = self._scaled(history.rating)
        n_earlier = np.searchsorted(steps, steps[is_replayed])
        low, high = (bound.accumulate(ratings)[n_earlier - 1, None] for bound in (np.minimum, np.maximum))
        np.clip(guesses, low, high, out=guesses)
        guesses -= ratings[is_replayed, None]
        return history.user[is_replayed], guesses

    def _scaled(self, ratings: np.ndarray) -> np.ndarray:
        return (ratings - self.history_.scale[0]) / self._unit

    def _before_each_step(
        self, history: History, sides: tuple[Groups, Groups], steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From earlier steps only: the scaled means of the compared side, and Bias's guess at each row."""
        edges = np.searchsorted(steps, np.arange(steps[-1] + 2))
        codes, compared = (history.user, history.item), int(self.by == "item")
        counts = np.zeros(history.n_users, np.int64), np.zeros(history.n_seen, np.int64)
        ratings, totals = self._scaled(history.rating), np.zeros(len(counts[compared]))
        means, bias, offsets = np.zeros((len(edges) - 1, len(totals))), np.zeros(len(steps)), None
        for step in progress(range(1, len(means)), "Replaying"):
            last, current = slice(edges[step - 1], edges[step]), slice(edges[step], edges[step + 1])
            for count, code in zip(counts, codes, strict=True):
                np.add.at(count, code[last], 1)
            np.add.at(totals, codes[compared][last], ratings[last])
            means[step] = totals / counts[compared].clip(1)
            earlier = history.rating[: edges[step]]
            offsets = solve_offsets(sides, earlier, counts=counts, start=offsets, tol=_BIAS_TOL)
            bias[current] = offsets.predict(history.user[current], history.item[current])
        return means, bias
