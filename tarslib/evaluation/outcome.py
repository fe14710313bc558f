"""One model on one fold: what the fold asks, and what the fitted model answers."""

from collections.abc import Callable
from functools import cache, cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.cache import remember
from tarslib.core.ids import encode
from tarslib.data.dataset import Dataset
from tarslib.evaluation.settings import fresh_copy
from tarslib.models.adapter import as_recommender
from tarslib.models.base import Recommender
from tarslib.models.offer import Offer
from tarslib.models.queries import Queries
from tarslib.models.ranking import rank
from tarslib.splits.fold import Fold

_STORED_DEPTH = 200
_QUERIES_PER_BLOCK = 2_000
_CHEAP_COMPARISONS = 10**9  # ranks in the whole list cost targets times candidates


class WholeLists(NamedTuple):
    """What follows from the offer alone: each list's length and total surprise, and each item's lists."""

    lengths: np.ndarray
    surprise: np.ndarray
    n_lists: np.ndarray


class PreparedFold:
    """A fold as arrays, shared by all the models, metrics and trials that meet it.

    users: the test users, in text order.
    rows: the test rows, with `code`, their user's position in `users`.
    queries: what lists are made for: each user who has a target, or each event that has one.
    asker: for each query, its user's position in `users`.
    targets: the ranking's targets, with `code` and with `query`, their position in `queries`.
    candidates: the items, in the order in which they come to be offered. `offer` says which a query gets.
    """

    def __init__(self, fold: Fold) -> None:
        self.fold = fold
        codes, self.users = encode(fold.test.interactions["user"])
        self.rows = fold.test.interactions.assign(code=codes)

        targets = fold.targets
        targets["code"] = self.users.get_indexer(targets["user"])
        targets["query"] = targets.groupby(["code", "time"] if fold.by_event else "code").ngroup()
        self.targets = targets
        asked = targets.drop_duplicates("query").sort_values("query")
        self.asker = asked["code"].to_numpy()
        users = self.users[self.asker]
        if fold.by_event:
            self.queries = Queries.of(users, pd.DatetimeIndex(asked["time"]), fold.test.interactions)
        else:
            self.queries = Queries.of(users, fold.now)

        offered_from = fold.candidate_from.sort_values(kind="stable")
        self.candidates = offered_from.index
        n_offered = offered_from.searchsorted(self.queries.times.as_unit("ns"), side="right")
        taken = None if fold.repeats else fold.train.interactions
        self.offer = Offer.of(self.queries, self.candidates, taken, n_offered)

    @cached_property
    def fingerprint(self) -> str:
        """The fold's fingerprint."""
        return self.fold.fingerprint()

    @cached_property
    def surprise(self) -> np.ndarray:
        """For each candidate, -log2 of the share of training users who have it, counting one user more."""
        rows = self.fold.train.latest().interactions
        counts = rows["item"].value_counts().reindex(self.candidates, fill_value=0).to_numpy()
        return -np.log2((counts + 1) / (rows["user"].nunique() + 1))

    @cached_property
    def whole_lists(self) -> WholeLists:
        """The lists of all offered items, which metrics without @k are about."""
        n_offered = self.offer.n_offered
        lengths = n_offered.copy()
        surprise = np.append(0, self.surprise.cumsum())[n_offered]
        n_lists = len(n_offered) - np.sort(n_offered).searchsorted(np.arange(len(self.candidates)), "right")
        for start in range(0, len(n_offered), _QUERIES_PER_BLOCK):
            block = slice(start, start + _QUERIES_PER_BLOCK)
            query, item = self.offer.to_some(block).hidden()
            size = len(lengths[block])
            lengths[block] -= np.bincount(query, minlength=size)
            surprise[block] -= np.bincount(query, self.surprise[item], size)
            n_lists -= np.bincount(item, minlength=len(n_lists))
        return WholeLists(lengths, surprise, n_lists)

    def sum_by_user(self, codes: np.ndarray | pd.Series, values: np.ndarray | None = None) -> np.ndarray:
        """A sum for each of `users`, or a count without `values`."""
        return np.bincount(codes, values, len(self.users)).astype(float)


class Needs(NamedTuple):
    """Whether to predict ratings, how long the lists are (0: none), and whether ranks beyond them count."""

    ratings: bool
    depth: int
    whole_list: bool


class Outcome(NamedTuple):
    """All that the metrics read.

    predictions: one for each test row, or None from a model that only ranks.
    top: a list for each query, as positions in the candidates (-1 past the last).
    target_ranks: from 1, and infinite beyond what was ranked.
    fallbacks: the share of test rows that the model had no evidence for. NaN where newer rows add to it.
    leak: why the model may have known the test rows already, or "".
    notes: what else a reader must know of these results.
    """

    predictions: np.ndarray | None = None
    top: np.ndarray = np.empty((0, 0), int)
    target_ranks: np.ndarray = np.empty(0)
    fallbacks: float = 0.0
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    rank_seconds: float = 0.0
    leak: str = ""
    notes: tuple[str, ...] = ()


def outcome_of(model: Any, fold: PreparedFold, needs: Needs, seed: int, key: tuple | None) -> Outcome:
    """The outcome, with its costs and fallbacks. `key` names the model and fold in the cache, if it may."""
    computed = needs if key is None else _worth_storing(needs, fold)

    @cache
    def fit_once() -> tuple[Recommender, float]:
        start = perf_counter()
        fitted = _fit(model, fold)
        return fitted, perf_counter() - start

    def judge_rows() -> dict[str, Any]:
        fitted, seconds = fit_once()
        fields = {"fit_seconds": seconds} | _predict(fitted, fold, computed)
        if fold.fold.by_event and fitted.uses_newer_rows:
            return fields | {"fallbacks": np.nan}
        return fields | {"fallbacks": float(fitted.falls_back(_without_answers(fold.fold.test)).mean())}

    def make_lists() -> dict[str, Any]:
        fitted, _ = fit_once()
        return _rank(fitted, fold, computed, seed)

    fields = stored(key, ("rows", computed.ratings), judge_rows)
    if needs.depth:
        fields |= stored(key, (computed, seed), make_lists)
        fields["top"] = fields["top"][:, : needs.depth].copy()
    return Outcome(**fields)


def bare_outcome(model: Any, fold: PreparedFold, needs: Needs, seed: int) -> Outcome:
    """Only what `needs` asks for, which is all that a tuner's trial reads."""
    fitted = _fit(model, fold)
    fields = _predict(fitted, fold, needs)
    if needs.depth:
        fields |= _rank(fitted, fold, needs, seed)
    return Outcome(**fields)


def stored[T](key: tuple | None, part: Any, compute: Callable[[], T]) -> T:
    """`compute()`, through the cache unless there is no key."""
    return compute() if key is None else remember(repr(("evaluation", key, part)), compute)


def _worth_storing(needs: Needs, fold: PreparedFold) -> Needs:
    """A little more than is needed now, so that other metrics can be had later without another fit."""
    if fold.fold.by_event:  # there are far more lists, so nothing is cheap
        return needs
    is_cheap = len(fold.targets) * len(fold.candidates) < _CHEAP_COMPARISONS
    return Needs(ratings=True, depth=max(needs.depth, _STORED_DEPTH), whole_list=needs.whole_list or is_cheap)


def _fit(model: Any, prepared: PreparedFold) -> Recommender:
    fold = prepared.fold
    # Copies of the tables, so that a model that writes into them cannot change what the next one sees.
    train = fold.train.subset(slice(None), items=fold.train.items.copy(deep=False))
    return as_recommender(fresh_copy(model)).fit(train, fold.now)


def _predict(model: Recommender, fold: PreparedFold, needs: Needs) -> dict[str, Any]:
    if not (needs.ratings and model.gives_ratings):
        return {}
    start = perf_counter()
    test = fold.fold.test
    predictions = model.predict(_without_answers(test), history=test if fold.fold.by_event else None)
    return {"predictions": predictions, "predict_seconds": perf_counter() - start}


def _without_answers(test: Dataset) -> Dataset:
    """The test rows as questions: user, item and time, and no rating or other column."""
    questions = test.subset(slice(None))
    questions.interactions = test.interactions[["user", "item", "time"]]
    return questions


def _rank(model: Recommender, fold: PreparedFold, needs: Needs, seed: int) -> dict[str, Any]:
    start = perf_counter()
    scorer = model.scorer(fold.candidates)
    targets = fold.targets if needs.whole_list else None
    ranking = rank(scorer, fold.queries, fold.candidates, fold.offer, needs.depth, targets=targets, seed=seed)
    ranks = ranking.target_ranks if needs.whole_list else _ranks_within(ranking.top, fold)
    return {"top": ranking.top, "target_ranks": ranks, "rank_seconds": perf_counter() - start}


def _ranks_within(top: np.ndarray, fold: PreparedFold) -> np.ndarray:
    """Each target's place in its query's list, or infinity if it is not in it."""
    items = fold.candidates.get_indexer(fold.targets["item"])
    offered = np.flatnonzero(items >= 0)
    # One number stands for a (query, item) pair. The spare column keeps the -1 of a short list from matching.
    width = len(fold.candidates) + 1
    target_pairs = fold.targets["query"].to_numpy(np.int64) * width + items
    listed_pairs = np.arange(len(top))[:, None] * width + top
    found = pd.Index(target_pairs[offered]).get_indexer(listed_pairs.ravel())
    ranks = np.full(len(items), np.inf)
    ranks[offered[found[found >= 0]]] = np.flatnonzero(found >= 0) % top.shape[1] + 1
    return ranks
