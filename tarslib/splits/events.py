"""The next event: fit once, and then ask for a list each time that a user comes back."""

import numpy as np
import pandas as pd

from tarslib.core.ids import among
from tarslib.core.times import Moment, show_time
from tarslib.data.dataset import Dataset
from tarslib.splits.fold import Fold, Folds, repeats_training, rows_around


class EventFold(Fold):
    """A fold with a list for each event, which is all the test rows of one user at one instant.

    The list is made at the event's time, from the fitted model and that user's strictly earlier rows.
    """

    by_event = True
    _FEWEST_TRAINING_ROWS = 0

    @property
    def candidate_items(self) -> pd.Index:
        """The items that are a candidate at some event, in text order. `candidate_from` says from when."""
        items = super().candidate_items
        if self.candidates != "catalogue":
            return items
        is_seen = among(items, self.train.interactions["item"])
        return items[is_seen | self._released(items).notna()]

    @property
    def candidate_from(self) -> pd.Series:
        """For each candidate, the time from which it is offered: `now`, or a later release."""
        times = super().candidate_from
        if self.candidates != "catalogue":
            return times
        released = self._released(times.index)
        is_unseen = ~among(times.index, self.train.interactions["item"])
        return times.mask(is_unseen & (released > self.now), released)

    def is_repeat(self, rows: pd.DataFrame) -> np.ndarray:
        """Which of these test rows are on an item that the user had before their event."""
        pair = ["user", "item"]
        first_times = self.test.interactions.drop_duplicates(pair)[[*pair, "time"]]
        first_time = rows[pair].merge(first_times, how="left")["time"]
        is_later = rows["time"].array > first_time.array
        return is_later | repeats_training(rows, self.train)

    def summary(self) -> dict[str, object]:
        """Sizes, protocol and what was left out, with the numbers of events and of new users."""
        n_events = len(self.test.interactions.drop_duplicates(["user", "time"]))
        n_new_users = int((~among(self.test.users, self.train.users)).sum())
        return super().summary() | {"events": n_events, "new users": n_new_users}

    def _released(self, items: pd.Index) -> pd.Series:
        if "released" not in self.train.items:
            return pd.Series(pd.NaT, items, dtype="datetime64[ns, UTC]")
        return self.train.items["released"].reindex(items)


def next_event(
    data: Dataset,
    cutoff: Moment,
    end: Moment | None = None,
    *,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 0,
    repeats: bool | None = None,
) -> Folds:
    """One fold: fit on `time < cutoff`, then rank at each event up to `end` (Gusak et al., RecSys 2025).

    An event is all the rows of one user at one instant: a click, a rating or a basket. The model gets that
    user's strictly earlier rows, and nothing that anyone else did after the cutoff. The candidates are the
    training items and those known to be released by then. Users who are new since the cutoff are included,
    unless `min_train_interactions` is 1 or more. A metric is averaged over a user's events, then over users.

    ::

        ann   ==========|--?---?--?
        bo        ======|?------?
        cy              |    ?-?

    >>> import tarslib as tl
    >>> [fold] = tl.splits.next_event(tl.load("movielens-sample"), "2016-06-01")
    >>> fold.summary()["events"], fold.summary()["new users"]
    (3074, 14)
    """
    train, test, now = rows_around(data, cutoff, end)
    options = (candidates, min_rating, min_train_interactions)
    return Folds(EventFold(train, test, now, end, *options, show_time(now), repeats))
