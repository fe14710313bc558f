"""ContentProfile: recommend what reads like the user's recent items."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.kernels import in_threads
from tarslib.core.times import Duration
from tarslib.models.base import Recommender
from tarslib.models.history import History
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer
from tarslib.models.recency import half_life_days, halved, show_half_life
from tarslib.models.text._profile_kernels import USERS_PER_TILE, score_tile
from tarslib.models.text.matrices import tfidf_matrix


class ContentProfile(Recommender):
    """The cosine between an item's TF-IDF vector and the user's profile (Pazzani and Billsus, 2007).

        profile_u = sum over the user's items of 2^(-age / half_life) tfidf_i

    half_life: a duration such as "6 months". "auto" is an eighth of the training rows' mean age, and
        `half_life_` shows it. None weighs all rows alike.
    language, stop_words: as in `Topics`, whose vocabulary it shares.

    Only text counts, so an unseen item is ranked like any other, and the values of ratings play no part.
    An item with no known word scores 0. A user who is unknown, or whose items have no known word, gets
    the profile of all the rows together.

    >>> import pandas as pd, tarslib as tl
    >>> titles = pd.DataFrame({"title": ["Black holes", "Knots", "Black hole", "Knot"]}, list("abcd"))
    >>> log = pd.DataFrame({"user": "ann", "item": ["a", "b"], "time": ["2023-01-01", "2024-01-01"]})
    >>> model = ContentProfile(half_life="365 days").fit(tl.Dataset(log, titles), now="2024-02-01")
    >>> [round(score, 2) for score in model.score_items(["ann"], ["c", "d"])[0].tolist()]
    [0.45, 0.89]
    """

    predicts_ratings = False
    uses_time = False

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
        self.half_life_ = show_half_life(days)
        vectors = tfidf_matrix(history, self.language, self.stop_words)
        # One more row, which the code -1 finds: empty for items, and everybody's rows for users.
        self._vectors = sparse.vstack([vectors, sparse.csr_array((1, vectors.shape[1]), dtype=np.float32)])
        self._has_text = np.diff(self._vectors.indptr) > 0
        rows = self._has_text[history.item]
        user, item, age = history.user[rows], history.item[rows], history.age[rows]
        self._has_profile = np.bincount(user, minlength=history.n_users + 1) > 0
        weights = np.r_[halved(age, days, user), halved(age, days)].astype(np.float32)
        pairs = (np.r_[user, np.full_like(user, history.n_users)], np.r_[item, item])
        self._weights = sparse.csr_array((weights, pairs), shape=(history.n_users + 1, len(self._has_text)))

    def scorer(self, items: pd.Index) -> Scorer:
        vectors = self._vectors[self.history_.item_codes(items)]
        arrays = (vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32, copy=False), vectors.data)

        def score(queries: Queries) -> np.ndarray:
            users = self.history_.user_codes(queries.users)
            scores = np.empty((len(users), len(items)), np.float32)
            for start in range(0, len(users), USERS_PER_TILE):
                tile = slice(start, start + USERS_PER_TILE)
                in_threads(
                    score_tile, len(items), *arrays, self._profiles(users[tile]).T.copy(), scores[tile]
                )
            return scores

        return score

    def _profiles(self, users: np.ndarray) -> np.ndarray:
        """Users by terms, each row of length 1."""
        profiles = (self._weights[np.where(self._has_profile[users], users, -1)] @ self._vectors).toarray()
        return profiles / np.linalg.norm(profiles, axis=1, keepdims=True)

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        return ~(self._has_profile[users] & self._has_text[items])
