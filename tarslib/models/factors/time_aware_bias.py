"""Offsets that move in time, and where a moment falls in the training period."""

import numpy as np
import pandas as pd

from tarslib.core.checks import check_memory, check_number
from tarslib.core.times import DAY
from tarslib.data.dataset import Dataset
from tarslib.models.factors._sgd_kernels import Rows
from tarslib.models.factors.bias import ITEM_OFFSET, USER_OFFSET, UserTerm
from tarslib.models.factors.sgd import SGDModel
from tarslib.models.history import History, lookup
from tarslib.models.offsets import ITEM_PENALTY, USER_PENALTY

MAX_BETA = 5
_ROUNDING = 1e-8  # in days: under a millisecond, and far over the error of a float


class TimeAwareBias(SGDModel):
    """Bias with offsets that move (Koren, KDD 2009, as compared by Campos, Díez and Cantador).

        r(u, i, t) = mean + b_u(t) + b_i(t)
        b_u(t) = b_u + a_u sign(t - t_u) |t - t_u|^beta + b_u,day(t)
        b_i(t) = b_i + b_i,bin(t)

    t is in days, and t_u is the user's mean training time. From `now` on the day offset is zero, the last
    bin holds and the drift goes on. Unknown users and items have no offsets. With rows from after the fit,
    their user's b_u and a_u are solved again from all of that user's ratings.

    user_penalty, item_penalty: as in Bias.
    drift_penalty, day_penalty, bin_penalty: the same for each time term. None leaves the term out,
        and with all three out the model is Bias.
    beta: the shape of the drift, from a step (0) through a straight line (1) up to 5.
    n_bins: the number of equal parts of the training span.
    learning_rate, n_iter, seed: SGD's first step size, its passes over the rows, and their order.

    Learned: what Bias learns, `drift_`, `day_offsets_`, `bin_offsets_` and `training_rmse_`.
    `offsets_at` gives b_u(t) and b_i(t).

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> bins = TimeAwareBias(n_bins=3).fit(data, now=data.end).bin_offsets_
    >>> bins["start"].dt.year.unique().tolist()
    [1995, 2002, 2009]
    """

    uses_time = True

    def __init__(
        self,
        user_penalty: float = USER_PENALTY,
        item_penalty: float = ITEM_PENALTY,
        drift_penalty: float | None = 30.0,
        day_penalty: float | None = 30.0,
        bin_penalty: float | None = 200.0,
        beta: float = 0.4,
        n_bins: int = 4,
        learning_rate: float = 0.02,
        n_iter: int = 10,
        seed: int = 0,
    ) -> None:
        self.user_penalty = user_penalty
        self.item_penalty = item_penalty
        self.drift_penalty = drift_penalty
        self.day_penalty = day_penalty
        self.bin_penalty = bin_penalty
        self.beta = beta
        self.n_bins = n_bins
        self.learning_rate = learning_rate
        self.n_iter = n_iter
        self.seed = seed

    @property
    def drift_(self) -> pd.Series:
        """a_u by user, in rating points per day^beta."""
        users = self.history_.users
        drift = lookup(self._terms.drift, np.arange(len(users)))
        return pd.Series(drift / self._period.span**self.beta, users, name="drift")

    @property
    def day_offsets_(self) -> pd.DataFrame:
        """Rows of user, day (UTC) and offset, for the days on which a user rated."""
        users, dates = self._period.users_and_dates()
        offsets = lookup(self._terms.day, np.arange(len(users)))
        return pd.DataFrame({"user": self.history_.users[users], "day": dates, "offset": offsets})

    @property
    def bin_offsets_(self) -> pd.DataFrame:
        """Rows of item, the start of a bin, and offset."""
        item_bins = pd.MultiIndex.from_product([self._seen_items, self._period.bin_starts()])
        table = item_bins.to_frame(index=False, name=["item", "start"])
        return table.assign(offset=lookup(self._terms.bin, np.arange(len(table))))

    def offsets_at(self, frame: pd.DataFrame | Dataset) -> pd.DataFrame:
        """Rows of user, item and time, with b_u(t) as `user_offset` and b_i(t) as `item_offset`."""
        rows = self._rows_of(frame)
        users, items = self.history_.codes(rows)
        days = self.history_.days_after_now(rows["time"])
        user_offsets = self._user_vectors(users, days)[:, USER_OFFSET]
        item_offsets = self._item_vectors(items, days)[:, ITEM_OFFSET] - self._offsets.mean
        return rows.assign(user_offset=user_offsets.ravel(), item_offset=item_offsets.ravel())

    def _checked_penalties(self) -> dict[str, float]:
        return super()._checked_penalties() | self._optional_penalties("drift", "day", "bin")

    def _training_rows(self, history: History) -> Rows:
        check_number("beta", self.beta, 0, MAX_BETA)
        check_number("n_bins", self.n_bins, 1, whole=True)
        check_memory(40 * history.n_seen * self.n_bins, f"A table of {self.n_bins:,} bins", "Use fewer bins.")
        self._period = TrainingPeriod(history, self.n_bins)
        days = -history.age
        return Rows(
            history.user,
            history.item,
            day=self._period.day_codes(history.user, days),
            bin=self._period.bin_codes(history.item, days),
            deviation=self._period.deviations(history.user, days, self.beta),
        )

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        vectors = super()._item_vectors(items, days)
        vectors[:, ITEM_OFFSET] += lookup(self._terms.bin, self._period.bin_codes(items, days))[:, None]
        return vectors

    def _user_terms(self, users: np.ndarray, days: np.ndarray) -> list[UserTerm]:
        terms = super()._user_terms(users, days)
        if "drift" in self._penalties:
            drift = lookup(self._terms.drift, users)
            deviations = self._period.deviations(users, days, self.beta)
            terms.append(UserTerm(USER_OFFSET, drift[:, None], self._penalties["drift"], deviations[:, None]))
        return terms

    def _fixed_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        vectors = super()._fixed_vectors(users, days)
        vectors[:, USER_OFFSET] += lookup(self._terms.day, self._period.day_codes(users, days))[:, None]
        return vectors


class TrainingPeriod:
    """Where a moment falls for the time terms: its bin, its user-day and its distance from the user's mean.

    `days` always counts from `now`, so it is negative for a training row.
    """

    def __init__(self, history: History, n_bins: int) -> None:
        days = -history.age
        self.now = history.now
        self.n_users = history.n_users
        self.n_bins = n_bins
        self.first_day = days.min()
        self.span = np.ptp(days) or 1.0
        self.mean_days = np.bincount(history.user, days) / np.bincount(history.user)
        self.user_days = pd.Index(pd.unique(self._user_day_keys(history.user, days)))

    def deviations(self, users: np.ndarray, days: np.ndarray, beta: float) -> np.ndarray:
        """sign(t - t_u) |t - t_u|^beta, divided by span^beta so that it is within -1 and 1 in training.

        It is zero for an unknown user, who has no t_u.
        """
        distances = days - lookup(self.mean_days, users)
        deviations = np.copysign(np.abs(distances / self.span) ** beta, distances)
        deviations[(np.abs(distances) <= _ROUNDING) | (users < 0)] = 0.0
        return deviations

    def day_codes(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Positions in `user_days`, or -1 from `now` on and for a day on which the user rated nothing."""
        codes = self.user_days.get_indexer(pd.Index(self._user_day_keys(users, days)))
        return np.where((users >= 0) & (days < 0), codes, -1)

    def bin_codes(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Positions in a flat items-by-bins table. Outside the training period the nearest bin holds."""
        share_of_span = (days - self.first_day + _ROUNDING) / self.span
        bins = np.clip(share_of_span * self.n_bins, 0, self.n_bins - 1)
        return items.astype(np.int64) * self.n_bins + bins.astype(np.int64)

    def bin_starts(self) -> pd.DatetimeIndex:
        """When each bin begins."""
        days = self.first_day + self.span * np.arange(self.n_bins) / self.n_bins
        return self.now + pd.to_timedelta(days, unit="D").round("ms").as_unit("ms")

    def users_and_dates(self) -> tuple[np.ndarray, pd.DatetimeIndex]:
        """The user's code and the date of each of `user_days`."""
        dates, users = np.divmod(self.user_days.to_numpy(), self.n_users)
        return users, self.now.normalize() + pd.to_timedelta(dates, unit="D")

    def _user_day_keys(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        """One number for each pair of a user and a date. Dates count from the date of `now`."""
        time_of_day = (self.now - self.now.normalize()) / DAY
        dates = np.floor(days + (time_of_day + _ROUNDING)).astype(np.int64)
        return dates * self.n_users + users
