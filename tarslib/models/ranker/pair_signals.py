"""What `TimeRanker` knows of a user and an item together: whom the user is like, and what they have read."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
from scipy import sparse

from tarslib.core.checks import NotApplicable
from tarslib.models.algebra import column_sizes, dense_product, gram_matrix, ridge_inverse, times_dense
from tarslib.models.ranker.item_signals import Past, joint_codes
from tarslib.models.text import tfidf_matrix
from tarslib.models.text.tokens import count_labels

SHORT, MEDIUM, LONG = 1 / 4, 1, 4  # half-lives, in horizons
_PANEL_SIZE = 4_000
_PENALTY = 300.0


class PairSignals:
    """Each signal is a profile of the user times a description of the item, at some half-lives.

    Neighbours come from a panel of the most active recent users, which bounds the cost on any log.
    """

    def __init__(self, past: Past, language: str | None) -> None:
        self.n_seen, self.without = past.n_seen, past.without
        self.profiles = {h: past.matrix(past.weights(h, past.user)) for h in (SHORT, MEDIUM, LONG)}
        self.rarity = (past.counts + 3) ** -0.5
        self.words, self.categories = _descriptions(past, language)
        self.word_rarity = (self.words.T @ past.popularity / past.n_seen + 1e-3)[:, None] ** -0.5
        self.usual_categories = (self.categories.T @ past.popularity / past.n_seen)[:, None]
        self.terms = self.words[: past.n_seen].T.tocsr()
        if "ratings" not in past.without:
            self.likes = past.matrix(past.liking * past.weights(LONG, past.user))
        if "neighbours" not in past.without:
            activity = np.bincount(past.user, past.weights(MEDIUM))
            self.panel = np.sort(np.argsort(-activity, kind="stable")[:_PANEL_SIZE])
            self.takers = {h: self._takers(past, h) for h in self.profiles}
            self.lengths = {h: np.sqrt(own.power(2).sum(axis=0))[:, None] for h, own in self.takers.items()}
            self.audience = (self.takers[MEDIUM].sum(axis=1)[:, None] + 2).astype(np.float32)
            self.inverse = ridge_inverse(
                gram_matrix(self.takers[LONG].T), _PENALTY * np.mean(past.weights(LONG) ** 2)
            )
            moments = joint_codes(past.item, past.age)
            shape = (past.history.n_users + 1, moments.max() + 1)
            self.moments = sparse.csr_array((past.weights(LONG, past.user), (past.user, moments)), shape)
            self.present = self.moments[self.panel].sign().T.tocsr()
            panel_profiles = self.profiles[MEDIUM][self.panel]
            self.panel_profiles = panel_profiles.multiply(1 / panel_profiles.sum(axis=1)[:, None]).tocsr()

    def own(self, users: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where the users' own items are in an items-by-users array."""
        return self.profiles[LONG][users].tocoo().coords[::-1]

    def of(self, users: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Names and items-by-users arrays, one at a time, and first those that the blend needs.

        A user's values are in units of their root mean square over the seen items that are new to them.
        """
        profiles = {h: rows[users] for h, rows in self.profiles.items()}
        own = self.own(users)

        def relative(values: np.ndarray) -> np.ndarray:
            values[own] = 0
            values /= column_sizes(values[: self.n_seen])
            return values

        def spread(weights: np.ndarray, half_life: float) -> np.ndarray:
            return relative(times_dense(self.takers[half_life], weights))

        has_text, has_neighbours = ("text" not in self.without), ("neighbours" not in self.without)
        if has_text:
            cosines = self._cosines(dense_product(profiles[MEDIUM], self.words).T * self.word_rarity)
            yield "text", relative(cosines.copy())
        if has_neighbours:
            ridge, alike = self._ridge(profiles[LONG], users), self._alike(profiles[MEDIUM], users, LONG) ** 3
            yield "ridge", spread(ridge, LONG)
            yield "neighbours", (liked := spread(alike, MEDIUM))

            yield "neighbours' share", relative(liked / self.audience)
            yield "neighbours, long", spread(alike, LONG)
            yield "neighbours, short", (latest := spread(alike, SHORT))
            yield "ridge, medium", spread(ridge, MEDIUM)
            ridge = self._ridge(profiles[SHORT], users)
            yield "recent ridge", spread(ridge, LONG)
            yield "recent ridge, medium", spread(ridge, MEDIUM)
            alike = self._alike(profiles[SHORT], users, MEDIUM) ** 2
            yield "recent neighbours", (liked := spread(alike, MEDIUM))
            yield "recent neighbours' share", relative(liked / self.audience)
            yield "recent neighbours, short", spread(alike, SHORT)
            # Companions took the same item at the same instant, as co-authors or a household do.
            alike = np.sqrt(
                self._others(dense_product(self.moments[users], self.present).T, users, scaled=True)
            )
            yield "companions, long", spread(alike, LONG)
            yield "companions", (shared := spread(alike, MEDIUM))
            if "ratings" not in self.without:
                yield "ridge on ratings", spread(self._ridge(self.likes[users], users), LONG)
        if has_text:
            yield "text, cosine", 10 * cosines
            yield "text, long", relative(self._cosines(dense_product(profiles[LONG], self.words).T))
            yield "text, short", relative(self._cosines(dense_product(profiles[SHORT], self.words).T))
            rare = dense_product(profiles[SHORT].multiply(self.rarity), self.words).T * self.word_rarity
            yield "rare text, cosine", 10 * (rare := self._cosines(rare))
            yield "rare text", relative(rare)
            tastes = dense_product(profiles[LONG], self.categories).T - self.usual_categories * profiles[
                LONG
            ].sum(axis=1)
            yield "categories", relative(times_dense(self.categories, tastes))
        if has_text and has_neighbours:
            yield (
                "neighbours' text",
                relative(self._like_items(latest * self.rarity[:, None].astype(np.float32))),
            )
            yield "companions' text", relative(self._like_items(shared))
            alike = (
                self._others(times_dense(self.panel_profiles, cosines).astype(float), users, scaled=True) ** 6
            )
            yield "text neighbours, short", spread(alike, SHORT)
            yield "text neighbours' share", relative(spread(alike, MEDIUM) / self.audience)

    def _takers(self, past: Past, half_life: float) -> sparse.csr_array:
        """Items by the panel's users, less the rows that have faded to nothing."""
        weights = past.weights(half_life)
        takers = past.matrix(weights * (weights > 1e-5))[self.panel].T.tocsr()
        takers.eliminate_zeros()
        return takers

    def _cosines(self, profiles: np.ndarray) -> np.ndarray:
        return times_dense(self.words, profiles / np.maximum(np.linalg.norm(profiles, axis=0), 1e-100))

    def _like_items(self, weights: np.ndarray) -> np.ndarray:
        return self._cosines(times_dense(self.terms, weights[: self.n_seen]) * self.word_rarity)

    def _ridge(self, profiles: sparse.csr_array, users: np.ndarray) -> np.ndarray:
        """The weights with which the panel's rows best add up to each profile, as in EASE."""
        return self._others(self.inverse @ dense_product(profiles, self.takers[LONG]).T, users)

    def _alike(self, profiles: sparse.csr_array, users: np.ndarray, half_life: float) -> np.ndarray:
        overlap = dense_product(profiles.multiply(self.rarity), self.takers[half_life]).T
        return self._others(overlap / (self.lengths[half_life] + 0.5), users, scaled=True)

    def _others(self, weights: np.ndarray, users: np.ndarray, scaled: bool = False) -> np.ndarray:
        """Panel by users, with nobody their own neighbour. `scaled` makes the nearest weigh 1."""
        weights[self.panel[:, None] == users] = 0
        return weights / np.maximum(weights.max(axis=0), 1e-100) if scaled else weights


def _descriptions(past: Past, language: str | None) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Items by words and by categories, in rows of length 1. Only the seen items decide the columns."""
    history = past.history
    words = categories = sparse.csr_array((len(history.items), 1))
    if "text" not in past.without:
        with suppress(NotApplicable):
            words = tfidf_matrix(history, language)
        if "categories" in history.train.items:
            labels = history.train.items["categories"].reindex(history.items)
            counts = count_labels(pa.array(labels, pa.list_(pa.string())))[0]
            counts = counts[:, np.unique(counts[: past.n_seen].indices)]
            categories = counts.multiply(np.maximum(counts.sum(axis=1), 1)[:, None] ** -0.5)
    words, categories = (
        sparse.vstack([rows, sparse.csr_array((1, rows.shape[1]))], format="csr", dtype=float)[past.items]
        for rows in (words, categories)
    )
    return words, categories
