"""Validation windows: a fold's protocol, played again inside its training rows."""

from itertools import pairwise
from typing import Any

import pandas as pd

from tarslib.core.checks import NotApplicable, check_number
from tarslib.core.ids import among
from tarslib.core.times import DAY, show_time
from tarslib.data.dataset import Dataset
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.prepared import PreparedFold
from tarslib.splits import cutoff

_SHARE_OF_SPAN = 1 / 3
# Where the ideal windows hold nothing to judge, they start at these quantiles of the rows' times instead.
_FALLBACK_STARTS = [0.8, 0.65, 0.5, 0.25]


def validation_windows(
    train: Dataset, now: pd.Timestamp, days: float, n_windows: int, metric: Metric, **protocol: Any
) -> list[PreparedFold]:
    """Successive windows of `days` that end at `now`, shortened so that enough is left to train on.

    Together they take at most a third of the training span, and half of the rows.
    """
    check_number("n_windows", n_windows, 1, whole=True)
    train = train.before(now)
    # Items without a training row are left out: the future may be all that put them in the catalogue.
    train = train.subset(slice(None), items=train.items[among(train.items.index, train.interactions["item"])])
    times = train.interactions["time"]
    reach = min(days * n_windows, (now - train.start) / DAY * _SHARE_OF_SPAN) * DAY
    ideal = max((now - reach).ceil("s"), times.quantile(0.5, interpolation="higher"))
    for start in [ideal, *times.quantile(_FALLBACK_STARTS, interpolation="higher")]:
        edges = [start + (now - start) * step / n_windows for step in range(n_windows)]
        spans = [span for span in pairwise([*edges, now]) if _has_returning_users(train, *span, protocol)]
        windows = [PreparedFold(cutoff(train, *span, **protocol)[0]) for span in spans]
        if windows := [window for window in windows if len(metric.rows(window))]:
            return windows
    raise NotApplicable(
        f"The {len(train):,} rows before {show_time(now)} leave no window to validate {metric.name} on: "
        "no user comes back with a row to judge."
    )


def _has_returning_users(
    train: Dataset, start: pd.Timestamp, end: pd.Timestamp, protocol: dict[str, Any]
) -> bool:
    users, times = train.interactions["user"], train.interactions["time"]
    counts = users[times < start].value_counts().reindex(users[(times >= start) & (times < end)].unique())
    return bool((counts >= protocol.get("min_train_interactions", 1)).any())
