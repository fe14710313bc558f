"""What `TimeRanker` knows of a user and an item together: whom the user is like, and what they have read."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
from scipy import sparse

from tarslib.core.checks import NotApplicable
from tarslib.models.algebra import column_sizes, dense_product, gram_matrix, ridge_inverse, times_dense
from tarslib.models.ranker.item_signals import Past, joint_codes
from tarslib.models.text import count_labels, tfidf_matrix

# Half-lives, in horizons.
SHORT = 1 / 4
MEDIUM = 1
LONG = 4
_PANEL_SIZE = 4_000
_PENALTY = 300.0


class PairSignals:
    """Each signal is a profile of the user times a description of the item, at some half-lives.

    Neighbours come from a panel of the most active recent users, which bounds the cost on any log.
    """

    def __init__(self, past: Past, language: str | None) -> None:
        self.n_seen = past.n_seen
        self.has_text = "text" not in past.without
        self.has_neighbours = "neighbours" not in past.without
        self.has_ratings = "ratings" not in past.without
        self.profiles = {life: past.matrix(past.weights(life, past.user)) for life in (SHORT, MEDIUM, LONG)}
        self.rarity = (past.counts + 3) ** -0.5
        self.words, self.categories = _descriptions(past, language)
        self.word_rarity = (self.words.T @ past.popularity / past.n_seen + 1e-3)[:, None] ** -0.5
        self.usual_categories = (self.categories.T @ past.popularity / past.n_seen)[:, None]
        self.term_by_item = self.words[: past.n_seen].T.tocsr()
        if self.has_ratings:
            self.likes = past.matrix(past.liking * past.weights(LONG, past.user))
        if self.has_neighbours:
            self._choose_panel(past)

    def taken(self, users: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where the users' own items are in an items-by-users array."""
        return self.profiles[LONG][users].tocoo().coords[::-1]

    def of(self, users: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Names and items-by-users arrays, one at a time, and first those that the blend needs.

        A user's values are in units of their root mean square over the seen items that are new to them.
        """
        profiles = {life: rows[users] for life, rows in self.profiles.items()}
        taken = self.taken(users)

        def relative(values: np.ndarray) -> np.ndarray:
            values[taken] = 0
            values /= column_sizes(values[: self.n_seen])
            return values

        def votes(weights: np.ndarray, half_life: float) -> np.ndarray:
            """What the panel took, with each member weighted."""
            return relative(times_dense(self.item_by_member[half_life], weights))

        if self.has_text:
            cosines = self._cosines(self._words_of(profiles[MEDIUM]) * self.word_rarity)
            yield "text", relative(cosines.copy())

        if self.has_neighbours:
            ridge = self._ridge(profiles[LONG], users)
            alike = self._alike(profiles[MEDIUM], users, LONG) ** 3
            yield "ridge", votes(ridge, LONG)
            neighbours = votes(alike, MEDIUM)
            yield "neighbours", neighbours

            yield "neighbours' share", relative(neighbours / self.audience)
            yield "neighbours, long", votes(alike, LONG)
            neighbours_lately = votes(alike, SHORT)
            yield "neighbours, short", neighbours_lately
            yield "ridge, medium", votes(ridge, MEDIUM)

            recent_ridge = self._ridge(profiles[SHORT], users)
            yield "recent ridge", votes(recent_ridge, LONG)
            yield "recent ridge, medium", votes(recent_ridge, MEDIUM)

            recently_alike = self._alike(profiles[SHORT], users, MEDIUM) ** 2
            recent_neighbours = votes(recently_alike, MEDIUM)
            yield "recent neighbours", recent_neighbours
            yield "recent neighbours' share", relative(recent_neighbours / self.audience)
            yield "recent neighbours, short", votes(recently_alike, SHORT)

            # Companions took the same item at the same instant, as co-authors or a household do.
            shared_moments = dense_product(self.moments[users], self.moment_by_member).T
            together = np.sqrt(_nearest_as_one(self._without_self(shared_moments, users)))
            yield "companions, long", votes(together, LONG)
            companions = votes(together, MEDIUM)
            yield "companions", companions
            if self.has_ratings:
                yield "ridge on ratings", votes(self._ridge(self.likes[users], users), LONG)

        if self.has_text:
            yield "text, cosine", 10 * cosines
            yield "text, long", relative(self._cosines(self._words_of(profiles[LONG])))
            yield "text, short", relative(self._cosines(self._words_of(profiles[SHORT])))
            rare_words = self._words_of(profiles[SHORT].multiply(self.rarity)) * self.word_rarity
            rare_cosines = self._cosines(rare_words)
            yield "rare text, cosine", 10 * rare_cosines
            yield "rare text", relative(rare_cosines)
            usual = self.usual_categories * profiles[LONG].sum(axis=1)
            tastes = dense_product(profiles[LONG], self.categories).T - usual
            yield "categories", relative(times_dense(self.categories, tastes))

        if self.has_text and self.has_neighbours:
            rare_lately = neighbours_lately * self.rarity[:, None].astype(np.float32)
            yield "neighbours' text", relative(self._text_like(rare_lately))
            yield "companions' text", relative(self._text_like(companions))
            same_words = times_dense(self.panel_profiles, cosines).astype(float)
            alike_in_text = _nearest_as_one(self._without_self(same_words, users)) ** 6
            yield "text neighbours, short", votes(alike_in_text, SHORT)
            yield "text neighbours' share", relative(votes(alike_in_text, MEDIUM) / self.audience)

    def _choose_panel(self, past: Past) -> None:
        activity = np.bincount(past.user, past.weights(MEDIUM))
        self.panel = np.sort(np.argsort(-activity, kind="stable")[:_PANEL_SIZE])
        self.item_by_member = {life: self._panel_rows(past, life) for life in self.profiles}
        self.member_lengths = {
            life: np.sqrt(rows.power(2).sum(axis=0))[:, None] for life, rows in self.item_by_member.items()
        }
        self.audience = (self.item_by_member[MEDIUM].sum(axis=1)[:, None] + 2).astype(np.float32)
        penalty = _PENALTY * np.mean(past.weights(LONG) ** 2)
        self.inverse = ridge_inverse(gram_matrix(self.item_by_member[LONG].T), penalty)

        # A moment is one item at one instant.
        moment = joint_codes(past.item, past.age)
        shape = (past.history.n_users + 1, moment.max() + 1)
        self.moments = sparse.csr_array((past.weights(LONG, past.user), (past.user, moment)), shape)
        self.moment_by_member = self.moments[self.panel].sign().T.tocsr()

        panel_profiles = self.profiles[MEDIUM][self.panel]
        self.panel_profiles = panel_profiles.multiply(1 / panel_profiles.sum(axis=1)[:, None]).tocsr()

    def _panel_rows(self, past: Past, half_life: float) -> sparse.csr_array:
        """Items by the panel's members, without the rows that have faded to nothing."""
        weights = past.weights(half_life)
        rows = past.matrix(np.where(weights > 1e-5, weights, 0))[self.panel].T.tocsr()
        rows.eliminate_zeros()
        return rows

    def _words_of(self, profiles: sparse.csr_array) -> np.ndarray:
        """Words by users."""
        return dense_product(profiles, self.words).T

    def _cosines(self, word_by_user: np.ndarray) -> np.ndarray:
        lengths = np.maximum(np.linalg.norm(word_by_user, axis=0), 1e-100)
        return times_dense(self.words, word_by_user / lengths)

    def _text_like(self, item_by_user: np.ndarray) -> np.ndarray:
        """How much each item reads like a weighted sum of the seen items."""
        return self._cosines(times_dense(self.term_by_item, item_by_user[: self.n_seen]) * self.word_rarity)

    def _ridge(self, profiles: sparse.csr_array, users: np.ndarray) -> np.ndarray:
        """The weights with which the panel's rows best add up to each profile, as in EASE."""
        overlap = dense_product(profiles, self.item_by_member[LONG]).T
        return self._without_self(self.inverse @ overlap, users)

    def _alike(self, profiles: sparse.csr_array, users: np.ndarray, half_life: float) -> np.ndarray:
        overlap = dense_product(profiles.multiply(self.rarity), self.item_by_member[half_life]).T
        likeness = overlap / (self.member_lengths[half_life] + 0.5)
        return _nearest_as_one(self._without_self(likeness, users))

    def _without_self(self, member_by_user: np.ndarray, users: np.ndarray) -> np.ndarray:
        """Nobody is their own neighbour."""
        member_by_user[self.panel[:, None] == users] = 0
        return member_by_user


def _nearest_as_one(member_by_user: np.ndarray) -> np.ndarray:
    return member_by_user / np.maximum(member_by_user.max(axis=0), 1e-100)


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
    return _rows_for(words, past.items), _rows_for(categories, past.items)


def _rows_for(matrix: sparse.sparray, items: np.ndarray) -> sparse.csr_array:
    """The rows of these item codes, with an empty one for the code -1."""
    empty_row = sparse.csr_array((1, matrix.shape[1]))
    return sparse.vstack([matrix, empty_row], format="csr", dtype=float)[items]
