"""The time-travel check: change the future, and see whether predictions from the past move."""

from collections.abc import Callable, Iterator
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
from tarslib.evaluation.changed_futures import DROP_ROWS, ChangedFutures
from tarslib.evaluation.fresh_start import start_afresh
from tarslib.evaluation.settings import fresh_copy
from tarslib.models.adapter import as_recommender, check_model

type Pipeline = Callable[[Dataset], Any]
# One number for each label, or a bare array where there are no labels.
type Predictions = pd.Series | np.ndarray

_MAX_USERS = 200
_MAX_ITEMS = 2000
_KEYS = ["user", "item", "time"]
_ADVICE = "Return rows of user, item and score, such as rows.assign(score=model.predict(rows))."


class TimeTravelCheck:
    """What `check_time_travel` found.

    passed: whether no prediction moved. The object itself is true or false accordingly.
    caught_by: the changes that moved a prediction.
    skipped: for each change that the pipeline could not run on, its error.

    >>> import tarslib as tl
    >>> check = tl.check_time_travel(tl.models.Popularity(), tl.load("movielens-sample"), "2009-01-01")
    >>> check.passed, check.caught_by
    (True, [])
    """

    def __init__(self, table: pd.DataFrame, cutoff: pd.Timestamp, skipped: dict[str, str]) -> None:
        self._table = table
        self.cutoff = cutoff
        self.skipped = skipped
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

    def _notes(self) -> list[str]:
        return [
            f"Not checked: {change}. The pipeline said: {error}" for change, error in self.skipped.items()
        ]

    def __repr__(self) -> str:
        return "\n".join([self._title(), self._table.to_string(), *self._notes()])

    def _repr_html_(self) -> str:
        table = self._table.assign(largest=self._table["largest"].map("{:.2g}".format))
        return table_html(self._title(), table, " ".join(self._notes()))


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
        pipeline = _through_cutoff(pipeline, data, now)
    unseen = data.items.index[~among(data.items.index, past["item"])]

    expected = _as_predictions(_run(pipeline, data, "the data as it is"), unseen)
    if not np.isfinite(expected).any():
        raise ValueError("The pipeline gave no prediction for an item from before the cutoff.")
    again = _as_predictions(_run(pipeline, data, "the data as it is"), unseen)
    if _moves(expected, again, tolerance)["moved"]:
        raise ValueError("The pipeline gives other predictions on a second run of the same data. Seed it.")
    if _ignores_its_data(pipeline):
        raise ValueError(
            "The pipeline does not read the Dataset that it is given, so no change could move it."
        )

    moves = {}
    errors = {}
    for change, versions in progress(
        ChangedFutures(data, now, seed).versions().items(), "Changing the future"
    ):
        for answer in _answers(pipeline, versions, change):
            if isinstance(answer, ValueError):
                errors[change] = answer
            else:
                moves[change] = _moves(expected, _as_predictions(answer, unseen), tolerance)
                errors.pop(change, None)
                break
    table = pd.DataFrame.from_dict(moves, orient="index", columns=["compared", "moved", "largest"])
    if not table["moved"].any():
        _check_that_it_could_fail(table, errors)
    skipped = {change: str(error) for change, error in errors.items()}
    return TimeTravelCheck(table.rename_axis("change"), now, skipped)


def _run(pipeline: Pipeline, data: Dataset, step: str) -> Any:
    try:
        # A copy, in case the pipeline writes into its tables.
        return pipeline(data.subset(slice(None), items=data.items.copy()))
    except Exception as error:
        error.add_note(f"In the time-travel check, at the step: {step}.")
        raise


def _answers(pipeline: Pipeline, versions: Iterator[Dataset], step: str) -> Iterator[Any]:
    """For each version, what the pipeline returns, or the ValueError with which it refuses that data."""
    for version in versions:
        try:
            yield _run(pipeline, version, step)
        except ValueError as error:
            yield error


def _check_that_it_could_fail(table: pd.DataFrame, errors: dict[str, ValueError]) -> None:
    # A small log may have no later row to spare. Any other change must run for the check to pass.
    for change, error in errors.items():
        if change != DROP_ROWS:
            raise error
    if not table["compared"].all():
        raise ValueError(
            f"After the step '{table['compared'].idxmin()}' no prediction was left to compare. "
            "Let the pipeline score fixed users and items."
        )


def _through_cutoff(model: Any, data: Dataset, now: pd.Timestamp) -> Pipeline:
    check_model(model)
    [fold] = splits.cutoff(data, now)
    start = start_afresh(model, fold)
    if start.leak:
        raise ValueError(f"The check cannot see what this model knew before its fit: {start.leak}.")
    past = fold.train.interactions
    users = past["user"].drop_duplicates().sample(frac=1, random_state=0).head(_MAX_USERS)
    items = past["item"].drop_duplicates().sample(frac=1, random_state=0).head(_MAX_ITEMS)

    def pipeline(version: Dataset) -> np.ndarray:
        [fold] = splits.cutoff(version, now)
        fitted = as_recommender(fresh_copy(start.model)).fit(fold.train, now)
        return fitted.score_items(pd.Index(users), pd.Index(items), now)

    return pipeline


def _ignores_its_data(pipeline: Pipeline) -> bool:
    """Whether it runs on no Dataset at all, as one does that reads a notebook's `data` by mistake."""
    try:
        pipeline(None)  # type: ignore[arg-type]
    except Exception:
        return False
    return True


def _moves(expected: Any, found: Any, tolerance: float) -> dict[str, float]:
    """How many predictions both runs have, how many of those moved, and the largest move."""
    if isinstance(expected, pd.Series):
        positions = found.index.get_indexer(expected.index)
        expected = expected.to_numpy()[positions >= 0]
        found = found.to_numpy()[positions[positions >= 0]]
    if expected.shape != found.shape:  # honest predictions for the test rows do this too
        raise ValueError(
            f"The pipeline's predictions have no labels, and their shape went from {expected.shape} to "
            f"{found.shape} with the future, so they cannot be matched. {_ADVICE}"
        )
    size = np.abs(expected).max(initial=0, where=np.isfinite(expected))
    moved = ~np.isclose(found, expected, rtol=0, atol=tolerance * size, equal_nan=True)
    distances = np.nan_to_num(np.abs(found[moved] - expected[moved]), nan=np.inf)
    return {"compared": expected.size, "moved": int(moved.sum()), "largest": distances.max(initial=0)}


def _as_predictions(returned: Any, unseen: pd.Index) -> Predictions:
    """What a pipeline returned, without the predictions for unseen items."""
    if isinstance(returned, dict):
        returned = pd.Series(returned)
    try:
        if isinstance(returned, pd.Series | pd.DataFrame):
            return _from_table(returned.to_frame() if returned.ndim == 1 else returned, unseen)
        return np.array(returned, float)
    except (TypeError, ValueError) as error:
        kind = type(returned).__name__
        raise ValueError(f"The pipeline's {kind} cannot be read as predictions: {error}. {_ADVICE}") from None


def _from_table(table: pd.DataFrame, unseen: pd.Index) -> Predictions:
    if "leaks" in table.attrs:  # the mark of Results.table()
        raise ValueError("metrics depend on the test rows, leak or no leak")
    keys = [key for key in _KEYS if key in table]
    if keys:
        index_has_key = any(name in _KEYS for name in table.index.names)
        table = table.set_index(keys, append=index_has_key)
    elif isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        return table.to_numpy(float, copy=True)  # row numbers are no labels

    if "item" in table.index.names:
        table = table[~table.index.get_level_values("item").isin(unseen)]
    elif not keys and table.shape[1] > 1:  # users by items
        table = table.loc[:, ~table.columns.isin(unseen)]
    elif table.index.names == [None]:  # one value for each item
        table = table[~table.index.isin(unseen)]

    if keys == ["user", "item"] and "rank" in table:
        # Unseen items may shift a list, but the order of the others must stand.
        places = 1 / table.groupby("user")["rank"].rank()
        table = table[[_score_column(table)]].assign(rank=places)
    elif keys or table.index.nlevels > 1:
        table = table[[_score_column(table)]]
    return table[~table.index.duplicated(keep=False)].astype(float).stack()


def _score_column(rows: pd.DataFrame) -> Any:
    """Beside a score, `rating` is the truth and `rank` is a place in a list."""
    numbers = list(rows.select_dtypes("number"))
    if "score" in numbers:
        return "score"
    scores = [name for name in numbers if name not in ("rating", "rank")] or numbers
    if len(scores) != 1:
        raise ValueError(f"it needs one column of scores, and has {scores or 'none'}")
    return scores[0]
