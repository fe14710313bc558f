"""Matrix factorisation of ratings, static and time-aware."""

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice, check_number
from tarslib.models.factors._sgd_kernels import Rows
from tarslib.models.factors.bias import FACTORS, ITEM_OFFSET, USER_OFFSET, UserTerm
from tarslib.models.factors.sgd import SGDModel
from tarslib.models.factors.time_aware_bias import MAX_BETA, TimeAwareBias
from tarslib.models.history import History, lookup
from tarslib.models.offsets import ITEM_PENALTY, USER_PENALTY, Offsets
from tarslib.models.queries import Queries
from tarslib.models.timelines import Ledger

_PENALTY = 15.0
_PENALTY_WITHOUT_OFFSETS = 1.5


class FactorModel(SGDModel):
    """A model with the product of a user's and an item's factors."""

    n_factors: int
    penalty: float | str
    offsets = True

    @property
    def user_factors_(self) -> pd.DataFrame:
        """p_u, by user."""
        return pd.DataFrame(index=self.history_.users, data=self._terms.user_factors)

    @property
    def item_factors_(self) -> pd.DataFrame:
        """q_i, by item with a training row."""
        return pd.DataFrame(index=self._seen_items, data=self._terms.item_factors)

    def _checked_n_factors(self) -> int:
        check_number("n_factors", self.n_factors, 1, whole=True)
        return self.n_factors

    def _checked_penalties(self) -> dict[str, float]:
        penalty = self.penalty
        if penalty == "auto":
            penalty = _PENALTY if self.offsets else _PENALTY_WITHOUT_OFFSETS
        check_number("penalty", penalty, 0)
        return super()._checked_penalties() | {"user_factors": float(penalty), "item_factors": float(penalty)}

    def _factor_penalty(self, term: str) -> float:
        """A factor term's penalty for ratings on their own scale. SGD divided the ratings by `_unit`."""
        return self._penalties[term] * self._unit

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        return np.hstack([super()._item_vectors(items, days), lookup(self._terms.item_factors, items)])

    def _user_terms(self, users: np.ndarray, days: np.ndarray) -> list[UserTerm]:
        factors = UserTerm(
            FACTORS, lookup(self._terms.user_factors, users), self._factor_penalty("user_factors")
        )
        offset_terms = super()._user_terms(users, days) if self.offsets else []
        return [*offset_terms, factors]

    def _fixed_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        factors = np.zeros((len(users), self._terms.user_factors.shape[1]))
        return np.hstack([super()._fixed_vectors(users, days), factors])


class MF(FactorModel):
    """Matrix factorisation, learned by SGD (Koren, Bell and Volinsky, Computer 2009).

        r(u, i) = mean + b_u + b_i + p_u . q_i

    It minimises Bias's loss + penalty (sum |p_u|^2 + sum |q_i|^2), starting from Bias's offsets.
    An unknown user or item has no offset and no factors. With rows from after the fit, their user's b_u and
    p_u are solved again from all of that user's ratings.

    offsets: False gives p_u . q_i alone, as in Campos, Díez and Cantador. An unknown user or item then
        gets the training mean.
    penalty: "auto" is 15, or 1.5 without offsets, when the factors must also carry the mean.
    user_penalty, item_penalty: as in Bias.
    learning_rate: the first step size, which falls to zero in a straight line over `n_iter` passes.
        Like `penalty`, it applies to ratings divided by their spread, so one value suits every scale.
    seed: the first factors and the order of the rows.

    Learned: what Bias learns, `user_factors_`, `item_factors_` and `training_rmse_`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> MF(n_factors=5).fit(data, now=data.end).user_factors_.shape
    (671, 5)
    """

    def __init__(
        self,
        n_factors: int = 10,
        offsets: bool = True,
        penalty: float | str = "auto",
        user_penalty: float = USER_PENALTY,
        item_penalty: float = ITEM_PENALTY,
        learning_rate: float = 0.05,
        n_iter: int = 30,
        seed: int = 0,
    ) -> None:
        self.n_factors = n_factors
        self.offsets = offsets
        self.penalty = penalty
        self.user_penalty = user_penalty
        self.item_penalty = item_penalty
        self.learning_rate = learning_rate
        self.n_iter = n_iter
        self.seed = seed

    def _first_offsets(self, history: History) -> Offsets | None:
        check_choice("offsets", self.offsets, [True, False])
        return super()._first_offsets(history) if self.offsets else None

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        vectors = super()._item_vectors(items, days)
        if not self.offsets:
            vectors[~self.history_.is_seen(items), ITEM_OFFSET] = self.mean_
        return vectors

    def _user_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        vectors = super()._user_vectors(users, days)
        if not self.offsets:
            is_unknown = users < 0
            vectors[is_unknown, USER_OFFSET] = self.mean_
            vectors[is_unknown, ITEM_OFFSET] = 0.0  # or an unseen item would add the mean a second time
        return vectors

    def _usable_ratings(self, queries: Queries) -> Ledger:
        ledger = super()._usable_ratings(queries)
        if self.offsets:
            return ledger
        return ledger.keeping(self.history_.is_seen(ledger.item))  # an unseen item has no factors


class TimeAwareMF(FactorModel, TimeAwareBias):
    """MF with moving offsets and moving user factors (Koren, KDD 2009, without the implicit feedback).

        r(u, i, t) = mean + b_u(t) + b_i(t) + p_u(t) . q_i
        p_u(t) = p_u + a'_u sign(t - t_u) |t - t_u|^factor_beta + p_u,day(t)

    b_u(t), b_i(t) and their parameters are those of TimeAwareBias, and the rest those of MF. From `now` on
    both day terms are zero. An unknown user or item has no offsets and no factors. With rows from after
    the fit, their user's b_u, a_u, p_u and a'_u are solved again from all of that user's ratings.

    factor_drift_penalty, factor_day_penalty: the penalties on a'_u and on p_u,day. None leaves a term out,
        and with all five time terms out the model is MF.

    Learned: what TimeAwareBias and MF learn, and `factor_drift_`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> TimeAwareMF(factor_day_penalty=None).fit(data, now=data.end).factor_drift_.shape
    (671, 10)
    """

    def __init__(
        self,
        n_factors: int = 10,
        penalty: float = _PENALTY,
        user_penalty: float = USER_PENALTY,
        item_penalty: float = ITEM_PENALTY,
        drift_penalty: float | None = 30.0,
        day_penalty: float | None = 30.0,
        bin_penalty: float | None = 200.0,
        factor_drift_penalty: float | None = 30.0,
        factor_day_penalty: float | None = 100.0,
        beta: float = 0.4,
        factor_beta: float = 0.4,
        n_bins: int = 4,
        learning_rate: float = 0.05,
        n_iter: int = 30,
        seed: int = 0,
    ) -> None:
        super().__init__(
            user_penalty,
            item_penalty,
            drift_penalty,
            day_penalty,
            bin_penalty,
            beta,
            n_bins,
            learning_rate,
            n_iter,
            seed,
        )
        self.n_factors = n_factors
        self.penalty = penalty
        self.factor_drift_penalty = factor_drift_penalty
        self.factor_day_penalty = factor_day_penalty
        self.factor_beta = factor_beta

    @property
    def factor_drift_(self) -> pd.DataFrame:
        """a'_u by user, per day^factor_beta."""
        users = self.history_.users
        drift = lookup(self._terms.factor_drift, np.arange(len(users)))
        return pd.DataFrame(drift / self._period.span**self.factor_beta, users)

    def _checked_penalties(self) -> dict[str, float]:
        return super()._checked_penalties() | self._optional_penalties("factor_drift", "factor_day")

    def _training_rows(self, history: History) -> Rows:
        check_number("factor_beta", self.factor_beta, 0, MAX_BETA)
        rows = super()._training_rows(history)
        deviations = self._period.deviations(history.user, -history.age, self.factor_beta)
        return rows._replace(factor_deviation=deviations)

    def _user_terms(self, users: np.ndarray, days: np.ndarray) -> list[UserTerm]:
        terms = super()._user_terms(users, days)
        if "factor_drift" in self._penalties:
            drift = lookup(self._terms.factor_drift, users)
            deviations = self._period.deviations(users, days, self.factor_beta)
            terms.append(UserTerm(FACTORS, drift, self._factor_penalty("factor_drift"), deviations[:, None]))
        return terms

    def _fixed_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        vectors = super()._fixed_vectors(users, days)
        vectors[:, FACTORS] += lookup(self._terms.factor_day, self._period.day_codes(users, days))
        return vectors
