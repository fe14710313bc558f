"""Models that know nothing of the user. Any personalised model has to beat them."""

import numpy as np
import pandas as pd

from tarslib.core.checks import check_seed
from tarslib.core.ids import as_ids, id_hashes, locate
from tarslib.models.base import Recommender, Scorer
from tarslib.models.history import History, lookup
from tarslib.models.ranking import pair_draws, seeded_hashes


class Random(Recommender):
    """A uniform draw on the rating scale (on 0 to 1 without ratings), fixed by the seed, user and item.

    With `unseen_first`, items that have no training row rank above all others, and the model only ranks.
    Where most targets are new items, this is the baseline to beat.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> Random().fit(data, now=data.end).score_items([1, 2], [1, 2, 3]).shape
    (2, 3)
    """

    uses_time = False

    def __init__(self, seed: int = 0, unseen_first: bool = False) -> None:
        self.seed = seed
        self.unseen_first = unseen_first

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        """Scores lifted for unseen items are no ratings."""
        return not self.unseen_first

    def _predict_rows(self, rows: pd.DataFrame) -> np.ndarray:
        users, items = as_ids(rows["user"]), as_ids(rows["item"])
        return self._draw(self._user_keys(users)[None, :], id_hashes(items)[None, :], self._floor(items))[0]

    def _fit(self, history: History) -> None:
        check_seed(self.seed)
        self.low_, self.high_ = history.scale if self.gives_ratings else (0.0, 1.0)

    def _id_scorer(self, items: pd.Index, time: pd.Timestamp) -> Scorer:
        # Draws go by ids and not by codes, so that unknown users and items get draws of their own.
        keys, floor = id_hashes(items)[None, :], self._floor(items)
        return lambda users: self._draw(self._user_keys(users)[:, None], keys, floor)

    def _user_keys(self, users: pd.Index) -> np.ndarray:
        locate(users, self._history.users, "user")
        return seeded_hashes(users, self.seed, "draws")

    def _floor(self, items: pd.Index) -> np.ndarray:
        is_seen = self._history.is_seen(locate(items, self._history.items, "item"))
        return self.low_ + (self.unseen_first & ~is_seen)

    def _draw(self, user_keys: np.ndarray, item_keys: np.ndarray, floor: np.ndarray) -> np.ndarray:
        draws = pair_draws(user_keys, item_keys)
        draws *= self.high_ - self.low_
        draws += floor
        return draws


class Popularity(Recommender):
    """An item's number of users, mapped onto the rating scale: low + (high - low) count / largest count.

    Without ratings the scale is 0 to 1. An unseen item has a count of 0.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> best = Popularity().fit(data, now=data.end).recommend([1], n=1)
    >>> data.items.loc[best["item"], "title"].str[:12].tolist()
    ['Forrest Gump']
    """

    uses_time = False

    def _fit(self, history: History) -> None:
        self.counts_ = np.bincount(history.item, self._weights(history))

    def _weights(self, history: History) -> np.ndarray:
        return np.ones(len(history.item))

    def _predict(self, users: np.ndarray, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        low, high = self._history.scale if self.gives_ratings else (0.0, 1.0)
        # A scale of one value would flatten the ranking; `predict` clips back onto it.
        return low + (high - low or 1.0) * lookup(self.counts_, items) / self.counts_.max()

    def _score(self, users: np.ndarray, items: np.ndarray, day: float) -> np.ndarray:
        return np.tile(self._predict(users, items, np.empty(0)), (len(users), 1))
