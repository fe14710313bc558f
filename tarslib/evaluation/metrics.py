"""The metrics: from predictions and ranks to a value for each user, and for the fold."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.evaluation.outcome import Needs, Outcome, PreparedFold


class Hits(NamedTuple):
    """The targets within the first k places, by list and then by rank."""

    query: np.ndarray  # which list the hit is in
    rank: np.ndarray
    nth: np.ndarray  # 1 for a list's first hit, 2 for the second
    n_targets: np.ndarray  # of the hit's list, found or not
    k: np.ndarray | int

    @property
    def n_possible(self) -> np.ndarray:
        """The number of hits in a perfect list."""
        return np.minimum(self.n_targets, self.k).astype(int)


def _ideal_dcg(hits: Hits) -> np.ndarray:
    ranks = np.arange(1, hits.n_possible.max(initial=0) + 1)
    return np.cumsum(1 / np.log2(ranks + 1))[hits.n_possible - 1]


# What each hit adds to its list's value.
ACCURACY: dict[str, Callable[[Hits], np.ndarray]] = {
    "precision": lambda hits: np.ones(len(hits.rank)) / hits.k,
    "recall": lambda hits: 1 / hits.n_targets,
    "ndcg": lambda hits: 1 / np.log2(hits.rank + 1) / _ideal_dcg(hits),
    "mrr": lambda hits: (hits.nth == 1) / hits.rank,
    "map": lambda hits: hits.nth / hits.rank / hits.n_possible,
    "hit_rate": lambda hits: hits.nth == 1,
}
# The power to which each error is raised.
ERRORS = {"mae": 1, "rmse": 2, "user_mae": 1, "user_rmse": 2}
KINDS = (*ERRORS, *ACCURACY, "coverage", "novelty")


class Metric:
    """A metric by its name, such as "rmse", "ndcg@10" or "mrr"."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind, at, k = str(name).strip().lower().replace(" ", "_").partition("@")
        check_choice("metric", self.kind, KINDS)
        self.is_error = self.kind in ERRORS
        if at and self.is_error:
            raise ValueError(f"{self.kind} is an error of ratings and takes no @k; got {name!r}.")
        if at and not (k.isdecimal() and int(k) > 0):
            raise ValueError(f"The k of {name!r} must be a whole number from 1, as in '{self.kind}@10'.")
        self.k = int(k) if at else None
        self.is_pooled = self.kind in ("mae", "rmse")
        self.is_per_user = self.kind != "coverage"
        # 2 for `rmse`: its fold's value is the root of the weighted mean of its users' squared values.
        self.power = ERRORS[self.kind] if self.is_pooled else 1
        self.sign = -1 if self.is_error else 1  # -1 where lower is better

    def rows(self, fold: PreparedFold) -> pd.DataFrame:
        """The test rows that it judges."""
        return fold.rows if self.is_error else fold.targets

    def applies_to(self, outcome: Outcome) -> bool:
        """False for an error of a model that only ranks."""
        return not self.is_error or outcome.predictions is not None

    def of_fold(self, fold: PreparedFold, outcome: Outcome) -> float:
        """The fold's value, or NaN where the metric does not apply."""
        if not self.applies_to(outcome):
            return np.nan
        if self.kind == "coverage":
            return _coverage(fold, outcome, self.k)
        mean = np.average(self.of_users(fold, outcome) ** self.power, weights=self.weights(fold))
        return float(mean ** (1 / self.power))

    def weights(self, fold: PreparedFold, kept: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How much each user counts, on the `kept` of `rows`: 0 for one who has none."""
        n_rows = fold.sum_by_user(self.rows(fold)["code"].to_numpy()[kept])
        return n_rows if self.is_pooled else np.minimum(n_rows, 1)

    def of_users(
        self, fold: PreparedFold, outcome: Outcome, kept: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Each user's value, on the `kept` of `rows`. For lists it is the mean over the user's lists."""
        if self.is_error:
            users = fold.rows["code"].to_numpy()[kept]
            power = ERRORS[self.kind]
            errors = np.abs(outcome.predictions - fold.rows["rating"].to_numpy())[kept]
            return _mean_by_user(fold, users, errors**power) ** (1 / power)
        queries = fold.targets["query"].to_numpy()[kept]
        n_targets = np.bincount(queries, minlength=len(fold.queries))
        if self.kind == "novelty":
            values = _novelty(fold, outcome, self.k)
        else:
            hits = self._hits(fold, queries, outcome.target_ranks[kept], n_targets)
            values = np.bincount(hits.query, ACCURACY[self.kind](hits), len(fold.queries))
        has_targets = n_targets > 0
        return _mean_by_user(fold, fold.asker[has_targets], values[has_targets])

    def _hits(
        self, fold: PreparedFold, queries: np.ndarray, ranks: np.ndarray, n_targets: np.ndarray
    ) -> Hits:
        found = np.flatnonzero(ranks <= (self.k or len(fold.candidates)))
        found = found[np.lexsort((ranks[found], queries[found]))]
        query = queries[found]
        first_of_list = np.searchsorted(query, query)
        nth = np.arange(len(found)) - first_of_list + 1
        k = self.k or fold.whole_lists.lengths[query]
        return Hits(query, ranks[found], nth, n_targets[query], k)


def as_metrics(names: str | Iterable[str]) -> list[Metric]:
    """One name or several, each once."""
    if isinstance(names, str):
        names = [names]
    metrics = [Metric(name) for name in dict.fromkeys(names)]
    if not metrics:
        raise ValueError("Name at least one metric, such as 'ndcg@10'.")
    return metrics


def needs_of(metrics: list[Metric]) -> Needs:
    """The least that a model has to produce for these metrics."""
    ranking = [metric for metric in metrics if not metric.is_error]
    return Needs(
        ratings=len(ranking) < len(metrics),
        depth=max((metric.k or 1 for metric in ranking), default=0),
        whole_list=any(metric.k is None for metric in ranking),
    )


def _mean_by_user(fold: PreparedFold, users: np.ndarray, values: np.ndarray) -> np.ndarray:
    return fold.sum_by_user(users, values) / np.maximum(fold.sum_by_user(users), 1)


def _coverage(fold: PreparedFold, outcome: Outcome, k: int | None) -> float:
    if k is None:
        n_lists = fold.whole_lists.n_lists
    else:
        top = outcome.top[:, :k]
        n_lists = np.bincount(top[top >= 0])
    return float(np.count_nonzero(n_lists) / len(fold.candidates))


def _novelty(fold: PreparedFold, outcome: Outcome, k: int | None) -> np.ndarray:
    """The mean surprise of each list's items."""
    if k is None:
        return fold.whole_lists.surprise / np.maximum(fold.whole_lists.lengths, 1)
    top = outcome.top[:, :k]
    is_listed = top >= 0
    return fold.surprise[top].sum(axis=1, where=is_listed) / np.maximum(is_listed.sum(axis=1), 1)
