"""Matrix factorisation for logs that hold positives only."""

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.checks import NotApplicable, check_memory, check_number, check_seed
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models.ctr.als import Factors, factorise
from tarslib.models.ctr.fold_in import FoldIn
from tarslib.models.history import History, lookup
from tarslib.models.queries import Queries
from tarslib.models.timelines import Timelines
from tarslib.models.vectors import DotProductModel

_MAX_DEFAULT_FACTORS = 150


class LeastSquaresModel(DotProductModel):
    """What the models of this package share: vectors that are learned by weighted least squares.

    `_fit` sets `_users` and `_items`, a row for each code. A user beyond `_users` gets the mean user's
    vector, and an item beyond `_items` gets zeros. A query with newer rows gets a vector of its own.
    """

    predicts_ratings = False
    uses_time = False
    uses_newer_rows = True
    # False where a user's fitted vector stands for their training rows, and newer rows are pulled towards it.
    _solves_from_all_rows = True
    _users: np.ndarray
    _items: np.ndarray

    def __init__(
        self, user_penalty: float, item_penalty: float, b: float, n_iter: int, tol: float, seed: int
    ) -> None:
        self.user_penalty = user_penalty
        self.item_penalty = item_penalty
        self.b = b
        self.n_iter = n_iter
        self.tol = tol
        self.seed = seed

    @property
    def user_vectors_(self) -> pd.DataFrame:
        """A row for each training user."""
        return pd.DataFrame(index=self.history_.users, data=self._users)

    @property
    def item_vectors_(self) -> pd.DataFrame:
        """A row for each item of the catalogue, seen in training or not."""
        items = self.history_.items
        vectors = lookup(self._items, np.arange(len(items)))
        return pd.DataFrame(vectors, items, copy=False)

    def _check_parameters(self) -> None:
        check_number("b", self.b, 1e-4, 1)
        check_number("user_penalty", self.user_penalty, 1e-6, 1e9)
        check_number("item_penalty", self.item_penalty, 1e-6, 1e9)
        check_number("n_iter", self.n_iter, 1, whole=True)
        check_number("tol", self.tol, 0)
        check_seed(self.seed)

    def _factorise(
        self, confidence: sparse.csr_array, n_factors: int, theta: np.ndarray | None = None
    ) -> Factors:
        """Vectors for the rows and the columns of `confidence`, with this model's parameters."""
        n_vectors = sum(confidence.shape)
        what = f"Fitting {n_vectors:,} vectors of {n_factors:,} factors"
        check_memory(16 * n_vectors * n_factors, what, "Use fewer factors or topics.")
        return factorise(
            confidence,
            n_factors,
            theta,
            b=self.b,
            user_penalty=self.user_penalty,
            item_penalty=self.item_penalty,
            n_iter=self.n_iter,
            tol=self.tol,
            seed=self.seed,
        )

    def _user_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        if (users >= 0).all():
            return self._users[users]
        return lookup(self._users, users, default=self._users.mean(axis=0))

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        return lookup(self._items, items)

    def _query_vectors(self, queries: Queries) -> np.ndarray:
        vectors = super()._query_vectors(queries)
        if (queries.starts == queries.stops).all():
            return vectors
        has_vector = self._items.any(axis=1)
        timelines = Timelines.of_queries(self.history_, queries)
        is_usable = lookup(has_vector, timelines.item, default=False)
        if not self._solves_from_all_rows:
            is_usable &= timelines.is_newer
        timelines = timelines.keeping(is_usable)
        runs = timelines.runs(np.flatnonzero(timelines.sees_any(timelines.is_newer)))
        users = self.history_.user_codes(queries.users)
        days = self.history_.days_after_now(queries.times)

        def solve_runs(first: int, last: int, fold_in: FoldIn) -> None:
            for run in runs[first:last]:
                user = users[run[0]]
                items, latest_days = timelines.latest_days(run)
                days_old = days[run, None] - latest_days
                has_item = np.isfinite(days_old)
                confidences = np.zeros(days_old.shape)
                confidences[has_item] = self._confidences(user, days_old[has_item])
                vectors[run] = fold_in.solve(items, confidences, self._prior(user))

        with one_blas_thread():
            fold_in = FoldIn(self._items, self.history_.n_seen, self.b, self.user_penalty)
            in_threads(solve_runs, len(runs), fold_in)
        return vectors

    def _confidences(self, user: int, days_old: np.ndarray) -> np.ndarray:
        """The confidence in one user's rows of these ages, from `b` to 1."""
        return np.ones(len(days_old))

    def _prior(self, user: int) -> np.ndarray:
        """What a user's vector is pulled towards when it is solved again."""
        if self._solves_from_all_rows or user < 0:
            return np.zeros(self._users.shape[1])
        return self._users[user].astype(float)


def check_factors(n_factors: int, n_users: int, n_items: int) -> None:
    """Require no more factors than the rank that a users-by-items matrix can have."""
    check_number("n_factors", n_factors, 1, whole=True)
    if n_factors > min(n_users, n_items):
        raise NotApplicable(
            f"n_factors is {n_factors:,}, but {n_users:,} users and {n_items:,} items allow "
            f"at most {min(n_users, n_items):,} factors. Lower n_factors."
        )


class WeightedMF(LeastSquaresModel):
    """Matrix factorisation for implicit feedback (Hu, Koren and Volinsky, ICDM 2008): the T-CTR paper's CF.

    It minimises, over all users u and all items i that have a training row,

        sum c_ui (r_ui - U_u . V_i)^2 + user_penalty sum |U_u|^2 + item_penalty sum |V_i|^2

    where r = c = 1 for a pair in the log, whatever its rating, and r = 0, c = b for any other.

    n_factors: by default 150, or a quarter of the users or of the items if that is less.
    n_iter, tol: stop after `n_iter` sweeps, or once a sweep lowers the loss by less than this share.
    seed: draws the starting point.

    Fitted: `user_vectors_`, `item_vectors_` and `loss_`, the loss after each sweep.
    An unknown user gets the mean user's vector, and an item without a training row scores 0.
    Given a user's newer rows, it solves for their vector again from all their rows, with no refit.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> model = WeightedMF(n_factors=8).fit(data, now=data.end)
    >>> model.user_vectors_.shape, bool(model.loss_[-1] < model.loss_[0])
    ((671, 8), True)
    """

    def __init__(
        self,
        n_factors: int | None = None,
        user_penalty: float = 0.01,
        item_penalty: float = 1.0,
        b: float = 0.01,
        n_iter: int = 30,
        tol: float = 1e-3,
        seed: int = 0,
    ) -> None:
        self.n_factors = n_factors
        super().__init__(user_penalty, item_penalty, b, n_iter, tol, seed)

    def _fit(self, history: History) -> None:
        self._check_parameters()
        n_factors = self.n_factors
        if n_factors is None:
            quarter = min(history.n_users, history.n_seen) // 4
            n_factors = min(max(quarter, 1), _MAX_DEFAULT_FACTORS)
        check_factors(n_factors, history.n_users, history.n_seen)
        confidence = history.matrix(np.ones(len(history.user)))
        self._users, self._items, self.loss_ = self._factorise(confidence, n_factors)
