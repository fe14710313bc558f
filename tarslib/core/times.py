"""Moments and durations as people write them."""

import datetime as dt
import math
import re

import numpy as np
import pandas as pd

Moment = str | dt.date | np.datetime64
Duration = str | dt.timedelta | None

DAY = pd.Timedelta(days=1)
SECOND = pd.Timedelta(seconds=1)
DAYS_IN = {
    "second": 1 / 86_400,
    "minute": 1 / 1_440,
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "month": 365.25 / 12,
    "year": 365.25,
}


def as_time(value: Moment, name: str = "time") -> pd.Timestamp:
    """A UTC timestamp. Text must start like 2024-01, since 01/02/2024 and 20240102 have two readings."""
    is_iso = re.match(r"\s*\d{4}(-\d\d|[-/]\d\d?[-/]\d)", str(value))
    time = pd.to_datetime(value, utc=True, format="ISO8601", errors="coerce") if is_iso else None
    if not isinstance(time, pd.Timestamp):
        raise ValueError(f"{name} must be a date such as '2001-06-15' or '2001-06-15 12:00'; got {value!r}.")
    return time


def show_time(time: pd.Timestamp) -> str:
    """The date, with the time of day only where there is one."""
    return f"{time:%Y-%m-%d}" if time == time.normalize() else f"{time:%Y-%m-%d %H:%M:%S}"


def in_days(duration: Duration, name: str = "duration", *, may_be_zero: bool = False) -> float:
    """Days in a duration such as "36 hours" or "1.5 years". None is forever.

    >>> in_days("36 hours")
    1.5
    """
    if duration is None:
        return math.inf
    days = -1.0
    if isinstance(duration, dt.timedelta):
        days = duration / DAY
    elif str(duration) == "0":  # zero needs no unit
        days = 0.0
    elif match := re.fullmatch(rf"(\d*\.?\d+) *({'|'.join(DAYS_IN)})s?", str(duration).strip().lower()):
        days = float(match[1]) * DAYS_IN[match[2]]
    if days < 0 or (days == 0 and not may_be_zero):
        raise ValueError(f"{name} must be a duration such as '30 days' or '1.5 years'; got {duration!r}.")
    return days


def in_finite_days(duration: Duration, name: str, *, may_be_zero: bool = False) -> float:
    """Like `in_days`, for a length that cannot be forever."""
    if duration is None:
        raise ValueError(f"{name} must be a duration such as '7 days'; got None.")
    return in_days(duration, name, may_be_zero=may_be_zero)


def show_days(days: float) -> str:
    """A duration to three digits, in a form that `in_days` reads back.

    >>> show_days(91.3)
    '3 months'
    """
    for unit in ("year", "month", "day", "hour", "minute", "second"):
        if days >= 2 * DAYS_IN[unit]:
            break
    number = np.format_float_positional(days / DAYS_IN[unit], precision=3, fractional=False, trim="-")
    return f"{number} {unit}s"
