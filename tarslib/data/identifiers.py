"""Reads ids as they are written, and matches the log's items with the item table's."""

import numpy as np
import pandas as pd

from tarslib.core.ids import locate
from tarslib.data.table import EXACT_BELOW, Column


def read_ids(*columns: Column) -> list[pd.Index]:
    """The ids of a log's column and perhaps of its item table, in one type.

    That is int64 when every id is an integer that would be written back the same, and text otherwise.
    Text that the log holds as text, in a DataFrame or a typed file, stays text.
    """
    codes, firsts = zip(*map(_distinct_ids, columns), strict=True)
    ids = _one_spelling([pd.Index(first.text) for first in firsts])
    if len(ids) > 1:
        _check_match(ids[0], ids[1], columns[0].table.source, columns[1].table.source)
    is_text = columns[0].table.typed and all(isinstance(cell, str) for cell in firsts[0].cells.to_numpy())
    if not is_text and all(map(_are_integers, ids)):
        ids = [part.astype("int64[pyarrow]").astype(np.int64) for part in ids]
    return [part.take(rows) for part, rows in zip(ids, codes, strict=True)]


def _distinct_ids(column: Column) -> tuple[np.ndarray, Column]:
    codes, first = column.distinct()
    first.refuse(first.is_empty, "is no id: every row needs one.")
    if first.cells.dtype.kind == "f" or first.cells.dtype == object:
        limit = 2**24 if first.cells.dtype.itemsize == 4 else EXACT_BELOW
        is_rounded = [
            isinstance(cell, float | np.floating) and abs(float(cell)) >= limit for cell in first.cells
        ]
        first.refuse(is_rounded, "was stored as a number that has lost digits. Store long ids as text.")
    return codes, first


def _one_spelling(ids: list[pd.Index]) -> list[pd.Index]:
    """Where an accent is one character in some rows and two in others, the ids are the same id."""
    everyone = ids[0].append(ids[1:])
    accented = everyone[~everyone.str.isascii()].unique()
    composed = accented.str.normalize("NFC")
    twins = composed.duplicated(keep=False)
    if not twins.any():
        return ids
    return [part.where(~part.isin(accented[twins]), part.str.normalize("NFC")) for part in ids]


def _are_integers(ids: pd.Index) -> bool:
    if not ids.str.fullmatch(r"0|-?[1-9][0-9]{0,18}").all():
        return False
    longest = ids[ids.str.len() >= 19].str.lstrip("-")
    return not ((longest.str.len() == 19) & (longest > str(2**63 - 1))).any()


def _check_match(used: pd.Index, described: pd.Index, log: str, table: str) -> None:
    used, described = used.unique(), described.unique()
    places = described.get_indexer(used)
    try:
        locate(used[places < 0], described.delete(places[places >= 0]), "item")
    except ValueError as error:
        raise ValueError(f"{log} and {table} write their item ids differently. {error}") from None
    if (places < 0).all():
        raise ValueError(
            f"No item of {log} (such as {used[0]!r}) is in {table} (such as {described[0]!r}). "
            "Name the item column of each with columns={'item': [NAME, NAME]}."
        )
