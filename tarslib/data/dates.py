"""Reads a column of times, and stops wherever it could be read in two ways."""

import re
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tarslib.core.checks import check_choice, check_number
from tarslib.data.columns import plain_name
from tarslib.data.table import Column, is_rounded, read_numbers

_NANOSECONDS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "days": 86_400 * 10**9}
_ORDERS = ("dayfirst", "monthfirst")
# 1973 to 2100, in seconds. No number falls in this period under two units.
_EPOCH_PERIOD = (1e8, 4.1e9)
_EXCEL_1970 = 25_569
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_NUMBER = r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]+)?"
_ISO = r"[0-9]{4}([-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{4})([T ][0-9][0-9:.+\- ]*Z?)?"
_MONTH_NAMES = "january february march april may june july august september october november december"
# Each month by its name, and by its first three or four letters.
_MONTHS = {name[:n]: name[:3].title() for name in _MONTH_NAMES.split() for n in (3, 4, None)}
_USUAL_LATEST_YEAR = 2068  # as in strptime, where 69 is 1969
_EARLIEST_RELEASE = pd.Timestamp("1800-01-01", tz="UTC")
_YEAR = pd.Timedelta(days=366)
_PATTERN_ADVICE = "Give the pattern, such as time_format='%d.%m.%Y %H:%M'."

# Times, and for each (or for all at once) whether its year was written with two digits.
type _Times = tuple[pd.DatetimeIndex, np.ndarray | bool]


@dataclass(frozen=True)
class Notation:
    """What the user says about how numbers and times are written. `Dataset` explains each option."""

    decimal: str | None = None
    time_format: str | None = None
    latest_year: int | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, [".", ",", None])
        if self.time_format is not None and "%" not in str(self.time_format):
            check_choice("time_format", self.time_format, [*_NANOSECONDS_IN, "excel", *_ORDERS])
        if self.latest_year is not None:
            check_number("latest_year", self.latest_year, 1900, 2200, whole=True)


def read_times(column: Column, notation: Notation) -> pd.DatetimeIndex:
    """UTC times in nanoseconds. A time without an offset is taken as UTC."""
    column.refuse(column.is_empty, "is no time: every row needs one.")
    column = _with_date(column)
    times = _with_century(column, _times(column, notation), notation, pd.Timestamp.now("UTC"))
    return _in_nanoseconds(column, times)


def read_releases(column: Column, notation: Notation, known_by: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Like `read_times`, but a date may be unknown or only a year, and may be very old.

    known_by: for each item, a time when it was probably out. This checks years that have two digits.
    """
    times = _with_century(column, _releases(column, notation), notation, known_by)
    # pandas cannot subtract times that are three centuries apart.
    is_ancient = times < _EARLIEST_RELEASE
    if is_ancient.any():
        message = f"{is_ancient.sum():,} items released before 1800 count as released in 1800."
        warnings.warn(f"{column.table.source}: {message}", stacklevel=2)
    return _in_nanoseconds(column, times.where(~is_ancient, _EARLIEST_RELEASE))


def _with_date(time: Column) -> Column:
    """The time column, joined to the date column where it holds only the time of day."""
    header = [plain_name(name) for name in time.table.header]
    first_value = time.rows(np.arange(1)).text.iloc[0]
    if "date" not in header or not re.match(r"[0-9]{1,2}:[0-9]{2}", first_value):
        return time
    date = time.table.column(header.index("date"))
    joined = date.text.str.removesuffix(" 00:00:00") + " " + time.text.array
    return Column(joined.rename(f"{date.name} and {time.name}"), time.table)


def _releases(column: Column, notation: Notation) -> _Times:
    if column.cells.dtype.kind == "M":
        return _times(column, notation)
    codes, values = column.distinct
    text = values.text.str.replace(r"^(-?[0-9]{1,4})\.0$", r"\1", regex=True)
    is_known = ~values.is_missing & ~text.str.lower().isin(["unknown", "0", "0000", "0000-00-00"]).to_numpy()
    is_year = is_known & text.str.fullmatch(r"-?[0-9]{1,4}").to_numpy()
    is_date = is_known & ~is_year
    moments = np.full(len(text), "NaT", "datetime64[us]")
    is_short = np.zeros(len(text), dtype=bool)

    years = text[is_year].to_numpy(object).astype(int)
    has_antiquity = ((years < 0) | ((years >= 100) & (years < 1000))).any()
    if not has_antiquity:
        is_short[is_year] = years < 100
        years = np.where(years < 100, years + 2000, years)
    moments[is_year] = (years - 1970).astype("datetime64[Y]")
    if is_date.any():
        dates, is_short[is_date] = _release_dates(values.rows(is_date), notation.time_format)
        moments[is_date] = dates.tz_localize(None).to_numpy()
    return pd.DatetimeIndex(moments[codes], tz="UTC"), is_short[codes]


def _release_dates(column: Column, time_format: str | None) -> _Times:
    """The item table is seldom written like the log, so the log's format only settles what is in doubt."""
    try:
        return _times(column, Notation())
    except ValueError:
        if time_format is None:
            raise
    if re.match(r"%d\W%m\W", time_format):
        time_format = "dayfirst"
    elif re.match(r"%m\W%d\W", time_format):
        time_format = "monthfirst"
    return _times(column, Notation(time_format=time_format))


def _with_century(
    column: Column, parsed: _Times, notation: Notation, known_by: pd.Timestamp | pd.DatetimeIndex
) -> pd.DatetimeIndex:
    """Puts two-digit years into the hundred years up to `latest_year`, or stops where that is needed."""
    times, is_short = parsed
    if not np.any(is_short):
        return times
    n_centuries = ((notation.latest_year or _USUAL_LATEST_YEAR) - times.year) // 100
    n_centuries = np.where(is_short, n_centuries, 0)
    for n in np.unique(n_centuries[n_centuries != 0]):
        times = times.where(n_centuries != n, times + pd.DateOffset(years=100 * int(n)))
    is_too_late = is_short & (times - _YEAR > known_by)
    if notation.latest_year is None and is_too_late.any():
        year = times[is_too_late][0].year
        last_known = known_by if isinstance(known_by, pd.Timestamp) else known_by.max()
        column.refuse(
            is_too_late,
            f"has a two-digit year, which could be {year - 100} or {year}. Write four digits, or give the "
            f"latest year that your dates can have, as in latest_year={min(last_known.year, year - 1)}.",
        )
    return times


def _in_nanoseconds(column: Column, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    if times.unit != "ns":
        column.refuse((times < "1678-01-01") | (times > "2262-01-01"), "is outside the years 1678 to 2261.")
    return times.as_unit("ns")


def _times(column: Column, notation: Notation) -> _Times:
    time_format = notation.time_format
    if column.cells.dtype.kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(column.cells, utc=True, cache=False)), False
    if time_format and "%" in time_format:
        codes, values = column.distinct
        text = values.text.mask(values.text.isin(["now", "today"]))  # pandas reads these under any pattern
        times = _parsed(values, text, time_format, f"does not fit time_format={time_format!r}.")
        return times[codes], "%y" in time_format
    if time_format and time_format not in _ORDERS:
        return _from_numbers(column, notation), False
    if column.cells.dtype.kind in "iuf" or column.text.iloc[:100].str.fullmatch(_NUMBER).mean() > 0.5:
        return _from_numbers(column, replace(notation, time_format=None)), False
    problem = f"is not a valid time. {_PATTERN_ADVICE}"
    if column.text.str.fullmatch(_ISO).all():
        return _parsed(column, column.text, "ISO8601", problem), False
    codes, values = column.distinct
    days, clocks = _days_and_clocks(values.text)
    times = _parsed(values, _iso_days(values, days, time_format) + "T" + clocks, "ISO8601", problem)
    is_short = ~days.str.contains("[0-9]{4}").to_numpy()
    return times[codes], is_short[codes]


def _parsed(column: Column, text: pd.Series, pattern: str, problem: str) -> pd.DatetimeIndex:
    times = pd.to_datetime(text.to_numpy(object), format=pattern, utc=True, errors="coerce", cache=False)
    column.refuse(times.isna(), problem)
    return times


def _from_numbers(column: Column, notation: Notation) -> pd.DatetimeIndex:
    numbers = _exact_numbers(column, notation.decimal)
    unit = notation.time_format
    if unit is None:
        sample = np.sort(numbers[:: len(numbers) // 100 + 1])
        typical = sample[len(sample) // 2]
        dates = _compact_dates(column, numbers, typical)
        if dates is not None:
            return dates
        unit = _epoch_unit(column, numbers, typical)
    if unit == "excel":
        numbers = np.round((numbers - _EXCEL_1970) * 86_400.0)
        unit = "s"
    scale = _NANOSECONDS_IN[unit]
    column.refuse(np.abs(numbers) > 9.2e18 / scale, f"is too large for a time in {unit}.")
    if numbers.dtype.kind == "f":
        return pd.to_datetime(np.round(numbers * (scale / 1000)).astype(np.int64), unit="us", utc=True)
    return pd.DatetimeIndex((numbers * scale).view("datetime64[ns]"), tz="UTC")


def _exact_numbers(column: Column, decimal: str | None) -> np.ndarray:
    """As integers where possible, since a float cannot hold a time to the nanosecond."""
    if column.cells.dtype.kind == "i":
        return column.cells.to_numpy(np.int64)
    if column.cells.dtype.kind == "O":
        try:
            return column.text.astype("int64[pyarrow]").to_numpy(np.int64)
        except ValueError:
            # A program that writes every digit may use this form too, for a time that ends in zeros.
            text = column.text
            is_coarse = is_rounded(text.where(~text.str.contains("[0-9]{6}"), ""))
            column.refuse(is_coarse, "was rounded by a spreadsheet. Export the times with all their digits.")
    return read_numbers(column, decimal, " The column's times are being read as numbers.")


def _compact_dates(column: Column, numbers: np.ndarray, typical: float) -> pd.DatetimeIndex | None:
    """Numbers such as 20240131 as dates, or None if they are not of that kind."""
    digits = f"{typical:.0f}"
    pattern = _COMPACT.get(len(digits))
    if not pattern or not re.match(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]", digits):
        return None
    whole = pd.Series(numbers.astype(np.int64))
    text = whole.astype(str)
    text = text.where((whole == numbers) & (text.str.len() == len(digits)))
    if len(digits) != 10:
        return _parsed(column, text, pattern, f"is not a date like the column's others ({pattern}).")
    # Seconds since 1970 have ten digits too.
    if pd.to_datetime(text, format=pattern, errors="coerce").notna().all():
        column.refuse([True], f"could be seconds or a date. Say time_format='s' or time_format={pattern!r}.")
    return None


def _epoch_unit(column: Column, numbers: np.ndarray, typical: float) -> str:
    periods = {
        unit: np.array(_EPOCH_PERIOD) * 1e9 / _NANOSECONDS_IN[unit] for unit in ("s", "ms", "us", "ns")
    }
    unit = next((unit for unit, (low, high) in periods.items() if low <= typical < high), "s")
    low, high = periods[unit]
    column.refuse(
        (numbers < low) | (numbers >= high),
        f"is not a time from 1973 to 2099 when read as {unit!r} since 1970. Set time_format to its unit "
        "('s', 'ms', 'us', 'ns', 'days', or 'excel' for a spreadsheet's day numbers) or to a pattern such as "
        "'%d%m%Y'.",
    )
    return unit


def _days_and_clocks(text: pd.Series) -> tuple[pd.Series, pd.api.extensions.ExtensionArray]:
    """Each time's day as written, and its ISO time of day. A long log has few distinct ones of either."""
    text = text.str.replace(r"[\s\x{a0}\x{202f}]+", " ", regex=True)
    clock_part = r"(T|,? |,? at )([0-9]{1,2}:[0-9]{2}.*)$"
    days = text.str.replace(clock_part, "", regex=True)
    clocks = text.str.replace(f"^.*?{clock_part}", r"\2", regex=True).where(days != text, "00:00")
    codes, distinct = pd.factorize(clocks)
    return days, pd.array([_iso_clock(clock) for clock in distinct], dtype=str).take(codes)


def _iso_clock(clock: str) -> str:
    clock = re.sub(r" ?(UTC|GMT)(?=[+-]\d\d|$)", "", clock.upper()).replace(",", ".")
    match = re.fullmatch(r"(1[0-2]|0?[1-9])(:[\d:.]+) ?([AP])\.?M\.?(.*)", clock)
    if not match:
        return clock
    hour, minutes, half_of_day, offset = match.groups()
    noon = 12 if half_of_day == "P" else 0
    return f"{int(hour) % 12 + noon:02}{minutes}{offset}"


def _iso_days(column: Column, days: pd.Series, order: str | None) -> pd.Series:
    """The days under the one order of day, month and year that fits them all."""
    codes, distinct = pd.factorize(days)
    parts = [_parts_of_day(day) for day in distinct]
    readings = [_reading(parts, name) for name in ([order] if order else [*_ORDERS, "yearfirst"])]
    best = max(readings, key=pd.Series.count)
    column.refuse(best.isna().to_numpy()[codes], f"is no date, or is unlike the others. {_PATTERN_ADVICE}")
    for rival in readings:
        differs = rival != best
        if differs.any() and not rival.hasnans:
            column.refuse(
                differs.to_numpy()[codes],
                f"could be {best[differs].iloc[0]} or {rival[differs].iloc[0]}. Say time_format='dayfirst' "
                "or time_format='monthfirst', or give the pattern.",
            )
    return best.take(codes).reset_index(drop=True)


def _parts_of_day(day: str) -> list[str]:
    """For "Wed, January 31st 2024": Jan, 31 and 2024."""
    day = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", " ", day.lower())
    parts = re.findall(r"[0-9]+|[^-/., 0-9]+", day)
    return [_MONTHS.get(part, part) for part in parts]


def _reading(days: list[list[str]], order: str) -> pd.Series:
    """Each day as ISO text under this order, or NaN. A two-digit year gets its true century later."""
    text = pd.Series([_with_long_year(parts, order) for parts in days], dtype=str)
    # pandas guesses from a stand-in for each shape, since a value such as 31 would overrule the order.
    shapes = text.str.replace(r"\b[0-9]{1,2}\b", "01", regex=True).str.replace("[0-9]{4}", "2001", regex=True)
    shapes = shapes.str.replace("[A-Z][a-z]{2}", "Jan", regex=True)
    dates = pd.Series(np.nan, index=text.index, dtype=str)
    for shape, alike in text.groupby(shapes):
        is_day_first = order == "dayfirst" and not shape.startswith("2001")
        pattern = guess_datetime_format(shape, dayfirst=is_day_first) or ""
        if re.fullmatch("%[dmbY] %[dmb] %[dY]", pattern):
            dates[alike.index] = pd.to_datetime(alike, format=pattern, errors="coerce").dt.strftime(
                "%Y-%m-%d"
            )
    return dates


def _with_long_year(parts: list[str], order: str) -> str | None:
    if len(parts) != 3:
        return None
    first, middle, last = parts
    if len(first) == 4 or len(last) == 4:
        return f"{first} {middle} {last}"
    if order == "yearfirst" and first.isdigit() and middle.isdigit():
        return f"20{first} {middle} {last}" if len(first) == 2 else None
    return f"{first} {middle} 20{last}" if len(last) == 2 else None
