"""A user's table as it came, and how its cells become text, numbers and ids.

A table remembers where it came from, so that an error can name the file, the row, the column and the value.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

# Spreadsheets keep 15 digits of a number, and floats hardly more.
EXACT_BELOW = 1e15
NUMBER = r"[+-]?([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
# What programs write where a value is missing, in lower case.
MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "\\n", "-", "?")


@dataclass
class Table:
    """Cells under their header, indexed by the row numbers that the user sees.

    typed: whether text in it was meant as text. In a CSV file or a sheet, "7" may as well be a number.
    sep: what separated the cells, if anything did.
    """

    frame: pd.DataFrame
    source: str
    typed: bool = True
    sep: str | None = None

    @property
    def header(self) -> list[Any]:
        return list(self.frame.columns)

    def column(self, place: int) -> Column:
        return Column(self.frame.iloc[:, place], self)

    def rows(self, chosen: np.ndarray) -> Table:
        return replace(self, frame=self.frame.iloc[chosen])

    def without_empty_rows(self) -> Table:
        if self.frame.empty:
            return self
        empty = np.flatnonzero(self.column(0).is_empty)
        for place in range(1, self.frame.shape[1]):
            if not len(empty):
                break
            empty = empty[self.column(place).rows(empty).is_empty]
        if not len(empty):
            return self
        return self.rows(np.delete(np.arange(len(self.frame)), empty))


@dataclass
class Column:
    """One column of a Table, or some of its rows."""

    cells: pd.Series
    table: Table

    @property
    def name(self) -> Any:
        return self.cells.name

    @cached_property
    def text(self) -> pd.Series:
        """The cells as text without the spaces around it, and "" where there is nothing."""
        cells = self.cells
        is_plain = cells.dtype.kind in "iu" or pd.api.types.infer_dtype(cells) == "string"
        if not is_plain:
            cells = pd.Series([_as_text(cell) for cell in cells], index=cells.index)
        text = cells.astype(str).str.strip()
        return text.fillna("") if text.hasnans else text

    @property
    def is_empty(self) -> np.ndarray:
        if self.cells.dtype.kind == "O":
            return np.asarray(self.text == "")
        return np.asarray(self.cells.isna())

    @property
    def is_missing(self) -> np.ndarray:
        """Which cells are empty, or hold a word such as NULL."""
        if self.cells.dtype.kind == "O":
            return np.asarray(self.text.str.lower().isin(MISSING))
        return self.is_empty

    def rows(self, chosen: np.ndarray) -> Column:
        return Column(self.cells.iloc[chosen], self.table)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, Column]:
        """A code for each row, and the first row with each code: far fewer cells to check."""
        cells = self.text if self.cells.dtype == object else self.cells
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        # Codes count up in order of appearance, so a code first appears where the running maximum reaches it.
        highest_so_far = np.maximum.accumulate(codes)
        first_rows = np.searchsorted(highest_so_far, np.arange(codes.max(initial=-1) + 1))
        return codes, self.rows(first_rows)

    def refuse(self, is_bad: Any, problem: str) -> None:
        """Stop at the first bad cell, if there is one."""
        is_bad = np.asarray(is_bad)
        if not is_bad.any():
            return
        cell = self.rows(is_bad.argmax(keepdims=True))
        text = cell.text.iloc[0]
        value = repr(text[:80]) if text else "an empty cell"
        place = f"{self.table.source}, row {cell.cells.index[0]}, column {self.name!r}"
        raise ValueError(f"{place}: {value} {problem}")


def _as_text(cell: Any) -> str:
    if isinstance(cell, set | frozenset):
        return " ".join(sorted(map(str, cell)))
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(map(str, cell))
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_BELOW:
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if pd.isna(cell) else str(cell)


def read_numbers(column: Column, decimal: str | None, advice: str = "") -> np.ndarray:
    """Finite floats. `decimal` is "." or ","; None takes it from the values, where they leave no doubt."""
    problem = f"is not a finite number.{advice}"
    cells = column.cells
    if cells.dtype.kind == "f" and cells.dtype.itemsize == 4:
        # Through text, so that 4.1 stays 4.1 and does not become 4.0999999.
        codes, distinct = pd.factorize(cells.to_numpy(np.float32, na_value=np.nan), use_na_sentinel=False)
        numbers = distinct.astype(str).astype(float)[codes]
    elif cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(float, na_value=np.nan)
    elif cells.dtype == object:
        # A sheet or a JSON file may mix text with true numbers, which have no decimal mark to read.
        is_text = np.array([not isinstance(cell, int | float) for cell in cells], dtype=bool)
        numbers = cells.mask(is_text, 0).to_numpy(float, copy=True)
        numbers[is_text] = _numbers_in_text(column.rows(is_text), decimal, problem)
    else:
        numbers = _numbers_in_text(column, decimal, problem)
    column.refuse(~np.isfinite(numbers), problem)
    return numbers


def _numbers_in_text(column: Column, decimal: str | None, problem: str) -> np.ndarray:
    codes, values = column.distinct
    if values.text.str.fullmatch("-?[0-9]+").all():
        return values.text.to_numpy(object).astype(float)[codes]
    text = values.text.str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace(r"[ \x{a0}\x{202f}]([0-9]{3})\b", r"\1", regex=True)  # as in 1 200
    values.refuse(~text.str.fullmatch(NUMBER), problem)
    decimal = decimal or _decimal_mark(values)
    thousands = "." if decimal == "," else ","
    whole_part = rf"[0-9]*|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})+"
    fits = text.str.fullmatch(rf"[+-]?({whole_part})([{decimal}][0-9]*)?([eE].*)?")
    values.refuse(~fits, f"is not a number with decimal={decimal!r}.")
    text = text.str.replace(thousands, "").str.replace(",", ".")
    return text.to_numpy(object).astype(float)[codes]


def _decimal_mark(column: Column) -> str:
    text = column.text
    has_comma = text.str.contains(",", regex=False)
    has_point = text.str.contains(".", regex=False)
    advice = "Say which mark is the decimal one, with decimal=',' or decimal='.'."
    if has_point.any():
        column.refuse(has_comma, f"has a comma, in a column that has points too. {advice}")
    # Semicolons come from the countries that write a thousand as 1.000.
    is_doubtful = has_comma | (has_point & (column.table.sep == ";"))
    if text[is_doubtful].str.fullmatch(r"[^0-9]?[1-9][0-9]{0,2}([.,][0-9]{3})+").all():
        column.refuse(is_doubtful, f"could be a fraction or thousands. {advice}")
    return "," if has_comma.any() else "."


def read_ids(*columns: Column) -> list[pd.Index]:
    """The ids of a log's column, and perhaps of its item table, in one type.

    That is int64 when every id is an integer that would be written back the same, and text otherwise.
    Text that the log holds as text, in a DataFrame or a typed file, stays text.
    """
    distinct = [column.distinct[1] for column in columns]
    for values in distinct:
        _check_ids(values)
    ids = _with_one_spelling([pd.Index(values.text) for values in distinct])
    if not _is_meant_as_text(distinct[0]) and all(map(_are_integers, ids)):
        ids = [part.astype("int64[pyarrow]").astype(np.int64) for part in ids]
    return [part.take(column.distinct[0]) for part, column in zip(ids, columns, strict=True)]


def _is_meant_as_text(ids: Column) -> bool:
    return ids.table.typed and all(isinstance(cell, str) for cell in ids.cells.to_numpy())


def _check_ids(ids: Column) -> None:
    ids.refuse(ids.is_empty, "is no id: every row needs one.")
    if ids.cells.dtype == object:
        is_several = [isinstance(cell, list | set | dict | np.ndarray) for cell in ids.cells]
        ids.refuse(is_several, "is a list or an object, and not one id. Write a row for each id.")
    problem = (
        "has lost digits: a spreadsheet or another program rounded it as a number, so different ids may "
        "have become one. Export the ids again from their source, as text."
    )
    if ids.cells.dtype.kind == "f" or ids.cells.dtype == object:
        limit = 2**24 if ids.cells.dtype.itemsize == 4 else EXACT_BELOW
        is_inexact = [
            isinstance(cell, float | np.floating) and abs(float(cell)) >= limit for cell in ids.cells
        ]
        ids.refuse(is_inexact, problem)
    # One quick pass leaves few ids, or none, for the slower tests.
    odd = ids.rows(ids.text.str.contains(r"^(?:#|[+-]?[1-9](?:[^0-9]|[0-9]{1,2}[., ]|[0-9]{11}))").to_numpy())
    if odd.cells.empty:
        return
    is_formula_error = odd.text.str.fullmatch(r"#(NAME\?|REF!|VALUE!|NUM!|DIV/0!|#+)")
    odd.refuse(is_formula_error, "is a spreadsheet's error, and not an id. Export the ids again, as text.")
    odd.refuse(is_rounded(odd.text), problem)
    if not _is_meant_as_text(odd):
        odd.refuse(_is_filled_with_zeros(odd.text), problem)


def is_rounded(text: pd.Series) -> np.ndarray:
    """Which are long whole numbers that have lost digits, as in 9.78044E+12, 9,78e12 or 1E+12."""
    with_fraction = r"[+-]?[1-9][.,\x{66b}][0-9]+ ?[eE]\+?[0-9]{1,3}"
    without_fraction = r"[+-]?[1-9][eE]\+0?[1-9][0-9]"  # not 1e5, nor a hash such as 4e12
    rounded = text.str.fullmatch(f"{with_fraction}|{without_fraction}").to_numpy(copy=True)
    if rounded.any():
        parts = text[rounded].str.extract(r"[1-9]\W?([0-9]*) ?[eE]\+?([0-9]+)")
        n_decimals = parts[0].str.len()
        exponent = parts[1].astype(int)
        rounded[rounded] = (exponent >= 15) | ((exponent >= 6) & (exponent > n_decimals))
    return rounded


def _is_filled_with_zeros(text: pd.Series) -> np.ndarray:
    """Rounded numbers that are written out again, as 9780440000000. A spreadsheet keeps 6 or 15 digits."""
    filled = np.zeros(len(text), dtype=bool)
    digits = text.str.replace(r"[.,]00?$|[., ]([0-9]{3})", r"\1", regex=True)
    is_long = digits.str.fullmatch(r"[1-9][0-9]{11,}").to_numpy()
    if not is_long.any():
        return filled
    digits = digits[is_long]
    n_digits = digits.str.len().to_numpy()
    n_significant = digits.str.rstrip("0").str.len().to_numpy()
    for n_kept in (6, 15):
        n_lost = np.maximum(n_digits - n_kept, 0)
        # True ids end in one or two zeros by chance, but not every one of them in many.
        if n_kept - 2 <= n_significant.max() <= n_kept and n_lost.sum() >= 4:
            filled[is_long] |= n_lost > 0
    return filled


def _with_one_spelling(parts: list[pd.Index]) -> list[pd.Index]:
    """Where an accent is one character in some rows and two in others, the ids are the same id."""
    ids = parts[0].append(parts[1:])
    accented = ids[~ids.str.isascii()].unique()
    twins = accented[accented.str.normalize("NFC").duplicated(keep=False)]
    if twins.empty:
        return parts
    return [part.where(~part.isin(twins), part.str.normalize("NFC")) for part in parts]


def _are_integers(ids: pd.Index) -> bool:
    if not ids.str.fullmatch(r"0|-?[1-9][0-9]{0,18}").all():
        return False
    largest = str(np.iinfo(np.int64).max)
    digits = ids.str.lstrip("-")
    return not ((digits.str.len() == len(largest)) & (digits > largest)).any()
