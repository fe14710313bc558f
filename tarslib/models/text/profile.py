"""ContentProfile: recommend what reads like the user's recent items."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.kernels import in_threads
from tarslib.core.times import Duration
from tarslib.models.base import Recommender
from tarslib.models.history import History, lookup
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer
from tarslib.models.recency import half_life_days, halved, halved_by, show_half_life
from tarslib.models.text._profile_kernels import PROFILES_PER_TILE, score_tile
from tarslib.models.text.terms import as_language, choose_vocabulary, count_terms, read_tokens
from tarslib.models.timelines import Timelines


class ContentProfile(Recommender):
    """The cosine between an item's TF-IDF vector and the user's profile (Pazzani and Billsus, 2007).

        profile_u = sum over the user's items of 2^(-age / half_life) tfidf_i

    half_life: a duration such as "6 months". "auto" is an eighth of the training rows' mean age, and
        `half_life_` shows it. None weighs all rows alike.
    language, stop_words: as in `Topics`, whose vocabulary it shares.

    Only text counts, so an unseen item is ranked like any other, and the values of ratings play no part.
    An item with no known word scores 0. A user who is unknown, or whose items have no known word, gets
    the profile of all the rows together. A user's newer rows join their profile, with no refit.

    >>> import pandas as pd, tarslib as tl
    >>> titles = pd.DataFrame({"title": ["Black holes", "Knots", "Black hole", "Knot"]}, list("abcd"))
    >>> log = pd.DataFrame({"user": "ann", "item": ["a", "b"], "time": ["2023-01-01", "2024-01-01"]})
    >>> model = ContentProfile(half_life="365 days").fit(tl.Dataset(log, titles), now="2024-02-01")
    >>> [round(score, 2) for score in model.score_items(["ann"], ["c", "d"])[0].tolist()]
    [0.45, 0.89]
    """

    predicts_ratings = False
    uses_time = False
    uses_newer_rows = True

    def __init__(
        self,
        half_life: Duration = "auto",
        language: str | None = "english",
        stop_words: Collection[str] | None = None,
    ) -> None:
        self.half_life = half_life
        self.language = language
        self.stop_words = stop_words

    def _fit(self, history: History) -> None:
        days = half_life_days(self.half_life, history, 1 / 8)
        self._half_life_days = days
        self.half_life_ = show_half_life(days)
        vectors = tfidf_matrix(history, self.language, self.stop_words)
        # Arrays by code get one more row at the end, which the code -1 finds.
        no_text = sparse.csr_array((1, vectors.shape[1]), dtype=np.float32)
        self._vectors = sparse.vstack([vectors, no_text])
        self._has_text = np.diff(self._vectors.indptr) > 0

        rows = self._has_text[history.item]
        user = history.user[rows]
        item = history.item[rows]
        age = history.age[rows]
        self._has_profile = np.bincount(user, minlength=history.n_users + 1) > 0
        n_items = len(self._has_text)
        by_user = sparse.csr_array((halved(age, days, user), (user, item)), shape=(history.n_users, n_items))
        of_everybody = sparse.csr_array([np.bincount(item, halved(age, days), minlength=n_items)])
        self._weights = sparse.vstack([by_user, of_everybody], dtype=np.float32)

    def scorer(self, items: pd.Index) -> Scorer:
        vectors = self._vectors[self.history_.item_codes(items)]
        entries = (
            vectors.indptr.astype(np.int64),
            vectors.indices.astype(np.int32, copy=False),
            vectors.data,
        )

        def score(queries: Queries) -> np.ndarray:
            scores = np.empty((len(queries), len(items)), np.float32)
            for tile, profiles in self._profiles(queries):
                profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
                in_threads(score_tile, len(items), *entries, profiles.T.copy(), scores[tile])
            return scores

        return score

    def _profiles(self, queries: Queries) -> Iterator[tuple[slice, np.ndarray]]:
        """A few of the queries at a time, with their profiles as dense rows of terms."""
        users = self.history_.user_codes(queries.users)
        fitted_rows = np.where(self._has_profile[users], users, -1)
        is_updated = queries.starts < queries.stops
        if is_updated.any():
            timelines = Timelines.of_queries(self.history_, queries)
            timelines = timelines.keeping(lookup(self._has_text, timelines.item, default=False))
            is_updated = timelines.sees_any(timelines.is_newer)
        for start in range(0, len(queries), PROFILES_PER_TILE):
            tile = slice(start, start + PROFILES_PER_TILE)
            profiles = (self._weights[fitted_rows[tile]] @ self._vectors).toarray()
            if is_updated[tile].any():
                for run in timelines.runs(start + np.flatnonzero(is_updated[tile])):
                    profiles[run - start] = self._profiles_from(*timelines.latest_days(run))
            yield tile, profiles

    def _profiles_from(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        # As in the fit, ages count from the user's newest row. A cosine does not see the difference.
        has_item = np.isfinite(days)
        ages = days.max(axis=1, keepdims=True) - days
        weights = np.zeros(days.shape, np.float32)
        weights[has_item] = halved_by(ages[has_item] / self._half_life_days)
        return weights @ self._vectors[items]

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        return ~(self._has_profile[users] & self._has_text[items])


def tfidf_matrix(
    history: History, language: str | None = "english", stop_words: Collection[str] | None = None
) -> sparse.csr_array:
    """A float32 row of length 1 for each of `history.items`, or an empty row if it has no known term.

    Before scaling, an entry is (1 + log count) (1 + log((1 + n) / (1 + n with the term))), where n counts the
    training items with text. The terms are those of `Topics`.
    """
    from sklearn.feature_extraction.text import TfidfTransformer

    tokens = read_tokens(history.train.items, as_language(language, stop_words))
    positions = history.train.items.index.get_indexer(history.items)
    vocabulary = choose_vocabulary(tokens, positions[: history.n_seen])
    counts = count_terms(tokens, positions, vocabulary)
    n_terms_of_item = np.diff(counts.indptr)
    documents = np.flatnonzero(n_terms_of_item[: history.n_seen])
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts[documents])
    return sparse.csr_array(weighting.transform(counts, copy=False))
