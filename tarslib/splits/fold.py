"""A Fold: one training set, one test set, and the whole protocol for judging a model on them."""

from collections.abc import Iterable
from typing import Any

import joblib
import numpy as np
import pandas as pd

from tarslib.core.cache import fingerprint
from tarslib.core.checks import check_choice, check_number
from tarslib.core.display import facts_html, facts_text, show_share, table_html
from tarslib.core.ids import among, locate, pairs_among
from tarslib.core.times import Moment, as_time, show_time
from tarslib.data.dataset import ONLY_IN_LOG, Dataset, as_dataset, check_dataset, item_table
from tarslib.splits.relevance import relevance_threshold

CANDIDATE_RULES = {
    "catalogue": "the training items, and those of the item table not released after the test window",
    "fold": "the fold's training and test items",
    "test": "the items in any test row",
}


class Fold:
    """Training and test rows, from a splitter or from your own two frames.

    now: when the model is fitted and ranks. It lies after every training row, and not after the first test
        row unless the two sets overlap in time. By default it is just after the last training row.
    end: where the test window closes, or None if it is open.
    candidates: which items are ranked. "catalogue" is the training
        items, plus those of your item table that are not known to be released after the window. "fold" is
        the training and test items, and "test" the items of any test row. The last two use hindsight.
    min_rating: a test row is relevant from this rating up. By default that is the training median, but
        never the lowest of several values. Without ratings every row is relevant.
    min_train_interactions: test rows of users with fewer training rows are left out, and kept in `left_out`.
    repeats: whether an item that the user already has is a candidate, and can be a target. By default it
        is if people come back for the same items in the training rows (`Dataset.has_repeats`).

    Item "b" below is known only from test rows, so no model can offer it:

    >>> rows = {"user": ["ann", "ann", "bo"], "item": list("abb")}
    >>> log = pd.DataFrame(rows).assign(time=pd.date_range("2024-01-01", periods=3))
    >>> fold = Fold(log[:1], log[1:], now="2024-01-02")
    >>> len(fold.train), len(fold.test), len(fold.left_out), fold.candidate_items.tolist()
    (1, 1, 1, ['a'])
    """

    # Whether lists are made at each event (`next_event`), and not once for each user at `now`.
    by_event = False
    _FEWEST_TRAINING_ROWS = 1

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
        repeats: bool | None = None,
    ) -> None:
        check_choice("candidates", candidates, CANDIDATE_RULES)
        check_number("min_train_interactions", min_train_interactions, self._FEWEST_TRAINING_ROWS, whole=True)
        check_choice("repeats", repeats, [None, True, False])
        train, test = as_two_datasets(train, test, name)
        if train.has_ratings != test.has_ratings:
            raise ValueError("Either both the training and the test rows have ratings, or neither.")
        self.name = name
        self.end = None if end is None else as_time(end, "end")
        self._check_end(test)
        self.candidates = candidates
        self.min_rating = relevance_threshold(train, min_rating)
        self.min_train_interactions = min_train_interactions
        self.repeats = train.has_repeats if repeats is None else bool(repeats)

        is_tested = has_enough_training(test.interactions, train, min_train_interactions)
        if not is_tested.any():
            raise ValueError(
                f"The test window of {name} is empty: none of its {len(test):,} rows is by a user with "
                f"{min_train_interactions} or more training rows."
            )
        # Models see `train.items`, so under the default rule the test rows must add nothing to it.
        in_catalogue = is_in_catalogue(train, self.end)
        all_items = _without(train.items, ~in_catalogue & ~_has_row(train.items, test))
        known_items = _without(train.items, ~in_catalogue) if candidates == "catalogue" else all_items
        self.train = train.subset(slice(None), items=known_items)
        self.test = test.subset(is_tested, items=all_items)
        self.left_out = test.subset(~is_tested, items=all_items)
        self.now = self._checked_now(now, test)

    @property
    def candidate_items(self) -> pd.Index:
        """The items that `candidates` stands for, in text order."""
        items = self.train.items
        if self.candidates == "test":
            return items.index[_has_row(items, self.test)]
        if self.candidates == "fold":
            return items.index[_has_row(items, self.train) | _has_row(items, self.test)]
        return items.index

    @property
    def candidate_from(self) -> pd.Series:
        """For each candidate, the time from which it is offered."""
        return pd.Series(self.now, self.candidate_items, dtype="datetime64[ns, UTC]", name="offered_from")

    @property
    def relevant_rows(self) -> pd.DataFrame:
        """The test rows that are rated highly enough, and that are no repeats unless repeats count."""
        rows = self.test.interactions
        if not self.repeats:
            rows = rows[~self.is_repeat(rows)]
        if self.min_rating is not None:
            rows = rows[rows["rating"] >= self.min_rating]
        return rows

    @property
    def targets(self) -> pd.DataFrame:
        """What the lists should find: the relevant test rows, with each item once for a list."""
        return self.relevant_rows.drop_duplicates([*self.list_columns, "item"], ignore_index=True)

    @property
    def list_columns(self) -> list[str]:
        """The columns that say which list a test row belongs to."""
        return ["user", "time"] if self.by_event else ["user"]

    @property
    def options(self) -> dict[str, Any]:
        """The options as they were settled, for making another fold with the same rules."""
        names = ("candidates", "min_rating", "min_train_interactions", "repeats")
        return {name: getattr(self, name) for name in names}

    def is_repeat(self, rows: pd.DataFrame) -> np.ndarray:
        """Which of these test rows are on an item that the user had when their list was made."""
        return repeats_training(rows, self.train)

    @property
    def leaks(self) -> bool:
        """Whether some training row is as late as some test row."""
        return bool(self.train.interactions["time"].max() >= self.test.start)

    def fingerprint(self) -> str:
        """A digest of the rows and of everything in the protocol that can change a result."""
        protocol = (
            str(self.now),
            str(self.end),
            self.candidates,
            self.min_rating,
            self.repeats,
            self.by_event,
        )
        return joblib.hash([self.train.fingerprint(), fingerprint(self.test.interactions), repr(protocol)])

    def summary(self) -> dict[str, Any]:
        """Sizes, protocol and what was left out. An unseen item is one with no training row."""
        train = self.train.interactions
        test = self.test.interactions
        return {
            "now": show_time(self.now),
            "end": "open" if self.end is None else show_time(self.end),
            "train rows": len(train),
            "train users": train["user"].nunique(),
            "train items": train["item"].nunique(),
            "test rows": len(test),
            "test users": test["user"].nunique(),
            "test items": test["item"].nunique(),
            "test rows on unseen items": int((~among(test["item"], train["item"])).sum()),
            "rows left out": len(self.left_out),
            "candidates": len(self.candidate_items),
        }

    def describe(self) -> str:
        """The protocol in words, with the shares of repeats and of targets that are no candidate."""
        return Folds(self).describe()

    def _check_end(self, test: Dataset) -> None:
        if self.end is None:
            return
        n_late = (test.interactions["time"] >= self.end).sum()
        if n_late:
            raise ValueError(
                f"{n_late:,} test rows of {self.name} are at or after end ({show_time(self.end)})."
            )

    def _checked_now(self, given: Moment | None, all_test_rows: Dataset) -> pd.Timestamp:
        last_training = self.train.interactions["time"].max()
        # Test rows that overlap with training set no limit: no moment lies between the two.
        limits = [start for start in (all_test_rows.start, self.test.start) if start > last_training]
        if given is None:
            return min([self.train.end, *limits])
        now = as_time(given, "now")
        if now <= last_training:
            raise ValueError(
                f"now ({show_time(now)}) must be later than the last training row of {self.name} "
                f"({show_time(last_training)}). Remove the later training rows, or leave now out."
            )
        if limits and now > min(limits):
            raise ValueError(
                f"now ({show_time(now)}) must not be later than the first test row of {self.name} "
                f"({show_time(min(limits))}). Give an earlier now, or leave it out."
            )
        return now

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

    def describe(self) -> str:
        """Each distinct protocol in words, and what the rankings of all the folds together cannot find."""
        sentences = list(dict.fromkeys(part for fold in self for part in _protocol_in_words(fold)))
        lost_rows = [_rows_that_are_no_targets(fold) for fold in self]
        is_repeat, is_twice = (np.concatenate(part) for part in zip(*lost_rows, strict=True))
        is_missed = np.concatenate([_is_no_candidate(fold) for fold in self])
        remarks = [
            (is_repeat, "{} of the test rows repeat an earlier pair, and are no ranking targets."),
            (is_twice, "{} of the test rows repeat a pair within their window or event, and count once."),
            (is_missed, "{} of the targets are not candidates, so every model misses them."),
        ]
        for applies, sentence in remarks:
            if applies.any():
                sentences.append(sentence.format(show_share(applies.mean())))
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"{self.table().T}\n{self.describe()}"

    def _repr_html_(self) -> str:
        return table_html(f"Folds of {self[0].train.name}", self.table(), self.describe())


def rows_around(data: Dataset, cutoff: Moment, end: Moment | None) -> tuple[Dataset, Dataset, pd.Timestamp]:
    """The rows before `cutoff`, those from then up to `end`, and the cutoff as a time."""
    check_dataset(data, "A split")
    now = as_time(cutoff, "cutoff")
    times = data.interactions["time"]
    if not times.min() < now <= times.max():
        raise ValueError(
            f"The cutoff {show_time(now)} is outside {data.name}, which runs from "
            f"{show_time(times.min())} to {show_time(times.max())}."
        )
    in_window = times >= now
    if end is not None:
        end = as_time(end, "end")
        in_window &= times < end
        if not in_window.any():
            raise ValueError(f"The test window from {show_time(now)} to {show_time(end)} is empty.")
    return data.before(now), data.subset(in_window), now


def as_two_datasets(
    train: Dataset | pd.DataFrame, test: Dataset | pd.DataFrame, name: str
) -> tuple[Dataset, Dataset]:
    """The two sides of a split as Datasets that share one item table."""
    train = as_dataset(train)
    test = as_dataset(test)
    if not len(train) or not len(test):
        raise ValueError(f"{name} has {len(train):,} training and {len(test):,} test rows: it needs both.")
    if test.items is train.items:
        return train, test
    # Two separately made tables may spell their ids differently, which `locate` refuses.
    locate(test.users, train.users, "user")
    only_in_test = locate(test.items.index, train.items.index, "item") < 0
    items = item_table(pd.concat([train.items, test.items[only_in_test]]), train.items.index)
    return train.subset(slice(None), items=items), test.subset(slice(None), items=items)


def is_in_catalogue(train: Dataset, end: pd.Timestamp | None) -> np.ndarray:
    """Which of `train.items` are candidates under the default rule. No test row has a say in it."""
    is_listed = among(train.items.index, train.listed_items)
    if end is not None and "released" in train.items:
        is_listed &= ~(train.items["released"] >= end).to_numpy()
    return is_listed | _has_row(train.items, train)


def has_enough_training(rows: pd.DataFrame, train: Dataset, min_train_interactions: int) -> np.ndarray:
    """Which rows are by a user with at least this many training rows."""
    if min_train_interactions == 0:
        return np.ones(len(rows), bool)
    counts = train.interactions["user"].value_counts()
    return among(rows["user"], counts.index[counts >= min_train_interactions])


def repeats_training(rows: pd.DataFrame, train: Dataset) -> np.ndarray:
    """Which rows have a (user, item) pair that is also in training."""
    return pairs_among(rows, train.interactions)


def _protocol_in_words(fold: Fold) -> list[str]:
    tested = f"tested from {fold.min_train_interactions} training row(s) up"
    if fold.min_train_interactions == 0:
        tested = "all, also those who are new since the cutoff"
    candidates = CANDIDATE_RULES[fold.candidates]
    if fold.candidates == "catalogue" and not len(fold.train.listed_items):
        candidates = "the training items"
    elif fold.candidates == "catalogue" and fold.by_event:
        candidates = "the training items, and those known to be released by the event"
    relevant = "any interaction" if fold.min_rating is None else f"ratings from {fold.min_rating:g} up"
    sentences = [
        f"Users: {'; '.join([*fold.train.hindsight, tested])}.",
        f"Candidates: {candidates}.",
        f"Relevant: {relevant}.",
    ]
    if fold.repeats:
        sentences.append("Repeats count: a list may hold items that its user already has.")
    if fold.by_event:
        sentences.insert(0, "A list is made at each event, from that user's earlier rows.")
    return sentences


def _rows_that_are_no_targets(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Which test rows are dropped as repeats, and which others come a second time for one list."""
    rows = fold.test.interactions
    is_repeat = np.zeros(len(rows), bool) if fold.repeats else fold.is_repeat(rows)
    is_twice = rows.duplicated([*fold.list_columns, "item"]).to_numpy()
    return is_repeat, is_twice & ~is_repeat


def _is_no_candidate(fold: Fold) -> np.ndarray:
    targets = fold.targets
    offered_from = fold.candidate_from.reindex(targets["item"])
    if fold.by_event:
        return ~(offered_from.array <= targets["time"].array)
    return offered_from.isna().to_numpy()


def _has_row(items: pd.DataFrame, data: Dataset) -> np.ndarray:
    return among(items.index, data.interactions["item"])


def _without(items: pd.DataFrame, is_dropped: np.ndarray) -> pd.DataFrame:
    """The item table without some items, and with no sign that they were ever in it."""
    kept = items[~is_dropped]
    if ONLY_IN_LOG in kept and not kept[ONLY_IN_LOG].any():
        return kept.drop(columns=ONLY_IN_LOG)
    return kept
