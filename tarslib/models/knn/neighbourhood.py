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
from tarslib.models.history import GroupedRatings, Groups, History, group_positions, group_ratings, lookup
from tarslib.models.knn._similarity_kernels import find_neighbours, find_neighbours_again
from tarslib.models.knn._voting_kernels import Evidence, Links, Requests, Votes, vote_by_item, vote_by_user
from tarslib.models.offsets import USER_PENALTY, solve_offsets
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer
from tarslib.models.timelines import Ledger, write_ledger

_LEVEL = 300.0  # exp(-300) is far from underflow, even times a small similarity


class Neighbourhood(Recommender):
    """Pearson neighbours of each item or user, and the weighted mean of their ratings. KNN has the formula.

    Each variant of KNN replaces one of `_choose_k`, `_emphasis` and `_decay_rate`.
    """

    needs_ratings = True
    uses_time = False
    uses_newer_rows = True
    k: int
    by: str
    center: bool
    full_overlap: int

    def neighbours(self, ids: Any = None) -> pd.DataFrame:
        """Rows of item (or user), neighbour, similarity and rank, for some ids or for all."""
        known = self.history_.items if self.by == "item" else self.history_.users
        links = self._evidence.links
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
        """Each user's k, and then one more for unknown users, which their code of -1 picks."""
        check_number("k", self.k, 0, whole=True)
        return np.full(history.n_users + 1, min(self.k, len(history.user)))

    def _emphasis(self, users: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """The weight of each of these ratings in the numerator of its own row's similarities."""
        return np.ones(len(users))

    def _decay_rate(self) -> float:
        """A vote weighs exp(-rate * its age in days)."""
        return 0.0

    def _fit(self, history: History) -> None:
        check_choice("by", self.by, ["item", "user"])
        check_choice("center", self.center, [True, False])
        check_number("full_overlap", self.full_overlap, 1)
        self._rate = self._decay_rate()
        grouped = group_ratings(history)
        self._k = self._choose_k(history, grouped)
        self._fallback = solve_offsets(grouped, history.rating)

        codes = self._row_codes(history)
        means = np.bincount(codes, history.rating) / np.bincount(codes)
        deviations = history.rating - means[codes]
        rows, columns = self._rows_and_columns(grouped, deviations / self._scale_width)
        links = self._find_links(rows, columns)
        centres = means if self.center else np.zeros(len(means))
        by_user = grouped.by_user.holding(deviations if self.center else history.rating)
        ages = history.age[by_user.rows]
        votes = self._votes(by_user.starts[:-1], by_user.starts[1:], by_user.others, by_user.values, ages)
        self._evidence = Evidence(links, votes, centres, history.n_seen)
        if self.by == "user":
            self._deviations_by_item = columns

    @property
    def _scale_width(self) -> float:
        low, high = self.history_.scale
        return high - low or 1.0

    def _from_0_to_1(self, ratings: np.ndarray) -> np.ndarray:
        low, _ = self.history_.scale
        return (ratings - low) / self._scale_width

    def _row_codes(self, history: History) -> np.ndarray:
        return history.item if self.by == "item" else history.user

    def _rows_and_columns(self, grouped: GroupedRatings, values: np.ndarray) -> tuple[Groups, Groups]:
        by_user = grouped.by_user.holding(values)
        by_item = grouped.by_item.holding(values)
        return (by_item, by_user) if self.by == "item" else (by_user, by_item)

    def _find_links(self, rows: Groups, columns: Groups) -> Links:
        emphasis = self._emphasis(self.history_.user, self.history_.age)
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

    def _votes(
        self, starts: np.ndarray, stops: np.ndarray, items: np.ndarray, values: np.ndarray, ages: np.ndarray
    ) -> Votes:
        """Votes that fade with age. The newest training rating weighs 1."""
        exponents = (ages - self.history_.age[-1]) * self._rate
        levels = np.trunc(exponents / _LEVEL) * _LEVEL
        # Huge exponents leave a rounding error of more than one level.
        weights = np.exp(np.clip(levels - exponents, -_LEVEL, _LEVEL))
        return Votes(starts, stops, items, values, weights, levels, has_levels=bool(levels.any()))

    def scorer(self, items: pd.Index) -> Scorer:
        """Bias's scores, replaced by the neighbours' wherever one of them has a rating."""
        item_codes = self.history_.item_codes(items).astype(np.int64)
        return lambda queries: self._score_table(queries, item_codes)

    def _score_table(self, queries: Queries, items: np.ndarray) -> np.ndarray:
        users = self.history_.user_codes(queries.users).astype(np.int64)
        user_offsets = lookup(self._fallback.user, users)
        is_updated = queries.stops > queries.starts
        if is_updated.any():
            ledger = write_ledger(self.history_, queries[is_updated])
            user_offsets[is_updated] = self._solve_user_offsets(ledger)
        scores = np.add.outer(self._fallback.mean + user_offsets, lookup(self._fallback.item, items))

        def vote(is_chosen: np.ndarray, positions: np.ndarray, evidence: Evidence) -> None:
            requests = Requests(
                positions,
                self._k[users[is_chosen]],
                items,
                item_starts=np.full(len(positions), 0),
                item_stops=np.full(len(positions), len(items)),
                score_starts=np.flatnonzero(is_chosen) * len(items),
            )
            self._vote(requests, evidence, scores.reshape(-1))

        vote(~is_updated, users[~is_updated], self._evidence)
        if is_updated.any():
            if self.by == "item":
                evidence = self._with_newer_votes(ledger)
            else:
                evidence = self._with_new_neighbours(ledger, users[is_updated])
            vote(is_updated, np.arange(is_updated.sum()), evidence)
        return scores

    def _solve_user_offsets(self, ledger: Ledger) -> np.ndarray:
        """The fallback's user offset for each query of the ledger, as Bias solves it."""
        residuals = ledger.rating - self._fallback.mean - lookup(self._fallback.item, ledger.item)
        return ledger.ridge(np.ones((len(residuals), 1)), residuals, np.array([USER_PENALTY])).ravel()

    def _with_newer_votes(self, ledger: Ledger) -> Evidence:
        """By item: evidence in which each query of the ledger is a user, whose ratings vote."""
        ledger = ledger.keeping(self.history_.is_seen(ledger.item))
        values = ledger.rating - self._evidence.centres[ledger.item]
        votes = self._votes(ledger.starts, ledger.stops, ledger.item.astype(np.uint32), values, -ledger.day)
        return self._evidence._replace(votes=votes._replace(weights=votes.weights * ledger.sign))

    def _with_new_neighbours(self, ledger: Ledger, users: np.ndarray) -> Evidence:
        """By user: evidence in which each query of the ledger is a user, with a mean and neighbours."""
        history = self.history_
        k = min(int(self._k.max()), history.n_users)
        means = np.empty(len(users))
        neighbours = np.zeros((len(users), k), np.uint32)
        similarities = np.zeros((len(users), k), np.float32)
        scaled = ledger._replace(rating=self._from_0_to_1(ledger.rating))
        asked = (scaled, self._emphasis(ledger.user, -ledger.day), users)
        fitted = (self._deviations_by_item, history.n_users, float(self.full_overlap))
        in_threads(find_neighbours_again, len(users), *asked, *fitted, means, neighbours, similarities)

        starts = np.arange(len(users) + 1) * k
        links = Links(starts, neighbours.ravel(), similarities.ravel(), ranks=np.empty(0, np.int32))
        low, _ = history.scale
        centres = low + means * self._scale_width if self.center else np.zeros(len(users))
        return self._evidence._replace(links=links, centres=centres)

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
            self._k[distinct_users],
            items[order].astype(np.int64),
            item_starts=starts[:-1],
            item_stops=starts[1:],
            score_starts=starts[:-1],
        )
        scores = self._fallback.predict(users[order], items[order])
        has_votes = self._vote(requests, self._evidence, scores)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return scores[places], has_votes[places]

    def _vote(self, requests: Requests, evidence: Evidence, scores: np.ndarray) -> np.ndarray:
        """Overwrite the scores that get a vote, and return which they are."""
        has_votes = np.zeros(len(scores), bool)
        count_votes = vote_by_item if self.by == "item" else vote_by_user
        in_threads(count_votes, len(requests.users), requests, evidence, scores, has_votes)
        return has_votes
