"""The training rows as arrays of codes, which is how the built-in models read them."""

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.ids import encode
from tarslib.core.times import DAY, show_time
from tarslib.data.dataset import Dataset, check_dataset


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
        if (late := train.interactions["time"] >= now).any():
            raise ValueError(
                f"{late.sum():,} training rows are at or after now ({show_time(now)}), the last at "
                f"{show_time(train.interactions['time'].max())}. A model may not see the future."
            )
        self.all_rows, self.train, self.now = train, train.latest(), now
        self.train.items = train.items.copy(deep=False)  # a model that edits it must not edit the fold's
        rows = self.train.interactions
        self.user, self.users = encode(rows["user"])
        self.item, seen = encode(rows["item"])
        self.items: pd.Index = seen.append(train.items.index[seen.get_indexer(train.items.index) < 0])
        self.n_users, self.n_seen = len(self.users), len(seen)
        self.age: np.ndarray = ((now - rows["time"]) / DAY).to_numpy(copy=True)
        self.rating = rows["rating"].to_numpy(float, copy=True) if train.has_ratings else np.ones(len(rows))
        self.scale = (float(self.rating.min()), float(self.rating.max()))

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


def lookup(values: np.ndarray, codes: np.ndarray, default: float | np.ndarray = 0.0) -> np.ndarray:
    """`values[codes]`, with `default` for the codes that `values` does not cover."""
    found = values.take(codes, axis=0, mode="clip")
    found[(codes < 0) | (codes >= len(values))] = default
    return found
