"""One tuner for all models. It sees only rows from before the cutoff."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice, check_number
from tarslib.core.display import facts_html, facts_text
from tarslib.core.times import DAY, show_time
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.prepared import PreparedFold
from tarslib.evaluation.search import Search
from tarslib.evaluation.space import dimensions
from tarslib.evaluation.trials import Parameters, judge_of, trials_table
from tarslib.evaluation.validation import validation_windows
from tarslib.evaluation.wrappers import with_parameters
from tarslib.models.adapter import check_model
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
        first = self.trials["value"].iloc[0]
        return self.parameters | {
            f"validation {self.metric}": f"{self.value:.4f}"
            + f", from {first:.4f}" * (not math.isnan(first)),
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
            f"The fold {leaking[0]} leaks, so none of its rows are safely before its test rows. Tune on "
            "folds with a cutoff and use the result here, or let tl.Tuned tune on the training rows."
        )
    fold = min(folds, key=lambda fold: fold.now)
    now = min(fold.now, *(each.test.start for each in folds))
    # An open window's length is not to be had without looking at the future.
    days = math.inf if fold.end is None else (fold.end - fold.now) / DAY
    protocol = {name: getattr(fold, name) for name in ("candidates", "min_rating", "min_train_interactions")}
    judge = metric_for(model, metric)
    windows = validation_windows(fold.train, now, days, n_windows, judge, **protocol)
    return tune_on(model, windows, now, space, judge, method, budget, seed, n_jobs)


def metric_for(model: Any, name: str | None) -> Metric:
    """The named metric, or the default for this model."""
    check_model(model)
    return Metric(name or ("rmse" if getattr(model, "needs_ratings", False) else "ndcg@10"))


def tune_on(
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
    """`tune`, on validation windows that end by `now`."""
    check_choice("method", method := str(method).lower(), _METHODS)
    check_number("budget", budget, 1, whole=True)
    check_number("seed", seed, 0, whole=True)
    search = Search(dimensions(model, space), judge_of(model, windows, metric, seed, n_jobs), budget)
    _METHODS[method](search, np.random.default_rng(seed))
    trials = list(search.tried.values())
    best = min(trials, key=lambda trial: trial.loss)
    if best.error:
        raise best.error
    tuned, folds = with_parameters(model, best.parameters), Folds(window.fold for window in windows)
    return Tuning(tuned, best.parameters, metric.name, best.value, trials_table(trials), now, folds)
