"""Where a moment falls for the time terms: its bin, its user-day and its distance from the user's mean."""

import numpy as np
import pandas as pd

from tarslib.core.times import DAY
from tarslib.models.history import History, lookup

_ROUNDING = 1e-8  # days: under a millisecond, and far over the error of a float


class Timeline:
    """The training period. Every `days` counts from `now`, so it is negative for a training row."""

    def __init__(self, history: History, n_bins: int) -> None:
        days = -history.age
        self.now, self.n_bins, self.n_users, self.n_items = (
            history.now,
            n_bins,
            history.n_users,
            history.n_seen,
        )
        self.first, self.span = days.min(), np.ptp(days) or 1.0
        self.mean_days = np.bincount(history.user, days) / np.bincount(history.user)
        self.user_days = pd.Index(pd.unique(self._day_keys(history.user, days)))

    def deviations(self, users: np.ndarray, days: np.ndarray, beta: float) -> np.ndarray:
        """sign(t - t_u) |t - t_u|^beta, over span^beta so that it lies within -1 and 1 in training."""
        distance = days - lookup(self.mean_days, users)
        return np.copysign(np.abs(distance / self.span) ** beta, distance) * (np.abs(distance) > _ROUNDING)

    def day_codes(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Positions in `user_days`; -1 from `now` on, and for a day on which the user rated nothing."""
        codes = self.user_days.get_indexer(pd.Index(self._day_keys(users, days)))
        return np.where((users >= 0) & (days < 0), codes, -1)

    def bin_codes(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Positions in a flat items-by-bins table. Outside the training period the nearest bin holds."""
        bins = np.clip((days - self.first + _ROUNDING) / self.span * self.n_bins, 0, self.n_bins - 1)
        return items.astype(np.int64) * self.n_bins + bins.astype(np.int64)

    def bin_starts(self) -> pd.DatetimeIndex:
        """When each bin begins."""
        days = self.first + self.span * np.arange(self.n_bins) / self.n_bins
        return self.now + pd.to_timedelta(days, unit="D").round("ms").as_unit("ms")

    def users_and_dates(self) -> tuple[np.ndarray, pd.DatetimeIndex]:
        """The user's code and the date of each of `user_days`."""
        dates, users = np.divmod(self.user_days.to_numpy(), self.n_users)
        return users, self.now.normalize() + pd.to_timedelta(dates, unit="D")

    def _day_keys(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        dates = np.floor(days + ((self.now - self.now.normalize()) / DAY + _ROUNDING))
        return dates.astype(np.int64) * self.n_users + users
