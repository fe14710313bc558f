"""What is known of the items, from an item table or from the log's own columns."""

import ast
import json
import re
import unicodedata
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.ids import locate
from tarslib.data.columns import DESCRIPTIONS, Wanted, of_things, plain_name, words_in
from tarslib.data.dates import Notation, read_releases
from tarslib.data.table import MISSING, Column, Table, read_ids

# In a log, any other name, such as "text", "name" or "year", is as likely to be about the row or the user.
_ABOUT_THE_ITEM = f"abstract categories category genres genre released {of_things('title', 'category')}"
# Beside one of these, a column called "title" may be the headline of a review.
_SIGNS_OF_REVIEWS = "review text body content comment comments message helpful verified pros cons"
_MOST_REPEATS = 100_000
_LABEL_KEYS = ("name", "label", "title", "genre", "category", "tag", "keyword", "term", "description")
_QUOTED = r"""(?:'[^']*'|"[^"]*")"""


def from_item_table(
    items: pd.DataFrame | Table, wanted: Wanted, used: Column, times: pd.DatetimeIndex, notation: Notation
) -> tuple[pd.Index, pd.DataFrame]:
    """The item of each row of the log (`used`, at `times`), and the descriptions, indexed by item."""
    table = wanted.as_table(_with_item_column(items, wanted, used), "The item table").without_empty_rows()
    columns = {role: table.column(place) for role, place in wanted.find(table).items()}
    id_column = columns.pop("item")
    if not columns and len(table.header) > 1:
        warnings.warn(
            f"{table.source}: none of {table.header} is known as a description. "
            "Name them, as in columns={'title': NAME, 'text': NAME}.",
            stacklevel=2,
        )
    row_items, ids = read_ids(used, id_column)
    _check_match(row_items.unique(), ids.unique(), used.table.source, table.source)
    described = _read_descriptions(columns, ids, pd.Series(times, index=row_items), notation, is_log=False)
    is_repeat = described.index.duplicated()
    if is_repeat.any():
        differs = is_repeat & ~described.reset_index().duplicated().to_numpy()
        id_column.refuse(differs, "is described differently in an earlier row. Keep one row for each item.")
    return row_items, described[~is_repeat]


def _with_item_column(items: pd.DataFrame | Table, wanted: Wanted, used: Column) -> pd.DataFrame | Table:
    """Where nothing is named as the item, the index holds the ids."""
    if not isinstance(items, pd.DataFrame) or wanted.matches("item", [*items.columns, *items.index.names]):
        return items
    if items.index.equals(pd.RangeIndex(len(items))):  # row numbers, unless the log counts from 0 too
        ids = set(used.distinct[1].text)
        if "0" not in ids or not ids <= set(items.index.astype(str)):
            raise ValueError(
                f"The item table has no item column; it has {list(items.columns)}. Name it with "
                "columns={'item': [NAME, NAME]}, or call its index 'item' if that holds the ids."
            )
    return items.reset_index(names="item")


def _check_match(used: pd.Index, described: pd.Index, log: str, table: str) -> None:
    places = described.get_indexer(used)
    try:
        locate(used[places < 0], described.delete(places[places >= 0]), "item")
    except ValueError as error:
        raise ValueError(f"{log} and {table} write their item ids differently. {error}") from None
    if (places < 0).all():
        raise ValueError(
            f"No item of {log} (such as {str(used[0])!r}) is in {table} (such as {str(described[0])!r}). "
            "Name the item column of each with columns={'item': [NAME, NAME]}."
        )


def describing_columns(log: Table, wanted: Wanted) -> dict[str, Column]:
    """The log's columns that describe the item. Only the header decides, so that no row can change it."""
    names = set(_ABOUT_THE_ITEM.split())
    if not any(words_in(name) & set(_SIGNS_OF_REVIEWS.split()) for name in log.header):
        names.add("title")
    header = [name if plain_name(name) in names else "" for name in log.header]
    named_roles = tuple(role for role in DESCRIPTIONS if wanted.given.get(role) is not None)
    places = replace(wanted, required=(), optional=named_roles).find(log)
    for role in DESCRIPTIONS:
        matches = wanted.matches(role, header)
        if role not in wanted.given and len(matches) == 1:
            places[role] = matches[0]
    return {role: log.column(places[role]) for role in DESCRIPTIONS if role in places}


def from_log(
    columns: dict[str, Column], row_items: pd.Index, times: pd.DatetimeIndex, notation: Notation
) -> pd.DataFrame:
    """Each item as its earliest row describes it, so that no later row reaches back into training."""
    if not columns:
        return pd.DataFrame(index=row_items[:0])
    codes, ids = pd.factorize(row_items)
    row_times = pd.Series(times, index=row_items)
    earliest = np.flatnonzero(row_times == row_times.groupby(codes).transform("min"))
    first_cells = {}
    for role, column in columns.items():
        # Rows at one instant have no order, so the text itself chooses among them.
        candidates = pd.DataFrame({"item": codes[earliest], "text": column.rows(earliest).text.array})
        chosen = candidates.sort_values(["item", "text"]).drop_duplicates("item", keep="last")
        first_rows = earliest[chosen.index]
        _check_is_about_items(column, role, first_rows[codes])
        first_cells[role] = column.rows(first_rows)
    return _read_descriptions(first_cells, ids, row_times, notation, is_log=True)


def _check_is_about_items(column: Column, role: str, first_rows: np.ndarray) -> None:
    """A few items may be renamed. A column that changes on most rows is about the row, like a review."""
    values = column.distinct[0]
    has_value = ~column.is_empty
    is_compared = has_value & has_value[first_rows] & (first_rows != np.arange(len(values)))
    differs = is_compared & (values != values[first_rows])
    if differs.sum() > is_compared.sum() / 2:
        column.refuse(
            differs,
            f"is not the {role} that another row gives this item. The column seems to describe the row, as "
            f"a review does, and not the item. Leave it out with columns={{{role!r}: None}}.",
        )


def _read_descriptions(
    columns: dict[str, Column], ids: pd.Index, row_times: pd.Series, notation: Notation, *, is_log: bool
) -> pd.DataFrame:
    described = pd.DataFrame(index=ids.rename("item"))
    for role, column in columns.items():
        try:
            if role == "released":
                first_seen = row_times.groupby(level=0, sort=False).min().reindex(ids)
                known_by = pd.DatetimeIndex(first_seen.fillna(row_times.max()))
                described[role] = read_releases(column, notation, known_by)
            elif role in ("categories", "keywords"):
                described[role] = _read_labels(column, mark_by_cell=is_log)
            elif role == "words":
                described[role] = _read_words(column).array
            else:
                described[role] = _read_prose(column).array
        except ValueError as error:
            raise ValueError(f"{error} Or leave it out with columns={{{role!r}: None}}.") from None
    return described


def _read_prose(column: Column) -> pd.Series:
    """Text with its accents composed, so that a word is the same word whichever system typed it."""
    text = column.text.copy()
    accented = ~text.str.isascii().to_numpy()
    if accented.any():
        text[accented] = text[accented].str.normalize("NFC").array
    return text


def _read_words(column: Column) -> pd.Series:
    """Like `_read_prose`, but a dict of counts gives each word as often as it counts."""
    if column.cells.dtype != object:
        return _read_prose(column)
    is_bad = [isinstance(cell, dict) and not all(map(_is_count, cell.values())) for cell in column.cells]
    column.refuse(is_bad, f"is not words with whole counts from 0 to {_MOST_REPEATS:,}.")
    return _read_prose(Column(column.cells.map(_with_words_repeated), column.table))


def _is_count(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= _MOST_REPEATS and float(value).is_integer()


def _with_words_repeated(cell: object) -> object:
    if not isinstance(cell, dict):
        return cell
    return [word for word, count in cell.items() for _ in range(int(count))]


def _read_labels(column: Column, *, mark_by_cell: bool) -> np.ndarray:
    """A tuple of labels for each row: from a list, from a list written as text, or from "Drama|War".

    Text is split at one mark for the whole column. In a log each cell has its own, or a later row could
    change how an earlier one is split.
    """
    cells = column.cells.to_numpy(object)
    marks = " " if str(column.name).endswith(":token_seq") else "|;,"
    if not mark_by_cell:
        texts = {cell for cell in cells if isinstance(cell, str)}
        marks = _first_mark("".join(text for text in texts if not _is_written_list(text.strip())), marks)
    labels = np.empty(len(cells), dtype=object)
    labels_of_text: dict[str, tuple[str, ...]] = {}
    for row, cell in enumerate(cells):
        try:
            if not isinstance(cell, str):
                labels[row] = _tidy_labels(_labels_in(cell))
                continue
            if cell not in labels_of_text:
                labels_of_text[cell] = _tidy_labels(_labels_in_text(cell.strip(), marks))
            labels[row] = labels_of_text[cell]
        except ValueError, SyntaxError, TypeError, RecursionError:
            problem = "is not a list of labels. Write them as 'Drama|War', or as objects that have a 'name'."
            column.refuse(np.arange(len(cells)) == row, problem)
    return labels


def _first_mark(text: str, marks: str) -> str:
    return next((mark for mark in marks if mark in text), "|")


def _is_written_list(text: str) -> bool:
    """Also a list that was cut short, but not a label such as "(no genres listed)" or "[Live] Rock"."""
    return bool(re.match(r"""(c?\(|[\[{])[\s\[{(]*(u?['"]|[\]})]$)|\[[^\]]*\]$|\{.*\}$""", text))


def _labels_in_text(text: str, marks: str) -> list[str]:
    if text.lower() in MISSING:
        return []
    if not _is_written_list(text):
        return text.split(_first_mark(text, marks))
    if re.fullmatch(rf"\[({_QUOTED}\s*)+\]", text):  # NumPy prints no commas
        return [label[1:-1] for label in re.findall(_QUOTED, text)]
    for parse in (json.loads, ast.literal_eval):
        try:
            written = parse(text.removeprefix("c"))  # R writes c("Drama", "War")
        except ValueError, SyntaxError:
            continue
        return _labels_in(written)
    # PostgreSQL writes {Drama,"Film noir"}, and people write [Drama, War].
    label = r"""\s*(?:"[^"]*"|[^\[\]{}",:'][^\[\]{}",:]*)\s*"""
    if not re.fullmatch(rf"[\[{{]{label}(,{label})*[\]}}]", text):
        raise ValueError(text)
    return [part.strip(' "') for part in re.findall(label, text[1:-1])]


def _labels_in(value: Any) -> list[str]:
    """The labels in a value of any depth, such as [{"id": 16, "name": "Animation"}]."""
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | np.ndarray):
        return [label for part in value for label in _labels_in(part)]
    if not isinstance(value, dict):
        return [] if pd.isna(value) else [str(value)]
    by_plain_key = {plain_name(key): part for key, part in value.items()}
    for ending in _LABEL_KEYS:
        for key, part in by_plain_key.items():
            if key.endswith(ending) and isinstance(part, str):
                return [part]
    if "id" not in by_plain_key and all(part is None or isinstance(part, Real) for part in value.values()):
        return [str(label) for label, count in value.items() if count]  # {"fiction": 12}
    if all(re.search("[0-9/]", str(key)) for key in value):
        return _labels_in(list(value.values()))  # {"18": "Drama"}
    raise ValueError(value)


def _tidy_labels(labels: list[str]) -> tuple[str, ...]:
    composed = [unicodedata.normalize("NFC", label.strip()) for label in labels]
    return tuple(dict.fromkeys(label for label in composed if label not in ("", "(no genres listed)")))
