"""Reads a column of times, and stops wherever it could be read in two ways."""

import re
import warnings

import numpy as np
import pandas as pd

from tarslib.data.table import Column
from tarslib.data.values import read_numbers

NANOSECONDS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "days": 86_400 * 10**9}
TIME_FORMATS = (*NANOSECONDS_IN, "excel", "dayfirst", "monthfirst")

# 1973 to 2100, in seconds. No number falls in this period under two units.
_EPOCH_PERIOD = (1e8, 4.1e9)
_EXCEL_1970 = 25_569
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_NUMBER = r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]+)?"
_ISO = r"[0-9]{4}([-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{4})([T ][0-9][0-9:.+\- ]*Z?)?"
_NAMED_MONTHS = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y"]
_NUMBERED_MONTHS = {
    "dayfirst": ["%d %m %Y", "%d %m %y"],
    "monthfirst": ["%m %d %Y", "%m %d %y"],
    None: ["%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"],
}
_UNKNOWN = ["", "na", "n/a", "nan", "nat", "null", "none", "unknown", "-", "\\n"]
_EARLIEST_RELEASE = pd.Timestamp("1800-01-01", tz="UTC")
_PATTERN_ADVICE = "Give the pattern, such as time_format='%d.%m.%Y %H:%M'."


def read_times(column: Column, time_format: str | None, decimal: str | None) -> pd.DatetimeIndex:
    """UTC times in nanoseconds. A time without an offset is taken as UTC."""
    column.refuse(column.is_empty, "is no time: every row needs one.")
    return _in_nanoseconds(column, _times(column, time_format, decimal))


def read_releases(column: Column, time_format: str | None) -> pd.DatetimeIndex:
    """Like `read_times`, but a date may be unknown or only a year, and may be very old."""
    if column.cells.dtype.kind == "M":
        times = _times(column, None, None)
    else:
        codes, first = column.distinct()
        text = first.text.str.replace(r"^(-?[0-9]{1,4})\.0$", r"\1", regex=True)
        is_year = text.str.fullmatch(r"-?[0-9]{1,4}").to_numpy()
        is_date = ~is_year & ~text.str.lower().isin(_UNKNOWN).to_numpy()
        moments = np.full(len(text), "NaT", "datetime64[us]")
        moments[is_year] = (text[is_year].to_numpy(object).astype(int) - 1970).astype("datetime64[Y]")
        if is_date.any():
            dates = _release_dates(first.rows(is_date), time_format)
            moments[is_date] = dates.tz_localize(None).to_numpy()
        times = pd.DatetimeIndex(moments[codes], tz="UTC")
    # pandas cannot subtract times that are three centuries apart.
    if (is_ancient := times < _EARLIEST_RELEASE).any():
        message = f"{is_ancient.sum():,} items released before 1800 count as released in 1800."
        warnings.warn(f"{column.table.source}: {message}", stacklevel=2)
    return _in_nanoseconds(column, times.where(~is_ancient, _EARLIEST_RELEASE))


def _release_dates(column: Column, time_format: str | None) -> pd.DatetimeIndex:
    """The item table is seldom written like the log, so the log's format only settles what is in doubt."""
    try:
        return _times(column, None, None)
    except ValueError:
        if time_format is None:
            raise
    if order := re.match(r"%([dm])\W%[dm]\W", time_format):
        time_format = "dayfirst" if order[1] == "d" else "monthfirst"
    return _times(column, time_format, None)


def _times(column: Column, time_format: str | None, decimal: str | None) -> pd.DatetimeIndex:
    if column.cells.dtype.kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(column.cells, utc=True, cache=False))
    if time_format and "%" in time_format:
        codes, first = column.distinct()
        text = first.text.mask(first.text.isin(["now", "today"]))  # pandas reads these under any pattern
        return _parsed(first, text, time_format, f"does not fit time_format={time_format!r}.")[codes]
    unit = None if time_format in _NUMBERED_MONTHS else time_format
    if unit or column.cells.dtype.kind in "iuf" or column.text.iloc[:100].str.fullmatch(_NUMBER).mean() > 0.5:
        return _from_numbers(column, _numbers(column, decimal), unit)
    problem = f"is not a valid time. {_PATTERN_ADVICE}"
    if column.text.str.fullmatch(_ISO).all():
        return _parsed(column, column.text, "ISO8601", problem)
    codes, first = column.distinct()
    return _parsed(first, _as_iso(first, time_format), "ISO8601", problem)[codes]


def _parsed(column: Column, text: pd.Series, pattern: str, problem: str) -> pd.DatetimeIndex:
    times = pd.to_datetime(text.to_numpy(object), format=pattern, utc=True, errors="coerce", cache=False)
    column.refuse(times.isna(), problem)
    return times


def _in_nanoseconds(column: Column, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    if times.unit != "ns":
        column.refuse((times < "1678-01-01") | (times > "2262-01-01"), "is outside the years 1678 to 2261.")
    return times.as_unit("ns")


def _numbers(column: Column, decimal: str | None) -> np.ndarray:
    """As integers where possible, since a float cannot hold a time to the nanosecond."""
    if column.cells.dtype.kind == "i":
        return column.cells.to_numpy(np.int64)
    if column.cells.dtype.kind == "O":
        try:
            return column.text.astype("int64[pyarrow]").to_numpy(np.int64)
        except ValueError:
            is_rounded = column.text.str.fullmatch(r"[0-9][.,][0-9]{1,5}E\+1[0-9]")
            column.refuse(is_rounded, "was rounded by a spreadsheet. Export the times with all their digits.")
    return read_numbers(column, decimal, " The column's times are being read as numbers.")


def _from_numbers(column: Column, numbers: np.ndarray, unit: str | None) -> pd.DatetimeIndex:
    if unit is None:
        typical = np.sort(numbers[:: len(numbers) // 100 + 1])
        middle = typical[len(typical) // 2]
        if (compact := _compact_dates(column, numbers, middle)) is not None:
            return compact
        unit = _epoch_unit(column, numbers, middle)
    if unit == "excel":
        numbers, unit = np.round((numbers - _EXCEL_1970) * 86_400.0), "s"
    scale = NANOSECONDS_IN[unit]
    column.refuse(np.abs(numbers) > 9.2e18 / scale, f"is too large for a time in {unit}.")
    if numbers.dtype.kind == "f":
        return pd.to_datetime(np.round(numbers * (scale / 1000)).astype(np.int64), unit="us", utc=True)
    return pd.DatetimeIndex((numbers * scale).view("datetime64[ns]"), tz="UTC")


def _compact_dates(column: Column, numbers: np.ndarray, middle: float) -> pd.DatetimeIndex | None:
    digits = f"{middle:.0f}"
    pattern = _COMPACT.get(len(digits))
    if not pattern or not re.match(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]", digits):
        return None
    whole = pd.Series(numbers.astype(np.int64))
    text = whole.astype(str).where((whole == numbers) & (whole.astype(str).str.len() == len(digits)))
    if len(digits) != 10:
        return _parsed(column, text, pattern, f"is not a date like the column's others ({pattern}).")
    if pd.to_datetime(text, format=pattern, errors="coerce").notna().all():
        column.refuse([True], f"could be seconds or a date. Say time_format='s' or time_format={pattern!r}.")
    return None


def _epoch_unit(column: Column, numbers: np.ndarray, middle: float) -> str:
    for unit in ("s", "ms", "us", "ns"):
        low, high = (seconds * 1e9 / NANOSECONDS_IN[unit] for seconds in _EPOCH_PERIOD)
        if low <= middle < high:
            break
    else:
        unit, low, high = "s", *_EPOCH_PERIOD
    column.refuse(
        (numbers < low) | (numbers >= high),
        f"is not a time from 1973 to 2099 when read as {unit!r} since 1970. Set time_format to its unit "
        "('s', 'ms', 'us', 'ns', 'days', or 'excel' for a spreadsheet's day numbers) or to a pattern such as "
        "'%d%m%Y'.",
    )
    return unit


def _as_iso(column: Column, order: str | None) -> pd.Series:
    """Rewrites dates and clock times apart, as a long log has few distinct ones of each."""
    text = column.text.str.replace(r"[\s\x{a0}\x{202f}]+", " ", regex=True)
    clock_part = r"(T|,? |,? at )([0-9]{1,2}:[0-9]{2}.*)$"
    days = text.str.replace(clock_part, "", regex=True)
    clocks = text.str.replace(f"^.*?{clock_part}", r"\2", regex=True).where(days != text, "00:00")
    codes, distinct = pd.factorize(clocks)
    iso_clocks = pd.array([_iso_clock(clock) for clock in distinct], dtype=str).take(codes)
    return _iso_days(column, days, order) + "T" + iso_clocks


def _iso_days(column: Column, days: pd.Series, order: str | None) -> pd.Series:
    codes, distinct = pd.factorize(days)
    noise = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|[-/., ]+"
    spaced = pd.Index([" ".join(re.sub(noise, " ", day).split()) for day in distinct])
    spaced = spaced.where(spaced.str.contains("[0-9]"))

    def reading(pattern: str) -> pd.Series:
        return pd.Series(
            pd.to_datetime(spaced, format=pattern, errors="coerce").strftime("%Y-%m-%d"), dtype=str
        )

    plain = pd.concat(map(reading, _NAMED_MONTHS), axis="columns").bfill(axis="columns").iloc[:, 0]
    readings = [plain.fillna(reading(pattern)) for pattern in _NUMBERED_MONTHS[order]]
    best = max(readings, key=pd.Series.count)
    column.refuse(best.isna().to_numpy()[codes], f"is no date, or is unlike the others. {_PATTERN_ADVICE}")
    for rival in readings:
        if not rival.hasnans and (differs := rival != best).any():
            column.refuse(
                differs.to_numpy()[codes],
                f"could be {best[differs].iloc[0]} or {rival[differs].iloc[0]}. Say time_format='dayfirst' "
                "or time_format='monthfirst', or give the pattern.",
            )
    return best.take(codes).reset_index(drop=True)


def _iso_clock(clock: str) -> str:
    clock = re.sub(r" ?(UTC|GMT)(?=[+-]\d\d|$)", "", clock.upper()).replace(",", ".")
    if match := re.fullmatch(r"(1[0-2]|0?[1-9])(:[\d:.]+) ?([AP])\.?M\.?(.*)", clock):
        return f"{int(match[1]) % 12 + 12 * (match[3] == 'P'):02}{match[2]}{match[4]}"
    return clock
