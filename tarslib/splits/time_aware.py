"""Splits at a moment in time: nothing in training is as late as anything in the test set."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number, check_positive, check_seed
from tarslib.core.ids import encode
from tarslib.core.times import Moment, as_time, show_time
from tarslib.data.dataset import Dataset, check_dataset
from tarslib.splits.fold import Fold, Folds, rows_around
from tarslib.splits.relevance import has_five_stars

_CAMPOS_GROUPS = 5
_CAMPOS_MIN_RATING = 3.0


def cutoff(
    data: Dataset,
    cutoff: Moment,
    end: Moment | None = None,
    *,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 1,
    repeats: bool | None = None,
) -> Folds:
    """One fold: train on `time < cutoff`, test on `cutoff <= time < end`.

    ::

        ==========|------|......
          train  cutoff  end

    >>> import tarslib as tl
    >>> [fold] = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> len(fold.test)
    3695
    """
    return _folds_of([(data, cutoff, end, None)], candidates, min_rating, min_train_interactions, repeats)


def rolling(
    data: Dataset,
    start: Moment,
    months: int | None = None,
    n_folds: int = 5,
    *,
    days: float | None = None,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 1,
    repeats: bool | None = None,
) -> Folds:
    """Successive cutoffs, each tested up to the next: `months` (six by default) or `days` apart.

    ::

        ======|---|.......
        ==========|---|...
        ==============|---|

    >>> import tarslib as tl
    >>> folds = tl.splits.rolling(tl.load("movielens-sample"), "2009-01-01", months=12, n_folds=3)
    >>> [fold.now.year for fold in folds]
    [2009, 2010, 2011]
    """
    check_number("n_folds", n_folds, 1, whole=True)
    first = as_time(start, "start")
    if days is None:
        months = 6 if months is None else months
        check_number("months", months, 1, whole=True)
        edges = (first + pd.DateOffset(months=months * step) for step in range(n_folds + 1))
    elif months is None:
        check_positive("days", days)
        edges = (first + pd.Timedelta(days=days * step) for step in range(n_folds + 1))
    else:
        raise ValueError("Give the step in months or in days, not both.")
    windows = ((data, now, end, None) for now, end in pairwise(edges))
    return _folds_of(windows, candidates, min_rating, min_train_interactions, repeats)


def campos(
    data: Dataset,
    seed: int = 0,
    *,
    cutoff: Moment = "2001-06-15",
    end: Moment | None = None,
    n_users: int = 500,
    candidates: str = "test",
    min_rating: float | Literal["auto"] | None = "auto",
    min_train_interactions: int = 1,
    repeats: bool | None = None,
) -> Folds:
    """The protocol of Campos, Díez and Cantador: five overlapping samples of users, and one cutoff.

    The `n_users` with the longest span from first to last row (all, if there are fewer) are dealt into five
    groups, and each sample leaves one group out. That choice looks past the cutoff: it is hindsight.

    With min_rating="auto", ratings from 3 up are relevant if the training rows have a five-star scale.
    On any other scale, and with None, the default of `Fold` applies.

    ::

        groups 2 3 4 5   ==========|------
        groups 1 3 4 5   ==========|------   and so on

    >>> import tarslib as tl
    >>> folds = tl.splits.campos(tl.load("movielens-sample"), cutoff="2009-01-01")
    >>> len(folds), folds[0].candidates, folds[0].min_rating
    (5, 'test', 3.0)
    """
    check_dataset(data, "A split")
    check_seed(seed)
    check_number("n_users", n_users, _CAMPOS_GROUPS, whole=True)
    if min_rating == "auto":
        is_five_stars = has_five_stars(data.before(as_time(cutoff, "cutoff")))
        min_rating = _CAMPOS_MIN_RATING if is_five_stars else None
    user_of_row, users = encode(data.interactions["user"])
    times = data.interactions["time"].groupby(user_of_row)
    spans = times.max() - times.min()
    chosen = spans.sort_values(ascending=False, kind="stable").index[:n_users]
    shuffled = np.random.default_rng(seed).permutation(np.sort(chosen))
    group = np.full(len(users), -1)
    group[shuffled] = np.arange(len(chosen)) % _CAMPOS_GROUPS
    hindsight = f"the {len(chosen):,} users with the longest span over their whole history"
    windows = []
    for omitted in range(_CAMPOS_GROUPS):
        in_sample = (group >= 0) & (group != omitted)
        sample = data.subset(in_sample[user_of_row], hindsight=hindsight)
        windows.append((sample, cutoff, end, f"sample {omitted + 1}"))
    return _folds_of(windows, candidates, min_rating, min_train_interactions, repeats)


def _folds_of(
    windows: Iterable[tuple[Dataset, Moment, Moment | None, str | None]],
    candidates: str,
    min_rating: float | None,
    min_train_interactions: int,
    repeats: bool | None,
) -> Folds:
    """A fold for each data, cutoff, end and name. The first fold settles whether repeats count in all."""
    folds = []
    for data, cutoff, end, name in windows:
        train, test, now = rows_around(data, cutoff, end)
        options = (candidates, min_rating, min_train_interactions)
        folds.append(Fold(train, test, now, end, *options, name or show_time(now), repeats))
        repeats = folds[0].repeats
    return Folds(folds)
