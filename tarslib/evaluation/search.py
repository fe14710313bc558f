"""The two searches. Both try points until the budget is spent, and know nothing of models."""

import math
from contextlib import suppress
from datetime import timedelta
from numbers import Real

import numpy as np

from tarslib.core.progress import progress
from tarslib.evaluation.space import Choices, Range
from tarslib.evaluation.trials import Judge, Parameters, Trial

Space = dict[str, Choices | Range]


class _BudgetSpent(Exception):
    pass


class Search:
    """`tried` holds the trial of each distinct point so far, in order."""

    def __init__(self, space: Space, judge: Judge, budget: int) -> None:
        self.space, self.budget, self._judge = space, budget, judge
        self.tried: dict[str, Trial] = {}
        self._bar = iter(progress(range(budget), "Tuning"))
        self._first = {name: dimension.first for name, dimension in space.items()}
        self._start = np.array([dimension.start for dimension in space.values()])

    def grid(self, rng: np.random.Generator) -> None:
        """Every choice, and as many even steps along each range as fit. Too large a grid is sampled."""
        choices = {name: each.values for name, each in self.space.items() if isinstance(each, Choices)}
        room, n_ranges = self.budget / math.prod(map(len, choices.values())), len(self.space) - len(choices)
        steps = np.linspace(0, 1, max(2, int(max(room - 1, 0) ** (1 / max(n_ranges, 1)) + 1e-9)))
        axes = [choices.get(name) or [each.at(step) for step in steps] for name, each in self.space.items()]
        shape = [len(axis) for axis in axes]
        cells = np.sort(rng.choice(math.prod(shape), min(self.budget, math.prod(shape)), replace=False))
        points = [
            {name: axis[index] for name, axis, index in zip(self.space, axes, cell, strict=True)}
            for cell in zip(*np.unravel_index(cells, shape), strict=True)
        ]
        self._try([self._first, *points])

    def nelder_mead(self, rng: np.random.Generator) -> None:
        """SciPy's Nelder-Mead, begun again at a random point whenever it settles with budget to spare."""
        from scipy.optimize import minimize

        steps = np.array([dimension.step for dimension in self.space.values()])

        def loss(position: np.ndarray) -> float:
            point = self._at(position)
            self._try([point])
            if len(self.tried) == self.budget:
                raise _BudgetSpent
            return self.tried[_identity(point)].loss

        with suppress(_BudgetSpent):
            # A small space runs out of points before the budget does, so the restarts are counted.
            for start in [self._start, *rng.random((4 * self.budget, len(steps)))]:
                simplex = np.vstack([start, start + np.diag(np.where(start > 0.5, -steps, steps))]).clip(0, 1)
                self._try([self._first, *map(self._at, simplex)])
                options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": math.inf}
                minimize(loss, start, method="Nelder-Mead", bounds=[(0, 1)] * len(start), options=options)

    def _at(self, position: np.ndarray) -> Parameters:
        # Rounding must not move the model's own values.
        return {
            name: each.at_start if at == each.start else each.at(at)
            for (name, each), at in zip(self.space.items(), position, strict=True)
        }

    def _try(self, points: list[Parameters]) -> None:
        distinct = {_identity(point): point for point in points}
        new = [point for text, point in distinct.items() if text not in self.tried]
        new = new[: self.budget - len(self.tried)]
        for trial in self._judge(new) if new else []:
            self.tried[_identity(trial.parameters)] = trial
            next(self._bar)


def _identity(point: Parameters) -> str:
    # Numbers go by value, so that 1 is 1.0. Two tables or models may print alike, so they go by address.
    return repr(
        [
            float(v) if isinstance(v, Real) else v if isinstance(v, str | timedelta) else id(v)
            for v in point.values()
        ]
    )
