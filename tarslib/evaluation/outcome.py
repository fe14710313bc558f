"""One model on one fold: fit it, let it predict and rank, and remember what it said."""

from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.cache import remember
from tarslib.evaluation.copies import fresh_copy
from tarslib.evaluation.prepared import PreparedFold
from tarslib.models.adapter import as_recommender
from tarslib.models.base import Recommender
from tarslib.models.queries import Queries
from tarslib.models.ranking import rank

_STORED_DEPTH = 200
_CHEAP_COMPARISONS = 10**9  # ranks in the whole list cost targets times candidates


class Needs(NamedTuple):
    """Whether to predict ratings, how long the lists are (0: none), and whether ranks beyond them count."""

    ratings: bool
    depth: int
    whole_list: bool


class Outcome(NamedTuple):
    """All that the metrics read.

    predictions: one for each test row, or None from a model that only ranks.
    top: the ranked users' lists, as positions in the candidates (-1 past the last).
    target_ranks: from 1, and infinite beyond what was ranked.
    fallbacks: the share of test rows that the model had no evidence for.
    """

    predictions: np.ndarray | None = None
    top: np.ndarray = np.empty((0, 0), int)
    target_ranks: np.ndarray = np.empty(0)
    fallbacks: float = 0.0
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    rank_seconds: float = 0.0


def outcome_of(model: Any, fold: PreparedFold, needs: Needs, seed: int, key: tuple | None) -> Outcome:
    """The outcome, with its costs and fallbacks. `key` names the model and fold in the cache, if it may."""
    fit = cache(lambda: _fit(model, fold))
    asked = needs
    if key is not None:
        # A little more now, so that other metrics can be had later without another fit.
        whole_list = needs.whole_list or len(fold.targets) * len(fold.candidates) < _CHEAP_COMPARISONS
        needs = Needs(True, needs.depth and max(needs.depth, _STORED_DEPTH), whole_list)

    def of_rows() -> dict[str, Any]:
        fitted, seconds = fit()
        costs = {"fit_seconds": seconds, "fallbacks": float(fitted.falls_back(fold.rows).mean())}
        return costs | _predict(fitted, fold, needs)

    outcome = Outcome(
        **stored(key, "rows", of_rows),
        **stored(key, (needs, seed), lambda: _rank(fit()[0], fold, needs, seed)) if needs.depth else {},
    )
    return outcome._replace(top=outcome.top[:, : asked.depth].copy())


def bare_outcome(model: Any, fold: PreparedFold, needs: Needs, seed: int) -> Outcome:
    """Only what `needs` asks for, which is all that a tuner's trial reads."""
    fitted, _ = _fit(model, fold)
    return Outcome(**_predict(fitted, fold, needs), **_rank(fitted, fold, needs, seed) if needs.depth else {})


def stored(key: tuple | None, part: Any, compute: Callable[[], Any]) -> Any:
    """`compute()`, through the cache unless there is no key."""
    return compute() if key is None else remember(repr(("evaluation", key, part)), compute)


def _fit(model: Any, fold: PreparedFold) -> tuple[Recommender, float]:
    model = as_recommender(fresh_copy(model))
    # Tables of its own, so that a model that writes into them cannot change what the next one sees.
    train = fold.fold.train.subset(slice(None), items=fold.fold.train.items.copy(deep=False))
    start = perf_counter()
    model.fit(train, fold.fold.now)
    return model, perf_counter() - start


def _predict(model: Recommender, fold: PreparedFold, needs: Needs) -> dict[str, Any]:
    if not (needs.ratings and model.gives_ratings):
        return {}
    start = perf_counter()
    return {"predictions": model.predict(fold.fold.test), "predict_seconds": perf_counter() - start}


def _rank(model: Recommender, fold: PreparedFold, needs: Needs, seed: int) -> dict[str, Any]:
    start = perf_counter()
    score = model.scorer(fold.candidates)
    queries = Queries.of(fold.users[fold.ranked], fold.fold.now)
    targets = None
    if needs.whole_list:
        targets = fold.targets.assign(query=fold.ranked.searchsorted(fold.targets["code"]))
    ranking = rank(score, queries, fold.candidates, needs.depth, taken=fold.own, targets=targets, seed=seed)
    ranks = ranking.target_ranks if needs.whole_list else _ranks_within(ranking.top, fold)
    return {"top": ranking.top, "target_ranks": ranks, "rank_seconds": perf_counter() - start}


def _ranks_within(top: np.ndarray, fold: PreparedFold) -> np.ndarray:
    item, width = fold.candidates.get_indexer(fold.targets["item"]), len(fold.candidates) + 1
    offered = np.flatnonzero(item >= 0)
    pairs = pd.Index((fold.targets["code"].to_numpy(np.int64) * width + item)[offered])
    target = pairs.get_indexer((fold.ranked[:, None].astype(np.int64) * width + top).ravel())
    ranks = np.full(len(item), np.inf)
    ranks[offered[target[target >= 0]]] = np.flatnonzero(target >= 0) % top.shape[1] + 1
    return ranks
