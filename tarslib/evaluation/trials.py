"""Trials: a model with some parameters, judged on validation windows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from tarslib.core.checks import NotApplicable
from tarslib.evaluation.copies import cache_key
from tarslib.evaluation.metrics import Metric, needs_of
from tarslib.evaluation.outcome import bare_outcome, stored
from tarslib.evaluation.prepared import PreparedFold
from tarslib.evaluation.running import obstacle, only_ranks
from tarslib.evaluation.workers import spread
from tarslib.evaluation.wrappers import with_parameters

Parameters = dict[str, Any]


class Trial(NamedTuple):
    """The metric's mean over the windows, and that as a loss to minimise; or the error that stopped it."""

    parameters: Parameters
    value: float = math.nan
    loss: float = 1e30  # the worst; infinity would turn Nelder-Mead's differences into NaN
    error: ValueError | None = None


Judge = Callable[[list[Parameters]], list[Trial]]


def judge_of(model: Any, windows: list[PreparedFold], metric: Metric, seed: int, n_jobs: int | None) -> Judge:
    """A function that tries several sets of parameters at once."""
    if reason := obstacle(metric, windows):
        raise NotApplicable(reason)
    model_key = cache_key(model)

    def key(point: Parameters, window: PreparedFold) -> tuple | None:
        point_key = model_key and cache_key(point)
        return (model_key, point_key, window.fingerprint) if point_key else None

    def judge(points: list[Parameters]) -> list[Trial]:
        tasks = [(model, point, each, metric, seed, key(point, each)) for point in points for each in windows]
        values = iter(spread(_value, tasks, n_jobs, "Tuning"))
        return [_trial(point, [next(values) for _ in windows], metric) for point in points]

    return judge


def trials_table(trials: list[Trial]) -> pd.DataFrame:
    """A row for each trial: its parameters, value and error."""
    table = pd.DataFrame([trial.parameters for trial in trials], dtype=object)
    for name in table.columns[table.notna().all()]:  # in any other, None would become NaN
        table[name] = table[name].infer_objects()
    values, errors = [trial.value for trial in trials], [str(trial.error or "") for trial in trials]
    table = table.rename(columns={name: f"{name}_parameter" for name in ("value", "error")})
    return table.assign(value=values, error=errors).rename_axis("trial")


def _trial(point: Parameters, values: list[Any], metric: Metric) -> Trial:
    if errors := [value for value in values if isinstance(value, ValueError)]:
        return Trial(point, error=errors[0])
    mean = sum(values) / len(values)
    return Trial(point, mean, -metric.sign * mean)


def _value(
    model: Any, point: Parameters, window: PreparedFold, metric: Metric, seed: int, key: tuple | None
) -> float | ValueError:
    def compute() -> float:
        outcome = bare_outcome(with_parameters(model, point), window, needs_of([metric]), seed)
        if not metric.applies_to(outcome):
            raise only_ranks(type(model).__name__, metric)
        return metric.of_fold(window, outcome)

    try:
        return stored(key, (metric.kind, metric.k, seed), compute)
    except ValueError as error:
        return error.with_traceback(None)  # the traceback would keep the fitted model alive
