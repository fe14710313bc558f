"""Turns a user's tables into the two tables of a Dataset."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.data.columns import DESCRIPTIONS, ColumnNames, Wanted, plain_name
from tarslib.data.dates import TIME_FORMATS, read_releases, read_times
from tarslib.data.identifiers import read_ids
from tarslib.data.table import Column, Table
from tarslib.data.values import read_labels, read_numbers, read_prose, read_words

# In a log, a looser name such as "name" or "year" is as likely to be about the user or the row.
_ABOUT_THE_ITEM = {*DESCRIPTIONS, "movietitle", "booktitle", "abstract", "genres", "genre", "category"}


def tidy(
    log: pd.DataFrame | Table,
    items: pd.DataFrame | Table | None,
    columns: ColumnNames | None,
    decimal: str | None,
    time_format: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Interactions (user, item, time, rating) and item descriptions indexed by item."""
    check_choice("decimal", decimal, [".", ",", None])
    if time_format is not None and "%" not in str(time_format):
        check_choice("time_format", time_format, TIME_FORMATS)
    in_log, in_items = Wanted.of_both_tables(columns)
    log = _as_table(log, "The log", in_log)
    found = _find(log, in_log)
    if items is None or (isinstance(items, pd.DataFrame) and not len(items)):
        [item] = read_ids(found["item"])
        described = _described_in_log(log, item, in_items, time_format)
    else:
        table = _as_table(_with_item_column(items, in_items, found["item"]), "The item table", in_items)
        about = _find(table, in_items)
        if len(about) == 1 < table.frame.shape[1]:
            warnings.warn(
                f"{table.source}: none of {list(table.frame.columns)} is known as a description. "
                "Name them, as in columns={'title': NAME, 'text': NAME}.",
                stacklevel=2,
            )
        item, ids = read_ids(found["item"], about["item"])
        described = _each_item_once(_descriptions(about, ids, time_format), about["item"])

    [user] = read_ids(found["user"])
    time = read_times(_with_date(found["time"]), time_format, decimal)
    rows = pd.DataFrame({"user": user, "item": item, "time": time}, copy=False)
    if "rating" in found:
        advice = " Mend the row, or leave ratings out with columns={'rating': None}."
        rows["rating"] = read_numbers(found["rating"], decimal, advice)
    return rows, described


def tidy_queries(frame: pd.DataFrame) -> pd.DataFrame:
    """The user, item and any time of rows to predict, found and read as a log's are. Ids stay as they are."""
    wanted = Wanted(("user", "item"), ("time",), {})
    table = Table(_with_index_as_columns(frame, "The rows", wanted), "The rows")
    header = list(table.frame.columns)
    places = {role: wanted.matches(role, header) for role in ("user", "item", "time")}
    for role, found in places.items():
        if len(found) > 1 or (not found and role in wanted.required):
            raise ValueError(f"The rows need one column called {role!r}; they have {header}.")
    rows = table.frame.rename(columns={header[found[0]]: role for role, found in places.items() if found})
    if not places["time"] or rows.empty:
        return rows.drop(columns="time", errors="ignore")
    return rows.assign(time=read_times(_with_date(table.column(places["time"][0])), None, None))


def _as_table(frame: pd.DataFrame | Table, source: str, wanted: Wanted) -> Table:
    if not isinstance(frame, Table):
        frame = Table(_with_index_as_columns(frame, source, wanted), source)
    return frame.without_empty_rows()


def _with_index_as_columns(frame: pd.DataFrame, source: str, wanted: Wanted) -> pd.DataFrame:
    """An index called "item" has a better claim than a column called "isbn", so both must compete."""
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"{source} must be a DataFrame; got {type(frame).__name__}. tl.load reads files.")
    levels = [name for name in frame.index.names if name not in frame.columns and wanted.n_named([name])]
    return frame.reset_index(levels) if levels else frame


def _with_item_column(items: pd.DataFrame | Table, wanted: Wanted, used: Column) -> pd.DataFrame | Table:
    """Where nothing is named as the item, the index holds the ids."""
    if not isinstance(items, pd.DataFrame) or wanted.matches("item", [*items.columns, *items.index.names]):
        return items
    if items.index.equals(pd.RangeIndex(len(items))):  # row numbers, unless the log counts from 0 too
        ids = set(used.distinct()[1].text)
        if "0" not in ids or not ids <= set(items.index.astype(str)):
            raise ValueError(
                f"The item table has no item column; it has {list(items.columns)}. Name it with "
                "columns={'item': [NAME, NAME]}, or call its index 'item' if that holds the ids."
            )
    return items.reset_index(names="item")


def _find(table: Table, wanted: Wanted) -> dict[str, Column]:
    places = wanted.find(list(table.frame.columns), table.source)
    if table.frame.empty:
        raise ValueError(f"{table.source} has no rows.")
    return {role: table.column(place) for role, place in places.items()}


def _with_date(time: Column) -> Column:
    """The time column, joined to the date column where it holds only the time of day."""
    header = [plain_name(name) for name in time.table.frame.columns]
    if "date" not in header or not time.rows(np.arange(1)).text.str.match(r"[0-9]{1,2}:[0-9]{2}").all():
        return time
    date = time.table.column(header.index("date"))
    time.refuse(time.is_empty, "is no time: every row needs one.")
    joined = date.text.str.removesuffix(" 00:00:00") + " " + time.text.array
    return Column(joined.rename(f"{date.cells.name} and {time.cells.name}"), time.table)


def _descriptions(about: dict[str, Column], ids: pd.Index, time_format: str | None) -> pd.DataFrame:
    described = pd.DataFrame(index=ids.rename("item"))
    for role, column in about.items():
        if role == "released":
            try:
                described[role] = read_releases(column, time_format)
            except ValueError as error:
                raise ValueError(f"{error} Or leave it out with columns={{'released': None}}.") from None
        elif role in ("categories", "keywords"):
            described[role] = read_labels(column)
        elif role == "words":
            described[role] = read_words(column).array
        elif role != "item":
            described[role] = read_prose(column).array
    return described


def _each_item_once(described: pd.DataFrame, ids: Column) -> pd.DataFrame:
    is_repeat = described.index.duplicated()
    if is_repeat.any():
        differs = is_repeat & ~described.reset_index().duplicated().to_numpy()
        ids.refuse(differs, "is described differently in an earlier row. Keep one row for each item.")
    return described[~is_repeat]


def _described_in_log(log: Table, item: pd.Index, wanted: Wanted, time_format: str | None) -> pd.DataFrame:
    """Descriptions that a log repeats on every row of an item.

    A column that varies within an item is about the row, like a review, and would leak it into training.
    """
    sure = [name for name in log.frame.columns if plain_name(name) in _ABOUT_THE_ITEM]
    roles = tuple(r for r in DESCRIPTIONS if wanted.given.get(r) or len(wanted.matches(r, sure)) == 1)
    about = _find(log, replace(wanted, required=(), optional=roles))
    if not about:
        return pd.DataFrame(index=item[:0])
    codes, ids = pd.factorize(item)
    first = np.unique(codes, return_index=True)[1]
    steady = {}
    for role, column in about.items():
        text = pd.factorize(read_prose(column))[0]
        varies = text != text[first][codes]
        if role in wanted.given:
            column.refuse(varies, f"is not the {role} that an earlier row gives this item.")
        if not varies.any():
            steady[role] = column.rows(first)
    return _descriptions(steady, ids, time_format)
