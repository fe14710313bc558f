"""Models of how generous a user is and how good an item is, with no match between the two."""

from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_memory, check_number
from tarslib.models.factors._sgd_kernels import Rows
from tarslib.models.factors.base import OffsetModel, SGDModel
from tarslib.models.factors.least_squares import ITEM_PENALTY, USER_PENALTY
from tarslib.models.factors.timeline import Timeline
from tarslib.models.history import History, lookup

MAX_BETA = 5


class Bias(OffsetModel):
    """The mean rating plus an offset for the user and one for the item (Koren, KDD 2009).

        r(u, i) = mean + b_u + b_i

    The offsets minimise, exactly, the squared errors + user_penalty sum(b_u^2) + item_penalty sum(b_i^2).
    A penalty of 10 acts like ten more ratings that show no offset. Unknown users and items have no offset.

    Learned: `mean_`, `user_offsets_` and `item_offsets_`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> best = Bias().fit(data, now=data.end).item_offsets_.idxmax()
    >>> data.items.loc[best, "title"][:9]
    'Shawshank'
    """

    def __init__(self, user_penalty: float = USER_PENALTY, item_penalty: float = ITEM_PENALTY) -> None:
        self.user_penalty = user_penalty
        self.item_penalty = item_penalty

    def _fit(self, history: History) -> None:
        self._offsets = self._least_squares(history)


class TimeAwareBias(SGDModel):
    """Bias with offsets that move (Koren, KDD 2009, as compared by Campos, Díez and Cantador).

        r(u, i, t) = mean + b_u(t) + b_i(t)
        b_u(t) = b_u + a_u sign(t - t_u) |t - t_u|^beta + b_u,day(t)
        b_i(t) = b_i + b_i,bin(t)

    t is in days, and t_u is the user's mean training time. From `now` on the day offset is zero, the last
    bin holds and the drift goes on. Unknown users and items have no offsets.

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
    >>> TimeAwareBias().fit(data, now=data.end).bin_offsets_.columns.tolist()
    ['item', 'start', 'offset']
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
        slopes = lookup(self._terms.drift, np.arange(len(users))) / self._timeline.span**self.beta
        return pd.Series(slopes, users, name="drift")

    @property
    def day_offsets_(self) -> pd.DataFrame:
        """Rows of user, day (UTC) and offset, for the days on which a user rated."""
        ids, (users, dates) = self.history_.users, self._timeline.users_and_dates()
        offsets = lookup(self._terms.day, np.arange(len(users)))
        return pd.DataFrame({"user": ids[users], "day": dates, "offset": offsets})

    @property
    def bin_offsets_(self) -> pd.DataFrame:
        """Rows of item, the start of a bin, and offset."""
        cells = pd.MultiIndex.from_product([self._seen_items, self._timeline.bin_starts()])
        table = cells.to_frame(index=False, name=["item", "start"])
        return table.assign(offset=lookup(self._terms.bin, np.arange(len(table))))

    def offsets_at(self, frame: Any) -> pd.DataFrame:
        """Rows of user, item and time, with b_u(t) as `user_offset` and b_i(t) as `item_offset`."""
        rows = self._rows_of(frame)
        users, items = self.history_.codes(rows)
        days = self.history_.days_after_now(rows["time"])
        item_offsets = self._item_vectors(items, days)[:, 1] - self._offsets.mean
        return rows.assign(user_offset=self._user_vectors(users, days)[:, 0], item_offset=item_offsets)

    def _penalties(self) -> dict[str, float]:
        return super()._penalties() | self._optional_penalties("drift", "day", "bin")

    def _training_rows(self, history: History) -> Rows:
        check_number("beta", self.beta, 0, MAX_BETA)
        check_number("n_bins", self.n_bins, 1, whole=True)
        check_memory(40 * history.n_seen * self.n_bins, f"A table of {self.n_bins:,} bins", "Use fewer bins.")
        self._timeline = timeline = Timeline(history, self.n_bins)
        days = -history.age
        codes = {"day": timeline.day_codes(history.user, days), "bin": timeline.bin_codes(history.item, days)}
        deviations = timeline.deviations(history.user, days, self.beta)
        return super()._training_rows(history)._replace(**codes, deviation=deviations)

    def _user_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        side = super()._user_vectors(users, days)
        side[:, 0] += lookup(self._terms.drift, users) * self._timeline.deviations(users, days, self.beta)
        side[:, 0] += lookup(self._terms.day, self._timeline.day_codes(users, days))
        return side

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        side = super()._item_vectors(items, days)
        side[:, 1] += lookup(self._terms.bin, self._timeline.bin_codes(items, days))
        return side
