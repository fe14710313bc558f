"""Collaborative topic regression, without and with forgetting."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from tarslib.core.checks import check_choice, check_number
from tarslib.core.ids import locate
from tarslib.core.times import DAYS_IN
from tarslib.models.ctr.weighted import LeastSquaresModel
from tarslib.models.history import History
from tarslib.models.text import Topics, topic_matrix

_TOPIC_THRESHOLD = 0.01
_DAYS_IN_AGE_UNIT = {"months": DAYS_IN["month"], "years": DAYS_IN["year"]}


class CTR(LeastSquaresModel):
    """Collaborative topic regression (Wang and Blei, KDD 2011), with the topics held fixed.

    `WeightedMF` whose item vectors are pulled towards their topic proportions theta and not towards zero:

        sum c_ui (r_ui - U_u . V_i)^2 + user_penalty sum |U_u|^2 + item_penalty sum |V_i - theta_i|^2

    topics: a `Topics` (None for the default one), or your own theta as a DataFrame indexed by item.
    item_penalty: the larger it is, the more the text counts against the log.
    The other parameters are those of `WeightedMF`. `seed` does not reach `topics`, which has its own.

    Fitted: `user_vectors_`, `item_vectors_`, `theta_`, `offset_` and `loss_`.
    An item without a training row has its theta for a vector, and one outside the catalogue scores 0.
    An unknown user gets the mean user's vector. Newer rows are used as in `WeightedMF`.

    >>> theta = pd.DataFrame({"cats": [1, 0, 0.9], "dogs": [0, 1, 0.1]}, index=["a", "b", "new"])
    >>> log = pd.DataFrame({"user": ["ann", "bo"], "item": ["a", "b"], "time": "2024-01-01"})
    >>> import tarslib as tl
    >>> model = CTR(topics=theta).fit(tl.Dataset(log, theta[[]]), now="2024-02-01")
    >>> model.score_items(["ann", "bo"], ["new"]).round(1).ravel() > 0.5
    array([ True, False])
    """

    def __init__(
        self,
        topics: Topics | pd.DataFrame | None = None,
        user_penalty: float = 0.01,
        item_penalty: float = 10.0,
        b: float = 0.01,
        n_iter: int = 30,
        tol: float = 1e-3,
        seed: int = 0,
    ) -> None:
        self.topics = topics
        super().__init__(user_penalty, item_penalty, b, n_iter, tol, seed)

    @property
    def theta_(self) -> pd.DataFrame:
        """Each catalogue item's topic proportions."""
        return pd.DataFrame(index=self.history_.items, data=self._theta)

    @property
    def offset_(self) -> pd.DataFrame:
        """What the log added to each item's theta: zero for an item without a training row."""
        return self.item_vectors_ - self.theta_

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """A score taken apart, with a row for each topic and the largest part first.

        `score` is interest x (theta + offset), and sums to the pair's score. `share` is `score` over
        the sum of its absolute values, so a topic that speaks against the item has a negative one.

        >>> import tarslib as tl
        >>> theta = pd.DataFrame([[1, 0], [0, 1]], index=["a", "b"])
        >>> log = pd.DataFrame({"user": ["ann", "bo"], "item": ["a", "b"], "time": "2024-01-01"})
        >>> CTR(topics=theta).fit(tl.Dataset(log), now="2024-02-01").explain("bo", "b").index.tolist()
        [1, 0]
        """
        user_codes = self.history_.user_codes([user])
        [item_code] = self.history_.item_codes([item])
        if item_code < 0:
            raise ValueError(f"The item {item!r} is not in the catalogue, so it has no topics.")
        [interest] = self._user_vectors(user_codes, days=np.zeros(1))
        vector = self._items[item_code]
        theta = self._theta[item_code]
        score = interest * vector
        total = np.abs(score).sum()
        parts = {
            "interest": interest,
            "theta": theta,
            "offset": vector - theta,
            "score": score,
            "share": score / total if total else score,
        }
        table = pd.DataFrame(parts, dtype=float).rename_axis("topic")
        return table.sort_values("score", ascending=False, kind="stable")

    def _fit(self, history: History) -> None:
        self._check_parameters()
        self._theta = topic_matrix(self.topics, history)
        seen_theta, unseen_theta = np.split(self._theta, [history.n_seen])
        confidence = history.matrix(self._fit_confidences(history))
        self._users, seen_vectors, self.loss_ = self._factorise(confidence, seen_theta.shape[1], seen_theta)
        self._items = np.concatenate([seen_vectors, unseen_theta])

    def _fit_confidences(self, history: History) -> np.ndarray:
        """A value from `b` to 1 for each training row."""
        return np.ones(len(history.user))


class TCTR(CTR):
    """Time-aware collaborative topic regression (Alzogbi, 2018): `CTR` that trusts old rows less.

    A row's confidence is max(2 / (1 + exp(S age)), b), where S is its user's drift.

    drift: None gives each user 1 minus the mean Jaccard similarity between the topic sets of their
        successive items (Algorithm 1). A number is shared by all users, and 0 gives `CTR`.
        A Series by user gives each their own.
    age_unit: "months" as in the paper, or "years" as in its author's program.
    The other parameters, and the fallbacks, are those of `CTR`.

    With newer rows, all of the user's rows are aged from the time of the query. Each user keeps their fitted
    drift, and a user who is new since the fit gets the median one.

    Fitted, beyond `CTR`'s: `drift_` by user, and `confidence_`, the training rows with their weights.

    >>> import tarslib as tl
    >>> theta = pd.DataFrame([[1, 0], [0.7, 0.3], [0, 1]], index=list("abc"))
    >>> rows = {"user": ["ann", "ann", "bo", "bo"], "item": list("abac")}
    >>> log = pd.DataFrame(rows).assign(time=pd.date_range("2024-01-01", periods=4))
    >>> TCTR(topics=theta).fit(tl.Dataset(log), now="2024-02-01").drift_.to_dict()
    {'ann': 0.5, 'bo': 1.0}
    """

    def __init__(
        self,
        topics: Topics | pd.DataFrame | None = None,
        drift: float | pd.Series | None = None,
        age_unit: str = "months",
        user_penalty: float = 0.01,
        item_penalty: float = 10.0,
        b: float = 0.01,
        n_iter: int = 30,
        tol: float = 1e-3,
        seed: int = 0,
    ) -> None:
        super().__init__(topics, user_penalty, item_penalty, b, n_iter, tol, seed)
        self.drift = drift
        self.age_unit = age_unit

    @property
    def confidence_(self) -> pd.DataFrame:
        """The training rows as user, item, time, age (in `age_unit`) and confidence."""
        history = self.history_
        rows = history.train.interactions[["user", "item", "time"]]
        ages = history.age / _DAYS_IN_AGE_UNIT[self.age_unit]
        return rows.assign(age=ages, confidence=self._row_confidences)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("age_unit", self.age_unit, _DAYS_IN_AGE_UNIT)

    def _fit_confidences(self, history: History) -> np.ndarray:
        drift = self._fit_drift(history)
        self.drift_ = pd.Series(drift, history.users, name="drift")
        median = np.quantile(drift, 0.5)  # np.median would overflow on the largest numbers
        self._drift_by_code = np.append(drift, median)  # an unknown user's code is -1
        self._row_confidences = self._confidences_at(drift[history.user], history.age)
        return self._row_confidences

    def _fit_drift(self, history: History) -> np.ndarray:
        """A rate per `age_unit` for each user code."""
        if self.drift is None:
            return _jaccard_drift(history, self._theta[: history.n_seen])
        if isinstance(self.drift, pd.Series):
            return _given_drift(self.drift, history.users)
        check_number("drift", self.drift, 0)
        return np.full(history.n_users, float(self.drift))

    def _confidences(self, user: int, days_old: np.ndarray) -> np.ndarray:
        return self._confidences_at(self._drift_by_code[user], days_old)

    def _confidences_at(self, drift: ArrayLike, days_old: np.ndarray) -> np.ndarray:
        ages = days_old / _DAYS_IN_AGE_UNIT[self.age_unit]
        return np.maximum(confidence_weights(drift, ages), self.b)


def confidence_weights(drift: ArrayLike, age: ArrayLike) -> np.ndarray:
    """Equation 7 of the T-CTR paper, 2 / (1 + exp(drift x age)), in a form that cannot overflow.

    >>> confidence_weights(0.5, [0, 2, 1e6]).round(3).tolist()
    [1.0, 0.538, 0.0]
    """
    with np.errstate(over="ignore"):
        return 2 * expit(-np.multiply(drift, age))


def _jaccard_drift(history: History, theta: np.ndarray) -> np.ndarray:
    """Algorithm 1, by user code. Pairs with an empty topic set are skipped. With no pair left, it is 1."""
    # An item without text has the same share of every topic.
    has_text = np.ptp(theta, axis=1, keepdims=True) > 0
    topic_sets = np.packbits((theta >= _TOPIC_THRESHOLD) & has_text, axis=1)
    sizes = np.bitwise_count(topic_sets).sum(axis=1)

    order = np.argsort(history.user, kind="stable")  # keeps each user's rows in order of time
    user = history.user[order]
    item = history.item[order]
    has_topics = sizes[item] > 0
    pair_starts = np.flatnonzero((user[:-1] == user[1:]) & has_topics[:-1] & has_topics[1:])
    earlier = item[pair_starts]
    later = item[pair_starts + 1]

    n_common = np.bitwise_count(topic_sets[earlier] & topic_sets[later]).sum(axis=1)
    similarity = n_common / (sizes[earlier] + sizes[later] - n_common)
    totals = np.bincount(user[pair_starts], similarity, minlength=history.n_users)
    n_pairs = np.bincount(user[pair_starts], minlength=history.n_users)
    return 1 - totals / np.maximum(n_pairs, 1)


def _given_drift(drift: pd.Series, users: pd.Index) -> np.ndarray:
    """The rates that a Series holds for these users, checked."""
    repeated = drift.index[drift.index.duplicated()].tolist()
    if repeated:
        raise ValueError(f"drift names the user {repeated[0]!r} twice.")
    positions = locate(users, drift.index, "user")
    missing = users[positions < 0].tolist()
    if missing:
        raise ValueError(f"drift has no value for {len(missing):,} training users, such as {missing[0]!r}.")
    given = drift.iloc[positions]
    rates = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    is_valid = np.isfinite(rates) & (rates >= 0)
    if not is_valid.all():
        user, value = next(given[~is_valid].items())
        raise ValueError(f"drift must be a finite number, at least 0; got {value!r} for the user {user!r}.")
    return rates
