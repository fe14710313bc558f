"""One tuner for all models. It sees only rows from before the cutoff."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice, check_number, check_seed
from tarslib.core.display import facts_html, facts_text
from tarslib.core.ids import among
from tarslib.core.times import DAY, Duration, in_days, show_time
from tarslib.data.dataset import Dataset
from tarslib.evaluation.evaluating import only_ranks, why_not_applicable
from tarslib.evaluation.fresh_start import start_afresh
from tarslib.evaluation.metrics import Metric, needs_of
from tarslib.evaluation.outcome import PreparedFold, bare_outcome, stored
from tarslib.evaluation.search import METHODS, Parameters, Search, Trial, as_dimension
from tarslib.evaluation.settings import TUNED_UP_TO, cache_key, set_attributes
from tarslib.evaluation.workers import spread
from tarslib.evaluation.wrappers import Windowed, Wrapper, check_parameter, with_parameters
from tarslib.models.adapter import check_model
from tarslib.models.history import History
from tarslib.splits import Fold, Folds, cutoff, next_event
from tarslib.splits.fold import has_enough_training
from tarslib.splits.relevance import relevance_threshold

_SHARE_OF_SPAN = 1 / 3
# Where the ideal windows hold nothing to judge, they start at these quantiles of the rows' times instead.
_FALLBACK_STARTS = [0.8, 0.65, 0.5, 0.25]


@dataclass(repr=False, eq=False)
class Tuning:
    """What `tune` found.

    model: an unfitted model with the best parameters. On a fold earlier than `before` it is marked as a leak.
    parameters: those, as plain literals. `with_parameters` turns them back into the model.
    metric, value: what was tuned for, and its best mean over the validation windows.
    trials: a row for each trial in order, with its parameters, its `value` and, if it failed, its `error`.
    before: the tuner saw no row from this time on.
    windows: the validation folds.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> tuning = tl.tune(tl.models.Random(), folds, {"seed": [0, 1]})
    >>> list(tuning.trials.columns), tuning.before.year
    (['seed', 'value', 'error'], 2009)
    """

    model: Any
    parameters: Parameters
    metric: str
    value: float
    trials: pd.DataFrame
    before: pd.Timestamp
    windows: Folds

    def _facts(self) -> dict[str, Any]:
        values = self.trials["value"]
        progress = f"{self.value:.4f}"
        if not math.isnan(values.iloc[0]):
            progress += f", from {values.iloc[0]:.4f}"
        return self.parameters | {
            f"validation {self.metric}": progress,
            "trials": f"{len(values)}, of which {values.isna().sum()} failed",
            "validated": f"from {show_time(self.windows[0].now)} up to {show_time(self.before)}",
        }

    def __repr__(self) -> str:
        return facts_text("Tuning", self._facts())

    def _repr_html_(self) -> str:
        return facts_html("Tuning", self._facts())


def tune(
    model: Any,
    folds: Fold | Iterable[Fold],
    space: Mapping[str, Any],
    metric: str | None = None,
    *,
    method: str = "nelder-mead",
    budget: int = 30,
    n_windows: int = 1,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Tuning:
    """The best parameters on validation windows inside the earliest fold's training rows.

    space: for each parameter, a list of choices or a range: (0.0, 1.0), (0.01, 10.0, "log"), whole numbers
        (5, 50), or durations ("7 days", "2 years"). "train_window" tunes how far back training reaches.
    metric: by default rmse for a model that needs ratings, and ndcg@10 for any other.
    method: "nelder-mead", "grid" or "random".
    budget: the most sets of parameters to try, the model's own first. One that raises ValueError loses.
    n_windows: how many successive windows each trial is judged on. They follow the fold's protocol.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> tuning = tl.tune(tl.models.Popularity(), folds, {"train_window": ("1 month", "10 years")}, budget=5)
    >>> len(tuning.trials), tl.evaluate(tuning.model, folds).models
    (5, ['Windowed'])
    """
    folds = Folds(folds)
    for fold in folds:
        if fold.leaks:
            raise ValueError(
                f"The fold {fold.name} leaks, so none of its rows are safely before its test rows. Tune on "
                "folds with a cutoff and use the result here, or let tl.Tuned tune on the training rows."
            )
    first = min(folds, key=lambda fold: fold.now)
    # The length of an open window could only be learned from the future.
    days = math.inf if first.end is None else (first.end - first.now) / DAY
    judged_by = _metric_for(model, metric)
    windows = _validation_windows(
        first.train, first.now, days, n_windows, judged_by, first.by_event, first.options
    )
    fresh = start_afresh(model, windows[0].fold)
    if fresh.leak:
        raise ValueError(
            f"This model cannot be tuned, because its trials would not start afresh: {fresh.leak}."
        )
    tuning = _tune_on(fresh.model, windows, first.now, space, judged_by, method, budget, seed, n_jobs)
    tuning.model = _marked_as_tuned(tuning.model, first.train.interactions["time"].max())
    return tuning


class Tuned(Wrapper):
    """`model`, tuned afresh inside every `fit` and then fitted on all the training rows.

    The parameters are those of `tune`. A model is not told its fold's protocol, so give it here: `horizon`
    is the length of a test window (None: open), `candidates`, `min_rating` and `repeats` are as for `Fold`,
    and `next_event` says to validate at each event.
    After `fit`, `tuning_` holds what was found.

    >>> import tarslib as tl
    >>> [fold] = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> model = Tuned(tl.models.Popularity(), {"train_window": ["1 year", None]}, horizon="1 year")
    >>> len(model.fit(fold.train, now=fold.now).tuning_.trials)
    2
    """

    def __init__(
        self,
        model: Any,
        space: Mapping[str, Any],
        metric: str | None = None,
        method: str = "nelder-mead",
        budget: int = 30,
        n_windows: int = 1,
        horizon: Duration = None,
        candidates: str = "catalogue",
        min_rating: float | None = None,
        seed: int = 0,
        repeats: bool | None = None,
        next_event: bool = False,
    ) -> None:
        self.model = model
        self.space = space
        self.metric = metric
        self.method = method
        self.budget = budget
        self.n_windows = n_windows
        self.horizon = horizon
        self.candidates = candidates
        self.min_rating = min_rating
        self.seed = seed
        self.repeats = repeats
        self.next_event = next_event

    def _fit(self, history: History) -> None:
        train = history.all_rows
        metric = _metric_for(self.model, self.metric)
        days = in_days(self.horizon, "horizon")
        options = {
            "candidates": self.candidates,
            "min_rating": relevance_threshold(train, self.min_rating),
            "min_train_interactions": 0 if self.next_event else 1,
            "repeats": history.has_repeats if self.repeats is None else self.repeats,
        }
        windows = _validation_windows(
            train, history.now, days, self.n_windows, metric, self.next_event, options
        )
        # One job, since `evaluate` may already be spreading the folds over workers.
        self.tuning_ = _tune_on(
            self.model, windows, history.now, self.space, metric, self.method, self.budget, self.seed, 1
        )
        self.tuning_.model = _marked_as_tuned(self.tuning_.model, train.interactions["time"].max())
        self._fit_copy(self.tuning_.model, train)


def _metric_for(model: Any, name: str | None) -> Metric:
    check_model(model)
    default = "rmse" if getattr(model, "needs_ratings", False) else "ndcg@10"
    return Metric(name or default)


def _validation_windows(
    train: Dataset,
    now: pd.Timestamp,
    days: float,
    n_windows: int,
    metric: Metric,
    by_event: bool,
    options: dict[str, Any],
) -> list[PreparedFold]:
    """Successive windows of `days` that end at `now`, shortened so that enough is left to train on.

    Together they take at most a third of the training span, and half of the rows.
    """
    check_number("n_windows", n_windows, 1, whole=True)
    # Items that have no row yet are left out, so that their descriptions cannot shape the parameters.
    has_row = among(train.items.index, train.interactions["item"])
    train = train.subset(slice(None), items=train.items[has_row])
    split = next_event if by_event else cutoff
    times = train.interactions["time"]
    reach = min(days * n_windows, (now - train.start) / DAY * _SHARE_OF_SPAN) * DAY
    ideal_start = max((now - reach).ceil("s"), times.quantile(0.5, interpolation="higher"))
    for start in [ideal_start, *times.quantile(_FALLBACK_STARTS, interpolation="higher")]:
        edges = [start + (now - start) * step / n_windows for step in range(n_windows)]
        windows = []
        for opening, closing in pairwise([*edges, now]):
            rows = train.interactions[(times >= opening) & (times < closing)]
            earlier = train.before(opening)
            if len(earlier) and has_enough_training(rows, earlier, options["min_train_interactions"]).any():
                [fold] = split(train, opening, closing, **options)
                windows.append(PreparedFold(fold))
        windows = [window for window in windows if len(metric.rows(window))]
        if windows:
            return windows
    raise NotApplicable(
        f"The {len(train):,} rows before {show_time(now)} leave no window to validate {metric.name} on: "
        "no user comes back with a row to judge."
    )


def _tune_on(
    model: Any,
    windows: list[PreparedFold],
    now: pd.Timestamp,
    space: Mapping[str, Any],
    metric: Metric,
    method: str,
    budget: int,
    seed: int,
    n_jobs: int | None,
) -> Tuning:
    method = str(method).lower()
    check_choice("method", method, METHODS)
    check_number("budget", budget, 1, whole=True)
    check_seed(seed)
    if not isinstance(space, Mapping) or not space:
        raise ValueError(f"space must be a dict such as {{'k': [10, 50], 'b': (0.0, 1.0)}}; got {space!r}.")
    dimensions = {name: as_dimension(name, space[name], _current_value(model, name)) for name in space}
    reason = why_not_applicable(metric, windows)
    if reason:
        raise NotApplicable(reason)
    model_key = cache_key(model)

    def judge(points: list[Parameters]) -> list[Trial]:
        tasks = []
        for point in points:
            point_key = cache_key(point) if model_key else None
            for window in windows:
                key = (model_key, point_key, window.fingerprint) if point_key else None
                tasks.append((model, point, window, metric, seed, key))
        values = batched(spread(_value, tasks, n_jobs, "Tuning"), len(windows), strict=True)
        return [_trial(point, by_window, metric) for point, by_window in zip(points, values, strict=True)]

    search = Search(dimensions, judge, budget)
    METHODS[method](search, np.random.default_rng(seed))
    best = min(search.tried.values(), key=lambda trial: trial.loss)
    if best.error:
        raise best.error
    tuned = with_parameters(model, best.parameters)
    folds = Folds(window.fold for window in windows)
    return Tuning(tuned, best.parameters, metric.name, best.value, search.table(), now, folds)


def _current_value(model: Any, name: str) -> Any:
    check_parameter(model, name)
    value = model
    for part in name.split("__"):
        value = getattr(value, part, None)
    return value


def _value(
    model: Any, point: Parameters, window: PreparedFold, metric: Metric, seed: int, key: tuple | None
) -> float | ValueError:
    """The metric of the model with these parameters on one window, or the error that stopped it."""

    def compute() -> float:
        outcome = bare_outcome(with_parameters(model, point), window, needs_of([metric]), seed)
        if not metric.applies_to(outcome):
            raise only_ranks(type(model).__name__, metric)
        return metric.of_fold(window, outcome)

    try:
        return stored(key, (metric.kind, metric.k, seed), compute)
    except ValueError as error:
        return error.with_traceback(None)  # the traceback would keep the fitted model alive


def _trial(point: Parameters, values: tuple[Any, ...], metric: Metric) -> Trial:
    for value in values:
        if isinstance(value, ValueError):
            return Trial(point, error=value)
    mean = sum(values) / len(values)
    return Trial(point, mean, -metric.sign * mean)


def _marked_as_tuned(model: Any, last_row: pd.Timestamp) -> Any:
    if not hasattr(model, "__dict__"):  # a class with slots has no room for the mark
        model = Windowed(model)
    earlier_mark = getattr(model, TUNED_UP_TO, None) or last_row
    set_attributes(model, {TUNED_UP_TO: max(earlier_mark, last_row)})
    return model
