"""Models that know nothing of the user. Any personalised model has to beat them."""

import numpy as np
import pandas as pd

from tarslib.core.checks import check_seed
from tarslib.core.ids import as_ids, id_hashes
from tarslib.core.times import Duration
from tarslib.models.base import Recommender
from tarslib.models.history import History, lookup
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer, pair_draws, seeded_hashes
from tarslib.models.recency import half_life_days, halved, show_half_life


class Random(Recommender):
    """A uniform draw on the rating scale (on 0 to 1 without ratings), fixed by the seed, user and item.

    With `unseen_first`, items that have no training row rank above all others, and the model only ranks.
    Where most targets are new items, this is the baseline to beat.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> model = Random().fit(data, now=data.end)
    >>> alone = model.score_items([1], [3]).item()
    >>> alone == model.score_items([2, 1], [1, 3]).item(1, 1)  # a pair always gets the same draw
    True
    """

    def __init__(self, seed: int = 0, unseen_first: bool = False) -> None:
        self.seed = seed
        self.unseen_first = unseen_first

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        """Scores that are lifted for unseen items are no ratings."""
        return not self.unseen_first

    def _fit(self, history: History) -> None:
        check_seed(self.seed)
        self.low_, self.high_ = history.scale if self.gives_ratings else (0.0, 1.0)

    def scorer(self, items: pd.Index) -> Scorer:
        """Draws go by ids and not by codes, so that unknown users and items get draws of their own."""
        item_keys = id_hashes(items)[None, :]
        floors = self._floors(items)
        return lambda queries: self._draw(self._user_keys(queries.users)[:, None], item_keys, floors)

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        items = as_ids(rows["item"])
        user_keys = self._user_keys(as_ids(rows["user"]))
        return self._draw(user_keys[None, :], id_hashes(items)[None, :], self._floors(items))[0]

    def _user_keys(self, users: pd.Index) -> np.ndarray:
        self.history_.user_codes(users)  # refuses misspelt ids
        return seeded_hashes(users, self.seed, "draws")

    def _floors(self, items: pd.Index) -> np.ndarray:
        """The lowest score that each item can get."""
        is_unseen = ~self.history_.is_seen(self.history_.item_codes(items))
        return self.low_ + (self.unseen_first & is_unseen)

    def _draw(self, user_keys: np.ndarray, item_keys: np.ndarray, floors: np.ndarray) -> np.ndarray:
        draws = pair_draws(user_keys, item_keys)
        draws *= self.high_ - self.low_
        draws += floors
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

    def scorer(self, items: pd.Index) -> Scorer:
        """One row of scores serves every query."""
        scores = self._scores(self.history_.item_codes(items))

        def score(queries: Queries) -> np.ndarray:
            self.history_.user_codes(queries.users)  # refuses misspelt ids
            return np.broadcast_to(scores, (len(queries), len(items)))

        return score

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        _, items = self.history_.codes(rows)
        return self._scores(items)

    def _scores(self, items: np.ndarray) -> np.ndarray:
        low, high = self.history_.scale if self.gives_ratings else (0.0, 1.0)
        # A scale of one value would flatten the ranking; `predict` clips back onto it.
        width = high - low or 1.0
        return low + width * lookup(self.counts_, items) / self.counts_.max()


class DecayPopularity(Popularity):
    """Popularity in which a row counts 2^(-age / half_life).

    half_life: a duration such as "30 days". "auto" is an eighth of the training rows' mean age, and
        `half_life_` shows it. None gives `Popularity`.

    An unseen item has a count of 0.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> best = DecayPopularity("1 year").fit(data, now=data.end).recommend([1], n=1)
    >>> data.items.loc[best["item"], "title"].str[:9].tolist()
    ['Inception']
    """

    def __init__(self, half_life: Duration = "auto") -> None:
        self.half_life = half_life

    def _weights(self, history: History) -> np.ndarray:
        days = half_life_days(self.half_life, history, 1 / 8)
        self.half_life_ = show_half_life(days)
        return halved(history.age, days)
