"""The contract that every model keeps."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tarslib.core.checks import NotApplicable, check_choice, check_memory, check_number
from tarslib.core.ids import as_ids
from tarslib.core.times import Moment, as_time
from tarslib.data.dataset import Dataset, as_queries
from tarslib.models.history import History
from tarslib.models.offer import Offer
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer, rank

_USERS_PER_BLOCK_OF_PAIRS = 64
_QUERIES_PER_BLOCK_OF_PAIRS = 1024


class Recommender(BaseEstimator):
    """The base of every model. A model fills in two steps, and gets the rest from here.

    `_fit(history)` learns from the training rows.
    `scorer(items)` returns a function that scores those items for a block of queries.

    `score_items`, `predict`, `recommend` and `tl.evaluate` all get their scores from `scorer`. Hiding a
    user's own items, breaking ties and sorting are done in `ranking.py`, never in a model.

    >>> import tarslib as tl
    >>> class FirstMover(Recommender):
    ...     predicts_ratings = False
    ...     def _fit(self, history):
    ...         self.ages_ = pd.Series(history.age).groupby(history.items[history.item]).max()
    ...     def scorer(self, items):
    ...         ages = self.ages_.reindex(items, fill_value=0)
    ...         return lambda queries: np.tile(ages, (len(queries), 1))
    >>> data = tl.load("movielens-sample")
    >>> FirstMover().fit(data, now=data.end).recommend([1], n=2)["rank"].tolist()
    [1, 2]

    A class that has its own `fit(train, now)` and `score_items(users, items, time)` is a model too, with
    or without this base. `Adapter` gives it this contract.
    """

    needs_ratings = False
    # False where the scores are only good for ranking.
    predicts_ratings = True
    # False where the scores are the same at any time, which makes `predict` faster.
    uses_time = True
    # True where `scorer` reads the rows that a query's user has had since the fit (`Timelines.of_queries`).
    uses_newer_rows = False
    # On a model from `tl.tune`: the time of the last row that the tuner saw.
    tuned_up_to: pd.Timestamp | None = None

    def fit(self, train: Dataset, now: Moment) -> Self:
        """Learn from rows that are all before `now`."""
        self.history_ = History(train, as_time(now, "now"))
        try:
            if self.needs_ratings and not train.has_ratings:
                raise NotApplicable(f"{self._name} needs ratings, and {train.name} has none.")
            self._fit(self.history_)
        except BaseException:
            del self.history_  # a half-fitted model must not answer
            raise
        return self

    def _fit(self, history: History) -> None:
        """Check the parameters and learn. Raise `NotApplicable` if the data cannot serve the model."""

    def scorer(self, items: pd.Index) -> Scorer:
        """A function from a block of `Queries` to their scores for these items, a row for each query.

        Work that depends only on the items is done here, once. Unknown users and items need scores too.
        """
        raise NotImplementedError(f"{type(self).__name__} must define scorer(items).")

    def score_items(self, users: Any, items: Any, time: Moment | None = None) -> np.ndarray:
        """A users-by-items array of unclipped scores at `time`, which is `now` by default."""
        users = as_ids(users)
        items = as_ids(items)
        what = f"A {len(users):,} by {len(items):,} array of scores"
        check_memory(8 * len(users) * len(items), what, "Use recommend, or score fewer users at a time.")
        queries = Queries.of(users, self._time_or_now(time))
        return np.require(self.scorer(items)(queries), requirements=["WRITEABLE", "ENSUREARRAY"])

    def predict(
        self, frame: pd.DataFrame | Dataset, history: pd.DataFrame | Dataset | None = None
    ) -> np.ndarray:
        """For rows of user, item and time: ratings within the training scale, or scores if it only ranks.

        history: the users' rows since the fit. Each prediction follows its own user's earlier ones.
        Rows without a time are for `now`, or for just after the last row of `history`.
        """
        self._check_keeps_our("score_items")
        newer = None if history is None else self.history_.rows_since_the_fit(history)
        rows = self._rows_of(frame, newer)
        if newer is not None and self.uses_newer_rows:
            scores = self._predict_after(rows, newer)
        else:
            scores = self._predict(rows)
        n_missing = np.isnan(scores).sum()
        if n_missing:
            raise ValueError(f"{self._name} scored {n_missing:,} rows as NaN.")
        return np.clip(scores, *self.history_.scale) if self.gives_ratings else scores

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        history: pd.DataFrame | Dataset | None = None,
        time: Moment | None = None,
        repeats: bool | None = None,
        items: Any = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The best `n` items for each user (all by default), as rows of user, item, score and rank.

        history: the users' rows since the fit. Each user's list follows their own rows before `time`.
        time: when the lists are for. By default that is `now`, or just after the last row of `history`.
        repeats: whether a list may hold items that its user already has. By default it may if the training
            rows show that people come back for the same things (`Dataset.has_repeats`).
        items: the items that may be offered. By default, those with a training row or released by `time`.
        seed: settles ties.
        """
        check_number("n", n, 1, whole=True)
        check_choice("repeats", repeats, [None, True, False])
        self._check_keeps_our("score_items")
        known = self.history_
        queries, time = known.queries(users, history, None if time is None else as_time(time))
        users = queries.users
        items = known.items_out_by(time) if items is None else as_ids(items).unique()
        if items.empty:
            raise ValueError("items is empty, so there is nothing to recommend.")
        if repeats is None:
            repeats = known.has_repeats
        offer = Offer.of(queries, items, taken=None if repeats else known.train.interactions)
        ranking = rank(self.scorer(items), queries, items, offer, n, seed=seed)
        query, place = np.nonzero(ranking.top >= 0)
        return pd.DataFrame(
            {
                "user": users[query],
                "item": items[ranking.top[query, place]],
                "score": ranking.scores[query, place],
                "rank": place + 1,
            }
        )

    def falls_back(self, frame: pd.DataFrame | Dataset) -> np.ndarray:
        """Which rows the model has no evidence of its own for, such as those of unseen users or items."""
        return self._falls_back(self._rows_of(frame))

    def __sklearn_clone__(self) -> Self:
        """A clone has the tuned parameters, so it must also say which rows they saw."""
        cloned = super().__sklearn_clone__()
        if self.tuned_up_to is not None:
            cloned.tuned_up_to = self.tuned_up_to
        return cloned

    @cached_property
    def history_(self) -> History:
        """The training rows. `fit` puts them here, so this code runs only for a model that is not fitted."""
        self._check_keeps_our("fit")
        raise NotFittedError(f"{self._name} is not fitted: call fit(train, now) first.")

    @property
    def gives_ratings(self) -> bool:
        """Whether, as fitted, `predict` returns ratings."""
        return self.predicts_ratings and self.history_.train.has_ratings

    @property
    def _name(self) -> str:
        """What messages call the model."""
        return type(self).__name__

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        """The score of each row's own item. A model may replace this with a faster way to the same scores."""
        scores = np.empty(len(rows))
        times = rows["time"] if self.uses_time else pd.Series(self.history_.now, rows.index)
        block = pd.factorize(rows["user"])[0] // _USERS_PER_BLOCK_OF_PAIRS
        all_users = as_ids(rows["user"])
        all_items = as_ids(rows["item"])
        self.history_.codes(rows)  # refuses misspelt ids
        for (time, _), positions in rows.groupby([times.array, block]).indices.items():
            user, users = pd.factorize(all_users[positions])
            item, items = pd.factorize(all_items[positions])
            table = np.asarray(self.scorer(items)(Queries.of(users, time)))
            scores[positions] = table[user, item]
        return scores

    def _predict_after(self, rows: pd.DataFrame, newer: pd.DataFrame) -> np.ndarray:
        """Like `_predict`, with each row as a query that sees its user's earlier `newer` rows."""
        scores = np.empty(len(rows))
        users = as_ids(rows["user"])
        all_items = as_ids(rows["item"])
        times = pd.DatetimeIndex(rows["time"], tz="UTC")
        if (times < self.history_.now).any():
            raise ValueError("With a history, the rows to predict cannot be earlier than the model's now.")
        order = np.lexsort((times, pd.factorize(users)[0]))
        queries = Queries.of(users[order], times[order], newer)
        for start in range(0, len(rows), _QUERIES_PER_BLOCK_OF_PAIRS):
            block = slice(start, start + _QUERIES_PER_BLOCK_OF_PAIRS)
            item, items = pd.factorize(all_items[order[block]])
            table = np.asarray(self.scorer(items)(queries[block]))
            scores[order[block]] = table[np.arange(len(item)), item]
        return scores

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        return (users < 0) | ~self.history_.is_seen(items)

    def _rows_of(self, frame: pd.DataFrame | Dataset, newer: pd.DataFrame | None = None) -> pd.DataFrame:
        default_time = self.history_.time_after(newer)
        rows = frame.interactions if isinstance(frame, Dataset) else as_queries(frame)
        return rows if "time" in rows else rows.assign(time=default_time)

    def _time_or_now(self, time: Moment | None) -> pd.Timestamp:
        now = self.history_.now
        return now if time is None else as_time(time)

    def _check_keeps_our(self, method: str) -> None:
        if has_own(self, method):
            raise NotFittedError(
                f"{self._name} has its own {method}. For predictions and lists, wrap it: "
                f"tl.models.Adapter({self._name}()).fit(train, now)."
            )


def has_own(model: Any, method: str) -> bool:
    """Whether the model's method of this name is another than that of `Recommender`."""
    return getattr(getattr(model, method), "__func__", None) is not getattr(Recommender, method)
