"""Groups of test rows, for `Results.breakdown`."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice, check_number
from tarslib.core.ids import among
from tarslib.core.times import DAY, DAYS_IN, show_days
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.outcome import PreparedFold
from tarslib.splits.fold import Fold

type GroupOf = Callable[[Fold, pd.DataFrame], np.ndarray]

# Each group of gaps, and the number of days from which it starts.
_GAPS = {
    "under a minute": 0,
    "a minute to an hour": DAYS_IN["minute"],
    "an hour to a day": DAYS_IN["hour"],
    "a day to a week": 1,
    "a week to 30 days": 7,
    "30 days or more": 30,
}


def grouping(by: str, folds: list[PreparedFold], n_groups: int) -> tuple[list[str], GroupOf]:
    """The groups' labels, which all folds share, and a function from a fold's rows to their groups."""
    check_choice("breakdown", by, ("time", "activity", "seen", "repeats", "returning", "gap"))
    check_number("n_groups", n_groups, 1, whole=True)
    if by == "seen":
        return ["seen", "unseen"], _is_unseen
    if by == "repeats":
        return ["first time", "repeat"], lambda fold, rows: fold.is_repeat(rows)
    if by == "returning":
        return ["returning users", "new users"], _is_new_user
    if by == "gap":
        return ["first event", *_GAPS], _gap_group
    if by == "time":
        return _by_time([prepared.fold for prepared in folds], n_groups)
    return _by_activity(folds, n_groups)


def members(prepared: PreparedFold, metric: Metric, group_of: GroupOf, n_groups: int) -> np.ndarray:
    """Groups by the metric's rows: True where a row counts in a group.

    Where repeats count, a target belongs to every group in which its user took it. Otherwise the first
    stretch of a window would get all the regular purchases, and the later ones would look far worse.
    """
    fold = prepared.fold
    rows = metric.rows(prepared)
    is_member = np.zeros((n_groups, len(rows)), bool)
    positions = np.arange(len(rows))
    if fold.repeats and not metric.is_error:
        key = [*fold.list_columns, "item"]
        targets = pd.MultiIndex.from_frame(rows[key])
        rows = fold.relevant_rows
        positions = targets.get_indexer(pd.MultiIndex.from_frame(rows[key]))
    is_member[group_of(fold, rows).astype(int), positions] = True
    return is_member


def _by_time(folds: list[Fold], n_groups: int) -> tuple[list[str], GroupOf]:
    """Equal stretches of the test window."""
    if any(fold.leaks for fold in folds):
        raise NotApplicable("A split that leaks has no cutoff, so there is no time since the cutoff.")
    longest_window = max((fold.end or fold.test.end) - fold.now for fold in folds) / DAY
    edges = np.linspace(0, longest_window, n_groups + 1)
    _, unit = show_days(longest_window / n_groups).split()
    days_in_unit = DAYS_IN[unit.removesuffix("s")]
    labels = [f"{low:.3g} to {high:.3g} {unit}" for low, high in pairwise(edges / days_in_unit)]

    def group_of(fold: Fold, rows: pd.DataFrame) -> np.ndarray:
        return np.digitize((rows["time"] - fold.now) / DAY, edges[1:-1])

    return labels, group_of


def _by_activity(folds: list[PreparedFold], n_groups: int) -> tuple[list[str], GroupOf]:
    """Users by their number of training rows, in groups of about one size."""
    counts = np.concatenate([_n_training_rows(prepared.fold, prepared.users) for prepared in folds])
    levels = np.arange(1, n_groups + 1) / n_groups
    highs = np.unique(np.quantile(counts, levels, method="inverted_cdf"))
    lows = [counts.min(), *(highs[:-1] + 1)]
    labels = [f"{low:,} to {high:,} rows" for low, high in zip(lows, highs, strict=True)]

    def group_of(fold: Fold, rows: pd.DataFrame) -> np.ndarray:
        return np.searchsorted(highs, _n_training_rows(fold, rows["user"]))

    return labels, group_of


def _n_training_rows(fold: Fold, users: pd.Index | pd.Series) -> np.ndarray:
    return fold.train.interactions["user"].value_counts().reindex(users, fill_value=0).to_numpy()


def _is_unseen(fold: Fold, rows: pd.DataFrame) -> np.ndarray:
    return ~among(rows["item"], fold.train.interactions["item"])


def _is_new_user(fold: Fold, rows: pd.DataFrame) -> np.ndarray:
    return ~among(rows["user"], fold.train.interactions["user"])


def _gap_group(fold: Fold, rows: pd.DataFrame) -> np.ndarray:
    """By the time since the last event of the user that their list could follow. 0 where there is none."""
    if fold.leaks:
        raise NotApplicable("In a split that leaks, a user's last training row may come after the test row.")
    parts = [fold.train, fold.test] if fold.by_event else [fold.train]
    events = pd.concat(part.interactions[["user", "time"]] for part in parts).drop_duplicates()
    events["last"] = events["time"]
    matched = pd.merge_asof(rows[["user", "time"]], events, on="time", by="user", allow_exact_matches=False)
    days = ((matched["time"] - matched["last"]) / DAY).to_numpy()
    return np.where(np.isnan(days), 0, np.digitize(days, list(_GAPS.values())))
