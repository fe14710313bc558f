"""A space of parameters, written as plain literals and searched as a unit cube."""

import math
from collections.abc import Mapping
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number
from tarslib.core.times import in_days, show_days
from tarslib.evaluation.wrappers import check_parameter


class Choices:
    """A list of values. Each owns an equal stretch of the unit interval."""

    def __init__(self, values: list[Any], own: Any) -> None:
        self.values = [value.item() if isinstance(value, np.generic) else value for value in values]
        is_own = [
            value is own or (isinstance(value, Real | str) and np.isscalar(own) and value == own)
            for value in self.values
        ]
        first = is_own.index(True) if any(is_own) else (len(values) - 1) // 2
        self.start = (first + 0.5) / len(values)
        self.first = self.at_start = self.values[first]
        self.step = max(1 / len(values), Range.step)

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1."""
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]


class Range:
    """Numbers, whole numbers or durations between two ends. Durations are always on a log scale."""

    step = 0.3

    def __init__(self, name: str, ends: tuple, own: Any) -> None:
        self.ends = ends[:2]
        self.is_duration = isinstance(ends[0], str | timedelta)
        self.is_whole = all(isinstance(end, Integral) for end in self.ends) and not isinstance(own, float)
        self.is_log = self.is_duration or len(ends) == 3
        for end in self.ends:
            check_number(f"Each end of {name}", in_days(end, name) if self.is_duration else end)
        self.low, self.high = map(self._number, self.ends)
        if self.low >= self.high or (self.is_log and self.low <= 0):
            raise ValueError(f"The range of {name} must rise, from above 0 on a log scale; got {ends!r}.")
        try:
            number = self._number(own)
        except TypeError, ValueError:
            number = math.nan  # a setting such as "auto"
        scale = math.log if self.is_log else float
        self.start = 0.5
        if not math.isnan(number):
            within = min(max(number, self.low), self.high)
            self.start = (scale(within) - scale(self.low)) / (scale(self.high) - scale(self.low))
        own = own.item() if isinstance(own, np.generic) else own
        self.at_start = own if self.low <= number <= self.high else self.at(self.start)
        # None and "auto" have no place on the scale, but a tuned model should never do worse than they do.
        self.first = own if own is None or (isinstance(own, str) and math.isnan(number)) else self.at_start

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1, rounded so that a person can read it."""
        if self.is_log:
            number = self.low * (self.high / self.low) ** position
        else:
            number = self.low + (self.high - self.low) * position
        if self.is_whole:
            return round(number)
        if self.is_duration:
            value: Any = show_days(number)
        else:
            size = min(number, self.high - self.low) if self.is_log else self.high - self.low
            value = round(float(number), 2 - math.floor(math.log10(size)))
        if 0 < position < 1 and self.low < self._number(value) < self.high:
            return value
        end = self.ends[int(position > 0.5)]
        return end if self.is_duration else float(end)

    def _number(self, value: Any) -> float:
        return in_days(value) if self.is_duration else float(value)


def dimensions(model: Any, space: Mapping[str, Any]) -> dict[str, Choices | Range]:
    """The space's dimensions. Each starts at the model's own value, or as near to it as the space allows."""
    if not isinstance(space, Mapping) or not space:
        raise ValueError(f"space must be a dict such as {{'k': [10, 50], 'b': (0.0, 1.0)}}; got {space!r}.")
    return {name: _dimension(model, name, written) for name, written in space.items()}


def _dimension(model: Any, name: str, written: Any) -> Choices | Range:
    check_parameter(model, name)
    own = model
    for part in name.split("__"):
        own = getattr(own, part, None)
    if isinstance(written, list | range | np.ndarray | pd.Index) and len(written):
        return Choices(list(written), own)
    if isinstance(written, tuple) and len(written) > 1 and written[2:] in ((), ("log",)):
        try:
            return Range(name, written, own)
        except ValueError as error:
            raise ValueError(f"{error} A tuple is a range: write choices as a list.") from None
    raise ValueError(
        f"Write the values of {name} as a list of choices, or as a tuple (low, high) or "
        f"(low, high, 'log'); got {written!r}."
    )
