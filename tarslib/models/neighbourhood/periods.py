"""Equal periods, counted back from `now` so that the latest one is whole."""

import numpy as np

from tarslib.core.times import Duration, in_days
from tarslib.models.history import History


def periods_back(history: History, length: Duration, name: str) -> np.ndarray:
    """For each training row, how many periods before `now` its own period starts: 1 for the latest."""
    if length is None:
        raise ValueError(f"{name} must be a duration such as '7 days'; got None.")
    # Rounding keeps a row that is exactly on a boundary in the period that starts there.
    return np.ceil(np.round(history.age / in_days(length, name), 9)).clip(1)
