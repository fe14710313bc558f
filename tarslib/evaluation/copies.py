"""Copies of a user's model, and its identity in the cache. The model itself is never touched."""

import copy
import datetime as dt
import inspect
import sys
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from tarslib.core.cache import cache_folder, fingerprint

_LITERALS = (type(None), bool, int, float, str, range, dt.date, dt.datetime, dt.timedelta)
_TIMES = (pd.Timestamp, pd.Timedelta)


class _Foreign(Exception):
    """Code that the cache's key does not cover."""


def parameters_of(model: Any) -> dict[str, Any]:
    """The constructor's arguments, as far as attributes of the same names hold them."""
    listed = inspect.signature(type(model)).parameters.values()
    names = [each.name for each in listed if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def fresh_copy(model: Any) -> Any:
    """An unfitted clone where the parameters tell all about the model, and else a deep copy."""
    if isinstance(model, BaseEstimator) and settings_of(model).keys() <= parameters_of(model).keys():
        try:
            return clone(model)
        except AttributeError, RuntimeError, TypeError:
            pass  # the constructor renames or converts an argument
    return copy.deepcopy(model)


def cache_key(value: Any) -> str | None:
    """A digest of a model or of parameters. None if the cache is off, or any part is defined elsewhere."""
    try:
        return None if cache_folder() is None else joblib.hash(repr(_described(value)))
    except _Foreign:
        return None


def settings_of(model: Any) -> dict[str, Any]:
    """The parameters and any attributes set by hand: all but what a fit learned."""
    named = sorted(getattr(model, "__dict__", {}).items())
    return {name: value for name, value in named if not _is_learned(model, name)}


def _is_learned(model: Any, name: str) -> bool:
    # tarslib's own models also keep private state, but a name that hides a method was set by hand.
    is_private = name.startswith("_") and not hasattr(type(model), name)
    return name.endswith("_") or (is_private and _is_ours(model))


def _is_ours(value: Any) -> bool:
    """A class from anywhere else, a subclass in a notebook too, can change without changing the key."""
    kind = type(value)
    return (
        isinstance(value, BaseEstimator)
        and kind.__module__.startswith(("tarslib.models.", "tarslib.evaluation."))
        and getattr(sys.modules[kind.__module__], kind.__name__, None) is kind
    )


def _described(value: Any) -> Any:
    kind = type(value)
    if kind in _LITERALS or kind in _TIMES or isinstance(value, np.generic):
        return value
    if kind in (list, tuple):
        return kind(map(_described, value))
    if kind is dict:
        return {_described(key): _described(part) for key, part in value.items()}
    if kind in (pd.DataFrame, pd.Series):
        return kind, fingerprint(value)
    if kind is np.ndarray and value.dtype != object:
        return kind, joblib.hash(value)
    if _is_ours(value):
        return kind, _described(settings_of(value))
    raise _Foreign
