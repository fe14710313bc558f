"""Collaborative topic regression, without and with forgetting."""

from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice, check_number
from tarslib.core.ids import locate
from tarslib.core.times import DAYS_IN
from tarslib.models import text
from tarslib.models.ctr.drift import confidence_weights, drift_scores, given_drift
from tarslib.models.ctr.weighted import VectorModel
from tarslib.models.history import History, lookup


class CTR(VectorModel):
    """Collaborative topic regression (Wang and Blei, KDD 2011), with the topics held fixed.

    `WeightedMF` whose item vectors are pulled towards their topic proportions theta and not towards zero:

        sum c_ui (r_ui - U_u . V_i)^2 + user_penalty sum |U_u|^2 + item_penalty sum |V_i - theta_i|^2

    topics: a `Topics` (None for the default one), or your own theta as a DataFrame indexed by item.
    item_penalty: the larger it is, the more the text counts against the log.
    The other parameters are those of `WeightedMF`. `seed` does not reach `topics`, which has its own.

    Fitted: `user_vectors_`, `item_vectors_`, `theta_`, `offset_` and `loss_`.
    An item without a training row has its theta for a vector, and one outside the catalogue scores 0.
    An unknown user gets the mean user's vector.

    >>> theta = pd.DataFrame({"cats": [1, 0, 0.9], "dogs": [0, 1, 0.1]}, index=["a", "b", "new"])
    >>> log = pd.DataFrame({"user": ["ann", "bo"], "item": ["a", "b"], "time": "2024-01-01"})
    >>> import tarslib as tl
    >>> model = CTR(topics=theta).fit(tl.Dataset(log, theta[[]]), now="2024-02-01")
    >>> model.score_items(["ann", "bo"], ["new"]).round(1).ravel() > 0.5
    array([ True, False])
    """

    def __init__(
        self,
        topics: text.Topics | pd.DataFrame | None = None,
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
        history = self.history_
        users, items = locate([user], history.users, "user"), locate([item], history.items, "item")
        if items[0] < 0:
            raise ValueError(f"The item {item!r} is not in the catalogue, so it has no topics.")
        interest, vector = self._user_vectors(users)[0], self._item_vectors(items)[0]
        theta, score = self._theta[items[0]], interest * vector
        parts = {"interest": interest, "theta": theta, "offset": vector - theta, "score": score}
        table = pd.DataFrame(parts | {"share": score / (np.abs(score).sum() or 1)}, dtype=float)
        return table.rename_axis("topic").sort_values("score", ascending=False, kind="stable")

    def _fit(self, history: History) -> None:
        self._check_parameters()
        self._theta = text.topic_matrix(self.topics, history)
        confidence = history.matrix(self._confidence(history))
        self.loss_ = self._factorise(confidence, self._theta.shape[1], self._theta[: history.n_seen])

    def _confidence(self, history: History) -> np.ndarray:
        """A value from `b` to 1 for each training row."""
        return np.ones(len(history.user))

    def _item_vectors(self, items: np.ndarray, days: np.ndarray | None = None) -> np.ndarray:
        vectors = lookup(self._items, items)
        unseen = items >= len(self._items)
        vectors[unseen] = self._theta[items[unseen]]
        return vectors


class TCTR(CTR):
    """Time-aware collaborative topic regression (Alzogbi, 2018): `CTR` that trusts old rows less.

    A row's confidence is max(2 / (1 + exp(S age)), b), where S is its user's drift.

    drift: None gives each user 1 minus the mean Jaccard similarity between the topic sets of their
        successive items (Algorithm 1). A number is shared by all users, and 0 gives `CTR`.
        A Series by user gives each their own.
    age_unit: "months" as in the paper, or "years" as in its author's program.
    The other parameters, and the fallbacks, are those of `CTR`.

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
        topics: text.Topics | pd.DataFrame | None = None,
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
        return rows.assign(age=self._ages(history), confidence=self._row_confidence)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("age_unit", self.age_unit, ["months", "years"])

    def _confidence(self, history: History) -> np.ndarray:
        drift = self._drift(history, self._theta)
        self.drift_ = pd.Series(drift, history.users, name="drift")
        self._row_confidence = np.maximum(self._weights(drift[history.user], self._ages(history)), self.b)
        return self._row_confidence

    def _ages(self, history: History) -> np.ndarray:
        return history.age / DAYS_IN[self.age_unit.removesuffix("s")]

    def _drift(self, history: History, theta: np.ndarray) -> np.ndarray:
        """A rate per `age_unit` for each user code. A subclass may estimate it in another way."""
        if self.drift is None:
            return drift_scores(history, theta)
        if isinstance(self.drift, pd.Series):
            return given_drift(self.drift, history.users)
        check_number("drift", self.drift, 0)
        return np.full(history.n_users, float(self.drift))

    def _weights(self, drift: np.ndarray, age: np.ndarray) -> np.ndarray:
        """Each row's weight before the floor of `b`. A subclass may use another curve."""
        return confidence_weights(drift, age)
