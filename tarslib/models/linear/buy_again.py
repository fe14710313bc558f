"""BuyAgain: what the user has taken before."""

import numpy as np
from scipy import sparse

from tarslib.core.times import DAY, Duration
from tarslib.models.history import History
from tarslib.models.linear.profiles import ProfileModel, Steps, fading_steps
from tarslib.models.recency import half_life_days, halved, show_half_life
from tarslib.models.timelines import Timelines

_TIE_BREAK = 1e-9


class BuyAgain(ProfileModel):
    """The user's own items, by how often and how lately they took them. The rest follow by popularity.

        score(u, i) = sum over the days (UTC) on which u took i, of 2^(-age / half_life)

    The age is that of the day's first row, counted back from the user's newest row. Popularity, which fades
    at the same rate, settles ties. Any other item scores its share of that popularity minus 1, so it comes
    after all of the user's own.

    half_life: a duration, or None for no decay. "auto" is half the training rows' mean age.

    Newer rows count too. Where repeats do not count, its lists are those of `DecayPopularity`.

    >>> import pandas as pd, tarslib as tl
    >>> rows = {"user": ["ann", "ann", "ann", "bo"], "item": ["milk", "milk", "soap", "tea"]}
    >>> log = tl.Dataset(pd.DataFrame(rows).assign(time=pd.date_range("2024-01-01", periods=4)))
    >>> BuyAgain("30 days").fit(log, now=log.end).recommend(["ann"])["item"].tolist()
    ['milk', 'soap', 'tea']
    """

    _score_without_column = -1.0

    def __init__(self, half_life: Duration = "auto") -> None:
        self.half_life = half_life

    def _fit(self, history: History) -> None:
        self._days = half_life_days(self.half_life, history, 1 / 2)
        self.half_life_ = show_half_life(self._days)
        weights = halved(history.age, self._days)
        self.popularity_ = np.bincount(history.item, weights, len(history.items)) / weights.sum()

    @property
    def _n_columns(self) -> int:
        return len(self.history_.items)  # an unseen item can be in the newer rows

    def _steps(self, timelines: Timelines, run_length: int) -> Steps:
        now = self.history_.now
        # Rounding keeps a row that is exactly at midnight in the day that starts there.
        date = np.floor(np.round(timelines.day + (now - now.normalize()) / DAY, 9))
        is_first_of_its_day = (timelines.previous < 0) | (date[timelines.previous] < date)
        return fading_steps(timelines, run_length, timelines.day / self._days, is_first_of_its_day)

    def _spread(self, profiles: sparse.csr_array) -> np.ndarray:
        return profiles.toarray()

    def _finish(self, scores: np.ndarray, is_empty: np.ndarray) -> None:
        is_new = scores == 0
        scores *= 1 + _TIE_BREAK * self.popularity_
        np.copyto(scores, self.popularity_ - 1, where=is_new)
