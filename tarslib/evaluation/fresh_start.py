"""What a model brings with it from an earlier fit or tuning, which may have seen the test rows.

This is a walk through the model and the learners inside it. Those of tarslib and scikit-learn are made anew,
and a user's model goes to `forget`. What cannot be undone is reported as a leak.
"""

import copy
import dis
import inspect
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from tarslib.core.times import show_time
from tarslib.evaluation.forgetting import differences, forget, learned_by_class, twin_of
from tarslib.evaluation.settings import (
    TUNED_UP_TO,
    attributes_of,
    can_fit,
    contents_of,
    fresh_copy,
    is_built_in,
    is_literal,
    set_attributes,
)
from tarslib.splits.fold import Fold


class FreshStart(NamedTuple):
    """A model to make copies of, and why it may still know the future ("" if there is no sign of that)."""

    model: Any
    leak: str

    def leak_on(self, fold: Fold) -> str:
        """Why this model's results on the fold are not to be trusted, if so."""
        for part in _parts(self.model, set()):
            last_row = getattr(part, TUNED_UP_TO, None)
            if isinstance(last_row, pd.Timestamp) and last_row >= fold.now:
                return f"it was tuned on rows up to {show_time(last_row)}, which is past the cutoff"
        return self.leak


def start_afresh(model: Any, fold: Fold) -> FreshStart:
    """The model and the models inside it, without what they learned. `fold` is the earliest one to come."""
    restart = _Restart(fold)
    fresh = restart.of(model)
    return FreshStart(fresh, restart.leaks[0] if restart.leaks else "")


class _Restart:
    """One walk through a model. `leaks` gathers what could not be undone."""

    def __init__(self, fold: Fold) -> None:
        self.fold = fold
        self.leaks: list[str] = []
        self._done: dict[int, tuple[Any, Any]] = {}

    def of(self, value: Any) -> Any:
        if is_literal(value):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = (value, value)  # ends the walk if a part points back to this one
            self._done[id(value)] = (value, self._restarted(value))
        return self._done[id(value)][1]

    def _restarted(self, value: Any) -> Any:
        if is_built_in(value):
            return fresh_copy(value, self.of)
        if _is_model(value):
            return self._users_model(value)
        if can_fit(value):
            return self._other_learner(value)
        return _with_each(value, self.of)

    def _inside_users_model(self, value: Any) -> Any:
        """A built-in model that was fitted before the cutoff may be a starting point, so it stays."""
        history = attributes_of(value).get("history_") if is_built_in(value) else None
        if history is not None and history.train.interactions["time"].max() < self.fold.now:
            return value
        return self.of(value) if can_fit(value) else _with_each(value, self._inside_users_model)

    def _users_model(self, model: Any) -> Any:
        shared = learned_by_class(model, self.fold)
        if shared:
            self._leak(model, shared, "on its class, which all copies share. Create it in __init__ or in fit")
            return model
        fresh, kept = forget(model, self.fold)
        self._leak(model, kept, "from before its fit, and we cannot reset that. Let fit create it anew")
        fresh = copy.copy(fresh)
        inner = {name: self._inside_users_model(value) for name, value in attributes_of(fresh).items()}
        set_attributes(fresh, inner)
        return fresh

    def _other_learner(self, learner: Any) -> Any:
        """A part with a `fit` of another kind, such as a scikit-learn regressor."""
        if not isinstance(learner, BaseEstimator):
            advice = "from an earlier fit. Give your model an unfitted one"
            self._leak(learner, _learned_by_helper(learner), advice)
            return learner
        try:
            check_is_fitted(learner)
        except ValueError:
            return learner
        return clone(learner)

    def _leak(self, model: Any, names: Collection[str], explanation: str) -> None:
        if names:
            self.leaks.append(f"{type(model).__name__} keeps {', '.join(sorted(names))} {explanation}")


def _learned_by_helper(helper: Any) -> list[str]:
    """What a helper seems to have learned. We do not know how to call its `fit`, so there is no trial."""
    attributes = attributes_of(helper)
    twin = twin_of(helper)
    if twin is None:
        return [name for name in attributes if name.endswith("_")]
    # Only the code can tell a learned number from one that was set by hand: some method assigns it.
    assigned = {
        step.argval
        for owner in type(helper).__mro__
        for name, method in vars(owner).items()
        if inspect.isfunction(method) and name not in ("__init__", "__post_init__")
        for step in dis.get_instructions(inspect.unwrap(method))
        if step.opname == "STORE_ATTR"
    }
    return [
        name for name in differences(helper, twin) if name in assigned or not is_literal(attributes[name])
    ]


def _parts(value: Any, visited: set[int]) -> Iterator[Any]:
    """The model and every learner inside it."""
    if id(value) in visited:
        return
    visited.add(id(value))
    inside = contents_of(value)
    if can_fit(value):
        yield value
        inside = list(attributes_of(value).values())
    for part in inside:
        yield from _parts(part, visited)


def _with_each(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(change, value))
    return {key: change(part) for key, part in value.items()} if type(value) is dict else value


def _is_model(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(value, "fit") and hasattr(value, "score_items")
