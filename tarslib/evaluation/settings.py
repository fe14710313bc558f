"""A model's settings: reading them, making a new model from them, and naming them in the cache.

The settings are the constructor's arguments and any attributes set by hand. The given model never changes.
"""

import copy
import datetime as dt
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from tarslib.core.cache import cache_folder, fingerprint
from tarslib.core.source import is_computing_code, was_edited

# `tune` sets this attribute of its model to the time of the last row that it saw.
TUNED_UP_TO = "tuned_up_to"
_LITERALS = (type(None), bool, int, float, str, range, dt.date, dt.datetime, dt.timedelta)


def constructor_parameters(model: Any) -> Mapping[str, inspect.Parameter]:
    """What the model's class takes. Annotations are not evaluated, since their names may not exist."""
    return inspect.signature(type(model), annotation_format=Format.FORWARDREF).parameters


def arguments_of(model: Any) -> dict[str, Any]:
    """The constructor's arguments, as far as attributes of the same names hold them."""
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    names = [name for name, listed in constructor_parameters(model).items() if listed.kind not in variadic]
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def attributes_of(model: Any) -> dict[str, Any]:
    """Everything that the instance holds, in its `__dict__` or in slots."""
    state: Any = object.__getstate__(model) or {}
    if isinstance(state, tuple):
        in_dict, in_slots = state
        return (in_dict or {}) | in_slots
    return dict(state)


def set_attributes(model: Any, attributes: Mapping[str, Any]) -> None:
    """Set these attributes, also on a frozen dataclass."""
    for name, value in attributes.items():
        object.__setattr__(model, name, value)


def settings_of(model: Any) -> dict[str, Any]:
    """All attributes but those whose names say that a fit learned them."""
    attributes = sorted(attributes_of(model).items())
    return {name: value for name, value in attributes if not _is_learned(model, name)}


def is_built_in(value: Any) -> bool:
    """Whether this is an estimator of tarslib. A subclass that is defined anywhere else is not."""
    return isinstance(value, BaseEstimator) and is_computing_code(type(value))


def is_literal(value: Any) -> bool:
    """Whether this is a single number, text, time or the like, which cannot be changed in place."""
    return type(value) in _LITERALS or isinstance(value, np.generic | pd.Timestamp | pd.Timedelta)


def can_fit(value: Any) -> bool:
    """Whether this is a learner of any kind."""
    return callable(getattr(type(value), "fit", None))


def contents_of(value: Any) -> list[Any]:
    """The values in a plain list, tuple or dict. Anything else has none."""
    if type(value) in (list, tuple):
        return list(value)
    return list(value.values()) if type(value) is dict else []


def rebuilt(model: Any, arguments: Mapping[str, Any]) -> Any:
    """A new model of this class, with the attributes that were set by hand and that its constructor lacks."""
    new = type(model)(**arguments)
    made = attributes_of(new)
    set_attributes(new, {name: value for name, value in settings_of(model).items() if name not in made})
    return new


def fresh_copy(model: Any, copy_argument: Callable[[Any], Any] | None = None) -> Any:
    """A copy that can be fitted without changing `model`.

    A built-in model comes back unfitted. A user's model is copied as it is: `start_afresh` deals with what
    it may have learned. scikit-learn's `clone` would drop the attributes set by hand on an inner model.
    """
    if not is_built_in(model):
        return copy.deepcopy(model)
    copy_argument = copy_argument or fresh_copy
    return rebuilt(model, {name: copy_argument(value) for name, value in arguments_of(model).items()})


def cache_key(value: Any) -> str | None:
    """A digest of a model or of parameters, or None if results that depend on them must not be cached."""
    if cache_folder() is None or was_edited():
        return None
    try:
        return joblib.hash(repr(_described(value)))
    except _NotCoveredError:
        return None


class _NotCoveredError(Exception):
    """The value brings code that can change without changing the cache's key."""


def _described(value: Any) -> Any:
    kind = type(value)
    if is_literal(value):
        return value
    if kind in (list, tuple):
        return kind(map(_described, value))
    if kind is dict:
        return {_described(key): _described(part) for key, part in value.items()}
    if kind in (pd.DataFrame, pd.Series):
        return kind, fingerprint(value)
    if kind is np.ndarray and value.dtype != object:
        return kind, joblib.hash(value)
    if is_built_in(value):
        settings = settings_of(value)
        settings.pop(TUNED_UP_TO, None)
        return kind, _described(settings)
    raise _NotCoveredError


def _is_learned(model: Any, name: str) -> bool:
    if name.endswith("_"):
        return True
    # Built-in models also learn private attributes. A name that hides a method was set by hand.
    return name.startswith("_") and not hasattr(type(model), name) and is_built_in(model)
