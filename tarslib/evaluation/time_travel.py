"""The time-travel check: change the future, and see whether predictions from the past move."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tarslib import splits
from tarslib.core.checks import check_number
from tarslib.core.display import table_html
from tarslib.core.ids import among
from tarslib.core.progress import progress
from tarslib.core.times import Moment, as_time, show_time
from tarslib.data.dataset import Dataset
from tarslib.evaluation.copies import fresh_copy
from tarslib.evaluation.futures import other_futures
from tarslib.evaluation.predictions import labelled, moves
from tarslib.models.adapter import as_recommender, check_model

Pipeline = Callable[[Dataset], Any]

_MAX_USERS, _MAX_ITEMS = 200, 2000


class TimeTravelCheck:
    """What `check_time_travel` found. It is true if it `passed`, and `caught_by` names the changes that told.

    >>> import tarslib as tl
    >>> check = tl.check_time_travel(tl.models.Popularity(), tl.load("movielens-sample"), "2009-01-01")
    >>> check.passed, check.caught_by
    (True, [])
    """

    def __init__(self, table: pd.DataFrame, cutoff: pd.Timestamp) -> None:
        self._table, self.cutoff = table, cutoff
        self.caught_by: list[str] = table.index[table["moved"] > 0].tolist()
        self.passed = not self.caught_by

    def table(self) -> pd.DataFrame:
        """For each change: how many predictions were compared, how many moved, and the largest move."""
        return self._table.copy()

    def __bool__(self) -> bool:
        return self.passed

    def _title(self) -> str:
        found = "passed: no prediction depends" if self.passed else "FAILED: predictions depend"
        return f"Time-travel check {found} on these changes from {show_time(self.cutoff)} on"

    def __repr__(self) -> str:
        return f"{self._title()}\n{self._table.to_string()}"

    def _repr_html_(self) -> str:
        return table_html(
            self._title(), self._table.assign(largest=self._table["largest"].map("{:.2g}".format))
        )


def check_time_travel(
    pipeline: Pipeline | Any, data: Dataset, cutoff: Moment, *, seed: int = 0, tolerance: float = 1e-6
) -> TimeTravelCheck:
    """Run `pipeline` on the data and on versions with another future. Its predictions must not move.

    pipeline: a function from a whole Dataset to predictions, with its filters, split and tuning inside;
        or a model, which is then fitted through `splits.cutoff`. The function may return
        - rows of user, item, perhaps time, and `score` or one other column of numbers; a DataFrame of users
          by items; or a Series or dict by item. These are matched by their labels, and those of items with
          no row before `cutoff` are ignored;
        - an array, for the same earlier users and items whatever the data.
    tolerance: the move that counts as rounding, as a share of the largest prediction.

    >>> import tarslib as tl
    >>> def mean_of_everything(data):
    ...     return data.interactions.groupby("item")["rating"].mean()
    >>> tl.check_time_travel(mean_of_everything, tl.load("movielens-sample"), "2009-01-01").passed
    False
    """
    if not isinstance(data, Dataset):
        raise ValueError(
            f"data must be a whole Dataset, not {type(data).__name__}: the check changes its future."
        )
    check_number("tolerance", tolerance, 0)
    check_number("seed", seed, 0, whole=True)
    now = as_time(cutoff, "cutoff")
    past = data.before(now).interactions
    if not 0 < len(past) < len(data):
        raise ValueError(f"The check needs rows on both sides of the cutoff {show_time(now)}.")
    if hasattr(pipeline, "fit") or not callable(pipeline):
        pipeline = _through_cutoff(pipeline, past, now)
    unseen = data.items.index[~among(data.items.index, past["item"])]

    def run(version: Dataset, change: str) -> pd.Series | np.ndarray:
        try:
            # A copy, in case the pipeline writes into its tables.
            return labelled(pipeline(version.subset(slice(None), items=version.items.copy())), unseen)
        except Exception as error:
            error.add_note(f"In the time-travel check, at the step: {change}.")
            raise

    expected = run(data, "the data as it is")
    if not np.isfinite(expected).any():
        raise ValueError("The pipeline gave no prediction for an item from before the cutoff.")
    if moves(expected, run(data, "the data as it is"), tolerance)["moved"]:
        raise ValueError("The pipeline gives other predictions on a second run of the same data. Seed it.")
    if _ignores_its_data(pipeline):
        raise ValueError(
            "The pipeline does not read the Dataset that it is given, so no change could move it."
        )
    futures = progress(other_futures(data, now, np.random.default_rng(seed)), "Changing the future")
    found = {change: moves(expected, run(version, change), tolerance) for change, version in futures}
    table = pd.DataFrame.from_dict(found, orient="index").rename_axis("change")
    if not table["moved"].any() and not table["compared"].all():
        raise ValueError(
            f"After the step '{table['compared'].idxmin()}' no prediction was left to compare. "
            "Let the pipeline score fixed users and items."
        )
    return TimeTravelCheck(table, now)


def _through_cutoff(model: Any, past: pd.DataFrame, now: pd.Timestamp) -> Pipeline:
    check_model(model)
    users, items = (
        pd.Index(past[kind].drop_duplicates().sample(frac=1, random_state=0).head(most))
        for kind, most in (("user", _MAX_USERS), ("item", _MAX_ITEMS))
    )

    def pipeline(data: Dataset) -> np.ndarray:
        [fold] = splits.cutoff(data, now)
        return as_recommender(fresh_copy(model)).fit(fold.train, fold.now).score_items(users, items, now)

    return pipeline


def _ignores_its_data(pipeline: Pipeline) -> bool:
    """Whether it runs on no Dataset at all, as one does that reads a notebook's `data` by mistake."""
    try:
        pipeline(None)  # type: ignore[arg-type]
    except Exception:
        return False
    return True
