"""One tuner for all models. It sees only rows from before the cutoff."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice, check_number
from tarslib.core.display import facts_html, facts_text
from tarslib.core.times import DAY, Duration, in_days, show_time
from tarslib.evaluation.copies import cache_key, check_model
from tarslib.evaluation.metrics import Metric, needs_of
from tarslib.evaluation.outcome import bare_outcome, stored
from tarslib.evaluation.prepared import PreparedFold
from tarslib.evaluation.running import obstacle, only_ranks
from tarslib.evaluation.search import Parameters, Search
from tarslib.evaluation.space import dimensions
from tarslib.evaluation.validation import validation_windows
from tarslib.evaluation.workers import spread
from tarslib.evaluation.wrappers import Wrapper, with_parameters
from tarslib.models.history import History
from tarslib.splits.fold import Fold, Folds

_METHODS = {"nelder-mead": Search.nelder_mead, "grid": Search.grid}


@dataclass(repr=False, eq=False)
class Tuning:
    """What `tune` found.

    model: an unfitted model with the best parameters.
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
        return self.parameters | {
            f"validation {self.metric}": f"{self.value:.4f}, from {self.trials['value'].iloc[0]:.4f} at the start",
            "trials": f"{len(self.trials)}, of which {self.trials['value'].isna().sum()} failed",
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
    method: "nelder-mead" or "grid".
    budget: the most sets of parameters to try, the model's own first. One that raises ValueError loses.
    n_windows: how many successive windows each trial is judged on. They follow the fold's protocol.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> tuning = tl.tune(tl.models.Popularity(), folds, {"train_window": ("1 month", "10 years")}, budget=5)
    >>> len(tuning.trials), tl.evaluate(tuning.model, folds).models
    (5, ['Windowed'])
    """
    folds = Folds(folds)
    if leaking := [fold.name for fold in folds if fold.leaks]:
        raise ValueError(
            f"The fold {leaking[0]} leaks, so none of its rows are safely before its test rows. Tune on folds "
            "that have a cutoff and use the result here, or let tl.Tuned tune on the training rows."
        )
    fold = min(folds, key=lambda fold: fold.now)
    now = min(fold.now, *(each.test.start for each in folds))
    # An open window's length is not to be had without looking at the future.
    days = math.inf if fold.end is None else (fold.end - fold.now) / DAY
    protocol = {name: getattr(fold, name) for name in ("candidates", "min_rating", "min_train_interactions")}
    judge = _metric_for(model, metric)
    windows = validation_windows(fold.train, now, days, n_windows, judge, **protocol)
    return _tune(model, windows, now, space, judge, method, budget, seed, n_jobs)


class Tuned(Wrapper):
    """`model`, tuned afresh inside every `fit` and then fitted on all the training rows.

    The parameters are those of `tune`. A model is not told its fold's protocol, so give it here: `horizon`
    is the length of a test window (None: open), and `candidates` and `min_rating` are as for `Fold`.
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

    def _fit(self, history: History) -> None:
        train, now, judge = history.all_rows, history.now, _metric_for(self.model, self.metric)
        days, protocol = (
            in_days(self.horizon, "horizon"),
            {"candidates": self.candidates, "min_rating": self.min_rating},
        )
        windows = validation_windows(train, now, days, self.n_windows, judge, **protocol)
        # One job, since `evaluate` may already be spreading the folds over workers.
        self.tuning_ = _tune(
            self.model, windows, now, self.space, judge, self.method, self.budget, self.seed, 1
        )
        self._fit_copy(self.tuning_.model, train)


def _metric_for(model: Any, name: str | None) -> Metric:
    check_model(model)
    return Metric(name or ("rmse" if getattr(model, "needs_ratings", False) else "ndcg@10"))


def _tune(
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
    check_choice("method", method := str(method).lower(), _METHODS)
    check_number("budget", budget, 1, whole=True)
    check_number("seed", seed, 0, whole=True)
    if reason := obstacle(metric, windows):
        raise NotApplicable(reason)
    axes = dimensions(model, space)
    key, errors = cache_key(model), []

    def losses(points: list[Parameters]) -> list[float]:
        tasks = [
            (model, point, each, metric, seed, key and (key, each.fingerprint))
            for point in points
            for each in windows
        ]
        values = np.array(spread(_trial, tasks, n_jobs, "Tuning"), object).reshape(len(points), -1)
        errors.extend(next((value for value in own if isinstance(value, ValueError)), None) for own in values)
        return [
            math.nan if error else -metric.sign * own.mean()
            for own, error in zip(values, errors[-len(points) :], strict=True)
        ]

    search = Search(axes, losses, budget)
    _METHODS[method](search, np.random.default_rng(seed))
    if all(errors):
        raise errors[0]
    points, found = zip(*search.tried.values(), strict=True)
    best, values = int(np.nanargmin(found)), -metric.sign * np.array(found)
    columns = {name: [point[name] for point in points] for name in axes}
    # As objects, or pandas would show None as NaN.
    trials = pd.DataFrame(
        {
            name: pd.Series(own, dtype=object if any(v is None for v in own) else None)
            for name, own in columns.items()
        }
    )
    trials = trials.assign(value=values, error=[str(error or "") for error in errors])
    folds = Folds(window.fold for window in windows)
    return Tuning(
        with_parameters(model, points[best]),
        points[best],
        metric.name,
        float(values[best]),
        trials.rename_axis("trial"),
        now,
        folds,
    )


def _trial(
    model: Any, point: Parameters, window: PreparedFold, metric: Metric, seed: int, key: tuple | None
) -> float | ValueError:
    def value() -> float:
        outcome = bare_outcome(with_parameters(model, point), window, needs_of([metric]), seed)
        if not metric.applies_to(outcome):
            raise only_ranks(type(model).__name__, metric)
        return metric.of_fold(window, outcome)

    point_key = key and cache_key(point)
    try:
        return stored(key if point_key else None, (point_key, metric.kind, metric.k, seed), value)
    except ValueError as error:
        return error.with_traceback(None)
