"""Searching a space of parameters, written as plain literals. The search knows nothing of models."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number
from tarslib.core.progress import progress
from tarslib.core.times import in_days, show_days

type Parameters = dict[str, Any]

_FIRST_STEP = 0.3


class Trial(NamedTuple):
    """The metric's mean over the windows, and that as a loss to minimise; or the error that stopped it."""

    parameters: Parameters
    value: float = math.nan
    loss: float = 1e30  # the worst; infinity would turn Nelder-Mead's differences into NaN
    error: ValueError | None = None


class Dimension:
    """One parameter's values, laid along the interval from 0 to 1.

    first: the value of the first trial. start, at_start: where the search begins, and the value there.
    step: how far Nelder-Mead first moves.
    """

    first: Any
    start: float
    at_start: Any
    step = _FIRST_STEP

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1."""
        raise NotImplementedError


class Choices(Dimension):
    """A list of values. Each has an equal stretch of the interval."""

    def __init__(self, values: list[Any], current: Any) -> None:
        self.values = [_plain(value) for value in values]
        matches = [index for index, value in enumerate(self.values) if _is_same(value, current)]
        index = matches[0] if matches else (len(values) - 1) // 2
        self.start = (index + 0.5) / len(values)
        self.first = self.at_start = self.values[index]
        self.step = max(1 / len(values), _FIRST_STEP)

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1."""
        index = int(position * len(self.values))
        return self.values[min(index, len(self.values) - 1)]


class Range(Dimension):
    """Numbers, whole numbers or durations between two ends. Durations are always on a log scale."""

    def __init__(self, name: str, written: tuple, current: Any) -> None:
        self.ends = written[:2]
        self.is_duration = isinstance(written[0], str | timedelta)
        self.is_whole = all(isinstance(end, Integral) for end in self.ends) and not isinstance(current, float)
        self.is_log = self.is_duration or len(written) == 3
        for end in self.ends:
            check_number(f"Each end of {name}", in_days(end, name) if self.is_duration else end)
        self.low, self.high = map(self._number, self.ends)
        if self.low >= self.high or (self.is_log and self.low <= 0):
            raise ValueError(f"The range of {name} must rise, from above 0 on a log scale; got {written!r}.")

        current = _plain(current)
        try:
            number = self._number(current)
        except TypeError, ValueError:
            number = math.nan
        self.start = 0.5 if math.isnan(number) else self._position(number)
        self.at_start = current if self.low <= number <= self.high else self.at(self.start)
        # None and "auto" have no place on the scale, but a tuned model should never do worse than they do.
        is_off_scale = current is None or (isinstance(current, str) and math.isnan(number))
        self.first = current if is_off_scale else self.at_start

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1, rounded so that a person can read it."""
        if self.is_log:
            number = self.low * (self.high / self.low) ** position
        else:
            number = self.low + (self.high - self.low) * position
        if self.is_whole:
            return round(number)
        value = show_days(number) if self.is_duration else self._three_digits(number)
        if 0 < position < 1 and self.low < self._number(value) < self.high:
            return value
        end = self.ends[1] if position > 0.5 else self.ends[0]
        return end if self.is_duration else float(end)

    def _three_digits(self, number: float) -> float:
        size = min(number, self.high - self.low) if self.is_log else self.high - self.low
        return round(float(number), 2 - math.floor(math.log10(size)))

    def _position(self, number: float) -> float:
        scale = math.log if self.is_log else float
        within = min(max(number, self.low), self.high)
        return (scale(within) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def _number(self, value: Any) -> float:
        return in_days(value) if self.is_duration else float(value)


def as_dimension(name: str, written: Any, current: Any) -> Dimension:
    """One entry of a space. It starts at the model's current value, or as near to it as it can."""
    if isinstance(written, list | range | np.ndarray | pd.Index) and len(written):
        return Choices(list(written), current)
    if isinstance(written, tuple) and len(written) > 1 and written[2:] in ((), ("log",)):
        try:
            return Range(name, written, current)
        except ValueError as error:
            raise ValueError(f"{error} A tuple is a range: write choices as a list.") from None
    raise ValueError(
        f"Write the values of {name} as a list of choices, or as a tuple (low, high) or "
        f"(low, high, 'log'); got {written!r}."
    )


class Search:
    """Tries points until the budget is spent. `tried` holds the trial of each distinct point, in order.

    judge: a function that tries several points at once.
    """

    def __init__(
        self, space: dict[str, Dimension], judge: Callable[[list[Parameters]], list[Trial]], budget: int
    ) -> None:
        self.space = space
        self.budget = budget
        self.tried: dict[str, Trial] = {}
        self._judge = judge
        self._bar = iter(progress(range(budget), "Tuning"))
        self._first = {name: dimension.first for name, dimension in space.items()}

    def grid(self, rng: np.random.Generator) -> None:
        """Every choice, and as many even steps along each range as fit. Too large a grid is sampled."""
        axes = self._grid_axes()
        shape = [len(axis) for axis in axes]
        n_cells = math.prod(shape)
        cells = np.sort(rng.choice(n_cells, min(self.budget, n_cells), replace=False))
        points = [self._first]
        for cell in cells:
            values = [axis[index] for axis, index in zip(axes, np.unravel_index(cell, shape), strict=True)]
            points.append(dict(zip(self.space, values, strict=True)))
        self._try(points)

    def random(self, rng: np.random.Generator) -> None:
        """Points drawn evenly from the whole space (Bergstra and Bengio, 2012)."""
        # Far more draws than trials, since a small space gives many points twice.
        positions = rng.random((20 * self.budget, len(self.space)))
        self._try([self._first, *map(self._at, positions)])

    def nelder_mead(self, rng: np.random.Generator) -> None:
        """SciPy's Nelder-Mead, begun again at a random point whenever it settles with budget to spare."""
        from scipy.optimize import minimize

        def loss(position: np.ndarray) -> float:
            point = self._at(position)
            self._try([point])
            if len(self.tried) == self.budget:
                raise _BudgetSpentError
            return self.tried[_identity(point)].loss

        steps = np.array([dimension.step for dimension in self.space.values()])
        first_start = np.array([dimension.start for dimension in self.space.values()])
        # A small space runs out of points before the budget does, so the number of restarts is limited.
        restarts = rng.random((4 * self.budget, len(steps)))
        with suppress(_BudgetSpentError):
            for start in [first_start, *restarts]:
                inward_steps = np.where(start > 0.5, -steps, steps)
                simplex = np.vstack([start, start + np.diag(inward_steps)]).clip(0, 1)
                self._try([self._first, *map(self._at, simplex)])
                options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": math.inf}
                minimize(loss, start, method="Nelder-Mead", bounds=[(0, 1)] * len(start), options=options)

    def table(self) -> pd.DataFrame:
        """A row for each trial: its parameters, value and error."""
        trials = list(self.tried.values())
        table = pd.DataFrame([trial.parameters for trial in trials], dtype=object)
        for name in table.columns[table.notna().all()]:  # in any other column, None would become NaN
            table[name] = table[name].infer_objects()
        table = table.rename(columns={"value": "value_parameter", "error": "error_parameter"})
        table["value"] = [trial.value for trial in trials]
        table["error"] = [str(trial.error or "") for trial in trials]
        return table.rename_axis("trial")

    def _grid_axes(self) -> list[list[Any]]:
        dimensions = list(self.space.values())
        sizes = [len(dimension.values) for dimension in dimensions if isinstance(dimension, Choices)]
        n_ranges = max(len(dimensions) - len(sizes), 1)
        # One trial goes to the model's own setting.
        points_for_ranges = max(self.budget / math.prod(sizes) - 1, 0)
        n_steps = max(2, int(points_for_ranges ** (1 / n_ranges) + 1e-9))
        steps = np.linspace(0, 1, n_steps)
        return [
            dimension.values if isinstance(dimension, Choices) else list(map(dimension.at, steps))
            for dimension in dimensions
        ]

    def _at(self, position: np.ndarray) -> Parameters:
        # Rounding must not move the model's own values.
        return {
            name: dimension.at_start if place == dimension.start else dimension.at(place)
            for (name, dimension), place in zip(self.space.items(), position, strict=True)
        }

    def _try(self, points: list[Parameters]) -> None:
        distinct = {_identity(point): point for point in points}
        new = [point for identity, point in distinct.items() if identity not in self.tried]
        affordable = new[: self.budget - len(self.tried)]
        if not affordable:
            return
        for trial in self._judge(affordable):
            self.tried[_identity(trial.parameters)] = trial
            next(self._bar)


METHODS = {"nelder-mead": Search.nelder_mead, "grid": Search.grid, "random": Search.random}


class _BudgetSpentError(Exception):
    """Stops SciPy's search."""


def _identity(point: Parameters) -> str:
    parts: list[Any] = []
    for value in point.values():
        if isinstance(value, Real):
            parts.append(float(value))  # so that 1 is 1.0
        elif isinstance(value, str | timedelta):
            parts.append(value)
        else:
            parts.append(id(value))  # two tables or models may print alike
    return repr(parts)


def _is_same(value: Any, current: Any) -> bool:
    return value is current or (isinstance(value, Real | str) and np.isscalar(current) and value == current)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
