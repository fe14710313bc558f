"""What the offset and factor models share: each is time-aware MF with some terms left out."""

from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number, check_positive, check_seed
from tarslib.models.factors._sgd_kernels import Rows
from tarslib.models.factors.groups import by_user_and_item
from tarslib.models.factors.least_squares import Offsets, solve_offsets
from tarslib.models.factors.sgd import run_sgd
from tarslib.models.history import History, lookup
from tarslib.models.vectors import DotProductModel


class OffsetModel(DotProductModel):
    """A model that has the offsets of Bias."""

    needs_ratings = True
    uses_time = False
    user_penalty: float
    item_penalty: float
    _offsets: Offsets

    @property
    def mean_(self) -> float:
        """The mean training rating."""
        return float(self.history_.rating.mean())

    @property
    def user_offsets_(self) -> pd.Series:
        """b_u, by user."""
        return pd.Series(index=self.history_.users, data=self._offsets.user, name="offset")

    @property
    def item_offsets_(self) -> pd.Series:
        """b_i, by item with a training row."""
        return pd.Series(index=self._seen_items, data=self._offsets.item, name="offset")

    @property
    def _seen_items(self) -> pd.Index:
        return self.history_.items[: self.history_.n_seen]

    def _least_squares(self, history: History) -> Offsets:
        check_number("user_penalty", self.user_penalty, 0)
        check_number("item_penalty", self.item_penalty, 0)
        return solve_offsets(
            by_user_and_item(history), history.rating, (self.user_penalty, self.item_penalty)
        )

    def _user_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        """A row for each user, whose product with an item's row is the score: b_u, 1, then any factors."""
        return np.column_stack([lookup(self._offsets.user, users), np.ones(len(users))])

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        """A row for each item: 1, the mean plus b_i, then any factors."""
        return np.column_stack([np.ones(len(items)), self._offsets.mean + lookup(self._offsets.item, items)])


class SGDModel(OffsetModel):
    """A model whose further terms are learned by SGD, starting from the offsets of Bias."""

    learning_rate: float
    n_iter: int
    seed: int

    def _fit(self, history: History) -> None:
        check_positive("learning_rate", self.learning_rate)
        check_number("n_iter", self.n_iter, 1, whole=True)
        check_seed(self.seed)
        start, penalties = self._start(history), self._penalties()
        settings = (self._n_factors(history), self.learning_rate, self.n_iter, self.seed)
        self._terms, rmse = run_sgd(history, self._training_rows(history), start, penalties, *settings)
        self._offsets = Offsets(start.mean if start else 0.0, self._terms.user, self._terms.item)
        self.training_rmse_ = pd.Series(rmse, pd.RangeIndex(1, self.n_iter + 1, name="pass"), name="rmse")

    def _start(self, history: History) -> Offsets | None:
        return self._least_squares(history)

    def _n_factors(self, history: History) -> int:
        return 0

    def _penalties(self) -> dict[str, float]:
        """The penalty on each term that the model has, by its name in `Terms`."""
        return {"user": self.user_penalty, "item": self.item_penalty}

    def _optional_penalties(self, *terms: str) -> dict[str, float]:
        """The parameters TERM_penalty, of which None leaves the term out."""
        values: dict[str, Any] = {term: getattr(self, f"{term}_penalty") for term in terms}
        penalties = {term: value for term, value in values.items() if value is not None}
        for term, value in penalties.items():
            check_number(f"{term}_penalty", value, 0)
        return penalties

    def _training_rows(self, history: History) -> Rows:
        return Rows(history.user, history.item, *[np.empty(0, int)] * 4)
