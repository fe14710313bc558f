"""Collaborative Evolution: user vectors that follow an autoregression."""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_memory, check_number, check_positive
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.progress import progress
from tarslib.core.times import Duration, in_finite_days, show_days
from tarslib.models.ctr.als import Vectors, solve_rows
from tarslib.models.ctr.weighted import LeastSquaresModel, check_factors
from tarslib.models.history import History
from tarslib.models.recency import periods_back

_MAX_FACTORS = 25
_INITIAL_SHARE = 0.8
_DEFAULT_INTERVAL_DAYS = 7
_MIN_INTERVALS = 20
_MAX_INTERVALS = 10_000


class CollaborativeEvolution(LeastSquaresModel):
    """Our reading of Collaborative Evolution (Lu, Pan, Li, Jiang and Yang, IJCAI 2016), for positives only.

    1. Factorise the first T0 intervals as `WeightedMF` does, with a user vector for each interval.
       An interval in which a user has no row carries their last vector forward.
    2. Fit each user's autoregression U(t) = A_1 U(t-1) + ... + A_order U(t-order) by ridge,
       shrunk towards U(t) = U(t-1).
    3. In each later interval, solve for its users, pulled towards their forecasts,
       and then for its items, pulled towards their first vectors.
    4. Score by the forecast for the interval that starts at `now`.

    A user's newer rows count as one more interval: their vector is solved from those rows as in step 3.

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

    _solves_from_all_rows = False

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
        if self.n_initial is not None:
            check_number("n_initial", self.n_initial, 1, whole=True)
        if self.n_factors is not None:
            check_number("n_factors", self.n_factors, 1, whole=True)

    def _fit(self, history: History) -> None:
        self._check_parameters()
        row_interval = self._cut_into_intervals(history)

        # Step 1. A visit is a user in one interval.
        is_initial = row_interval < self.n_initial_
        visit_keys = history.user[is_initial].astype(np.int64) * self.n_initial_ + row_interval[is_initial]
        visits, row_visit = np.unique(visit_keys, return_inverse=True)
        items, row_item = np.unique(history.item[is_initial], return_inverse=True)
        self._choose_factors(history.n_users, len(visits), len(items))
        pairs = _ones_at(row_visit, row_item, (len(visits), len(items)))
        visit_vectors, item_vectors, self.loss_ = self._factorise(pairs, self.n_factors_)
        first_vectors = np.zeros((history.n_seen, self.n_factors_), np.float32)
        first_vectors[items] = item_vectors
        self._items = first_vectors.copy()

        with one_blas_thread():
            # Step 2.
            series = Autoregressions(history.n_users, self.n_factors_, self.order)
            visit_user, visit_interval = np.divmod(visits, self.n_initial_)
            series.fit(visit_vectors, visit_user, visit_interval, self.n_initial_, self.penalty)

            # Step 3.
            edges = np.searchsorted(row_interval, np.arange(self.n_initial_, self.n_intervals_ + 1))
            for start, stop in progress(list(pairwise(edges)), "Intervals"):
                series.append(self._replay(history, slice(start, stop), series, first_vectors))

            # Step 4.
            self._users = series.forecast()

    def _replay(
        self, history: History, rows: slice, series: Autoregressions, first_vectors: np.ndarray
    ) -> np.ndarray:
        """Step 3 for the rows of one interval. Move its items, and return every user's vector in it."""
        user_vectors = series.latest()
        if rows.start == rows.stop:
            return user_vectors

        users, row_user = np.unique(history.user[rows], return_inverse=True)
        by_user = _ones_at(row_user, history.item[rows], (len(users), history.n_seen))
        forecasts = series.forecast(users)
        solved_users, _ = solve_rows(Vectors.of(self._items), by_user, self.b, self.user_penalty, forecasts)
        user_vectors[users] = solved_users.rows()

        items, row_item = np.unique(history.item[rows], return_inverse=True)
        by_item = _ones_at(row_item, row_user, (len(items), len(users)))
        solved_items, _ = solve_rows(solved_users, by_item, self.b, self.item_penalty, first_vectors[items])
        self._items[items] = solved_items.rows()
        new_items = items[~first_vectors[items].any(axis=1)]
        first_vectors[new_items] = self._items[new_items]
        return user_vectors

    def _cut_into_intervals(self, history: History) -> np.ndarray:
        """Each row's interval, from 0. They are counted back from `now`, so that the last one is whole."""
        if self.interval == "auto":
            span = history.age.max()
            days = float(np.clip(_DEFAULT_INTERVAL_DAYS, span / _MAX_INTERVALS, span / _MIN_INTERVALS))
        else:
            days = in_finite_days(self.interval, "interval")
        intervals_back = periods_back(history.age, days).astype(np.int64)
        self.n_intervals_ = int(intervals_back.max())
        self.n_initial_ = self.n_initial or math.floor(_INITIAL_SHARE * self.n_intervals_)
        self._check_intervals(days)
        return self.n_intervals_ - intervals_back

    def _check_intervals(self, days: float) -> None:
        period = f"The training period has {self.n_intervals_:,} interval(s) of {show_days(days)}"
        if self.n_intervals_ > _MAX_INTERVALS:
            raise NotApplicable(f"{period}, over the limit of {_MAX_INTERVALS:,}. Use a longer interval.")
        if self.n_initial_ > self.n_intervals_:
            raise NotApplicable(f"{period}, fewer than n_initial = {self.n_initial_:,}. Lower n_initial.")
        n_factors = self.n_factors or 1
        n_needed = max(n_factors * self.order, self.order + 1)
        if self.n_initial_ < n_needed:
            raise NotApplicable(
                f"{period}, of which {self.n_initial_:,} are initial, but {n_factors:,} factor(s) and order "
                f"{self.order} need {n_needed:,}. Use a shorter interval, fewer factors or a lower order."
            )

    def _choose_factors(self, n_users: int, n_visits: int, n_items: int) -> None:
        most_factors = min(_MAX_FACTORS, self.n_initial_ // self.order, n_visits, n_items)
        self.n_factors_ = self.n_factors or most_factors
        check_factors(self.n_factors_, n_visits, n_items)
        what = f"An autoregression for each of {n_users:,} users"
        check_memory(8 * n_users * self.order * self.n_factors_**2, what, "Use fewer factors.")


class Autoregressions:
    """For each user, a ridge regression of the change in their vector on the `order` vectors before it.

    `recent` has each user's last `order` vectors, the latest first. It and `coefficients` are zero for a user
    who has no vector yet.
    """

    def __init__(self, n_users: int, n_factors: int, order: int) -> None:
        self.coefficients = np.zeros((n_users, order * n_factors, n_factors), np.float32)
        self.recent = np.zeros((n_users, order, n_factors), np.float32)

    def fit(
        self, vectors: np.ndarray, user: np.ndarray, interval: np.ndarray, n_intervals: int, penalty: float
    ) -> None:
        """Learn from vectors that are sorted by user and then by interval.

        A user's series starts at their first vector, and carries the last one over any gap.
        """
        n_users, order, n_factors = self.recent.shape
        starts = np.searchsorted(user, np.arange(n_users + 1))
        lags = np.arange(1, order + 1)
        ridge = penalty * np.eye(order * n_factors)

        def fit_users(first: int, last: int) -> None:
            for code in range(first, last):
                rows = slice(starts[code], starts[code + 1])
                if rows.start == rows.stop:
                    continue
                durations = np.diff(interval[rows], append=n_intervals)
                series = np.repeat(vectors[rows].astype(float), durations, axis=0)
                self.recent[code] = series.take(len(series) - lags, axis=0, mode="clip")
                predicted_steps = np.arange(order, len(series))
                inputs = series[predicted_steps[:, None] - lags].reshape(-1, order * n_factors)
                changes = np.diff(series, axis=0)[order - 1 :]
                self.coefficients[code] = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ changes)

        in_threads(fit_users, n_users)

    def latest(self) -> np.ndarray:
        """A copy of every user's last vector."""
        return self.recent[:, 0].copy()

    def append(self, vectors: np.ndarray) -> None:
        """Go on by one interval, in which the users have these vectors."""
        self.recent = np.concatenate([vectors[:, None], self.recent[:, :-1]], axis=1)

    def forecast(self, users: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The next vector of these users, or of all."""
        recent = self.recent[users]
        inputs = recent.reshape(len(recent), 1, -1)
        changes = inputs @ self.coefficients[users]
        return recent[:, 0] + changes[:, 0]


def _ones_at(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    pairs = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows)), pairs), shape=shape)
