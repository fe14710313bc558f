"""What a model brings with it from an earlier fit or tuning, which may have seen the test rows.

A built-in model is simply made anew. Of a user's model we know nothing, so it is compared with what its
constructor makes. If it holds more than that, small trial fits show which attributes `fit` writes: those
were learned, and the others were set by hand.
"""

import copy
import dis
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from tarslib.core.times import show_time
from tarslib.evaluation.settings import (
    TUNED_UP_TO,
    arguments_of,
    attributes_of,
    constructor_parameters,
    fresh_copy,
    is_built_in,
    is_literal,
    set_attributes,
)
from tarslib.models.adapter import as_recommender
from tarslib.splits.fold import Fold

_TRIAL_ROWS = 2_000
_CONTAINERS = (list, dict, set)
_TABLES = (np.ndarray, pd.Series, pd.DataFrame, sparse.sparray, sparse.spmatrix)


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


class _Trial(NamedTuple):
    """A digest of each attribute: before a trial fit, after it, and after scoring too."""

    start: dict[str, str]
    fitted: dict[str, str]
    scored: dict[str, str]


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
        if _can_fit(value):
            return self._other_learner(value)
        return _with_each(value, self.of)

    def _inside_users_model(self, value: Any) -> Any:
        """A built-in model that was fitted before the cutoff may be a starting point, so it stays."""
        history = attributes_of(value).get("history_") if is_built_in(value) else None
        if history is not None and history.train.interactions["time"].max() < self.fold.now:
            return value
        return self.of(value) if _can_fit(value) else _with_each(value, self._inside_users_model)

    def _users_model(self, model: Any) -> Any:
        shared = self._learned_by_class(model)
        if shared:
            self._leak(model, shared, "on its class, which all copies share. Create it in __init__ or in fit")
            return model
        fresh = copy.copy(self._without_learned(model))
        inner = {name: self._inside_users_model(value) for name, value in attributes_of(fresh).items()}
        set_attributes(fresh, inner)
        return fresh

    def _other_learner(self, learner: Any) -> Any:
        """A part with a `fit` of another kind, such as a scikit-learn regressor."""
        if isinstance(learner, BaseEstimator):
            try:
                check_is_fitted(learner)
            except ValueError:
                return learner
            return clone(learner)
        twin = _twin(learner)
        learned = [name for name in attributes_of(learner) if name.endswith("_")]
        if twin is not None:
            learned = sorted(_not_from_constructor(learner, twin))
        if learned:
            self._leak(learner, learned, "from an earlier fit. Give your model an unfitted one")
        return learner

    def _without_learned(self, model: Any) -> Any:
        twin = _twin(model)
        attributes = attributes_of(model)
        arguments = arguments_of(model)
        # Nobody knows what these held at first: the constructor was given them, or cannot be called again.
        lost = {name for name in attributes if twin is None or name in arguments}
        suspects = {name for name in lost if _is_data(attributes[name]) or name.endswith("_")}
        if twin is not None:
            suspects |= _not_from_constructor(model, twin)
        if not suspects:
            return model

        first_values = {name: _emptied(attributes[name]) for name in suspects & lost}
        if twin is not None:
            first_values = attributes_of(twin) | first_values
        trial = self._trial(_reset(model, suspects, first_values)) or self._trial(model)
        if trial is None:  # the real fit will fail too, and show why
            return model
        was_never_fitted = _changed(trial.start, trial.fitted) - suspects - arguments.keys()
        learned = _changed(trial.start, trial.scored) & suspects
        if was_never_fitted or not learned:
            return model

        fresh = _reset(model, learned, first_values)
        if self._fit_alike(model, fresh, learned):
            return _reset(model, learned - lost, first_values)
        if learned & lost:
            advice = "from before its fit, and we cannot reset that. Let fit create it anew"
            self._leak(model, sorted(learned & lost), advice)
            return model
        maybe_by_hand = sorted(name for name in learned if not name.endswith("_"))
        if maybe_by_hand:
            warnings.warn(
                f"{type(model).__name__} seems to have been fitted before, so its copy starts without "
                f"{', '.join(maybe_by_hand)}. If you set that by hand, give it to the constructor instead.",
                stacklevel=2,
            )
        return fresh

    def _fit_alike(self, model: Any, other: Any, names: set[str]) -> bool:
        """Whether a fit leaves these attributes the same in both models, as one that overwrites them does."""
        first = self._trial(model)
        second = self._trial(other)
        return first is not None and second is not None and not _changed(first.scored, second.scored) & names

    def _learned_by_class(self, model: Any) -> list[str]:
        """The containers and tables on the model's class that a fit writes into."""
        shared = [
            (owner, name)
            for owner in type(model).__mro__
            for name, value in vars(owner).items()
            if isinstance(value, _CONTAINERS + _TABLES) and not name.startswith("__")
        ]
        if not shared:
            return []
        # Empty ones show a fit that skips what it already has. Copies serve a fit that needs the contents.
        for stand_in in (_emptied, copy.deepcopy):
            with _replaced(shared, stand_in):
                before = {name: _digest(getattr(owner, name)) for owner, name in shared}
                if self._trial(model) is not None:
                    after = {name: _digest(getattr(owner, name)) for owner, name in shared}
                    return sorted(_changed(before, after))
        return []

    def _trial(self, model: Any) -> _Trial | None:
        """Fit a copy on the last training rows, or on all if that fails. None if it cannot be fitted."""
        train = self.fold.train
        samples = [train.subset(slice(-_TRIAL_ROWS, None)), train] if len(train) > _TRIAL_ROWS else [train]
        for sample in samples:
            trial_copy = copy.deepcopy(model)
            start = _digests(trial_copy)
            # A model that lacks an attribute can fail in any way.
            with suppress(Exception):
                recommender = as_recommender(trial_copy).fit(sample, self.fold.now)
                fitted = _digests(trial_copy)
                recommender.score_items(sample.users[:2], sample.interactions["item"].unique()[:2])
                return _Trial(start, fitted, _digests(trial_copy))
        return None

    def _leak(self, model: Any, names: list[str], explanation: str) -> None:
        self.leaks.append(f"{type(model).__name__} keeps {', '.join(names)} {explanation}")


def _twin(model: Any) -> Any:
    """What the constructor makes of the model's arguments. None if it does not keep them as they came."""
    try:
        arguments = arguments_of(model)
        if arguments.keys() != constructor_parameters(model).keys():
            return None
        twin = type(model)(**copy.deepcopy(arguments))
    except Exception:
        return None
    return (
        twin if all(_digest(getattr(twin, name)) == _digest(arguments[name]) for name in arguments) else None
    )


def _not_from_constructor(model: Any, twin: Any) -> set[str]:
    """The attributes that differ from the twin's, minus plain values that no method could have set."""
    attributes = attributes_of(model)
    different = _changed(_digests(twin), _digests(model)) & attributes.keys()
    assigned = _assigned_by_methods(type(model))
    return {name for name in different if name in assigned or not is_literal(attributes[name])}


def _assigned_by_methods(kind: type) -> set[str]:
    methods = [
        inspect.unwrap(method)
        for owner in kind.__mro__
        for name, method in vars(owner).items()
        if inspect.isfunction(method) and name not in ("__init__", "__post_init__")
    ]
    steps = [step for method in methods for step in dis.get_instructions(method)]
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def _reset(model: Any, names: set[str], first_values: dict[str, Any]) -> Any:
    """A copy in which these attributes have their first values. Those that had none are removed."""
    fresh = copy.copy(model)
    for name in names:
        object.__delattr__(fresh, name)
    set_attributes(fresh, {name: first_values[name] for name in names if name in first_values})
    return fresh


@contextmanager
def _replaced(shared: list[tuple[type, str]], stand_in: Callable[[Any], Any]) -> Iterator[None]:
    originals = [(owner, name, getattr(owner, name)) for owner, name in shared]
    try:
        for owner, name, value in originals:
            setattr(owner, name, stand_in(value))
        yield
    finally:
        for owner, name, value in originals:
            setattr(owner, name, value)


def _parts(value: Any, visited: set[int]) -> Iterator[Any]:
    """The model and every learner inside it."""
    if id(value) in visited:
        return
    visited.add(id(value))
    inside = _contents(value)
    if _can_fit(value):
        yield value
        inside = list(attributes_of(value).values())
    for part in inside:
        yield from _parts(part, visited)


def _contents(value: Any) -> list[Any]:
    if type(value) in (list, tuple):
        return list(value)
    return list(value.values()) if type(value) is dict else []


def _with_each(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(change, value))
    return {key: change(part) for key, part in value.items()} if type(value) is dict else value


def _can_fit(value: Any) -> bool:
    return callable(getattr(type(value), "fit", None))


def _is_model(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(value, "fit") and hasattr(value, "score_items")


def _is_data(value: Any) -> bool:
    """Whether this is a filled container or table. A list of models is not data."""
    if isinstance(value, _CONTAINERS):
        return bool(value) and not any(map(_can_fit, _contents(value)))
    return isinstance(value, _TABLES) and 0 not in value.shape


def _emptied(value: Any) -> Any:
    if not isinstance(value, _CONTAINERS):
        return None
    empty = copy.copy(value)
    empty.clear()
    return empty


def _changed(before: dict[str, str], after: dict[str, str]) -> set[str]:
    return {name for name in before | after if before.get(name) != after.get(name)}


def _digests(model: Any) -> dict[str, str]:
    return {name: _digest(value) for name, value in attributes_of(model).items()}


def _digest(value: Any) -> str:
    try:
        return joblib.hash(value)
    except Exception:  # it holds a lambda or a local class, which only cloudpickle can write
        return joblib.hash(joblib.wrap_non_picklable_objects(value))
