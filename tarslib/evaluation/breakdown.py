"""Groups of test rows: by time since the cutoff, by the user's activity, and by seen and unseen items."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice, check_number
from tarslib.core.ids import among
from tarslib.core.times import DAY, DAYS_IN, show_days
from tarslib.evaluation.outcome import PreparedFold
from tarslib.splits.fold import Fold

type GroupOf = Callable[[Fold, pd.DataFrame], np.ndarray]


def grouping(by: str, folds: list[PreparedFold], n_groups: int) -> tuple[list[str], GroupOf]:
    """The groups' labels, which all folds share, and a function from a fold's rows to their groups."""
    check_choice("breakdown", by, ("time", "activity", "seen"))
    check_number("n_groups", n_groups, 1, whole=True)
    if by == "seen":
        return ["seen", "unseen"], _is_unseen
    if by == "time":
        return _by_time([prepared.fold for prepared in folds], n_groups)
    return _by_activity(folds, n_groups)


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
