"""TimeRanker: a ranker that learns from the log's own past what comes next."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController, threadpool_limits

from tarslib.core.checks import check_choice, check_number
from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.progress import progress
from tarslib.core.times import Duration, in_days, show_days
from tarslib.models.base import Recommender
from tarslib.models.history import History
from tarslib.models.queries import Queries
from tarslib.models.ranker.examples import examples, plan_windows
from tarslib.models.ranker.logistic import fit_logistic
from tarslib.models.ranker.snapshot import FIRST_GUESS, Snapshot
from tarslib.models.ranking import Scorer
from tarslib.splits.relevance import relevance_threshold

_SHORTLIST = 300
_HITS_FOR_TREES = 500


class TimeRanker(Recommender):
    """The model to pick for the best list: boosted trees over decayed signals, trained by replaying the past.

    Signals are popularity, EASE-like ridge weights, neighbours and TF-IDF profiles, each at several
    half-lives, with ratings, item age and user activity. Up to five windows at the end of the training period
    give the examples: signals as of a window's start, and whether the user took the item within it.

    1. A blend, a logistic regression on the cheapest signals, scores every item.
    2. Above a threshold that lets about 300 items a user through, the score is the mean log odds of a
       logistic regression and of scikit-learn's histogram gradient boosting, both on all signals.

    With under 500 hits to learn from there is only the blend, its weights validated on the same windows.

    horizon: the windows' length, and the unit of all half-lives. "auto" is the time that the latest 12% of
        the rows took. A duration says how far ahead the lists should look.
    min_rating: a row is a hit from this rating up. By default that is the training ratings' lower quartile,
        but never the lowest of several values.
    without: parts to leave out, of `TimeRanker.PARTS`. "text" includes categories.
    n_iter: the number of trees.
    language: as in `Topics`.

    Fitted: `horizon_`, `windows_`, the weights of `blend_`, and `trees_` (None where only the blend is used).
    An unseen item is scored by its text and release date. An unknown user gets the blend's item signals.

    >>> import tarslib as tl
    >>> data = tl.synthetic_library(n_users=60, n_items=300, n_rows=3_000)
    >>> model = TimeRanker(horizon="6 months").fit(data, now=data.end)
    >>> len(model.windows_), model.recommend([1], n=3)["rank"].tolist()
    (5, [1, 2, 3])
    """

    PARTS = ("popularity", "neighbours", "text", "ratings", "age", "activity", "decay", "trees")
    predicts_ratings = False
    uses_time = False
    trees_: Any

    def __init__(
        self,
        horizon: Duration = "auto",
        min_rating: float | None = None,
        without: str | Collection[str] = (),
        n_iter: int = 80,
        language: str | None = "english",
        seed: int = 0,
    ) -> None:
        self.horizon = horizon
        self.min_rating = min_rating
        self.without = without
        self.n_iter = n_iter
        self.language = language
        self.seed = seed

    def _fit(self, history: History) -> None:
        without = self._checked_parts(history)
        if self.horizon is None:
            raise ValueError(
                'horizon must be "auto" or a duration, not None. For no decay, pass without="decay".'
            )
        given = None if self.horizon == "auto" else in_days(self.horizon, "horizon")
        starts, horizon = plan_windows(history, given)
        self.horizon_ = show_days(horizon)
        snapshot = partial(Snapshot, horizon=horizon, without=without, language=self.language)
        min_rating = None
        if history.train.has_ratings:
            min_rating = relevance_threshold(history.train, self.min_rating, quantile=0.25)
        with one_blas_thread():
            windows = progress(starts, "Windows")
            pairs, self.windows_ = examples(history, windows, horizon, min_rating, snapshot, self.seed)
            unseen_and_unknown = np.append(np.arange(history.n_seen, len(history.items)), -1)
            self._signals = snapshot(history, unseen_and_unknown)
            hit = pairs.pop("hit").to_numpy(bool)
            weight = pairs.pop("weight").to_numpy()
            self.blend_ = pd.Series(FIRST_GUESS, name="weight").reindex(self._signals.blended, fill_value=0.0)
            self.trees_ = None
            self._threshold = np.inf
            if hit.any():
                self.blend_ = fit_logistic(pairs, hit, weight, self.blend_)[0]
            if "trees" not in without and hit.sum() >= _HITS_FOR_TREES:
                self._fit_second_stage(pairs, hit, weight)

    def _checked_parts(self, history: History) -> frozenset[str]:
        check_number("n_iter", self.n_iter, 1, whole=True)
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        if self.min_rating is not None:
            check_number("min_rating", self.min_rating)
        parts: list[Any] = list(self.without) if pd.api.types.is_list_like(self.without) else [self.without]
        for part in parts:
            check_choice("part", part, self.PARTS)
        if not history.train.has_ratings:
            parts.append("ratings")
        return frozenset(parts)

    def _fit_second_stage(self, pairs: pd.DataFrame, hit: np.ndarray, weight: np.ndarray) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        blend = pairs[self.blend_.index].to_numpy() @ self.blend_.to_numpy()
        order = np.argsort(-blend, kind="stable")
        n_above = np.cumsum(np.where(hit, 1, weight)[order]) / self.windows_["users"].sum()
        kept = np.sort(order[n_above <= _SHORTLIST])
        pairs = pairs.iloc[kept]
        hit = hit[kept]
        weight = weight[kept]
        if hit.all() or not hit.any():
            return
        self._threshold = blend[kept].min()
        self._linear = fit_logistic(pairs, hit, weight, self.blend_.reindex(pairs.columns, fill_value=0.0))
        self.trees_ = HistGradientBoostingClassifier(
            learning_rate=0.1,
            max_iter=self.n_iter,
            max_leaf_nodes=int(np.clip(hit.sum() // 1_000, 8, 32)),
            min_samples_leaf=200,
            l2_regularization=20,
            max_features=0.2,
            early_stopping=False,
            random_state=self.seed,
        )
        # Its threads meet at every split, so one busy core can make several threads 30 times slower than one.
        with threadpool_limits(1, "openmp"):
            self.trees_.fit(_coarse(self._with_linear_score(pairs)), hit, weight)

    def _with_linear_score(self, pairs: pd.DataFrame) -> np.ndarray:
        """Trees are poor at sums, so they get the best one as a last column."""
        weights, intercept = self._linear
        signals = pairs.to_numpy(float)
        return np.column_stack([signals, signals @ weights.to_numpy() + intercept])

    def scorer(self, items: pd.Index) -> Scorer:
        """Each user is scored once, as of `now`, however often they ask."""
        codes = self.history_.item_codes(items)

        def score(queries: Queries) -> np.ndarray:
            users = self.history_.user_codes(queries.users)
            position, distinct_users = pd.factorize(users)
            scores = self._score_table(distinct_users, codes)
            return scores if len(distinct_users) == len(users) else scores[position]

        return score

    def _score_table(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = np.empty((len(users), len(items)), np.float32)
        step = self._signals.users_per_block
        is_asked = np.zeros((len(self.history_.items) + 1, 1), bool)
        is_asked[items] = True
        openmp = ThreadpoolController().select(user_api="openmp")

        def fill(start: int, stop: int) -> None:
            with openmp.limit(limits=1):  # holds for this thread alone
                for first in range(start * step, stop * step, step):
                    block = slice(first, first + step)
                    scores[block] = self._score_block(users[block], is_asked)[items].T

        with one_blas_thread():
            in_threads(fill, math.ceil(len(users) / step))
        return scores

    def _score_block(self, users: np.ndarray, is_asked: np.ndarray) -> np.ndarray:
        """All items by these users."""

        def shortlist(blend: np.ndarray) -> np.ndarray:
            return (blend >= self._threshold) & is_asked & (users >= 0)

        scores, item, user, pairs = self._signals.pairs(users, self.blend_.to_dict(), shortlist)
        if self.trees_ is not None and len(pairs):
            signals = self._with_linear_score(pairs)
            log_odds = (self.trees_.decision_function(signals) + signals[:, -1]) / 2
            scores[item, user] = self._threshold + np.logaddexp(0, log_odds + 8)  # never under the threshold
        return scores

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        has_words = np.diff(self._signals.pair_signals.words.indptr)[items] > 0
        return (users < 0) | ~(self.history_.is_seen(items) | has_words)


def _coarse(table: np.ndarray) -> np.ndarray:
    """Each value moved to the nearest of its column's 64 quantiles: weighted binning takes far longer."""
    for column in table.T:
        levels = np.unique(np.quantile(column, np.linspace(0, 1, 64), method="nearest"))
        column[:] = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)]
    return table
