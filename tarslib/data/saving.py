"""Writes tables that are safe to open in a spreadsheet."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.core.ids import locate

# Apostrophes that are there already count too, so that loading can take off exactly the one we add.
FORMULA_START = r"'*(?:\s*[-=+@]|[\t\r\n])"
_NUMBER = r"[+-]?(?:[0-9][0-9,]*\.?[0-9]*(?:e[+-]?[0-9]+)?%?|inf)"
# A signed number, an interval such as "-0.0150 to -0.0050" and a lone dash calculate nothing.
_HARMLESS = re.compile(rf"{_NUMBER}(?: (?:to|±) {_NUMBER})?|-")
_FORMULA = re.compile(FORMULA_START)


def save(frame: pd.DataFrame | pd.Series, path: str | Path, items: pd.DataFrame | None = None) -> Path:
    """Write a table to a .csv or .parquet file, whole or not at all, and return the path.

    An index that has a name, or holds labels, is written as columns. With `items`, such as `data.items`,
    each item's title goes beside it. In a CSV file, text that a spreadsheet would run as a formula gets an
    apostrophe in front, which `load` takes off again. Parquet keeps every value as it is.

    >>> import tempfile
    >>> top = pd.DataFrame({"item": [7], "score": [-0.5]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = save(top, f"{folder}/top.csv", items=pd.DataFrame({"title": ["=mc2"]}, index=[7]))
    ...     path.read_text("utf-8-sig").split()
    ['item,title,score', "7,'=mc2,-0.5"]
    """
    path = Path(path).expanduser()
    check_choice("file type", path.suffix.lower(), [".csv", ".parquet"])
    table = _flat(frame)
    if items is not None:
        table = _with_titles(table, items)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".saving-") as scratch:
        draft = Path(scratch) / path.name
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            # Excel needs the byte-order mark to read UTF-8. With this line end, a lone "\r" is quoted too.
            _without_formulas(table).to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")
        draft.replace(path)
    return path


def _flat(frame: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With one row of column names, and with the index as columns if it says anything."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise ValueError(f"save needs a DataFrame, such as data.interactions; got {type(frame).__name__}.")
    table = pd.DataFrame(frame)
    levels = [name if isinstance(name, tuple) else (name,) for name in table.columns]
    names = [" ".join(str(level) for level in parts if level != "") for parts in levels]
    table = table.set_axis(names, axis="columns")
    only_counts_rows = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    repeats_columns = set(table.index.names) <= set(table.columns)
    return table.reset_index(drop=only_counts_rows or repeats_columns)


def _with_titles(table: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(items, pd.DataFrame):
        raise ValueError(f"items must be an item table, such as data.items; got {type(items).__name__}.")
    if "item" not in table:
        raise ValueError(f"Titles need a column 'item'; the table has {list(table.columns)}.")
    if "title" in items and "title" not in table:
        rows = locate(table["item"], items.index, "item")
        titles = items["title"].array.take(rows, allow_fill=True, fill_value="")
        table.insert(table.columns.get_loc("item") + 1, "title", titles)
    return table


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.set_axis([_safe_cell(name) for name in table.columns], axis="columns")
    for place, dtype in enumerate(table.dtypes):
        values = table.iloc[:, place]
        if isinstance(dtype, pd.StringDtype):
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            safe.isetitem(place, np.array([_safe_cell(text) for text in distinct], dtype=object)[codes])
        elif dtype.kind in "OUS":
            safe.isetitem(place, np.array([_safe_cell(value) for value in values], dtype=object))
    return safe


def _safe_cell(value: Any) -> Any:
    if isinstance(value, tuple | list | np.ndarray):
        value = "|".join(map(str, value))
    if isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value
