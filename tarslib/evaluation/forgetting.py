"""Making one model of a user's forget an earlier fit, while it keeps what was set by hand.

1. An attribute is a suspect if the constructor would not have put it there.
2. A suspect was learned if a small trial fit writes it. The other suspects were set by hand.
3. What was learned goes back to its first value. If nobody knows that value, the model leaks.
"""

import copy
import warnings
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.evaluation.settings import (
    TUNED_UP_TO,
    arguments_of,
    attributes_of,
    can_fit,
    constructor_parameters,
    contents_of,
    set_attributes,
)
from tarslib.models.adapter import as_recommender
from tarslib.splits.fold import Fold

_TRIAL_ROWS = 2_000
_CONTAINERS = (list, dict, set)
_TABLES = (np.ndarray, pd.Series, pd.DataFrame, sparse.sparray, sparse.spmatrix)

type Names = frozenset[str]


class _Trial(NamedTuple):
    """What a trial fit wrote, what it and the scoring wrote, and a digest of each attribute at the end."""

    written_by_fit: Names
    written: Names
    digests: dict[str, str]


def forget(model: Any, fold: Fold) -> tuple[Any, Names]:
    """The model without what it learned, and the learned attributes that could not be reset."""
    attributes = attributes_of(model)
    arguments = arguments_of(model)
    twin = twin_of(model)
    # Nobody knows what these held at first: the constructor was given them, or cannot be called again.
    unknown = frozenset(
        name
        for name, value in attributes.items()
        if (twin is None or name in arguments) and (_is_data(value) or name.endswith("_"))
    )
    suspects = unknown
    first_values = {name: _emptied(attributes[name]) for name in unknown}
    if twin is not None:
        suspects |= differences(model, twin)
        first_values = attributes_of(twin) | first_values
    if not suspects:
        return model, frozenset()

    @cache
    def trial_without(names: Names) -> _Trial | None:
        return _trial(_reset(model, names, first_values), fold)

    # A fit may skip what it already has, so it is also tried without the suspects. It may need one that was
    # set by hand, so they are also left out one at a time.
    nothing: Names = frozenset()
    learned = nothing
    for left_out in [nothing, suspects, *({name} for name in sorted(suspects - unknown))]:
        trial = trial_without(learned | left_out)
        if trial is not None:
            learned |= trial.written & suspects

    as_given = trial_without(nothing)
    afresh = trial_without(learned)
    trial = afresh or as_given
    # If a fit writes something that the model does not hold yet, there was no earlier fit.
    if not learned or (trial and trial.written_by_fit - suspects - arguments.keys()):
        return model, nothing
    is_overwritten = as_given and afresh and not _changed(as_given.digests, afresh.digests) & learned
    if is_overwritten:
        return _reset(model, learned - unknown, first_values), nothing
    if learned & unknown:
        return model, learned & unknown
    _warn_of_reset(model, learned)
    return _reset(model, learned, first_values), nothing


def learned_by_class(model: Any, fold: Fold) -> Names:
    """The containers and tables on the model's class that a fit writes into."""
    shared = [
        (owner, name, value)
        for owner in type(model).__mro__
        for name, value in vars(owner).items()
        if isinstance(value, _CONTAINERS + _TABLES) and not name.startswith("__")
    ]
    if not shared:
        return frozenset()

    def digests() -> dict[str, str]:
        return {name: _digest(getattr(owner, name)) for owner, name, _ in shared}

    try:
        # Empty ones show a fit that skips what it already has. Copies serve a fit that needs the contents.
        for stand_in in (_emptied, copy.deepcopy):
            for owner, name, value in shared:
                setattr(owner, name, stand_in(value))
            before = digests()
            if _trial(model, fold) is not None:
                return _changed(before, digests())
        return frozenset()
    finally:
        for owner, name, value in shared:
            setattr(owner, name, value)


def twin_of(model: Any) -> Any:
    """What the constructor makes of the model's arguments. None if it does not keep them as they came."""
    with suppress(Exception):  # a user's constructor can fail in any way
        arguments = arguments_of(model)
        if arguments.keys() == constructor_parameters(model).keys():
            twin = type(model)(**copy.deepcopy(arguments))
            if all(_digest(getattr(twin, name)) == _digest(value) for name, value in arguments.items()):
                return twin
    return None


def differences(model: Any, twin: Any) -> Names:
    """The model's attributes that its twin lacks, or has with another value."""
    names = _changed(_digests(twin), _digests(model))
    return names.intersection(attributes_of(model)) - {TUNED_UP_TO}


def _trial(model: Any, fold: Fold) -> _Trial | None:
    """Fit a copy on the last training rows, or on all if that fails. None if it cannot be fitted."""
    train = fold.train
    samples = [train.subset(slice(-_TRIAL_ROWS, None)), train] if len(train) > _TRIAL_ROWS else [train]
    for sample in samples:
        trial_copy = copy.deepcopy(model)
        start = _digests(trial_copy)
        with suppress(Exception):  # a model that lacks an attribute can fail in any way
            recommender = as_recommender(trial_copy).fit(sample, fold.now)
            fitted = _digests(trial_copy)
            recommender.score_items(sample.users[:2], sample.interactions["item"].unique()[:2])
            scored = _digests(trial_copy)
            return _Trial(_changed(start, fitted), _changed(start, scored), scored)
    return None


def _reset(model: Any, names: Names, first_values: dict[str, Any]) -> Any:
    """A copy in which these attributes have their first values. Those that had none are removed."""
    fresh = copy.copy(model)
    for name in names:
        object.__delattr__(fresh, name)
    set_attributes(fresh, {name: first_values[name] for name in names if name in first_values})
    return fresh


def _warn_of_reset(model: Any, learned: Names) -> None:
    maybe_by_hand = sorted(name for name in learned if not name.endswith("_"))
    if maybe_by_hand:
        warnings.warn(
            f"{type(model).__name__} seems to have been fitted before, so its copy starts without "
            f"{', '.join(maybe_by_hand)}. If you set that by hand, give it to the constructor instead.",
            stacklevel=2,
        )


def _is_data(value: Any) -> bool:
    """Whether this is a filled container or table. A list of models is not data."""
    if isinstance(value, _CONTAINERS):
        return bool(value) and not any(map(can_fit, contents_of(value)))
    return isinstance(value, _TABLES) and 0 not in value.shape


def _emptied(value: Any) -> Any:
    if not isinstance(value, _CONTAINERS):
        return None
    empty = copy.copy(value)
    empty.clear()
    return empty


def _changed(before: dict[str, str], after: dict[str, str]) -> Names:
    return frozenset(name for name in before | after if before.get(name) != after.get(name))


def _digests(model: Any) -> dict[str, str]:
    return {name: _digest(value) for name, value in attributes_of(model).items()}


def _digest(value: Any) -> str:
    try:
        return joblib.hash(value)
    except Exception:  # it holds a lambda or a local class, which only cloudpickle can write
        return joblib.hash(joblib.wrap_non_picklable_objects(value))
