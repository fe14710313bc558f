"""SeasonalPopularity: what is popular at this hour, on this weekday or in this month."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice, check_positive
from tarslib.core.times import DAY, Duration
from tarslib.models.base import Recommender
from tarslib.models.history import History, lookup
from tarslib.models.queries import Queries
from tarslib.models.ranking import Scorer
from tarslib.models.recency import half_life_days, halved

_N_SEASONS = {"hour": 24, "weekday": 7, "month": 12}
_A_MONDAY = pd.Timestamp("2001-01-01", tz="UTC")


class SeasonalPopularity(Recommender):
    """Popularity, times how much more than usual an item is taken at the query's hour, weekday and month.

    Let c be an item's rows in a season, such as Sundays, and e the number to expect if the item had no
    rhythm: its rows times the season's share of all rows. Its lift there is (c + prior) / (e + prior), and

        score(i, t) = the item's share of popularity x the product of its lifts at t

    seasons: any of "hour", "weekday" and "month", all in UTC.
    prior: how many rows it takes to move a lift. "auto" chooses one for each kind of season, from how well
        the lifts of some users on odd days (or weeks, or years) agree with those of other users on even
        ones. Where they do not agree, that kind has no effect. `priors_` shows them.
    half_life: of the popularity, as in `DecayPopularity`. By default it does not fade.

    Seasons tell only where lists are made at different times, as under `tl.splits.next_event`.
    It knows nothing of the user. An unseen item scores 0.

    >>> import tarslib as tl
    >>> times = pd.date_range("2024-01-01 08:00", periods=40, freq="12h")
    >>> rows = pd.DataFrame({"user": np.arange(40) // 4, "item": ["coffee", "wine"] * 20, "time": times})
    >>> log = tl.Dataset(rows)
    >>> model = SeasonalPopularity().fit(log, now=log.end)
    >>> model.recommend([99], n=1, time="2024-02-01 20:00")["item"].tolist()
    ['wine']
    """

    predicts_ratings = False

    def __init__(
        self,
        seasons: str | Collection[str] = ("hour", "weekday", "month"),
        prior: float | str = "auto",
        half_life: Duration = None,
    ) -> None:
        self.seasons = seasons
        self.prior = prior
        self.half_life = half_life

    def _fit(self, history: History) -> None:
        if self.prior != "auto":
            check_positive("prior", self.prior)
        weights = halved(history.age, half_life_days(self.half_life, history, 1 / 8))
        self.popularity_ = np.bincount(history.item, weights) / weights.sum()

        rows = history.all_rows.interactions
        user, item = history.codes(rows)
        times = pd.DatetimeIndex(rows["time"])
        self.priors_: dict[str, float] = {}
        self._lifts: dict[str, np.ndarray] = {}
        kinds: Any = self.seasons if pd.api.types.is_list_like(self.seasons) else [self.seasons]
        for kind in kinds:
            check_choice("season", kind, _N_SEASONS)
            counts = np.zeros((2, 2, history.n_seen, _N_SEASONS[kind]))
            np.add.at(counts, (user % 2, _cycle_number(times, kind) % 2, item, _season(times, kind)), 1)
            prior = _prior_from_agreement(counts) if self.prior == "auto" else float(self.prior)
            self.priors_[kind] = prior
            if np.isfinite(prior):
                total = counts.sum(axis=(0, 1))
                self._lifts[kind] = (total + prior) / (_expected(total) + prior)

    def scorer(self, items: pd.Index) -> Scorer:
        """Queries in the same seasons share their scores."""
        codes = self.history_.item_codes(items)
        popularity = lookup(self.popularity_, codes)
        lifts = {kind: lookup(table, codes, 1.0).T.copy() for kind, table in self._lifts.items()}

        def score(queries: Queries) -> np.ndarray:
            self.history_.user_codes(queries.users)  # refuses misspelt ids
            position, hours = pd.factorize(queries.times.floor("h"))
            scores = np.tile(popularity, (len(hours), 1))
            for kind, by_season in lifts.items():
                scores *= by_season[_season(hours, kind)]
            return scores[position]

        return score

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        _, items = self.history_.codes(rows)
        scores = lookup(self.popularity_, items)
        is_seen = self.history_.is_seen(items)
        times = pd.DatetimeIndex(rows["time"][is_seen], tz="UTC")
        for kind, table in self._lifts.items():
            scores[is_seen] *= table[items[is_seen], _season(times, kind)]
        return scores


def _season(times: pd.DatetimeIndex, kind: str) -> np.ndarray:
    """The hour, weekday or month of each time, from 0."""
    times = times.tz_convert("UTC")
    if kind == "month":
        return np.asarray(times.month - 1)
    return np.asarray(times.hour if kind == "hour" else times.day_of_week)


def _cycle_number(times: pd.DatetimeIndex, kind: str) -> np.ndarray:
    """Which day, week or year each time is in."""
    if kind == "month":
        return np.asarray(times.year)
    days = np.asarray((times - _A_MONDAY) // DAY)
    return days if kind == "hour" else days // 7


def _expected(counts: np.ndarray) -> np.ndarray:
    """Items by seasons, if every item had the same rhythm as the whole log."""
    return np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)


def _prior_from_agreement(counts: np.ndarray) -> float:
    """One over the variance of the true lifts. `counts` are by half of the users and half of the cycles.

    Parts that share no user and no cycle share neither a person's habit nor a single day's luck. So only
    a common rhythm makes them agree.
    """
    agreement = 0.0
    scale = 0.0
    for first, second in [(counts[0, 0], counts[1, 1]), (counts[0, 1], counts[1, 0])]:
        first_expected = _expected(first)
        second_expected = _expected(second)
        agreement += np.sum((first - first_expected) * (second - second_expected))
        scale += np.sum(first_expected * second_expected)
    return float(scale / agreement) if agreement > 1e-9 else np.inf
