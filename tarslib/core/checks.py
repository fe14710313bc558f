"""Errors that name their cause, for parameters and for requests that cannot be met."""

import difflib
import math
import os
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any


class NotApplicable(ValueError):
    """A sound request that this data cannot serve, such as a rating model on a log without ratings.

    >>> import tarslib as tl
    >>> bookmarks = tl.synthetic_library(20, 100, 400)
    >>> tl.models.MF().fit(bookmarks, now=bookmarks.end)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    tarslib.core.checks.NotApplicable: ...ratings...
    """


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    """Require a finite number from `low` to `high`, both included."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and math.isfinite(value) and low <= value <= high:
        return
    needs = ["a whole number" if whole else "a finite number"]
    if low > -math.inf:
        needs.append(f"at least {low:g}")
    if high < math.inf:
        needs.append(f"at most {high:g}")
    raise ValueError(f"{name} must be {', '.join(needs)}; got {value!r}.")


def check_positive(name: str, value: Any) -> None:
    """Require a finite number above zero."""
    check_number(name, value)
    if value <= 0:
        raise ValueError(f"{name} must be above 0; got {value!r}.")


def check_seed(seed: Any) -> None:
    """Require a whole number from 0. NumPy would also take None, and then give other numbers in each run."""
    check_number("seed", seed, 0, whole=True)


def check_choice(name: str, value: Any, options: Iterable[Any]) -> None:
    """Require one of `options`, and suggest the nearest."""
    options = list(options)
    if not isinstance(value, Hashable) or value not in options:
        near = difflib.get_close_matches(str(value).lower(), [str(option) for option in options], n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise ValueError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(map(str, options))}.")


def check_memory(n_bytes: float, what: str, instead: str) -> None:
    """Refuse an allocation above TARSLIB_MEMORY_GB (8 by default) before any work is spent on it."""
    limit = float(os.environ.get("TARSLIB_MEMORY_GB", 8))
    if n_bytes > limit * 1e9:
        raise NotApplicable(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, over the limit of {limit:g} GB "
            f"(TARSLIB_MEMORY_GB). {instead}"
        )
