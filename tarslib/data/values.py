"""Reads a column as numbers, prose or labels."""

import re
import unicodedata
from numbers import Real

import numpy as np
import pandas as pd

from tarslib.data.table import Column

_NUMBER = r"[+-]?([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
_MOST_REPEATS = 100_000
_NO_LABEL = {"", "(no genres listed)"}


def read_numbers(column: Column, decimal: str | None, advice: str = "") -> np.ndarray:
    """Finite floats. `decimal` is "." or ","; None takes it from the values, where they leave no doubt."""
    if column.cells.dtype.kind in "biuf":
        numbers = column.cells.to_numpy(float, na_value=np.nan)
        column.refuse(~np.isfinite(numbers), f"is not a finite number.{advice}")
        if column.cells.dtype.kind == "f" and column.cells.dtype.itemsize == 4:
            codes, distinct = pd.factorize(numbers)  # as written: 4.1, and not 4.0999999
            return distinct.astype(np.float32).astype(str).astype(float)[codes]
        return numbers
    if column.cells.dtype == object:  # a sheet's or JSON's true numbers have no decimal mark to read
        is_number = np.array([isinstance(cell, int | float) for cell in column.cells])
        if is_number.any():
            numbers = column.cells.where(is_number, 0).to_numpy(float, copy=True)
            column.refuse(~np.isfinite(numbers), f"is not a finite number.{advice}")
            if not is_number.all():
                numbers[~is_number] = read_numbers(column.rows(~is_number), decimal, advice)
            return numbers
    codes, column = column.distinct()
    column.refuse(~column.text.str.fullmatch(_NUMBER), f"is not a finite number.{advice}")
    decimal = decimal or _decimal_mark(column)
    group = "." if decimal == "," else ","
    shape = rf"[+-]?([0-9]*|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)([{decimal}][0-9]*)?([eE].*)?"
    column.refuse(~column.text.str.fullmatch(shape), f"is not a number with decimal={decimal!r}.")
    numbers = column.text.str.replace(group, "").str.replace(",", ".").to_numpy(object).astype(float)
    column.refuse(~np.isfinite(numbers), "is not a finite number.")
    return numbers[codes]


def _decimal_mark(column: Column) -> str:
    text = column.text
    has_comma, has_point = text.str.contains(",", regex=False), text.str.contains(".", regex=False)
    advice = "Say which mark is the decimal one, with decimal=',' or decimal='.'."
    if has_point.any():
        column.refuse(has_comma, f"has a comma, in a column that has points too. {advice}")
    # Semicolons come from the countries that write a thousand as 1.000.
    doubtful = has_comma | (has_point & (column.table.sep == ";"))
    if text[doubtful].str.fullmatch(r"[+-]?[1-9][0-9]{0,2}([.,][0-9]{3})+").all():
        column.refuse(doubtful, f"could be a fraction or thousands. {advice}")
    return "," if has_comma.any() else "."


def read_prose(column: Column) -> pd.Series:
    """Text with its accents composed, so that a word is the same word whichever system typed it."""
    text = column.text.copy()
    accented = ~text.str.isascii().to_numpy()
    if accented.any():
        text[accented] = text[accented].str.normalize("NFC").array
    return text


def read_words(column: Column) -> pd.Series:
    """Like `read_prose`, but a dict of counts gives each word as often as it counts."""
    counted = (
        [cell for cell in column.cells if isinstance(cell, dict)] if column.cells.dtype == object else []
    )
    if not counted:
        return read_prose(column)
    is_bad = [isinstance(cell, dict) and not all(map(_is_count, cell.values())) for cell in column.cells]
    column.refuse(is_bad, f"is not words with whole counts from 0 to {_MOST_REPEATS:,}.")
    return read_prose(Column(column.cells.map(_spelt_out), column.table))


def _is_count(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= _MOST_REPEATS and float(value).is_integer()


def _spelt_out(cell: object) -> object:
    return (
        [word for word, count in cell.items() for _ in range(int(count))] if isinstance(cell, dict) else cell
    )


def read_labels(column: Column) -> np.ndarray:
    """A tuple of labels for each row, from lists or from text such as "Drama|War" or "['Drama', 'War']"."""
    cells = [_hashable(cell) for cell in column.cells.to_numpy(object)]
    codes, distinct = pd.factorize(pd.Series(cells, dtype=object))
    written = "".join(cell for cell in distinct if isinstance(cell, str))
    marks = " " if str(column.cells.name).endswith(":token_seq") else "|;,"
    mark = next((mark for mark in marks if mark in written), "|")
    return pd.Series([_labels(cell, mark) for cell in distinct], dtype=object).to_numpy()[codes]


def _hashable(cell: object) -> tuple[object, ...] | str:
    if isinstance(cell, set | frozenset):
        return tuple(sorted(map(str, cell)))
    if isinstance(cell, list | tuple | np.ndarray):
        return tuple(str(label) for label in cell if label is not None)
    return "" if pd.isna(cell) else str(cell).strip()


def _labels(cell: tuple[str, ...] | str, mark: str) -> tuple[str, ...]:
    if isinstance(cell, tuple):
        labels = list(cell)
    elif re.fullmatch(r"""[\[(](['"].*['"],?)?[\])]""", cell):  # a list, as Python or JSON prints it
        labels = [label for _, label in re.findall(r"""(['"])(.*?)\1""", cell)]
    else:
        labels = cell.split(mark)
    clean = (unicodedata.normalize("NFC", label.strip()) for label in labels)
    return tuple(dict.fromkeys(label for label in clean if label not in _NO_LABEL))
