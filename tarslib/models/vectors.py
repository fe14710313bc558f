"""Models whose score is the dot product of a user's vector and an item's vector."""

from functools import lru_cache

import numpy as np
import pandas as pd

from tarslib.models.base import Recommender
from tarslib.models.queries import Queries
from tarslib.models.ranking import Product, Scorer

_PAIRS_PER_BLOCK = 2**16


class DotProductModel(Recommender):
    """A subclass gives the two kinds of vector, for codes and for days after `now`.

    A user's vector may move at any time. An item's vector must stand still from `now` on.
    """

    def _user_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _query_vectors(self, queries: Queries) -> np.ndarray:
        """Each query's user vector. A model that uses newer rows solves for it here."""
        users = self.history_.user_codes(queries.users)
        return self._user_vectors(users, self.history_.days_after_now(queries.times))

    def scorer(self, items: pd.Index) -> Scorer:
        """The scores as a `Product`, which the ranking multiplies out a tile at a time."""
        history = self.history_
        codes = history.item_codes(items)

        @lru_cache(maxsize=1)
        def item_vectors(day: float) -> np.ndarray:
            return self._item_vectors(codes, np.full(len(codes), day))

        def score(queries: Queries) -> Product:
            days = history.days_after_now(queries.times)
            item_day = days.min(initial=0)
            if item_day < 0 and days.max() > item_day:
                raise ValueError("Queries from before `now` can share a block only if they share their time.")
            return Product(self._query_vectors(queries), item_vectors(item_day))

        return score

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = self.history_.codes(rows)
        days = self.history_.days_after_now(rows["time"])
        scores = np.empty(len(rows))
        for start in range(0, len(rows), _PAIRS_PER_BLOCK):
            block = slice(start, start + _PAIRS_PER_BLOCK)
            user_vectors = self._user_vectors(users[block], days[block])
            item_vectors = self._item_vectors(items[block], days[block])
            scores[block] = np.einsum("ij,ij->i", user_vectors, item_vectors)
        return scores
