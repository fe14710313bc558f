"""What `TimeRanker` knows of an item, or of a user, alone. Times are in horizons before the newest row."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.times import DAY
from tarslib.models.history import History
from tarslib.models.recency import halved

type Signals = dict[str, np.ndarray]


class Past:
    """The rows of a History, on a clock that suits any log.

    items: the codes of the items to describe, the seen ones first. A code of -1 is a blank item.
    """

    def __init__(self, history: History, items: np.ndarray, horizon: float, without: Collection[str]) -> None:
        self.history = history
        self.items = items
        self.without = without
        self.user = history.user
        self.item = history.item
        self.n_seen = history.n_seen
        self.age = (history.age - history.age.min()) / horizon
        self.first_seen = _oldest(self.item, self.age, len(items))
        self.joined = _oldest(self.user, self.age, history.n_users)
        self.counts = self.by_item(np.ones(len(self.age)))
        self.popularity = self.shares(np.ones(len(self.age)))
        self.item_age = self.first_seen
        if "released" in history.train.items:
            released = history.train.items["released"].reindex(history.items)
            days = np.append((history.now - released) / DAY, np.nan)[items] - history.age.min()
            self.item_age = np.where(np.isnan(days), self.first_seen, days / horizon)

    def weights(self, half_life: float, groups: np.ndarray | None = None) -> np.ndarray:
        """Each row's weight, counted from the newest row of all, or of its group."""
        return halved(self.age, np.inf if "decay" in self.without else half_life, groups)

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """Users by items, with an empty last row for the code -1."""
        shape = (self.history.n_users + 1, len(self.items))
        return sparse.csr_array((values, (self.user, self.item)), shape=shape)

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """Each item's sum of `values`."""
        return np.bincount(self.item, values, len(self.items))

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Each item's sum of `weights`, over that of the mean seen item."""
        return self.by_item(weights) * (self.n_seen / (weights.sum() or 1))

    def user_means(self, values: np.ndarray, half_life: float) -> np.ndarray:
        """Each user's decayed mean of `values`."""
        weights = self.weights(half_life, self.user)
        return np.bincount(self.user, weights * values) / np.bincount(self.user, weights)

    @property
    def liking(self) -> np.ndarray:
        """Each rating minus its user's mean, in standard deviations of all ratings."""
        rating = self.history.rating
        return (rating - self.user_means(rating, np.inf)[self.user]) / (rating.std() or 1)


def item_signals(past: Past, words: sparse.csr_array) -> Signals:
    """One value an item. None depends on which other unseen items there are."""
    signals: Signals = {}
    if "popularity" not in past.without:
        signals |= _popularity(past)
    if "age" not in past.without:
        is_unseen = past.counts == 0
        youth = np.exp2(-np.clip(past.item_age, 0, 50))
        signals |= {
            "age": past.item_age,
            "youth": youth,
            "wait for release": np.clip(-past.item_age, 0, 1),
            "since first row": past.first_seen,
            "since last row": _newest(past.item, past.age, len(past.items)),
            "unseen": 1.0 * is_unseen,
            "unseen and old": is_unseen * (1 - youth),
        }
    if "text" not in past.without:
        recent = past.shares(past.weights(1 / 2))
        is_new = (past.counts > 0) & (past.first_seen < 1)
        signals["hot words"] = _likeness(words, recent)
        signals["rising words"] = signals["hot words"] - _likeness(words, past.popularity)
        signals["hot new words"] = _likeness(words, recent * is_new) - _likeness(words, is_new)
    if "ratings" not in past.without:
        signals["liked"] = past.by_item(past.liking) / (past.counts + 10)
    return signals


def user_signals(past: Past) -> Signals:
    """One value a user code."""
    signals: Signals = {}
    if "activity" not in past.without:
        signals |= {
            "rows": np.bincount(past.user),
            "recent rows": np.bincount(past.user, past.weights(1)),
            "since joining": past.joined,
            "idle": _newest(past.user, past.age, len(past.joined)),
            "taste for hits": past.user_means(np.log(past.popularity[past.item]), 4),
        }
    if "age" not in past.without:
        age_when_taken = np.maximum(past.item_age[past.item] - past.age, 0)
        signals["usual age"] = np.sinh(past.user_means(np.arcsinh(age_when_taken), 4))
    if "ratings" not in past.without:
        rating = past.history.rating
        signals["generosity"] = (past.user_means(rating, np.inf) - rating.mean()) / (rating.std() or 1)
    return signals


def _popularity(past: Past) -> Signals:
    # A user's rows in one sitting share one vote, or a newcomer's backlog would drown what regulars take.
    sitting = _group_sizes(past.user, np.floor(100 * past.age))
    is_return = past.joined[past.user] - past.age > 1 / 20
    signals = {f"popularity {scale:g}": past.shares(past.weights(scale)) for scale in (1 / 8, 1 / 2, 2)}
    signals |= {f"sittings {scale:g}": past.shares(past.weights(scale) / sitting) for scale in (1 / 2, 2)}
    signals |= {"popularity": past.popularity, "returns": past.shares(past.weights(1) * is_return)}
    signals["short trend"] = (signals["popularity 0.125"] + 1) / (signals["popularity 2"] + 1)
    signals["long trend"] = (signals["popularity 0.5"] + 1) / (past.popularity + 1)
    if "age" not in past.without:
        # A young item has had less time to gather rows. Users who act at one instant count for less.
        life = np.clip(past.item_age, past.first_seen, past.first_seen + 1)
        together = _group_sizes(past.item, past.age)
        for scale in (1 / 8, 1 / 2):
            pace = past.shares(past.weights(scale) / np.sqrt(together))
            signals[f"pace {scale:g}"] = pace / (1.05 - np.exp2(-life / scale))
    return signals


def _likeness(words: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """Ten times each item's cosine with a weighted sum of items."""
    centre = words.T @ weights.astype(float)
    return 10 * (words @ centre) / (np.sqrt(np.sum(centre**2)) or 1)


def _oldest(groups: np.ndarray, age: np.ndarray, n_groups: int) -> np.ndarray:
    oldest = np.zeros(n_groups)
    np.maximum.at(oldest, groups, age)
    return oldest


def _newest(groups: np.ndarray, age: np.ndarray, n_groups: int) -> np.ndarray:
    newest = _oldest(groups, age, n_groups)
    np.minimum.at(newest, groups, age)
    return newest


def _group_sizes(codes: np.ndarray, times: np.ndarray) -> np.ndarray:
    group = joint_codes(codes, times)
    return np.bincount(group)[group]


def joint_codes(codes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A code for each row, shared by the rows with both its code and its time."""
    time_codes, _ = pd.factorize(times)
    n_codes = int(codes.max()) + 1
    return pd.factorize(time_codes * n_codes + codes)[0]
