"""A model that tunes itself before each cutoff."""

from collections.abc import Mapping
from typing import Any

from tarslib.core.times import Duration, in_days
from tarslib.evaluation.tuning import metric_for, tune_on
from tarslib.evaluation.validation import validation_windows
from tarslib.evaluation.wrappers import Wrapper
from tarslib.models.history import History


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
        train, now, judge = history.all_rows, history.now, metric_for(self.model, self.metric)
        days, protocol = (
            in_days(self.horizon, "horizon"),
            {"candidates": self.candidates, "min_rating": self.min_rating},
        )
        windows = validation_windows(train, now, days, self.n_windows, judge, **protocol)
        # One job, since `evaluate` may already be spreading the folds over workers.
        self.tuning_ = tune_on(
            self.model, windows, now, self.space, judge, self.method, self.budget, self.seed, 1
        )
        self._fit_copy(self.tuning_.model, train)
