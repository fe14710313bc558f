"""The neighbourhood that all four kNN models share. Each variant changes one of its three hooks."""

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice, check_memory, check_number
from tarslib.core.ids import as_ids, locate
from tarslib.core.kernels import in_threads
from tarslib.models.base import Recommender
from tarslib.models.factors.groups import Groups, by_user_and_item, gather
from tarslib.models.factors.least_squares import solve_offsets
from tarslib.models.history import History, lookup
from tarslib.models.knn._scoring_kernels import Links, Votes, weighted_means
from tarslib.models.knn._similarity_kernels import find_neighbours
from tarslib.models.ranking import Scorer

_LEVEL = 300.0  # exp(-300) is far from underflow, even times a small similarity


class Neighbourhood(Recommender):
    """Pearson neighbours of each item or user, and the weighted mean of their ratings."""

    needs_ratings = True
    uses_time = False
    k: int
    by: str
    center: bool
    full_overlap: int

    def neighbours(self, ids: object = None) -> pd.DataFrame:
        """Rows of item (or user), neighbour, similarity and rank, for some ids or for all."""
        known = self.history_.items if self.by == "item" else self.history_.users
        starts, others, sims, ranks = self._links
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        rows, near = (others, owners) if self.by == "item" else (owners, others)
        kept = np.arange(len(rows))
        if ids is not None:
            kept = kept[np.isin(rows, locate(as_ids(ids), known, self.by))]
        kept = kept[np.lexsort((ranks[kept], rows[kept]))]
        pairs = {self.by: known[rows[kept]], "neighbour": known[near[kept]]}
        return pd.DataFrame(pairs | {"similarity": sims[kept].astype(float), "rank": ranks[kept] + 1})

    def _sizes(self, history: History, sides: tuple[Groups, Groups]) -> np.ndarray:
        """Each user's k."""
        check_number("k", self.k, 0, whole=True)
        return np.full(history.n_users, min(self.k, len(history.user)))

    def _emphasis(self, history: History) -> np.ndarray:
        """Each training row's weight in the numerator of its own item's (or user's) similarities."""
        return np.ones(len(history.user))

    def _fading(self, history: History) -> np.ndarray:
        """Minus the logarithm of each training row's weight in a prediction."""
        return np.zeros(len(history.user))

    def _fit(self, history: History) -> None:
        check_choice("by", self.by, ["item", "user"])
        check_choice("center", self.center, [True, False])
        check_number("full_overlap", self.full_overlap, 1)
        emphasis, fading = self._emphasis(history), self._fading(history)
        sides = by_user_and_item(history)
        self._k = self._sizes(history, sides)
        self._fallback = solve_offsets(sides, history.rating)

        codes = history.item if self.by == "item" else history.user
        means = np.bincount(codes, history.rating) / np.bincount(codes)
        self._links = self._link(sides, history.rating - means[codes], emphasis)
        self._centres = means * self.center
        starts, rows, items, _ = sides[0]
        fading = fading[rows]
        levels = np.floor(fading / _LEVEL) * _LEVEL
        values = (history.rating - self._centres[codes])[rows]
        weights = np.exp(np.clip(levels - fading, -_LEVEL, 0))
        self._votes = Votes(starts, items, values, weights, levels, bool(levels.any()))

    @property
    def _unit(self) -> float:
        low, high = self.history_.scale
        return high - low or 1.0

    def _oriented(self, sides: tuple[Groups, Groups], ratings: np.ndarray) -> tuple[Groups, Groups]:
        """The side that is compared, then the other, holding `ratings` as shares of the rating scale."""
        by_user, by_item = (side._replace(ratings=ratings[side.rows] / self._unit) for side in sides)
        return (by_item, by_user) if self.by == "item" else (by_user, by_item)

    def _link(self, sides: tuple[Groups, Groups], deviations: np.ndarray, emphasis: np.ndarray) -> Links:
        rows, columns = self._oriented(sides, deviations)
        n_rows = len(rows.sizes)
        k = min(int(self._k.max()), n_rows - 1)
        check_memory(50 * n_rows * k, f"Finding {k:,} neighbours for {n_rows:,} {self.by}s", "Lower k.")
        near, sims = np.zeros((n_rows, k), np.uint32), np.zeros((n_rows, k), np.float32)
        in_threads(find_neighbours, n_rows, rows, columns, emphasis, float(self.full_overlap), near, sims)
        ranks, owners = np.nonzero(sims.T)
        near, sims = near[owners, ranks], sims[owners, ranks]
        keys, others = (near, owners) if self.by == "item" else (owners, near)
        starts, order = gather(keys, n_rows)
        return Links(starts, others.astype(np.uint32)[order], sims[order], ranks.astype(np.int32)[order])

    def scorer(self, items: pd.Index) -> Scorer:
        codes = self.history_.item_codes(items)
        return lambda queries: self._score_table(self.history_.user_codes(queries.users), codes)

    def _score_table(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        mean, by_user, by_item = self._fallback
        scores = np.add.outer(mean + lookup(by_user, users), lookup(by_item, items))
        spans = np.outer(np.ones(len(users), np.int64), [0, len(items), 0])
        spans[:, 2] = np.arange(len(users)) * len(items)
        self._average(users, spans, items, scores.reshape(-1))
        return scores

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        return self._pairs(users, items)[0]

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        return ~self._pairs(users, items)[1]

    def _pairs(self, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's score, and whether it comes from neighbours."""
        codes, distinct = pd.factorize(users)
        starts, order = gather(codes, len(distinct))
        scores = self._fallback.predict(users[order], items[order])
        spans = np.column_stack([starts[:-1], starts[1:], starts[:-1]])
        voted = self._average(distinct, spans, items[order], scores)
        scores[order], voted[order] = scores.copy(), voted.copy()
        return scores, voted

    def _average(
        self, users: np.ndarray, spans: np.ndarray, items: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        voted = np.zeros(len(scores), bool)
        asked = (users.astype(np.int64), self._k, spans, items.astype(np.int64))
        model = (self.by == "item", self._links, self._votes, self._centres, self.history_.n_seen)
        in_threads(weighted_means, len(users), *asked, *model, scores, voted)
        return voted
