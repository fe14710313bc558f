"""A model made from another: fitted on a recent window or some time ago, or with other parameters."""

from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.ids import among
from tarslib.core.times import DAY, Duration, in_days, in_finite_days, show_time
from tarslib.data.dataset import Dataset
from tarslib.evaluation.settings import arguments_of, constructor_parameters, fresh_copy, rebuilt
from tarslib.models.adapter import as_recommender
from tarslib.models.base import Recommender
from tarslib.models.history import History
from tarslib.models.queries import Queries
from tarslib.models.ranking import Product, Scorer

TRAIN_WINDOW = "train_window"


class Wrapper(Recommender):
    """A model that fits a copy of another in its own way, as `model_`, and lets that one answer."""

    model: Any
    model_: Recommender

    @property
    def needs_ratings(self) -> bool:  # type: ignore[override]
        """Whether the inner model does."""
        return getattr(self.model, "needs_ratings", False)

    @property
    def uses_newer_rows(self) -> bool:  # type: ignore[override]
        """Whether the inner model does."""
        return as_recommender(self.model).uses_newer_rows

    def scorer(self, items: pd.Index) -> Scorer:
        """The inner model's scorer."""
        return self.model_.scorer(items)

    def _falls_back(self, rows: pd.DataFrame) -> np.ndarray:
        return self.model_.falls_back(rows)

    @property
    def gives_ratings(self) -> bool:
        """Whether the inner model predicts ratings."""
        return self.history_.train.has_ratings and self.model_.gives_ratings

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(rows)

    def _fit_copy(self, model: Any, train: Dataset, now: pd.Timestamp | None = None) -> None:
        self.model_ = as_recommender(fresh_copy(model)).fit(train, now or self.history_.now)


class Windowed(Wrapper):
    """`model`, fitted on the last `train_window` before `now` (None: on everything).

    A user's older items still stay out of their lists. Users and items with no row in the window get the
    model's fallback for unknown ones.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> recent = Windowed(tl.models.Popularity(), "1 year").fit(data, now=data.end)
    >>> len(recent.model_.history_.train) < len(data) / 10
    True
    """

    def __init__(self, model: Any, train_window: Duration = None) -> None:
        self.model = model
        self.train_window = train_window

    def _fit(self, history: History) -> None:
        age = (history.now - history.all_rows.interactions["time"]) / DAY
        recent = history.all_rows.subset(age <= in_days(self.train_window, TRAIN_WINDOW))
        if not len(recent):
            raise NotApplicable(f"No training row falls within the {TRAIN_WINDOW} of {self.train_window}.")
        self._fit_copy(self.model, recent)


class Stale(Wrapper):
    """`model` as it was fitted `by` before `now`, and never since.

    The folds, users, candidates and targets stay the same, so its results pair with those of `model`.
    Where a model is given its users' newer rows, as under `next_event`, it gets all those since its own fit.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> Stale(tl.models.Popularity(), by="21 days").fit(data.before("2009-01-22"), "2009-01-22").fitted_at_
    Timestamp('2009-01-01 00:00:00+0000', tz='UTC')
    """

    def __init__(self, model: Any, by: Duration) -> None:
        self.model = model
        self.by = by

    def _fit(self, history: History) -> None:
        days = in_finite_days(self.by, "by", may_be_zero=True)
        if days >= (history.now - history.all_rows.start) / DAY:
            raise NotApplicable(f"There is no training row from {self.by} before {show_time(history.now)}.")
        self.fitted_at_ = history.now - (days * DAY).round("us")
        self._fit_copy(self.model, history.all_rows.before(self.fitted_at_), self.fitted_at_)

    def scorer(self, items: pd.Index) -> Scorer:
        """The old model's scorer. Queries that bring newer rows also get those that the old fit missed."""
        score = self.model_.scorer(items)
        rows = self.history_.all_rows.interactions
        missed = rows[rows["time"] >= self.fitted_at_]

        def score_with_missed_rows(queries: Queries) -> np.ndarray | Product:
            if not (queries.is_live and self.uses_newer_rows):
                return score(queries)
            newer = missed[among(missed["user"], queries.users)]
            if len(queries.rows):
                newer = pd.concat([newer, queries.rows]).sort_values("time", kind="stable")
            return score(Queries.of(queries.users, queries.times, newer))

        return score_with_missed_rows


def with_seed(model: Any, seed: int) -> Any:
    """The model with `seed` for each parameter called seed or random_state, in inner models too."""
    changes = {}
    for name, value in arguments_of(model).items():
        if name in ("seed", "random_state"):
            changes[name] = seed
        elif hasattr(value, "fit") and not isinstance(value, type):
            changes[name] = with_seed(value, seed)
    return with_parameters(model, changes) if changes else model


def with_parameters(model: Any, parameters: dict[str, Any]) -> Any:
    """A new model like this one, but for `parameters`, such as those that `tune` found.

    "topics__n_topics" reaches into a parameter, and "train_window" wraps the model in `Windowed`.

    >>> import tarslib as tl
    >>> with_parameters(tl.models.Random(), {"seed": 3, "train_window": "2 years"})
    Windowed(model=Random(seed=3), train_window='2 years')
    """
    parameters = dict(parameters)
    window = None
    if TRAIN_WINDOW not in constructor_parameters(model):
        window = parameters.pop(TRAIN_WINDOW, None)
    if parameters:
        # Through the constructor and not `set_params`, so that what it derives from its arguments follows.
        model = rebuilt(model, _changed_arguments(model, parameters))
    model = fresh_copy(model)
    return model if window is None else Windowed(model, window)


def _changed_arguments(model: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    arguments = arguments_of(model)
    for name, value in parameters.items():
        check_parameter(model, name)
        outer, _, inner = name.partition("__")
        arguments[outer] = with_parameters(arguments[outer], {inner: value}) if inner else value
    for name in constructor_parameters(model):
        if name not in arguments:
            raise ValueError(
                f"To be tuned, {type(model).__name__} must name each parameter and keep it as an attribute "
                f"of that name; there is no self.{name}."
            )
    return arguments


def check_parameter(model: Any, name: str) -> None:
    """Require a name that `with_parameters` can set."""
    outer, _, inner = name.partition("__")
    names = [*constructor_parameters(model), TRAIN_WINDOW]
    check_choice(f"{type(model).__name__} parameter", outer, dict.fromkeys(names))
    if inner:
        part = getattr(model, outer, None)
        if part is None:
            raise ValueError(f"To set {name}, give {type(model).__name__} its {outer} first: it is None.")
        check_parameter(part, inner)
