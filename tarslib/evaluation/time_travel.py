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
from tarslib.evaluation.changed_futures import DROP_ROWS, ChangedEvents, ChangedFutures
from tarslib.evaluation.fresh_start import start_afresh
from tarslib.evaluation.settings import fresh_copy
from tarslib.models.adapter import as_recommender, check_model
from tarslib.models.queries import Queries

type Pipeline = Callable[[Dataset], Any]
# One number for each label, or a bare array where there are no labels.
type Predictions = pd.Series | np.ndarray

_MAX_USERS = 200
_MAX_ITEMS = 2000
_MAX_ITEMS_AT_EVENTS = 300
_EVENTS_PER_BLOCK = 5_000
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
    pipeline: Pipeline | Any,
    data: Dataset,
    cutoff: Moment,
    *,
    next_event: bool = False,
    seed: int = 0,
    tolerance: float = 1e-6,
) -> TimeTravelCheck:
    """Run `pipeline` on the data and on versions with another future. Its predictions must not move.

    pipeline: a function from a whole Dataset to predictions, with its filters, split and tuning inside;
        or a model, which is then fitted through `splits.cutoff`. The function may return
        - rows of user, item, perhaps time, and `score` or one other column of numbers; a DataFrame of users
          by items; or a Series or dict by item. These are matched by their labels, and those of items with
          no row before `cutoff` are ignored;
        - an array, for the same earlier users and items whatever the data.
    next_event: say True if the function makes lists at events, as rows of user, time, item and score. For
        one event of each of some users, the check then changes that event, the user's later rows and the
        other users' rows. A model that uses newer rows gets this check too, without being asked.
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
    unseen = data.items.index[~among(data.items.index, past["item"])]

    checks: list[tuple[Pipeline, ChangedFutures]] = []
    if hasattr(pipeline, "fit") or not callable(pipeline):
        model = _fresh_model(pipeline, data, now)
        checks.append((_through_cutoff(model, past, now), ChangedFutures(data, now, seed)))
        if next_event or as_recommender(model).uses_newer_rows:
            changes = ChangedEvents(data, now, seed)
            checks.append((_through_events(model, past, now, changes.events), changes))
    elif next_event:
        changes = ChangedEvents(data, now, seed)
        checks.append((_at_events(pipeline, changes.events), changes))
    else:
        checks.append((pipeline, ChangedFutures(data, now, seed)))

    tables = []
    skipped: dict[str, str] = {}
    for run, futures in checks:
        table, errors = _check(run, data, futures, unseen, tolerance)
        tables.append(table)
        skipped |= {change: str(error) for change, error in errors.items()}
    return TimeTravelCheck(pd.concat(tables).rename_axis("change"), now, skipped)


def _check(
    pipeline: Pipeline, data: Dataset, futures: ChangedFutures, unseen: pd.Index, tolerance: float
) -> tuple[pd.DataFrame, dict[str, ValueError]]:
    """How far each change moves the predictions, and the errors of those that the pipeline refuses."""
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
    for change, versions in progress(futures.versions().items(), "Changing the future"):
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
    return table, errors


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


def _fresh_model(model: Any, data: Dataset, now: pd.Timestamp) -> Any:
    check_model(model)
    [fold] = splits.next_event(data, now)
    start = start_afresh(model, fold)
    if start.leak:
        raise ValueError(f"The check cannot see what this model knew before its fit: {start.leak}.")
    return start.model


def _through_cutoff(model: Any, past: pd.DataFrame, now: pd.Timestamp) -> Pipeline:
    users = _sample(past["user"], _MAX_USERS)
    items = _sample(past["item"], _MAX_ITEMS)

    def pipeline(version: Dataset) -> np.ndarray:
        # The same training rows as under `cutoff`, which refuses a log in which no user comes back.
        [fold] = splits.next_event(version, now)
        return as_recommender(fresh_copy(model)).fit(fold.train, now).score_items(users, items, now)

    return pipeline


def _through_events(model: Any, past: pd.DataFrame, now: pd.Timestamp, chosen: pd.DataFrame) -> Pipeline:
    """The scores at the chosen events. Other events are scored with them, as they are in an evaluation."""
    items = _sample(past["item"], _MAX_ITEMS_AT_EVENTS)

    def pipeline(version: Dataset) -> np.ndarray:
        [fold] = splits.next_event(version, now)
        score = as_recommender(fresh_copy(model)).fit(fold.train, now).scorer(items)
        rows = fold.test.interactions
        is_asked = among(rows["user"], chosen["user"]) | among(
            rows["user"], _sample(rows["user"], _MAX_USERS)
        )
        events = rows.loc[is_asked, ["user", "time"]].drop_duplicates().sort_values(["user", "time"])
        queries = Queries.of(pd.Index(events["user"]), pd.DatetimeIndex(events["time"]), rows)
        place = pd.MultiIndex.from_frame(chosen).get_indexer(pd.MultiIndex.from_frame(events))
        scores = np.empty((len(chosen), len(items)))
        for start in range(0, len(events), _EVENTS_PER_BLOCK):
            block = slice(start, start + _EVENTS_PER_BLOCK)
            is_chosen = place[block] >= 0
            scores[place[block][is_chosen]] = np.asarray(score(queries[block]))[is_chosen]
        return scores

    return pipeline


def _at_events(pipeline: Pipeline, chosen: pd.DataFrame) -> Pipeline:
    """The pipeline's rows for the chosen events alone: later lists may rightly follow a changed event."""

    def at_chosen_events(version: Dataset) -> pd.DataFrame:
        lists = pipeline(version)
        if not isinstance(lists, pd.DataFrame) or not set(_KEYS) <= set(lists):
            raise ValueError("With next_event=True, return rows of user, time, item and score.")
        return lists.merge(chosen, on=["user", "time"])

    return at_chosen_events


def _sample(ids: pd.Series, n: int) -> pd.Index:
    return pd.Index(ids.drop_duplicates().sample(frac=1, random_state=0).head(n))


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

    if keys[:2] == ["user", "item"] and "rank" in table:
        # Unseen items may shift a list, but the order of the others must stand.
        places = 1 / table.groupby(["user", *keys[2:]])["rank"].rank()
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
