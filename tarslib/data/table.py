"""A user's table before it is tidied. It remembers where it came from, so that errors can point there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

# Spreadsheets keep 15 digits of a number, and floats hardly more.
EXACT_BELOW = 1e15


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

    def column(self, place: int) -> Column:
        return Column(self.frame.iloc[:, place], self)

    def without_empty_rows(self) -> Table:
        empty: Any = np.arange(len(self.frame))
        for place in range(self.frame.shape[1]):
            cells = self.frame.iloc[empty if place else slice(None), place]
            empty = empty[Column(cells, self).is_empty]
        if not len(empty):
            return self
        return replace(self, frame=self.frame.iloc[np.delete(np.arange(len(self.frame)), empty)])


@dataclass
class Column:
    """One column of a Table, or some of its rows."""

    cells: pd.Series
    table: Table

    @cached_property
    def text(self) -> pd.Series:
        """The cells as text without the spaces around it, and "" where there is nothing."""
        cells = self.cells
        is_plain = cells.dtype.kind in "iu" or pd.api.types.infer_dtype(cells) == "string"
        if not is_plain:
            cells = pd.Series([_as_text(cell) for cell in cells], index=cells.index)
        return cells.astype(str).fillna("").str.strip()

    @property
    def is_empty(self) -> np.ndarray:
        return np.asarray(self.text == "" if self.cells.dtype.kind == "O" else self.cells.isna())

    def rows(self, chosen: np.ndarray) -> Column:
        return Column(self.cells.iloc[chosen], self.table)

    def distinct(self) -> tuple[np.ndarray, Column]:
        """A code for each row, and the first row with each code: far fewer cells to check."""
        cells = self.text if self.cells.dtype == object else self.cells
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        seen = np.maximum.accumulate(codes)
        return codes, self.rows(np.searchsorted(seen, np.arange(codes.max(initial=-1) + 1)))

    def refuse(self, is_bad: Any, problem: str) -> None:
        """Stop at the first bad cell, if there is one."""
        if (is_bad := np.asarray(is_bad)).any():
            cell = self.rows(is_bad.argmax(keepdims=True))
            value = repr(cell.text.iloc[0][:80]) if cell.text.iloc[0] else "an empty cell"
            place = f"{self.table.source}, row {cell.cells.index[0]}, column {self.cells.name!r}"
            raise ValueError(f"{place}: {value} {problem}")


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return " ".join(sorted(map(str, cell)) if isinstance(cell, set | frozenset) else map(str, cell))
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_BELOW:
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if pd.isna(cell) else str(cell)
