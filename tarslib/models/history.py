"""The training rows as arrays of codes, which is how the built-in models read them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.ids import as_ids, encode, locate
from tarslib.core.times import DAY, SECOND, show_time
from tarslib.data.dataset import Dataset, as_dataset, check_dataset
from tarslib.models.queries import Queries


class RowsByUser(NamedTuple):
    """User u's rows are those from `starts[u]` up to `starts[u + 1]`, oldest first. `day` is after `now`."""

    starts: np.ndarray
    item: np.ndarray
    day: np.ndarray
    rating: np.ndarray


class Groups(NamedTuple):
    """Group g, a user or an item, has the entries from `starts[g]` up to `starts[g + 1]`, oldest first.

    rows: each entry's row in the History.
    others: the item of a user's entry, or the user of an item's entry.
    values: the entry's rating, or a number made from it.
    """

    starts: np.ndarray
    rows: np.ndarray
    others: np.ndarray
    values: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """The number of entries in each group."""
        return np.diff(self.starts)

    def holding(self, values: np.ndarray) -> Groups:
        """The same groups with other values, which are given in the order of the History's rows."""
        return self._replace(values=values[self.rows])


class GroupedRatings(NamedTuple):
    """The same ratings twice."""

    by_user: Groups
    by_item: Groups


class History:
    """What a model knows at `now`: each (user, item) pair once, in the Dataset's order of time.

    users, items: ids by code. Items with a training row come first, so the codes below `n_seen` do not
        depend on what else the catalogue holds. An id that is in neither has the code -1.
    user, item, rating, age: one value a row. `age` is in days before `now`; `rating` is all ones
        where the data has none.
    train: the same rows as a Dataset. `all_rows` also has the rows that a later one replaced.
    """

    def __init__(self, train: Dataset, now: pd.Timestamp) -> None:
        check_dataset(train, "fit")
        if not len(train):
            raise ValueError("There are no training rows.")
        if train.interactions["time"].max() >= now:
            raise ValueError(_rows_from_the_future(train, now))
        self.now = now
        self.all_rows = train
        self.train = train.latest()
        self.train.items = train.items.copy(deep=False)  # a model that edits it must not edit the fold's

        rows = self.train.interactions
        self.user, self.users = encode(rows["user"])
        self.item, seen_items = encode(rows["item"])
        unseen_items = train.items.index[seen_items.get_indexer(train.items.index) < 0]
        self.items: pd.Index = seen_items.append(unseen_items)
        self.n_users = len(self.users)
        self.n_seen = len(seen_items)
        self.age = -self.days_after_now(rows["time"])
        self.rating = ratings_of(rows)
        self.scale = (float(self.rating.min()), float(self.rating.max()))

    def user_codes(self, ids: Any) -> np.ndarray:
        """The codes of these users, with -1 for an unknown one."""
        return locate(ids, self.users, "user")

    def item_codes(self, ids: Any) -> np.ndarray:
        """The codes of these items, with -1 for one that is not in the catalogue."""
        return locate(ids, self.items, "item")

    def days_after_now(self, times: pd.Series | pd.DatetimeIndex) -> np.ndarray:
        """How long after `now` these times are. Earlier times are negative."""
        return ((times - self.now) / DAY).to_numpy(float, copy=True)

    def codes(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The user's and the item's code for each row."""
        return self.user_codes(rows["user"]), self.item_codes(rows["item"])

    def queries(
        self, users: Any, newer: pd.DataFrame | Dataset | None, time: pd.Timestamp | None
    ) -> tuple[Queries, pd.Timestamp]:
        """A query for each user, from the arguments of `recommend`, and the time that they share."""
        if time is not None and time < self.now:
            raise ValueError(
                f"time ({show_time(time)}) is before now ({show_time(self.now)}), so the model has seen its "
                "future. Fit the model at that time instead."
            )
        rows = None if newer is None else self.rows_since_the_fit(newer)
        everyone = self.users
        if rows is not None and len(rows):
            newer_users = pd.Index(rows["user"].unique())
            everyone = everyone.append(newer_users[self.user_codes(newer_users) < 0])
        time = time or self.time_after(rows)
        users = everyone if users is None else as_ids(users).unique()
        locate(users, everyone, "user")  # refuses misspelt ids
        return Queries.of(users, time, rows), time

    def time_after(self, newer: pd.DataFrame | None) -> pd.Timestamp:
        """The default time of a query: just after the last of the newer rows, and never before `now`."""
        if newer is None or newer.empty:
            return self.now
        return max(newer["time"].max() + SECOND, self.now)

    def rows_since_the_fit(self, given: pd.DataFrame | Dataset) -> pd.DataFrame:
        """The given rows in order of time, without any training row: people pass their whole log."""
        if not len(given):
            return self.all_rows.interactions.iloc[:0]
        newer = as_dataset(given)
        if self.train.has_ratings and not newer.has_ratings:
            raise ValueError("The model was fitted on ratings, so the rows of history need ratings too.")
        rows = newer.interactions
        self.codes(rows)  # refuses misspelt ids
        if not self.train.has_ratings:
            rows = rows.drop(columns="rating", errors="ignore")
        if newer.start >= self.now:
            return rows
        key = ["user", "item", "time"]
        trained = pd.MultiIndex.from_frame(self.all_rows.interactions[key])
        return rows[~pd.MultiIndex.from_frame(rows[key]).isin(trained)]

    @cached_property
    def rows_by_user(self) -> RowsByUser:
        """Every training row, repeats included."""
        rows = self.all_rows.interactions
        user, item = self.codes(rows) if self._has_replaced_rows else (self.user, self.item)
        starts, order = group_positions(user, self.n_users)
        day = self.days_after_now(rows["time"])
        return RowsByUser(starts, item[order], day[order], ratings_of(rows)[order])

    @cached_property
    def has_repeats(self) -> bool:
        """Whether people come back for the same items in the training rows."""
        return self._has_replaced_rows and self.all_rows.has_repeats

    @property
    def _has_replaced_rows(self) -> bool:
        return len(self.all_rows.interactions) > len(self.user)

    def items_out_by(self, time: pd.Timestamp) -> pd.Index:
        """The items that have a training row, and those that are known to be released by `time`."""
        is_out = np.arange(len(self.items)) < self.n_seen
        if "released" in self.train.items:
            is_out |= (self.train.items["released"].reindex(self.items) <= time).to_numpy()
        return self.items[is_out]

    @property
    def descriptions(self) -> pd.DataFrame:
        """The item table, by code."""
        return self.train.items.reindex(self.items)

    def is_seen(self, items: np.ndarray) -> np.ndarray:
        """Which of these item codes have a training row."""
        return (items >= 0) & (items < self.n_seen)

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """One value a row, as users by seen items. A value of 0 stays a stored entry."""
        return sparse.csr_array((values, (self.user, self.item)), shape=(self.n_users, self.n_seen))


def group_ratings(history: History) -> GroupedRatings:
    """Group the training ratings by user and by item."""

    def groups(codes: np.ndarray, n_groups: int, others: np.ndarray) -> Groups:
        starts, rows = group_positions(codes, n_groups)
        # Kernels index faster with unsigned codes, which need no test for counting from the end.
        return Groups(starts, rows, others[rows].astype(np.uint32), history.rating[rows])

    by_user = groups(history.user, history.n_users, history.item)
    by_item = groups(history.item, history.n_seen, history.user)
    return GroupedRatings(by_user, by_item)


def group_positions(codes: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each group starts, and the positions that sort `codes`. Equal codes keep their order.

    SciPy's change of sparse format does this in linear time, several times faster than `np.argsort`.

    >>> group_positions(np.array([1, 0, 1, 0]), n_groups=3)
    (array([0, 2, 4, 4]), array([1, 3, 0, 2]))
    """
    is_member = np.ones(len(codes), bool)
    column_starts = np.arange(len(codes) + 1)
    members = sparse.csc_array((is_member, codes, column_starts), shape=(n_groups, len(codes))).tocsr()
    return members.indptr.astype(np.int64, copy=False), members.indices.astype(np.int64, copy=False)


def ratings_of(rows: pd.DataFrame) -> np.ndarray:
    """The rows' ratings, or all ones if they have none."""
    return rows["rating"].to_numpy(float, copy=True) if "rating" in rows else np.ones(len(rows))


def lookup(values: np.ndarray, codes: np.ndarray, default: float | np.ndarray = 0.0) -> np.ndarray:
    """`values[codes]`, with `default` for the codes that `values` does not cover."""
    found = values.take(codes, axis=0, mode="clip")
    found[(codes < 0) | (codes >= len(values))] = default
    return found


def _rows_from_the_future(train: Dataset, now: pd.Timestamp) -> str:
    times = train.interactions["time"]
    return (
        f"{(times >= now).sum():,} training rows are at or after now ({show_time(now)}), the last at "
        f"{show_time(times.max())}. A model may not see the future."
    )
