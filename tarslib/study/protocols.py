"""Each paper's protocol, fitted to whatever data a notebook is given."""

import pandas as pd

from tarslib import splits
from tarslib.core.checks import NotApplicable, check_number
from tarslib.core.times import DAY, DAYS_IN, as_time
from tarslib.data import Dataset
from tarslib.splits import Folds

RATING_CUTOFFS = {"ml-1m": "2001-06-15", "movielens-sample": "2009-01-01"}
TEXT_CUTOFFS = {"hep-th": "2000-11-01", "citeulike": "2005-09-30"}
_ENOUGH_TEST_USERS = 20
_MIN_LIBRARY = 10


def rating_folds(data: Dataset, cutoff: str = "", seed: int = 0) -> Folds:
    """The first paper's five samples. Without a `cutoff`, a data set's standard one or `default_cutoff`.

    Ratings from 3 up are relevant on a five-star scale, and from the training median up on any other.

    >>> import tarslib as tl
    >>> rating_folds(tl.load("movielens-sample"))[0].now.year
    2009
    """
    now = as_time(cutoff, "cutoff") if cutoff else default_cutoff(data)
    has_five_stars = data.has_ratings and data.before(now).interactions["rating"].max() == 5
    return splits.campos(data, seed, cutoff=now, min_rating=3 if has_five_stars else None)


def default_cutoff(data: Dataset) -> pd.Timestamp:
    """The moment that leaves a fifth of the rows after it, or an earlier one if too few users span it.

    >>> import tarslib as tl
    >>> str(default_cutoff(tl.load("synthetic-library")).time())
    '00:00:00'
    """
    if data.name in RATING_CUTOFFS:
        return as_time(RATING_CUTOFFS[data.name])
    spans = data.interactions.groupby("user")["time"].agg(["min", "max"])
    options = [_rounded(data, share) for share in (0.8, 0.7, 0.6, 0.5, 0.3)]
    n_spanning = [((spans["min"] < time) & (spans["max"] >= time)).sum() for time in options]
    if max(n_spanning) < 2:
        raise NotApplicable(f"Hardly any user of {data.name} returns later, so it cannot be split in time.")
    enough = min(_ENOUGH_TEST_USERS, max(n_spanning))
    return next(time for time, n in zip(options, n_spanning, strict=True) if n >= enough)


def text_folds(data: Dataset, cutoff: str = "", n_folds: int = 5, candidates: str = "fold") -> Folds:
    """The second paper's `rolling_folds`: on users with ten or more rows, if they hold most of the log.

    >>> import tarslib as tl
    >>> text_folds(tl.load("synthetic-library"))[0].candidates
    'fold'
    """
    sizes = data.interactions["user"].value_counts()
    if sizes[sizes >= _MIN_LIBRARY].sum() > len(data) / 2:
        data = data.keep_active_users(_MIN_LIBRARY)
    return rolling_folds(data, cutoff or TEXT_CUTOFFS.get(data.name, ""), n_folds, candidates)


def rolling_folds(data: Dataset, cutoff: str = "", n_folds: int = 5, candidates: str = "catalogue") -> Folds:
    """Successive folds that fit the log: six months each if there is room, or else equal shares of it.

    Without a `cutoff` they cover at most the last two fifths of the rows. Gaps can make them fewer.

    >>> import tarslib as tl
    >>> len(rolling_folds(tl.load("synthetic-library"), n_folds=3))
    3
    """
    check_number("n_folds", n_folds, 1, whole=True)
    if cutoff:
        start = as_time(cutoff, "cutoff")
        splits.cutoff(data, start, candidates=candidates)  # a bad request fails, and is not skipped
    else:
        start = max(_rounded(data, 0.6), data.end.floor("D") - pd.DateOffset(months=6 * n_folds))
    for count in range(n_folds, 0, -1):
        days = (data.end - start) / DAY / count
        # The last of the papers' windows may be a little short.
        step = {"months": 6} if days > 5.5 * DAYS_IN["month"] else {"days": days // 1 if days >= 3 else days}
        try:
            return splits.rolling(data, start, n_folds=count, candidates=candidates, **step)  # type: ignore[arg-type]
        except ValueError as error:
            reason = str(error)
    raise NotApplicable(f"{data.name} cannot be split into rolling folds. {reason}")


def _rounded(data: Dataset, share: float) -> pd.Timestamp:
    """The time that `share` of the rows are before, as a whole day where the log is long enough for that."""
    time = data.interactions["time"].quantile(share)
    return time.floor("D" if time - data.start > 7 * DAY else "s")
