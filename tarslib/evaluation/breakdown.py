"""Groups of test rows: by time since the cutoff, by the user's activity, and by seen and unseen items."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice, check_number
from tarslib.core.ids import among
from tarslib.core.times import DAY, DAYS_IN, show_days
from tarslib.evaluation.prepared import PreparedFold
from tarslib.splits.fold import Fold

GroupOf = Callable[[Fold, pd.DataFrame], np.ndarray]


def grouping(by: str, folds: list[PreparedFold], n_groups: int) -> tuple[list[str], GroupOf]:
    """The groups' labels, which all folds share, and a function from a fold's rows to their groups."""
    check_choice("breakdown", by, ("time", "activity", "seen"))
    check_number("n_groups", n_groups, 1, whole=True)
    if by == "seen":
        return ["seen", "unseen"], _is_unseen
    return _by_time(folds, n_groups) if by == "time" else _by_activity(folds, n_groups)


def _by_time(folds: list[PreparedFold], n_groups: int) -> tuple[list[str], GroupOf]:
    """Equal stretches of the test window."""
    if any(prepared.fold.leaks for prepared in folds):
        raise NotApplicable("A split that leaks has no cutoff, so there is no time since the cutoff.")
    span = max(((each.fold.end or each.fold.test.end) - each.fold.now) / DAY for each in folds)
    edges = np.linspace(0, span, n_groups + 1)
    unit = show_days(span / n_groups).split()[1]
    labels = [f"{low:.3g} to {high:.3g} {unit}" for low, high in pairwise(edges / DAYS_IN[unit[:-1]])]
    return labels, lambda fold, rows: np.digitize((rows["time"] - fold.now) / DAY, edges[1:-1])


def _by_activity(folds: list[PreparedFold], n_groups: int) -> tuple[list[str], GroupOf]:
    """Users by their number of training rows, in groups of about one size."""
    counts = np.concatenate([_activity(each.fold, each.users) for each in folds])
    highs = np.unique(np.quantile(counts, np.arange(1, n_groups + 1) / n_groups, method="inverted_cdf"))
    lows = [counts.min(), *(highs[:-1] + 1)]
    labels = [f"{low:,} to {high:,} rows" for low, high in zip(lows, highs, strict=True)]
    return labels, lambda fold, rows: np.searchsorted(highs, _activity(fold, rows["user"]))


def _activity(fold: Fold, users: pd.Index | pd.Series) -> np.ndarray:
    return fold.train.interactions["user"].value_counts().reindex(users).to_numpy()


def _is_unseen(fold: Fold, rows: pd.DataFrame) -> np.ndarray:
    return ~among(rows["item"], fold.train.interactions["item"])
