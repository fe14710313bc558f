"""The one way in for a user's own model."""

import inspect
from annotationlib import Format
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.models.base import Recommender, has_own
from tarslib.models.history import History
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer


class Adapter(Recommender):
    """Your own model, with the `predict` and `recommend` that tarslib's models have.

    The model needs two methods:

    `fit(train, now)` gets a Dataset with no row from `now` on. It has each (user, item) pair once, at its
    last row. Only a log without ratings in which people repeat (`Dataset.has_repeats`) keeps every row.
    `score_items(users, items, time)` returns an array in the order asked for, or a DataFrame that is
    labelled by user and item. An item with a score of minus infinity is never listed.

    It may also say `needs_ratings = True`, `predicts_ratings = False` if its scores only rank, and
    `uses_time = False` if they ignore `time`, which makes `predict` faster.

    A model that can use what a user has done since the fit adds one method:

    `score_user(user, items, time, history)` returns a score for each item. `history` is a DataFrame of that
    user's rows since the fit, oldest first and all before `time`. It is called only where there are some.

    `tl.evaluate`, `tl.tune` and the checks use this adapter by themselves.

    >>> import tarslib as tl
    >>> class MeanRating:
    ...     def fit(self, train, now):
    ...         self.means_ = train.interactions.groupby("item")["rating"].mean()
    ...     def score_items(self, users, items, time):
    ...         return np.tile(self.means_.reindex(items, fill_value=3.0), (len(users), 1))
    >>> data = tl.load("movielens-sample")
    >>> Adapter(MeanRating()).fit(data, now=data.end).recommend([1], n=2)["score"].tolist()
    [5.0, 5.0]
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def needs_ratings(self) -> bool:  # type: ignore[override]
        """What the model says, or else False."""
        return getattr(self.model, "needs_ratings", False)

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        """What the model says, or else True."""
        return getattr(self.model, "predicts_ratings", True)

    @property
    def uses_time(self) -> bool:  # type: ignore[override]
        """What the model says. A class with a new `score_items` may use time, whatever its parent said."""
        for owner in [self.model, *type(self.model).__mro__]:
            declared = getattr(owner, "__dict__", {})
            if "uses_time" in declared:
                return self.model.uses_time
            if "score_items" in declared:
                break
        return True

    @property
    def uses_newer_rows(self) -> bool:  # type: ignore[override]
        """Whether the model has `score_user`."""
        return hasattr(self.model, "score_user")

    @property
    def _name(self) -> str:
        return type(self.model).__name__

    def _fit(self, history: History) -> None:
        check_model(self.model)
        repeats_matter = not history.train.has_ratings and history.has_repeats
        train = history.all_rows if repeats_matter else history.train
        # A copy, so that a model that writes into its tables changes nobody else's.
        train = train.subset(slice(None), items=train.items.copy(deep=False))
        self.model.fit(train, history.now)

    def scorer(self, items: pd.Index) -> Scorer:
        """Asks `score_user` where a query has newer rows, and `score_items` for all the others."""

        def score(queries: Queries) -> np.ndarray:
            has_rows = queries.stops > queries.starts
            if not self.uses_newer_rows or not has_rows.any():
                return self._from_the_fit(queries, items)
            scores = np.empty((len(queries), len(items)))
            scores[~has_rows] = self._from_the_fit(queries[~has_rows], items)
            for query in np.flatnonzero(has_rows).tolist():
                scores[query] = self._from_newer_rows(queries, query, items)
            return scores

        return score

    def _from_the_fit(self, queries: Queries, items: pd.Index) -> np.ndarray:
        """One call of `score_items` for each distinct time."""
        if not self.uses_time and len(queries):
            return self._score_at(queries.users, items, self.history_.now)
        moment, moments = pd.factorize(queries.times)
        if len(moments) == 1:
            return self._score_at(queries.users, items, moments[0])
        scores = np.empty((len(queries), len(items)))
        for number, positions in pd.Series(moment).groupby(moment).indices.items():
            scores[positions] = self._score_at(queries.users[positions], items, moments[number])
        return scores

    def _score_at(self, users: pd.Index, items: pd.Index, time: pd.Timestamp) -> np.ndarray:
        if users.is_unique:
            return _as_array(self.model.score_items(users, items, time), users, items)
        user, distinct_users = pd.factorize(users)
        return self._score_at(distinct_users, items, time)[user]

    def _from_newer_rows(self, queries: Queries, query: int, items: pd.Index) -> np.ndarray:
        # A copy, since a view would still hold the rows that come later.
        history = queries.rows.iloc[queries.starts[query] : queries.stops[query]].copy()
        history.index = pd.RangeIndex(len(history))
        scores = self.model.score_user(queries.users[query], items, queries.times[query], history)
        if isinstance(scores, pd.Series):
            scores = scores.iloc[_places(scores.index, items, "item")]
        if np.shape(scores) != (len(items),):
            raise ValueError(
                f"score_user must return a score for each of the {len(items):,} items; "
                f"got the shape {np.shape(scores)}."
            )
        return scores


def as_recommender(model: Any) -> Recommender:
    """The model itself if it keeps the contract of `Recommender`, and otherwise an `Adapter` round it."""
    check_model(model)
    if isinstance(model, Recommender) and not has_own(model, "fit") and not has_own(model, "score_items"):
        return model
    return Adapter(model)


def check_model(model: Any) -> None:
    """Require an object with `fit(train, now)` and `score_items(users, items, time)`."""
    if isinstance(model, type):
        raise ValueError(f"Give a model, not its class: {model.__name__}() with brackets.")
    needs = "A model needs fit(train, now) and score_items(users, items, time)"
    for name, n_arguments in (("fit", 2), ("score_items", 3)):
        method = getattr(model, name, None)
        if not callable(method):
            raise ValueError(f"{needs}; this {type(model).__name__} has no {name}.")
        signature = inspect.signature(method, annotation_format=Format.FORWARDREF)
        try:
            signature.bind(*range(n_arguments))
        except TypeError:
            arguments = ", ".join(signature.parameters)
            raise ValueError(f"{needs}; this {type(model).__name__} has {name}({arguments}).") from None


def _as_array(scores: Any, users: pd.Index, items: pd.Index) -> np.ndarray:
    """A users-by-items array, from an array, a sparse one, or a DataFrame, which is read by its labels."""
    if isinstance(scores, pd.DataFrame):
        rows = _places(scores.index, users, "user")
        columns = _places(scores.columns, items, "item")
        scores = scores.iloc[rows, columns].to_numpy(float, na_value=np.nan)
    scores = scores.toarray() if sparse.issparse(scores) else np.asarray(scores)
    shape = (len(users), len(items))
    if scores.shape != shape:
        raise ValueError(f"score_items must return users by items, {shape}; got the shape {scores.shape}.")
    return scores


def _places(labels: pd.Index, ids: pd.Index, kind: str) -> np.ndarray | slice:
    """Where the ids are along one axis of a DataFrame. An axis without labels is in the order asked for."""
    if labels.equals(ids):
        return slice(None)
    is_unlabelled = isinstance(labels, pd.RangeIndex) and labels.equals(pd.RangeIndex(len(ids)))
    has_every_id = labels.is_unique and ids.isin(labels).all()
    if is_unlabelled == has_every_id:
        raise ValueError(
            f"The model returned a table whose labels do not say which {kind} is which: asked for "
            f"{ids[:3].tolist()}, it has {labels[:3].tolist()}. Return an array in the order asked for."
        )
    return labels.get_indexer(ids) if has_every_id else slice(None)
