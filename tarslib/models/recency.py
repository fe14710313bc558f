"""What models make of a row's age: weights that halve, and equal periods."""

import numpy as np

from tarslib.core.times import Duration, in_days, show_days
from tarslib.models.history import History

_MOST_HALVINGS = 100  # a weight never underflows, nor does a product of a few


def halved(age: np.ndarray, half_life: float, groups: np.ndarray | None = None) -> np.ndarray:
    """2^(-age / half_life), with age counted from the newest row, of all or of each group."""
    groups = np.zeros(len(age), int) if groups is None else groups
    newest = np.full(groups.max() + 1, np.inf)
    np.minimum.at(newest, groups, age)
    return halved_by((age - newest[groups]) / half_life)


def halved_by(half_lives: np.ndarray) -> np.ndarray:
    """The weight that is left after this many half-lives."""
    return np.exp2(-np.minimum(half_lives, _MOST_HALVINGS))


def periods_back(age: np.ndarray, days: float) -> np.ndarray:
    """How many periods before `now` each row's period starts: 1 for the latest, which is thus whole."""
    # Rounding keeps a row that is exactly on a boundary in the period that starts there.
    return np.ceil(np.round(age / days, 9)).clip(1)


def half_life_days(half_life: Duration, history: History, share_of_age: float) -> float:
    """A half-life in days. "auto" is a share of the rows' mean age, so that it suits any time span."""
    if half_life == "auto":
        return share_of_age * float(history.age.mean())
    return in_days(half_life, "half_life")


def show_half_life(days: float) -> str | None:
    """A half-life as its parameter would be written."""
    return show_days(days) if np.isfinite(days) else None
