"""What the four kNN models share: finding neighbours, and letting them vote.

As in the kernels, a *row* is what gets compared (an item or a user), and a *column* is the other.
"""

from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice, check_memory, check_number
from tarslib.core.ids import as_ids, locate
from tarslib.core.kernels import in_threads
from tarslib.models.base import Recommender
from tarslib.models.groups import GroupedRatings, Groups, group_positions, group_ratings
from tarslib.models.history import History, lookup
from tarslib.models.knn._similarity_kernels import find_neighbours
from tarslib.models.knn._voting_kernels import Links, Requests, Votes, vote_by_item, vote_by_user
from tarslib.models.offsets import solve_offsets
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer

_LEVEL = 300.0  # exp(-300) is far from underflow, even times a small similarity


class Neighbourhood(Recommender):
    """Pearson neighbours of each item or user, and the weighted mean of their ratings. KNN has the formula.

    Each variant of KNN replaces one of `_choose_k`, `_emphasis` and `_decay_rate`.
    """

    needs_ratings = True
    uses_time = False
    k: int
    by: str
    center: bool
    full_overlap: int

    def neighbours(self, ids: Any = None) -> pd.DataFrame:
        """Rows of item (or user), neighbour, similarity and rank, for some ids or for all."""
        known = self.history_.items if self.by == "item" else self.history_.users
        links = self._links
        owners = np.repeat(np.arange(len(links.starts) - 1), np.diff(links.starts))
        rows, neighbours = (links.others, owners) if self.by == "item" else (owners, links.others)
        shown = np.arange(len(rows))
        if ids is not None:
            shown = shown[np.isin(rows, locate(as_ids(ids), known, self.by))]
        shown = shown[np.lexsort((links.ranks[shown], rows[shown]))]
        return pd.DataFrame(
            {
                self.by: known[rows[shown]],
                "neighbour": known[neighbours[shown]],
                "similarity": links.similarities[shown].astype(float),
                "rank": links.ranks[shown] + 1,
            }
        )

    def _choose_k(self, history: History, grouped: GroupedRatings) -> np.ndarray:
        """Each user's k."""
        check_number("k", self.k, 0, whole=True)
        return np.full(history.n_users, min(self.k, len(history.user)))

    def _emphasis(self, history: History) -> np.ndarray:
        """Each training rating's weight in the numerator of its own row's similarities."""
        return np.ones(len(history.user))

    def _decay_rate(self) -> float:
        """A vote weighs exp(-rate * its age in days)."""
        return 0.0

    def _fit(self, history: History) -> None:
        check_choice("by", self.by, ["item", "user"])
        check_choice("center", self.center, [True, False])
        check_number("full_overlap", self.full_overlap, 1)
        self._rate = self._decay_rate()
        emphasis = self._emphasis(history)
        grouped = group_ratings(history)
        self._k = self._choose_k(history, grouped)
        self._fallback = solve_offsets(grouped, history.rating)

        codes = self._row_codes(history)
        means = np.bincount(codes, history.rating) / np.bincount(codes)
        self._links = self._find_links(grouped, history.rating - means[codes], emphasis)
        self._centres = means if self.center else np.zeros(len(means))
        by_user = grouped.by_user.holding(history.rating - self._centres[codes])
        weights, levels = self._fade(history.age[by_user.rows])
        starts = by_user.starts
        self._votes = Votes(
            starts[:-1], starts[1:], by_user.others, by_user.values, weights, levels, bool(levels.any())
        )

    @property
    def _scale_width(self) -> float:
        low, high = self.history_.scale
        return high - low or 1.0

    def _row_codes(self, history: History) -> np.ndarray:
        return history.item if self.by == "item" else history.user

    def _rows_and_columns(self, grouped: GroupedRatings, values: np.ndarray) -> tuple[Groups, Groups]:
        by_user = grouped.by_user.holding(values)
        by_item = grouped.by_item.holding(values)
        return (by_item, by_user) if self.by == "item" else (by_user, by_item)

    def _find_links(self, grouped: GroupedRatings, deviations: np.ndarray, emphasis: np.ndarray) -> Links:
        rows, columns = self._rows_and_columns(grouped, deviations / self._scale_width)
        n_rows = len(rows.sizes)
        k = min(int(self._k.max()), n_rows - 1)
        check_memory(50 * n_rows * k, f"Finding {k:,} neighbours for {n_rows:,} {self.by}s", "Lower k.")
        neighbours = np.zeros((n_rows, k), np.uint32)
        similarities = np.zeros((n_rows, k), np.float32)
        overlap = float(self.full_overlap)
        in_threads(find_neighbours, n_rows, rows, columns, emphasis, overlap, neighbours, similarities)

        # Going through the pairs by rank makes the ranks ascend within each list.
        ranks, pair_rows = np.nonzero(similarities.T)
        neighbours = neighbours[pair_rows, ranks]
        similarities = similarities[pair_rows, ranks]
        owners, others = (neighbours, pair_rows) if self.by == "item" else (pair_rows, neighbours)
        starts, order = group_positions(owners, n_rows)
        return Links(
            starts, others.astype(np.uint32)[order], similarities[order], ranks.astype(np.int32)[order]
        )

    def _fade(self, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and levels of `Votes` of these ages. The newest training rating weighs 1."""
        exponents = (ages - self.history_.age[-1]) * self._rate
        levels = np.trunc(exponents / _LEVEL) * _LEVEL
        # Huge exponents leave a rounding error of more than one level.
        return np.exp(np.clip(levels - exponents, -_LEVEL, _LEVEL)), levels

    def scorer(self, items: pd.Index) -> Scorer:
        """Bias's scores, replaced by the neighbours' wherever one of them has a rating."""
        item_codes = self.history_.item_codes(items).astype(np.int64)
        item_offsets = lookup(self._fallback.item, item_codes)

        def score(queries: Queries) -> np.ndarray:
            users = self.history_.user_codes(queries.users).astype(np.int64)
            scores = np.add.outer(self._fallback.mean + lookup(self._fallback.user, users), item_offsets)
            requests = Requests(
                users,
                lookup(self._k, users),
                item_codes,
                item_starts=np.full(len(users), 0),
                item_stops=np.full(len(users), len(items)),
                score_starts=np.arange(len(users)) * len(items),
            )
            self._vote(requests, scores.reshape(-1))
            return scores

        return score

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        scores, _ = self._score_pairs(rows)
        return scores

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        _, has_votes = self._score_pairs(rows)
        return ~has_votes

    def _score_pairs(self, pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The score of each pair of a user and an item, and whether it comes from neighbours."""
        users, items = self.history_.codes(pairs)
        pair_requests, distinct_users = pd.factorize(users.astype(np.int64))
        starts, order = group_positions(pair_requests, len(distinct_users))
        requests = Requests(
            distinct_users,
            lookup(self._k, distinct_users),
            items[order].astype(np.int64),
            item_starts=starts[:-1],
            item_stops=starts[1:],
            score_starts=starts[:-1],
        )
        scores = self._fallback.predict(users[order], items[order])
        has_votes = self._vote(requests, scores)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return scores[places], has_votes[places]

    def _vote(self, requests: Requests, scores: np.ndarray) -> np.ndarray:
        """Overwrite the scores that get a vote, and return which they are."""
        has_votes = np.zeros(len(scores), bool)
        n_requests = len(requests.users)
        votes = self._votes
        if self.by == "item":
            starts = lookup(votes.starts, requests.users)
            stops = lookup(votes.stops, requests.users)
            votes = votes._replace(starts=starts, stops=stops)
            in_threads(
                vote_by_item, n_requests, requests, self._links, votes, self._centres, scores, has_votes
            )
        else:
            n_items = self.history_.n_seen
            in_threads(
                vote_by_user,
                n_requests,
                requests,
                self._links,
                votes,
                self._centres,
                n_items,
                scores,
                has_votes,
            )
        return has_votes
