"""Next-event folds that fit any log. They judge a sample of the events, so that a large log stays quick."""

import copy
from itertools import pairwise
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from tarslib import splits
from tarslib.core.cache import fingerprint
from tarslib.core.checks import NotApplicable, check_number, check_seed
from tarslib.core.times import DAY, as_time
from tarslib.data import Dataset
from tarslib.splits import Fold, Folds
from tarslib.splits.events import EventFold

MOST_EVENTS = 3_000


def event_folds(
    data: Dataset, cutoff: str = "", n_folds: int = 3, seed: int = 0, test_share: float = 0.3
) -> Folds:
    """Successive next-event folds with about as many test rows each. Each judges at most 3,000 events.

    They start at `cutoff`, or else cover the last `test_share` of the rows. Tied times can make them fewer.

    >>> import tarslib as tl
    >>> [fold.name for fold in event_folds(tl.load("groceries"), "2017-11-01", n_folds=2)]
    ['2017-11-01', '2017-12-02']
    """
    check_number("n_folds", n_folds, 1, whole=True)
    check_seed(seed)
    times = data.interactions["time"]
    if cutoff:
        start = as_time(cutoff, "cutoff")
        splits.next_event(data, start)  # a bad request must fail, and not be skipped
    elif times.nunique() < 2:
        raise NotApplicable(f"All the rows of {data.name} have the same time, so it cannot be split in time.")
    else:
        start = times.quantile(1 - test_share, interpolation="higher")
        start = max(start, times[times > data.start].min())

    shares = np.arange(n_folds) / n_folds
    edges = times[times >= start].quantile(shares, interpolation="lower")
    whole_days = edges.dt.floor("D")
    if data.end - start > 7 * n_folds * DAY and whole_days.min() > data.start:
        edges = whole_days
    if cutoff:
        edges = edges.mask(edges <= edges.iloc[0], start)

    folds: list[Fold] = []
    for now, end in pairwise([*edges.unique(), data.end]):
        repeats = folds[0].repeats if folds else None
        [fold] = splits.next_event(data, now, end, repeats=repeats)
        folds.append(fold)
    return sampled(Folds(folds), seed, repeats=folds[0].repeats)


def sampled(folds: Folds, seed: int, *, repeats: bool) -> Folds:
    """These next-event folds under this rule on repeats, each with a sample of its events."""
    return with_targets([SampledFold(fold, seed, repeats) for fold in folds])


def with_targets(folds: list[SampledFold]) -> Folds:
    """The folds that have something to find."""
    kept = [fold for fold in folds if len(fold.targets)]
    if not kept:
        raise NotApplicable("The test rows hold no first-time item that a list could be judged on.")
    return Folds(kept)


class SampledFold(EventFold):
    """A next-event fold with lists at only some events. Models still get all of a user's earlier rows."""

    def __init__(self, fold: Fold, seed: int, repeats: bool) -> None:
        options: dict[str, Any] = fold.options | {"repeats": repeats}
        super().__init__(fold.train, fold.test, fold.now, fold.end, name=fold.name, **options)
        targets = super().targets
        events = targets[["user", "time"]].drop_duplicates()
        self._targets = targets.merge(even_sample(events, MOST_EVENTS, seed))

    @property
    def targets(self) -> pd.DataFrame:
        """The targets at the sampled events."""
        return self._targets.copy()

    def without_targets(self, is_dropped: np.ndarray) -> Self:
        """This fold with fewer targets."""
        other = copy.copy(self)
        other._targets = self._targets[~is_dropped].reset_index(drop=True)
        return other

    def fingerprint(self) -> str:
        """A digest of the fold and of its sample."""
        return joblib.hash([super().fingerprint(), fingerprint(self._targets)])

    def summary(self) -> dict[str, object]:
        """The fold's sizes, and how many of its events get a list."""
        n_judged = len(self._targets.drop_duplicates(["user", "time"]))
        return super().summary() | {"events judged": n_judged}


def even_sample(events: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """At most `size` random events, in their order. Users take turns, since each counts once in a mean."""
    shuffled = events.sample(frac=1, random_state=seed)
    turn = shuffled.groupby("user").cumcount()
    return shuffled.loc[turn.nsmallest(size).index].sort_index()


class Events:
    """Some rows as events, by user and then by time. So the event before number e is e - 1.

    table: each event's user and time, and `n_earlier`, the number of that user's events before it.
    matrix: events by `items`. The items of an event share a weight of 1. Other items have no column.
    """

    def __init__(self, rows: pd.DataFrame, items: pd.Index) -> None:
        rows = rows.drop_duplicates(["user", "time", "item"])
        # Not sorted by id, since 7 and "7" sort differently. Each user's rows are in order of time already.
        user, _ = pd.factorize(rows["user"])
        rows = rows.take(np.argsort(user, kind="stable"))
        is_first_row = ~rows.duplicated(["user", "time"]).to_numpy()
        self.table = rows.loc[is_first_row, ["user", "time"]].reset_index(drop=True)
        self.table["n_earlier"] = self.table.groupby("user").cumcount()

        event = is_first_row.cumsum() - 1
        weight = 1 / np.bincount(event)[event]
        item = items.get_indexer(rows["item"])
        kept = item >= 0
        shape = (len(self.table), len(items))
        self.matrix = sparse.csr_array((weight[kept], (event[kept], item[kept])), shape=shape)

    def recent_items(self, events: pd.DataFrame, weights: np.ndarray) -> sparse.csr_array:
        """For these rows of `table`: the event before times `weights[0]`, the one before that, and so on."""
        row, steps_back = np.nonzero(np.arange(len(weights)) < events[["n_earlier"]].to_numpy())
        earlier = events.index.to_numpy()[row] - steps_back - 1
        shape = (len(events), len(self.table))
        return sparse.csr_array((weights[steps_back], (row, earlier)), shape=shape) @ self.matrix
