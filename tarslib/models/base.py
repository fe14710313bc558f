"""What every model shares: checks, the translation of ids, `predict` and `recommend`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tarslib.core.checks import NotApplicable, check_memory, check_number
from tarslib.core.ids import as_ids, locate
from tarslib.core.times import DAY, Moment, as_time
from tarslib.data.dataset import Dataset
from tarslib.models.history import History
from tarslib.models.ranking import Product, rank

Scorer = Callable[[Any], np.ndarray | Product]


def _with_history(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a `fit`, so that every model checks and records its training rows without having to ask."""

    @wraps(fit)
    def checked_fit(self: "Recommender", train: Dataset, now: Moment) -> "Recommender":
        self.history_ = history = History(train, as_time(now, "now"))
        try:
            if self.needs_ratings and not train.has_ratings:
                raise NotApplicable(f"{type(self).__name__} needs ratings, and {train.name} has none.")
            fit(self, history.train, history.now)
        except BaseException:
            self.__dict__.pop("history_", None)  # a half-fitted model must not answer
            raise
        return self

    return checked_fit


class Recommender(BaseEstimator):
    """The base of every model. Yours needs only `fit(train, now)` and `score_items(users, items, time)`.

    Your `fit` gets each (user, item) pair once, and never a row from `now` on. Set `predicts_ratings = False`
    if your scores only rank. Set `uses_time = False` if `score_items` ignores `time`: `predict` gets faster.

    >>> import tarslib as tl
    >>> class MeanRating(tl.models.Recommender):
    ...     def fit(self, train, now):
    ...         self.means_ = train.interactions.groupby("item")["rating"].mean()
    ...     def score_items(self, users, items, time):
    ...         return np.tile(self.means_.reindex(items, fill_value=3.0), (len(users), 1))
    >>> data = tl.load("movielens-sample")
    >>> MeanRating().fit(data, now=data.end).recommend([1], n=2)["score"].tolist()
    [5.0, 5.0]

    The built-in models work on codes instead (see `History`). They define `_fit`, then `_score` or `_scorer`,
    and `_predict` where single pairs can be scored faster than whole rows.
    """

    needs_ratings = False
    predicts_ratings = True
    uses_time = True
    history_: History

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "fit" in vars(cls):
            cls.fit = _with_history(cls.fit)  # type: ignore[method-assign]

    @_with_history
    def fit(self, train: Dataset, now: Moment) -> Self:
        """Learn from rows that are all before `now`."""
        self._fit(self.history_)
        return self

    def score_items(self, users: Any, items: Any, time: Moment | None = None) -> np.ndarray:
        """A users-by-items array of unclipped scores at `time`, which is `now` by default."""
        users, items = as_ids(users), as_ids(items)
        what = f"A {len(users):,} by {len(items):,} array of scores"
        check_memory(8 * len(users) * len(items), what, "Use recommend, or score fewer users at a time.")
        score = self._id_scorer(items, self._history.now if time is None else as_time(time))
        return np.asarray(score(users))

    def scorer(self, items: pd.Index, time: pd.Timestamp) -> Scorer:
        """`score_items` for fixed items and time, prepared once for many blocks of users."""
        if self._is_built_in:
            return self._id_scorer(items, time)
        return lambda users: self.score_items(users, items, time)

    def predict(self, frame: pd.DataFrame | Dataset) -> np.ndarray:
        """For rows of user, item and time: ratings within the training scale, or scores if it only ranks."""
        rows = self._rows(frame)
        coded = self._coded(rows)  # also refuses misspelt ids
        values = self._predict(*coded) if self._is_built_in else self._predict_by_scoring(rows)
        if np.isnan(values).any():
            raise ValueError(f"{type(self).__name__} scored {np.isnan(values).sum():,} rows as NaN.")
        return np.clip(values, *self._history.scale) if self.gives_ratings else values

    def recommend(self, users: Any = None, n: int = 10, *, seed: int = 0) -> pd.DataFrame:
        """The best `n` new items for each user (all by default), of those seen or released by `now`.

        The columns are user, item, score and rank. `seed` settles ties.
        """
        check_number("n", n, 1, whole=True)
        history = self._history
        users = history.users if users is None else as_ids(users).unique()
        locate(users, history.users, "user")
        items = history.items[: history.n_seen]
        if "released" in history.train.items:
            released = history.train.items["released"].reindex(history.items[history.n_seen :])
            items = items.append(released.index[released <= history.now])
        ranking = rank(
            self.scorer(items, history.now), users, items, history.train.interactions, n, seed=seed
        )
        user, place = np.nonzero(ranking.top >= 0)
        lists = {"user": users[user], "item": items[ranking.top[user, place]]}
        return pd.DataFrame(lists | {"score": ranking.scores[user, place], "rank": place + 1})

    def falls_back(self, frame: pd.DataFrame | Dataset) -> np.ndarray:
        """Which rows the model has no evidence of its own for, such as those of unseen users or items."""
        return self._falls_back(*self._coded(self._rows(frame)))

    @property
    def gives_ratings(self) -> bool:
        """Whether, as fitted, `predict` returns ratings."""
        return self.predicts_ratings and self._history.train.has_ratings

    def _fit(self, history: History) -> None:
        pass

    def _score(self, users: np.ndarray, items: np.ndarray, day: float) -> np.ndarray:
        """Users by items, `day` days after `now`. The codes may be unknown (-1) or of unseen items."""
        raise NotImplementedError(f"{type(self).__name__} must define score_items(users, items, time).")

    def _scorer(self, items: np.ndarray, day: float) -> Scorer:
        return lambda users: self._score(users, items, day)

    def _predict(self, users: np.ndarray, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        """One score for each row of codes."""
        return _row_by_row(self._score, users, items, days if self.uses_time else np.zeros(len(days)))

    def _falls_back(self, users: np.ndarray, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        return (users < 0) | ~self._history.is_seen(items)

    @property
    def _history(self) -> History:
        if "history_" not in vars(self):
            raise NotFittedError(f"{type(self).__name__} is not fitted: call fit(train, now) first.")
        return self.history_

    @property
    def _is_built_in(self) -> bool:
        return type(self).score_items is Recommender.score_items

    def _id_scorer(self, items: pd.Index, time: pd.Timestamp) -> Scorer:
        history = self._history
        score = self._scorer(locate(items, history.items, "item"), (time - history.now) / DAY)
        return lambda users: score(locate(users, history.users, "user"))

    def _rows(self, frame: pd.DataFrame | Dataset) -> pd.DataFrame:
        rows = frame.interactions if isinstance(frame, Dataset) else frame
        if missing := [column for column in ("user", "item") if column not in rows]:
            raise ValueError(f"The rows have no column {missing[0]!r}; they have {list(rows.columns)}.")
        if "time" not in rows:
            return rows.assign(time=self._history.now)
        times = rows["time"]
        if not pd.api.types.is_datetime64_any_dtype(times) or times.hasnans:
            times = times.map({value: as_time(value) for value in times.unique()})
        return rows.assign(time=pd.to_datetime(times, utc=True))

    def _coded(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        history = self._history
        users, items = (
            locate(rows["user"], history.users, "user"),
            locate(rows["item"], history.items, "item"),
        )
        return users, items, ((rows["time"] - history.now) / DAY).to_numpy(copy=True)

    def _predict_by_scoring(self, rows: pd.DataFrame) -> np.ndarray:
        times = rows["time"] if self.uses_time else rows.assign(time=self._history.now)["time"]
        return _row_by_row(self.score_items, pd.Index(rows["user"]), pd.Index(rows["item"]), pd.Index(times))


def _row_by_row(score: Callable[..., np.ndarray], users: Any, items: Any, times: Any) -> np.ndarray:
    """Single pairs from a function that scores blocks: one call for each time and small group of users."""
    values = np.empty(len(users))
    groups = pd.DataFrame({"time": pd.factorize(times)[0], "block": pd.factorize(users)[0] // 64})
    for rows in groups.groupby(["time", "block"]).indices.values():
        (user, some_users), (item, some_items) = pd.factorize(users[rows]), pd.factorize(items[rows])
        values[rows] = np.asarray(score(some_users, some_items, times[rows[0]]))[user, item]
    return values
