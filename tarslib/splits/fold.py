"""A Fold: one training set, one test set, and the whole protocol for judging a model on them."""

from collections.abc import Iterable
from typing import Any

import joblib
import numpy as np
import pandas as pd

from tarslib.core.cache import fingerprint
from tarslib.core.checks import check_choice, check_number
from tarslib.core.display import facts_html, facts_text, table_html
from tarslib.core.ids import among, locate
from tarslib.core.times import Moment, as_time, show_time
from tarslib.data.dataset import Dataset, item_table

CANDIDATE_RULES = {
    "catalogue": "all items not known to be released after the test window",
    "fold": "the fold's training and test items",
    "test": "the items in any test row",
}


class Fold:
    """Training and test rows, from a splitter or from your own two frames.

    now: when the model is fitted and ranks; by default just after the last training row.
    end: where the test window closes, or None if it is open.
    candidates: which items are ranked, less the user's own training items. "catalogue" is all items but
        those known to be released after the window, "fold" the training and test items, and "test" the
        items of any test row. The last two use hindsight.
    min_rating: a test row is relevant from this rating up; by default the training median.
        Without ratings every row is.
    min_train_interactions: test rows of users with fewer training rows are left out, and kept in `left_out`.

    >>> rows = {"user": ["ann", "ann", "bo"], "item": list("abb")}
    >>> log = pd.DataFrame(rows).assign(time=pd.date_range("2024-01-01", periods=3))
    >>> fold = Fold(log[:1], log[1:], now="2024-01-02")
    >>> len(fold.train), len(fold.test), len(fold.left_out), fold.candidate_items.tolist()
    (1, 1, 1, ['a', 'b'])
    """

    def __init__(
        self,
        train: Dataset | pd.DataFrame,
        test: Dataset | pd.DataFrame,
        now: Moment | None = None,
        end: Moment | None = None,
        candidates: str = "catalogue",
        min_rating: float | None = None,
        min_train_interactions: int = 1,
        name: str = "fold",
    ) -> None:
        check_choice("candidates", candidates, CANDIDATE_RULES)
        check_number("min_train_interactions", min_train_interactions, 1, whole=True)
        train, test = (part if isinstance(part, Dataset) else Dataset(part) for part in (train, test))
        if not len(train) or not len(test):
            raise ValueError(
                f"{name} has {len(train):,} training and {len(test):,} test rows: it needs both."
            )
        if train.has_ratings != test.has_ratings:
            raise ValueError("Either both the training and the test rows have ratings, or neither.")
        self.name = name
        self.now = train.end if now is None else as_time(now, "now")
        self.end = None if end is None else as_time(end, "end")
        if self.end is not None and (late := test.interactions["time"] >= self.end).any():
            raise ValueError(
                f"{late.sum():,} test rows of {name} are at or after end ({show_time(self.end)})."
            )
        self.candidates = candidates
        self.min_rating = _relevance_threshold(train, min_rating)
        self.min_train_interactions = min_train_interactions

        items = _items_of_both(train, test)
        n_trained = train.interactions["user"].value_counts()
        tested = test.interactions["user"].isin(n_trained.index[n_trained >= min_train_interactions])
        if not tested.any():
            raise ValueError(
                f"The test window of {name} is empty: none of its {len(test):,} rows is by a user with "
                f"{min_train_interactions} or more training rows."
            )
        used = _in_rows(items, train) | _in_rows(items, test)
        items = items[used | self._is_out_in_time(items)]
        self.train = train.subset(slice(None), items=items)
        self.test = test.subset(tested, items=items)
        self.left_out = test.subset(~tested, items=items)

    @property
    def candidate_items(self) -> pd.Index:
        """The items that `candidates` stands for, in text order."""
        items = self.train.items
        if self.candidates == "test":
            return items.index[_in_rows(items, self.test)]
        others = _in_rows(items, self.test) if self.candidates == "fold" else self._is_out_in_time(items)
        return items.index[_in_rows(items, self.train) | others]

    @property
    def targets(self) -> pd.DataFrame:
        """What a ranking should find: the first relevant test row of each pair that is not in training."""
        rows = self.test.interactions
        if self.min_rating is not None:
            rows = rows[rows["rating"] >= self.min_rating]
        pair = ["user", "item"]
        both = pd.concat([self.train.interactions[pair], rows[pair]])
        return rows[~both.duplicated().to_numpy()[len(self.train) :]].reset_index(drop=True)

    @property
    def leaks(self) -> bool:
        """Whether some training row is as late as some test row."""
        return bool(self.train.interactions["time"].max() >= self.test.start)

    def fingerprint(self) -> str:
        """A digest of the rows and of everything in the protocol that can change a result."""
        protocol = (str(self.now), str(self.end), self.candidates, self.min_rating)
        return joblib.hash([self.train.fingerprint(), fingerprint(self.test.interactions), repr(protocol)])

    def summary(self) -> dict[str, Any]:
        """Sizes, protocol and what was left out."""
        train, test = self.train.interactions, self.test.interactions
        return {
            "now": show_time(self.now),
            "end": "open" if self.end is None else show_time(self.end),
            "train rows": len(train),
            "train users": train["user"].nunique(),
            "train items": train["item"].nunique(),
            "test rows": len(test),
            "test users": test["user"].nunique(),
            "test items": test["item"].nunique(),
            "test rows on unseen items": int((~test["item"].isin(train["item"].unique())).sum()),
            "rows left out": len(self.left_out),
            "candidates": len(self.candidate_items),
        }

    def describe(self) -> str:
        """The protocol in words."""
        users = [*self.train.hindsight, f"tested from {self.min_train_interactions} training row(s) up"]
        relevant = "every test row" if self.min_rating is None else f"ratings from {self.min_rating:g} up"
        candidates = CANDIDATE_RULES[self.candidates]
        return f"Users: {'; '.join(users)}. Candidates: {candidates}. Relevant: {relevant}."

    def _is_out_in_time(self, items: pd.DataFrame) -> np.ndarray:
        if self.end is None or "released" not in items:
            return np.ones(len(items), dtype=bool)
        return ~(items["released"] >= self.end).to_numpy()

    def __repr__(self) -> str:
        return facts_text(self.name, self.summary() | {"protocol": self.describe()})

    def _repr_html_(self) -> str:
        return facts_html(self.name, self.summary() | {"protocol": self.describe()})


class Folds(list[Fold]):
    """A list of folds that shows as one table.

    >>> import tarslib as tl
    >>> tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01").table()["test users"].tolist()
    [24]
    """

    def __init__(self, folds: Fold | Iterable[Fold]) -> None:
        super().__init__(folds if isinstance(folds, Iterable) else [folds])
        if not self or not all(isinstance(fold, Fold) for fold in self):
            raise ValueError(
                "Expected one or more folds, as from tl.splits.cutoff(data, date) or tl.Fold(train, test)."
            )

    def table(self) -> pd.DataFrame:
        """A row of sizes for each fold."""
        names = pd.Index([fold.name for fold in self], name="fold")
        return pd.DataFrame([fold.summary() for fold in self], index=names)

    def __repr__(self) -> str:
        return f"{self.table().T}\n{self[0].describe()}"

    def _repr_html_(self) -> str:
        return table_html(f"Folds of {self[0].train.name}", self.table(), self[0].describe())


def _in_rows(items: pd.DataFrame, data: Dataset) -> np.ndarray:
    return among(items.index, data.interactions["item"])


def _relevance_threshold(train: Dataset, min_rating: float | None) -> float | None:
    if min_rating is None:
        return float(train.latest().interactions["rating"].median()) if train.has_ratings else None
    check_number("min_rating", min_rating)
    if not train.has_ratings:
        raise ValueError(f"min_rating is {min_rating:g}, but {train.name} has no ratings.")
    return float(min_rating)


def _items_of_both(train: Dataset, test: Dataset) -> pd.DataFrame:
    if test.items is train.items:
        return train.items
    # Two separately made tables may spell their ids differently, which `locate` refuses.
    locate(test.users, train.users, "user")
    only_in_test = locate(test.items.index, train.items.index, "item") < 0
    return item_table(pd.concat([train.items, test.items[only_in_test]]), train.items.index)
