"""The notebooks' protocols, fitted to whatever data they are given."""

import math
from typing import Any

import pandas as pd

from tarslib import splits
from tarslib.core.checks import NotApplicable, check_choice, check_number
from tarslib.core.times import DAY, DAYS_IN, as_time
from tarslib.data import Dataset
from tarslib.splits import Folds
from tarslib.splits.relevance import has_five_stars

PROTOCOLS = ("standard", "paper")

_RATING_CUTOFFS = {"ml-1m": "2001-06-15", "movielens-sample": "2009-01-01"}
_TEXT_CUTOFFS = {"hep-th": "2000-11-01", "citeulike": "2005-09-30"}
_N_PAPER_FOLDS = 5
# Few of its users return, so it takes ten years of test windows to meet 200 of them.
_POOLED, _POOLED_START, _POOLED_YEARS = "movielens-pooled", "2005-03-31", 10
_ENOUGH_TEST_USERS = 20
_MIN_LIBRARY = 10


def rating_folds(data: Dataset, cutoff: str = "", seed: int = 0, protocol: str = "paper") -> Folds:
    """The folds of the rating notebooks.

    protocol: "paper" gives the first paper's five samples of users, which share one cutoff. "standard" gives
        `rolling_folds` on all users: ten on movielens-pooled, and five on other data.

    Ratings from 3 up are relevant on a five-star scale. On any other scale the splitters' default applies.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-pooled")
    >>> [fold.now.year for fold in rating_folds(data, protocol="standard")]
    [2005, 2006, 2007, 2008, 2009, 2010, 2011, 2012, 2013, 2014]
    """
    check_choice("protocol", protocol, PROTOCOLS)
    cutoff = cutoff or _RATING_CUTOFFS.get(data.name, "")
    if protocol == "paper":
        now = as_time(cutoff, "cutoff") if cutoff else default_cutoff(data)
        return splits.campos(data, seed, cutoff=now, min_rating=_three_of_five_stars(data, now))
    n_folds = _POOLED_YEARS if data.name == _POOLED else _N_PAPER_FOLDS
    min_rating = _three_of_five_stars(data, _first_cutoff(data, cutoff, n_folds))
    return rolling_folds(data, cutoff, n_folds, min_rating=min_rating)


def default_cutoff(data: Dataset) -> pd.Timestamp:
    """The moment that leaves a fifth of the rows after it, or an earlier one if too few users span it.

    >>> import tarslib as tl
    >>> str(default_cutoff(tl.load("movielens-pooled")).date())
    '2009-03-20'
    """
    if data.name in _RATING_CUTOFFS:
        return as_time(_RATING_CUTOFFS[data.name])
    spans = data.interactions.groupby("user")["time"].agg(["min", "max"])
    times = [_time_after(data, share) for share in (0.8, 0.7, 0.6, 0.5, 0.3)]
    n_spanning = {time: ((spans["min"] < time) & (spans["max"] >= time)).sum() for time in times}
    most = max(n_spanning.values())
    if most < 2:
        raise NotApplicable(f"Hardly any user of {data.name} returns later, so it cannot be split in time.")
    enough = min(_ENOUGH_TEST_USERS, most)
    return next(time for time in times if n_spanning[time] >= enough)


def text_folds(
    data: Dataset, cutoff: str = "", n_folds: int = 5, candidates: str = "fold", protocol: str = "paper"
) -> Folds:
    """The second paper's `rolling_folds`: on users with ten or more rows, if they hold most of the log.

    protocol: hep-th and citeulike have five fixed folds. "paper" takes the first `n_folds` of them, and
        "standard" the last. On other data, or with a `cutoff`, the two are the same.

    >>> import tarslib as tl
    >>> [fold.name for fold in text_folds(tl.load("hep-th"), n_folds=2, protocol="standard")]
    ['2002-05-01', '2002-11-01']
    """
    check_choice("protocol", protocol, PROTOCOLS)
    check_number("n_folds", n_folds, 1, whole=True)
    sizes = data.interactions["user"].value_counts()
    if sizes[sizes >= _MIN_LIBRARY].sum() > len(data) / 2:
        data = data.keep_active_users(_MIN_LIBRARY)
    if not cutoff and data.name in _TEXT_CUTOFFS:
        cutoff = _TEXT_CUTOFFS[data.name]
        if protocol == "standard" and n_folds < _N_PAPER_FOLDS:
            return Folds(rolling_folds(data, cutoff, _N_PAPER_FOLDS, candidates)[-n_folds:])
    return rolling_folds(data, cutoff, n_folds, candidates)


def rolling_folds(
    data: Dataset,
    cutoff: str = "",
    n_folds: int = 5,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    *,
    max_days: float = math.inf,
) -> Folds:
    """Successive folds that fit the log: six months each if there is room, or else equal shares of it.

    Without a `cutoff` they cover at most the last two fifths of the rows. Gaps can make them fewer.
    On movielens-pooled they always share out the rest of the log, by default from 2005-03-31.
    No window is longer than `max_days`.

    >>> import tarslib as tl
    >>> [fold.name for fold in rolling_folds(tl.load("groceries"), "2017-11-01", n_folds=2)]
    ['2017-11-01', '2017-12-01']
    """
    check_number("n_folds", n_folds, 1, whole=True)
    start = _first_cutoff(data, cutoff, n_folds)
    if cutoff:
        splits.cutoff(data, start, candidates=candidates)  # a bad request must fail, and not be skipped
    for count in range(n_folds, 0, -1):
        step = _step(data, start, count, max_days)
        try:
            return splits.rolling(
                data, start, n_folds=count, candidates=candidates, min_rating=min_rating, **step
            )
        except ValueError as error:
            reason = str(error)
    raise NotApplicable(f"{data.name} cannot be split into rolling folds. {reason}")


def _first_cutoff(data: Dataset, cutoff: str, n_folds: int) -> pd.Timestamp:
    if cutoff:
        return as_time(cutoff, "cutoff")
    if data.name == _POOLED:
        return as_time(_POOLED_START)
    room_for_all = data.end.floor("D") - pd.DateOffset(months=6 * n_folds)
    return max(_time_after(data, 0.6), room_for_all)


def _step(data: Dataset, start: pd.Timestamp, n_folds: int, max_days: float) -> dict[str, Any]:
    """The length of a test window, as an argument of `splits.rolling`."""
    days = (data.end - start) / DAY / n_folds
    if days > max_days:
        return {"days": max_days}
    months = round(days / DAYS_IN["month"])
    if months >= 6:  # rounded, because the last of the papers' windows is a little short
        return {"months": months if data.name == _POOLED else 6}
    return {"days": math.floor(days) if days >= 3 else days}


def _three_of_five_stars(data: Dataset, now: pd.Timestamp) -> float | None:
    return 3 if has_five_stars(data.before(now)) else None


def _time_after(data: Dataset, share: float) -> pd.Timestamp:
    """The time that `share` of the rows are before, as a whole day where the log is long enough for that."""
    time = data.interactions["time"].quantile(share)
    is_long = time - data.start > 7 * DAY
    return time.floor("D" if is_long else "s")
