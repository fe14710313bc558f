"""What every model shares: checks, the translation of ids, `predict` and `recommend`."""

import inspect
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
from tarslib.data.dataset import Dataset, check_dataset
from tarslib.data.tidy import tidy_queries
from tarslib.models.history import History
from tarslib.models.ranking import Product, rank
from tarslib.models.scoring import row_by_row

Scorer = Callable[[Any], np.ndarray | Product]


def _with_history(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a `fit`, so that every model checks and records its training rows without having to ask."""
    signature = inspect.signature(fit)
    n_named = sum(not str(each).startswith("*") for each in list(signature.parameters.values())[:3])
    if n_named < 3:  # as in fit(self, *args, **kwargs)
        signature = inspect.signature(lambda self, train, now, **options: None)
    _, train_name, now_name, *_ = signature.parameters

    @wraps(fit)
    def checked_fit(self: Recommender, *args: Any, **options: Any) -> Recommender:
        call = signature.bind(self, *args, **options)
        call.apply_defaults()
        train, now = call.arguments[train_name], call.arguments[now_name]
        check_dataset(train, "fit")
        is_open = now is None and signature.parameters[now_name].default is None
        history = History(train, train.end if is_open else as_time(now, "now"))
        self.history_ = self._learned_ = self._given_ = history
        call.arguments |= {train_name: history.train.subset(slice(None)), now_name: history.now}
        try:
            if self.needs_ratings and not train.has_ratings:
                raise NotApplicable(f"{type(self).__name__} needs ratings, and {train.name} has none.")
            fit(*call.args, **call.kwargs)
        except BaseException:
            self.__dict__.pop("_learned_", None)  # a half-fitted model must not answer
            raise
        self._given_ = history  # again, since a parent's fit may have set it
        return self

    checked_fit.is_checked = True  # type: ignore[attr-defined]
    return checked_fit


class Recommender(BaseEstimator):
    """The base of every model. Yours needs only `fit(train, now)` and `score_items(users, items, time)`.

    Your `fit` gets each (user, item) pair once, and never a row from `now` on. Declared with `now=None`, it
    may be called without one, and gets `train.end`. `score_items` returns an array in the order asked for, or
    a DataFrame labelled by user and item. Set `predicts_ratings = False` if your scores only rank.
    Set `uses_time = False` beside a `score_items` that ignores `time`: `predict` gets faster.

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
    # The same History, unless a subclass hands other rows on to its parent's `fit`. Then the parent learns
    # from those, while the rows first given still say what a user has and what the rating scale is.
    _learned_: History
    _given_: History

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not hasattr(cls.fit, "is_checked"):
            cls.fit = _with_history(cls.fit)  # type: ignore[method-assign]
        if "score_items" in vars(cls) and "uses_time" not in vars(cls):
            cls.uses_time = True  # a parent's word does not cover new code

    @_with_history
    def fit(self, train: Dataset, now: Moment) -> Self:
        """Learn from rows that are all before `now`."""
        self._fit(self._learned_)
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
        if self._is_built_in:
            values = self._predict_rows(rows)
        else:
            self._coded(rows)  # refuses misspelt ids
            values = self._predict_by_scoring(rows)
        if np.isnan(values).any():
            raise ValueError(f"{type(self).__name__} scored {np.isnan(values).sum():,} rows as NaN.")
        return np.clip(values, *self._given_.scale) if self.gives_ratings else values

    def recommend(self, users: Any = None, n: int = 10, *, seed: int = 0) -> pd.DataFrame:
        """The best `n` new items for each user (all by default), of those seen or released by `now`.

        The columns are user, item, score and rank. `seed` settles ties.
        """
        check_number("n", n, 1, whole=True)
        self._check_fitted()
        history = self._given_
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
        days = days if self.uses_time else np.zeros(len(days))
        return row_by_row(lambda some, asked, day: self._scorer(asked, day)(some), users, items, days)

    def _predict_rows(self, rows: pd.DataFrame) -> np.ndarray:
        return self._predict(*self._coded(rows))

    def _falls_back(self, users: np.ndarray, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        return (users < 0) | ~self._history.is_seen(items)

    def _check_fitted(self) -> None:
        if "_learned_" not in vars(self):
            raise NotFittedError(f"{type(self).__name__} is not fitted: call fit(train, now) first.")

    @property
    def _history(self) -> History:
        self._check_fitted()
        return self._learned_

    @property
    def _is_built_in(self) -> bool:
        return type(self).score_items is Recommender.score_items

    def _id_scorer(self, items: pd.Index, time: pd.Timestamp) -> Scorer:
        history = self._history
        score = self._scorer(locate(items, history.items, "item"), (time - history.now) / DAY)
        return lambda users: score(locate(users, history.users, "user"))

    def _rows(self, frame: pd.DataFrame | Dataset) -> pd.DataFrame:
        now = self._history.now
        rows = frame.interactions if isinstance(frame, Dataset) else tidy_queries(frame)
        return rows if "time" in rows else rows.assign(time=now)

    def _coded(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        history = self._history
        users = locate(rows["user"], history.users, "user")
        items = locate(rows["item"], history.items, "item")
        return users, items, ((rows["time"] - history.now) / DAY).to_numpy(copy=True)

    def _predict_by_scoring(self, rows: pd.DataFrame) -> np.ndarray:
        times = rows["time"] if self.uses_time else rows.assign(time=self._history.now)["time"]
        return row_by_row(self.score_items, as_ids(rows["user"]), as_ids(rows["item"]), pd.Index(times))
