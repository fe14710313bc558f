"""The Dataset: who did what when, and what is known of the items."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from tarslib.core.cache import fingerprint
from tarslib.core.checks import check_number
from tarslib.core.display import facts_html, facts_text
from tarslib.core.ids import among, encode
from tarslib.core.times import SECOND, Moment, as_time
from tarslib.data.columns import ColumnNames, Wanted
from tarslib.data.dates import Notation, read_times
from tarslib.data.descriptions import describing_columns, from_item_table, from_log
from tarslib.data.log import Conditions, ExtraNames, Log
from tarslib.data.table import Table, read_ids

_USUAL_COLUMNS = ["user", "item", "time", "rating"]
_SHARE_OF_REPEATS = 0.05
# A key of `interactions.attrs`, which pandas carries along when rows are filtered or joined.
SYNTHETIC = "synthetic"
TEXT_COLUMNS = ("title", "text", "words", "keywords")
# A column and not an attribute, so that the mark stays with a table that is passed on to another Dataset.
ONLY_IN_LOG = "only_in_log"


class Dataset:
    """A log of interactions, with descriptions of its items.

    `interactions` has the columns user, item, time (UTC), rating where there is one, and those of
    `keep_columns`. Its rows are in order of time, then of the item's and the user's id as text, whatever
    order they came in.

    `items` has a row for every item, described or not, and as far as they are known:
    title and text (str, "" when missing), categories and keywords (tuples of str), released (UTC) and words
    (ready-made tokens between spaces, each as often as it counts, for data that comes as word counts).
    If some items were in no item table that you gave, the column only_in_log is True for them.

    `hindsight` names the steps that chose these rows by looking at the whole log. `dropped` counts the rows
    that `where` and `anonymous` left out, by reason.

    Usual column names are recognised, in any letter case. The options settle the rest:
    columns: your name for each of ours, as in {"user": "reader"}. None leaves a column out. A list gives
        the item column's names in the two tables, and numbers from 0 stand for a missing header.
    keep_columns: other columns of the log to keep, as in ["quantity"].
    where: which rows count, as in {"event": ["purchase"], "quantity": "> 0"}. None lets every value count.
    anonymous: "drop" leaves out the rows whose user is empty or a word such as NULL or guest. "keep" says
        that such words are the ids of real users.
    decimal: "." or ",", where the numbers leave it in doubt.
    time_format: "dayfirst" or "monthfirst"; "s", "ms", "us", "ns" or "days" since 1970; "excel" for a
        spreadsheet's day numbers; or a pattern such as "%d.%m.%Y %H:%M".
    latest_year: the latest year that two digits can mean. With 2024, 24 is 2024 and 25 is 1925.

    >>> log = pd.DataFrame({"user": ["ann", "bo", "bo"], "item": 7, "quantity": [2, 1, -1]})
    >>> log["time"] = ["2024-03-01", "2024-01-31", "2024-02-02"]
    >>> data = Dataset(log, where={"quantity": "> 0"}, keep_columns=["quantity"])
    >>> data.interactions[["user", "quantity"]].to_numpy().tolist()
    [['bo', 1], ['ann', 2]]
    """

    def __init__(
        self,
        frame: pd.DataFrame | Table,
        items: pd.DataFrame | Table | None = None,
        *,
        columns: ColumnNames | None = None,
        keep_columns: ExtraNames | None = None,
        where: Conditions | None = None,
        anonymous: str | None = None,
        decimal: str | None = None,
        time_format: str | None = None,
        latest_year: int | None = None,
        name: str = "data",
    ) -> None:
        notation = Notation(decimal, time_format, latest_year)
        in_log, in_items = Wanted.of_both_tables(columns)
        table = in_log.as_table(frame, "The log").without_empty_rows()
        log = Log(table, in_log, notation, keep_columns=keep_columns, where=where, anonymous=anonymous)
        times = read_times(log.columns["time"], notation)

        items, marked_ids = _split_off_mark(items)
        if items is None or (isinstance(items, pd.DataFrame) and not len(items)):
            [row_items] = read_ids(log.columns["item"])
            describing = describing_columns(log.table, in_items)
            described = from_log(describing, row_items, times, notation)
            described[ONLY_IN_LOG] = True
        else:
            describing = {}
            row_items, described = from_item_table(items, in_items, log.columns["item"], times, notation)
            if marked_ids:
                described[ONLY_IN_LOG] = described.index.astype(str).isin(marked_ids)

        rows = log.read_rows(row_items, times)
        log.check_unused_columns(times, [column.name for column in describing.values()])
        self.interactions, used_items = _in_order(rows)
        self.items: pd.DataFrame = item_table(described, used_items)
        self.name = name
        self.hindsight: tuple[str, ...] = ()
        self.dropped = log.dropped
        if isinstance(frame, pd.DataFrame) and frame.attrs.get(SYNTHETIC):
            self.interactions.attrs[SYNTHETIC] = True

    def __len__(self) -> int:
        return len(self.interactions)

    @property
    def users(self) -> pd.Index:
        """The distinct users, in text order."""
        return encode(self.interactions["user"])[1]

    @property
    def listed_items(self) -> pd.Index:
        """The items of an item table that you gave. The other items are known only from rows of the log."""
        if ONLY_IN_LOG not in self.items:
            return self.items.index
        return self.items.index[~self.items[ONLY_IN_LOG].eq(True)]

    @property
    def extra_columns(self) -> list[str]:
        """The columns of `interactions` that `keep_columns` kept."""
        return [name for name in self.interactions.columns if name not in _USUAL_COLUMNS]

    @property
    def has_ratings(self) -> bool:
        """Whether the rows carry ratings."""
        return "rating" in self.interactions

    @property
    def has_text(self) -> bool:
        """Whether any item has a title, text, words or keywords."""
        columns = self.items.columns.intersection(TEXT_COLUMNS)
        return any(self.items[column].str.len().gt(0).any() for column in columns)

    @property
    def has_repeats(self) -> bool:
        """Whether people come back for the same items: 5% of the (user, item, day) repeat an earlier pair."""
        pairs = self.interactions[["user", "item"]]
        is_repeated = pairs.duplicated()
        if not is_repeated.any():
            return False
        visits = pairs.assign(day=self.interactions["time"].dt.floor("D"))
        return bool(is_repeated[~visits.duplicated()].mean() >= _SHARE_OF_REPEATS)

    @property
    def start(self) -> pd.Timestamp:
        """The time of the first row."""
        return self.interactions["time"].min()

    @property
    def end(self) -> pd.Timestamp:
        """One second after the last row: the `now` for fitting on everything."""
        return self.interactions["time"].max() + SECOND

    def subset(
        self,
        rows: pd.Series | np.ndarray | slice,
        *,
        items: pd.DataFrame | None = None,
        hindsight: str | None = None,
    ) -> Self:
        """The rows under a boolean mask. `items` replaces the item table, and must cover those rows.

        >>> import tarslib as tl
        >>> data = tl.load("movielens-sample")
        >>> len(data.subset(data.interactions["user"] == 1))
        20
        """
        if not isinstance(rows, slice) and not pd.api.types.is_bool_dtype(pd.Series(rows)):
            raise ValueError("subset needs True or False for each row, as in data.interactions['user'] == 7.")
        part = copy.copy(self)
        part.interactions = self.interactions[rows].reset_index(drop=True)
        if items is not None:
            part.items = items
        if hindsight:
            part.hindsight = (*self.hindsight, hindsight)
        return part

    def with_rows(self, rows: pd.DataFrame, *, items: pd.DataFrame | None = None) -> Self:
        """This data with other rows, which are like those of `interactions` but may come in any order.

        The rows are not read or checked again. Items that the item table lacks are added to it.
        """
        other = copy.copy(self)
        other.interactions, used_items = _in_order(rows.astype({"time": "datetime64[ns, UTC]"}))
        other.interactions.attrs = self.interactions.attrs
        other.items = item_table(self.items if items is None else items, used_items)
        return other

    def before(self, time: Moment) -> Self:
        """The rows strictly before `time`."""
        return self.subset(self.interactions["time"] < as_time(time))

    def latest(self) -> Self:
        """Each (user, item) pair once: its last row stands."""
        return self.subset(~self.interactions.duplicated(["user", "item"], keep="last"))

    def keep_active_users(self, min_interactions: int) -> Self:
        """The users with at least this many rows in the whole log, as in the T-CTR paper.

        That count includes the future of any later cutoff, so the audit names this step as hindsight.
        A splitter's `min_train_interactions` counts training rows only.
        """
        check_number("min_interactions", min_interactions, 1, whole=True)
        if min_interactions == 1:
            return self
        active = self.interactions.groupby("user")["item"].transform("size") >= min_interactions
        if not active.any():
            raise ValueError(f"No user of {self.name} has {min_interactions} or more interactions.")
        step = f"users with {min_interactions} or more interactions in their whole history"
        return self.subset(active, hindsight=step)

    def fingerprint(self) -> str:
        """A digest of both tables, which changes when any value does."""
        return fingerprint(self.interactions, self.items)

    def summary(self) -> dict[str, Any]:
        """Sizes, period, rating scale and what is known of the items."""
        rows = self.interactions
        facts: dict[str, Any] = {
            "interactions": len(rows),
            "users": rows["user"].nunique(),
            "items": f"{rows['item'].nunique():,} used, of {len(self.items):,}",
        }
        if len(rows):
            facts["period"] = f"{self.start:%Y-%m-%d} to {rows['time'].max():%Y-%m-%d}"
        facts["ratings"] = "none"
        if self.has_ratings and len(rows):
            facts["ratings"] = f"{rows['rating'].min():g} to {rows['rating'].max():g}"
        if self.extra_columns:
            facts["extra columns"] = ", ".join(self.extra_columns)
        item_columns = self.items.columns.drop(ONLY_IN_LOG, errors="ignore")
        facts["item columns"] = ", ".join(item_columns) or "none"
        for reason, n_rows in self.dropped.items():
            facts[f"rows dropped {reason}"] = n_rows
        if self.hindsight:
            facts["hindsight"] = "; ".join(self.hindsight)
        return facts

    def __repr__(self) -> str:
        return facts_text(f"Dataset {self.name}", self.summary())

    def _repr_html_(self) -> str:
        return facts_html(f"Dataset {self.name}", self.summary())


def as_dataset(rows: Dataset | pd.DataFrame) -> Dataset:
    """Rows that the caller has already chosen. Each one counts, whatever its other columns say."""
    if isinstance(rows, Dataset):
        return rows
    try:
        return Dataset(rows, where=dict.fromkeys(getattr(rows, "columns", [])))
    except ValueError as error:
        error.add_note("To set an option, give tl.Dataset(frame, ...) in place of the frame.")
        raise


def as_queries(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows to predict. Their user, item and any time are found and read as a log's are; ids stay as given."""
    wanted = Wanted(("user", "item"), ("time",), {})
    table = wanted.as_table(frame, "The rows")
    header = table.header
    places = {}
    for role in wanted.roles:
        matches = wanted.matches(role, header)
        if len(matches) == 1:
            places[role] = matches[0]
        elif matches or role in wanted.required:
            raise ValueError(f"The rows need one column called {role!r}; they have {header}.")
    rows = table.frame.rename(columns={header[place]: role for role, place in places.items()})
    if "time" not in places or rows.empty:
        return rows.drop(columns="time", errors="ignore")
    return rows.assign(time=read_times(table.column(places["time"]), Notation()))


def check_dataset(data: Any, asker: str) -> None:
    """Require a Dataset, where a DataFrame or a fold is easily given by mistake."""
    if not isinstance(data, Dataset):
        raise ValueError(
            f"{asker} needs a Dataset, such as tl.Dataset(frame) or fold.train; got {type(data).__name__}."
        )


def item_table(described: pd.DataFrame, used: pd.Index) -> pd.DataFrame:
    """Descriptions in text order. A used item that has none gets a blank one, marked as only_in_log."""
    ids = used.append(described.index) if len(described) else used
    table = described.reindex(encode(pd.Series(ids, name="item"))[1])
    for column in table.columns.intersection(["title", "text", "words"]):
        table[column] = table[column].fillna("").astype(str)
    for column in table.columns.intersection(["categories", "keywords"]):
        table[column] = [labels if isinstance(labels, tuple) else () for labels in table[column]]
    only_in_log = ~among(table.index, described.index)
    if ONLY_IN_LOG in table:
        only_in_log |= table.pop(ONLY_IN_LOG).eq(True).to_numpy(dtype=bool)
    if only_in_log.any():
        table[ONLY_IN_LOG] = only_in_log
    return table


def _split_off_mark(items: pd.DataFrame | Table | None) -> tuple[pd.DataFrame | Table | None, list[str]]:
    """Another Dataset's item table without its only_in_log column, and the marked ids as text."""
    if not isinstance(items, pd.DataFrame) or ONLY_IN_LOG not in items:
        return items, []
    marked = items[items[ONLY_IN_LOG].eq(True)]
    ids = marked.get("item", marked.index)
    return items.drop(columns=ONLY_IN_LOG), ids.astype(str).tolist()


def _in_order(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """The rows in order of time, item, user and then every other column; and their distinct items."""
    item_codes, items = encode(rows["item"])
    if rows.empty:
        return rows.reset_index(drop=True), items
    # One packed key sorts several times faster than a key each.
    key = rows["time"].array.asi8
    seconds = key // 10**9
    if (seconds * 10**9 == key).all():
        key = seconds - seconds.min()
    for code in (item_codes, encode(rows["user"])[0]):
        size = int(code.max()) + 1
        if (int(np.abs(key).max()) + 1) * size >= 2**63:
            key = np.unique(key, return_inverse=True)[1]  # ranks keep the order, and are small
        key = key * size + code
    order = np.argsort(key)

    # Few rows share their time, item and user, so only those are sorted by the other columns.
    other_columns = rows.columns.drop(["user", "item", "time"])
    sorted_key = key[order]
    equals_next = sorted_key[:-1] == sorted_key[1:]
    if len(other_columns) and equals_next.any():
        is_tied = np.append(equals_next, False) | np.append(False, equals_next)
        tied = order[is_tied]
        codes = [pd.factorize(rows[name].take(tied), sort=True)[0] for name in reversed(other_columns)]
        order[is_tied] = tied[np.lexsort([*codes, key[tied]])]
    return rows.take(order).reset_index(drop=True), items
