"""Collaborative Evolution: user vectors that follow an autoregression."""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_memory, check_number, check_positive
from tarslib.core.kernels import one_blas_thread
from tarslib.core.progress import progress
from tarslib.core.times import Duration, in_finite_days, show_days
from tarslib.models.ctr.autoregression import fit_autoregressions, forecast
from tarslib.models.ctr.half_sweep import Vectors, solve_rows
from tarslib.models.ctr.weighted import VectorModel, check_factors
from tarslib.models.history import History
from tarslib.models.recency import periods_back

_MAX_FACTORS = 25
_INITIAL_SHARE = 0.8
_MIN_INTERVALS, _MAX_INTERVALS = 20, 10_000


class CollaborativeEvolution(VectorModel):
    """Our reading of Collaborative Evolution (Lu, Pan, Li, Jiang and Yang, IJCAI 2016), for positives only.

    1. Factorise the first T0 intervals as `WeightedMF` does, with a user vector for each interval.
       An interval in which a user has no row carries their last vector forward.
    2. Fit each user's autoregression U(t) = A_1 U(t-1) + ... + A_order U(t-order) by ridge,
       shrunk towards U(t) = U(t-1).
    3. In each later interval, solve for its users, pulled towards their forecasts,
       and then for its items, pulled towards their first vectors.
    4. Score by the forecast for the interval that starts at `now`.

    interval: "auto" is a week, changed only as far as it takes to get 20 to 10,000 intervals.
    order: the number of earlier intervals that a forecast uses.
    n_initial: T0, by default 80% of the intervals. It must be at least n_factors x order.
    n_factors: by default the most that this allows, up to 25.
    penalty: the ridge penalty of step 2.
    user_penalty, item_penalty: the strength of the pulls, towards zero in step 1.
    The other parameters are those of `WeightedMF`, and so are the fallbacks.

    Fitted: `user_vectors_` (the forecast), `item_vectors_`, `loss_` (of step 1), `n_intervals_`,
    `n_initial_` and `n_factors_`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample").before("1998-01-01")
    >>> model = CollaborativeEvolution(interval="1 month").fit(data, now="1998-01-01")
    >>> model.n_intervals_, model.n_initial_, model.n_factors_
    (36, 28, 7)
    """

    def __init__(
        self,
        interval: Duration = "auto",
        order: int = 4,
        n_initial: int | None = None,
        n_factors: int | None = None,
        penalty: float = 1.0,
        user_penalty: float = 0.1,
        item_penalty: float = 1.0,
        b: float = 0.01,
        n_iter: int = 30,
        tol: float = 1e-3,
        seed: int = 0,
    ) -> None:
        self.interval = interval
        self.order = order
        self.n_initial = n_initial
        self.n_factors = n_factors
        self.penalty = penalty
        super().__init__(user_penalty, item_penalty, b, n_iter, tol, seed)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_positive("penalty", self.penalty)
        check_number("order", self.order, 1, whole=True)
        for name in ("n_initial", "n_factors"):
            if (value := getattr(self, name)) is not None:
                check_number(name, value, 1, whole=True)

    def _fit(self, history: History) -> None:
        self._check_parameters()
        step = self._cut_into_intervals(history)
        initial = step < self.n_initial_
        visit, visits = _renumber(history.user[initial].astype(np.int64) * self.n_initial_ + step[initial])
        item, items = _renumber(history.item[initial])
        self._choose_factors(history, len(visits), len(items))
        self.loss_ = self._factorise(_ones(visit, item, len(items)), self.n_factors_)

        first = np.zeros((history.n_seen, self.n_factors_), np.float32)
        first[items] = self._items
        self._items = first.copy()
        with one_blas_thread():
            user, when = np.divmod(visits, self.n_initial_)
            shape = (history.n_users, self.n_initial_)
            coefficients, recent = fit_autoregressions(
                self._users, user, when, shape, self.order, self.penalty
            )
            edges = np.searchsorted(step, np.arange(self.n_initial_, self.n_intervals_ + 1))
            for start, stop in progress(list(pairwise(edges)), "Intervals"):
                latest = recent[:, 0].copy()
                if start < stop:
                    user, active = _renumber(history.user[start:stop])
                    expected = forecast(coefficients[active], recent[active])
                    latest[active] = self._update(user, history.item[start:stop], expected, first)
                recent = np.concatenate([latest[:, None], recent[:, :-1]], axis=1)
            self._users = forecast(coefficients, recent)

    def _update(
        self, user: np.ndarray, item: np.ndarray, expected: np.ndarray, first: np.ndarray
    ) -> np.ndarray:
        """Step 3 for one interval's rows: return its users' vectors, and move its items'."""
        rows = _ones(user, item, len(first))
        users, _ = solve_rows(Vectors.of(self._items), rows, self.b, self.user_penalty, expected)
        item, items = _renumber(item)
        rows = _ones(item, user, len(expected))
        self._items[items] = solve_rows(users, rows, self.b, self.item_penalty, first[items])[0].rows()
        new = items[~first[items].any(axis=1)]
        first[new] = self._items[new]
        return users.rows()

    def _cut_into_intervals(self, history: History) -> np.ndarray:
        """Each row's interval, from 0. They are counted back from `now`, so that the last one is whole."""
        span = history.age.max()
        if self.interval == "auto":
            days = float(np.clip(7, span / _MAX_INTERVALS, span / _MIN_INTERVALS))
        else:
            days = in_finite_days(self.interval, "interval")
        steps_back = periods_back(history.age, days).astype(np.int64)
        self.n_intervals_ = n = int(steps_back.max())
        self.n_initial_ = self.n_initial or math.floor(_INITIAL_SHARE * n)
        have = f"The training period has {n:,} interval(s) of {show_days(days)}"
        n_factors = self.n_factors or 1
        if n > _MAX_INTERVALS:
            raise NotApplicable(f"{have}, over the limit of {_MAX_INTERVALS:,}. Use a longer interval.")
        if self.n_initial_ > n:
            raise NotApplicable(f"{have}, fewer than n_initial = {self.n_initial_:,}.")
        if self.n_initial_ < (needed := max(n_factors * self.order, self.order + 1)):
            raise NotApplicable(
                f"{have}, of which {self.n_initial_:,} are initial, but {n_factors:,} factor(s) and order "
                f"{self.order} need {needed:,}. Use a shorter interval, fewer factors or a lower order."
            )
        return n - steps_back

    def _choose_factors(self, history: History, n_visits: int, n_items: int) -> None:
        most = min(_MAX_FACTORS, self.n_initial_ // self.order, n_visits, n_items)
        self.n_factors_ = self.n_factors or most
        check_factors(self.n_factors_, n_visits, n_items)
        what = f"An autoregression for each of {history.n_users:,} users"
        check_memory(8 * history.n_users * self.order * self.n_factors_**2, what, "Use fewer factors.")


def _renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, positions = np.unique(codes, return_inverse=True)
    return positions, distinct


def _ones(rows: np.ndarray, columns: np.ndarray, n_columns: int) -> sparse.csr_array:
    pairs = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows)), pairs), shape=(rows.max() + 1, n_columns))
