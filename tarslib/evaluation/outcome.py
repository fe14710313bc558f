"""One model on one fold: what the fold asks, and what the fitted model answers."""

from collections.abc import Callable
from functools import cache, cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.cache import remember
from tarslib.core.ids import among, encode
from tarslib.evaluation.settings import fresh_copy
from tarslib.models.adapter import as_recommender
from tarslib.models.base import Recommender
from tarslib.models.queries import Queries
from tarslib.models.ranking import rank
from tarslib.splits.fold import Fold

_STORED_DEPTH = 200
_CHEAP_COMPARISONS = 10**9  # ranks in the whole list cost targets times candidates


class PreparedFold:
    """A fold as arrays, shared by all the models, metrics and trials that meet it.

    users: the test users, in text order.
    rows: the test rows, with `code`, their user's position in `users`.
    queries: what lists are made for. Each user who has a target is one query, at the fold's `now`.
    ranked: for each query, its user's position in `users`.
    targets: the ranking's targets, with `code` and with `query`, their position in `queries`.
    taken: the training pairs of the queries' users, which no list may hold.
    """

    def __init__(self, fold: Fold) -> None:
        self.fold = fold
        codes, self.users = encode(fold.test.interactions["user"])
        self.rows = fold.test.interactions.assign(code=codes)
        self.candidates = fold.candidate_items

        targets = fold.targets
        target_codes = self.users.get_indexer(targets["user"])
        self.ranked, target_queries = np.unique(target_codes, return_inverse=True)
        self.queries = Queries.of(self.users[self.ranked], fold.now)
        self.targets = targets.assign(code=target_codes, query=target_queries)

        pairs = fold.train.interactions[["user", "item"]]
        self.taken = pairs[among(pairs["user"], self.queries.users)].drop_duplicates()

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
    def hidden(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of `taken` that are candidates, as positions in `users` and in `candidates`."""
        users = self.users.get_indexer(self.taken["user"])
        items = self.candidates.get_indexer(self.taken["item"])
        return users[items >= 0], items[items >= 0]

    def list_lengths(self) -> np.ndarray:
        """How many candidates each user has."""
        return len(self.candidates) - self.sum_by_user(self.hidden[0])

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
    fallbacks: the share of test rows that the model had no evidence for.
    leak: why the model may have known the test rows already, or "".
    """

    predictions: np.ndarray | None = None
    top: np.ndarray = np.empty((0, 0), int)
    target_ranks: np.ndarray = np.empty(0)
    fallbacks: float = 0.0
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    rank_seconds: float = 0.0
    leak: str = ""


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
        fallbacks = float(fitted.falls_back(fold.rows).mean())
        return {"fit_seconds": seconds, "fallbacks": fallbacks} | _predict(fitted, fold, computed)

    def make_lists() -> dict[str, Any]:
        fitted, _ = fit_once()
        return _rank(fitted, fold, computed, seed)

    fields = stored(key, "rows", judge_rows)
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
    predictions = model.predict(fold.fold.test)
    return {"predictions": predictions, "predict_seconds": perf_counter() - start}


def _rank(model: Recommender, fold: PreparedFold, needs: Needs, seed: int) -> dict[str, Any]:
    start = perf_counter()
    scorer = model.scorer(fold.candidates)
    targets = fold.targets if needs.whole_list else None
    ranking = rank(
        scorer, fold.queries, fold.candidates, needs.depth, taken=fold.taken, targets=targets, seed=seed
    )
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
