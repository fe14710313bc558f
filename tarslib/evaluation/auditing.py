"""The audit: does a split let a model, or the protocol itself, see the future?"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.display import table_html
from tarslib.core.ids import among, locate
from tarslib.core.times import DAY, show_days
from tarslib.data.dataset import Dataset
from tarslib.evaluation.results import numbered
from tarslib.evaluation.timeline import Lane, timeline_html
from tarslib.splits.fold import CANDIDATE_RULES, Fold, Folds

_VERDICTS = ("clean", "hindsight", "leak")
_LATER = "test rows with a later training row"
_TIED = "test rows tied with a training row"
_SHARED = "test rows whose pair is in training"
_UNBORN = "candidates that did not exist yet"
_LIVES_PER_WINDOW = 3


class _Split(NamedTuple):
    """A fold with all its test rows, or two frames that may not even make a fold."""

    name: str
    train: Dataset
    test: pd.DataFrame
    now: pd.Timestamp
    end: pd.Timestamp
    rule: str
    candidates: pd.Index


class Audit:
    """What `audit` found.

    verdict: the worst of the folds'. "leak": some training row is as late as some test row. "hindsight":
        the rows are in order, but users or candidates were chosen by looking past the cutoff. Else "clean".
    findings: the reasons for the verdict, as sentences.
    warnings: what else may mislead, whatever the verdict.

    >>> import tarslib as tl
    >>> tl.audit(tl.splits.campos(tl.load("movielens-sample"), cutoff="2009-01-01")).findings[0]
    'Hindsight: the data was cut down to the 500 users with the longest span over their whole history.'
    """

    def __init__(self, splits: list[_Split]) -> None:
        names = pd.Index(numbered(split.name for split in splits), name="fold")
        self._table = pd.DataFrame([_shares(split) for split in splits], names)
        hindsight = [_hindsight(split) for split in splits]
        leaks = (self._table[[_LATER, _TIED]] > 0).any(axis=1)
        levels = np.where(leaks, 2, [bool(steps) for steps in hindsight])
        self._table["verdict"] = np.take(_VERDICTS, levels)
        self.verdict: str = _VERDICTS[levels.max()]
        worst = self._table.drop(columns="verdict").max()
        most = "up to " * (len(splits) > 1)
        later = f"Leak: {most}{_percent(worst[_LATER])} of the test rows have a later training row."
        tied = f"Leak: {most}{_percent(worst[_TIED])} of the test rows share their time with a training row."
        self.findings = [later] * int(worst[_LATER] > 0) + [tied] * int(worst[_TIED] > 0)
        self.findings += dict.fromkeys(step for steps in hindsight for step in steps)
        shared = f"{most}{_percent(worst[_SHARED])} of the test rows repeat a training pair"
        self.warnings = [f"Repeats: {shared}. They count in errors, but are not ranked."] * int(
            worst[_SHARED] > 0
        )
        for warn in (_long_window, _telltale_catalogue):
            self.warnings += islice(filter(None, map(warn, splits)), 1)
        self._lanes = [
            Lane(name, split.train.interactions["time"], split.test["time"])
            for name, split in zip(names, splits, strict=True)
        ]

    def table(self) -> pd.DataFrame:
        """A row for each fold: shares from 0 to 1, and its verdict."""
        return self._table.copy()

    def _shown(self) -> pd.DataFrame:
        return self._table.map(lambda value: value if isinstance(value, str) else _percent(value)).T

    def __repr__(self) -> str:
        return "\n".join(
            [f"Audit: {self.verdict}", self._shown().to_string(), *self.findings, *self.warnings]
        )

    def _repr_html_(self) -> str:
        notes = " ".join([*self.findings, *self.warnings])
        return table_html(f"Audit: {self.verdict}", self._shown(), notes) + timeline_html(self._lanes)


def audit(
    folds: Fold | Iterable[Fold] | Dataset | pd.DataFrame, test: Dataset | pd.DataFrame | None = None
) -> Audit:
    """Audit folds, or your own split as `audit(train, test)`.

    The shares are of all test rows, those that a fold leaves out included.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> tl.audit(tl.splits.cutoff(data, "2009-01-01")).verdict, tl.audit(tl.splits.random(data)).verdict
    ('clean', 'leak')
    """
    if isinstance(folds, Dataset | pd.DataFrame) != (test is not None):
        raise ValueError("Give audit either folds, or training rows and test rows: audit(train, test).")
    return Audit([_of_fold(fold) for fold in Folds(folds)] if test is None else [_of_frames(folds, test)])  # type: ignore[arg-type]


def _of_fold(fold: Fold) -> _Split:
    test = pd.concat([fold.test.interactions, fold.left_out.interactions], ignore_index=True)
    end = fold.end or test["time"].max()
    return _Split(fold.name, fold.train, test, fold.now, end, fold.candidates, fold.candidate_items)


def _of_frames(train: Dataset | pd.DataFrame, test: Dataset | pd.DataFrame) -> _Split:
    train, test = (part if isinstance(part, Dataset) else Dataset(part) for part in (train, test))
    if not len(train) or not len(test):
        raise ValueError(
            f"There are {len(train):,} training and {len(test):,} test rows: a split needs both."
        )
    locate(test.users, train.users, "user")
    items = train.items.index.append(
        test.items.index[locate(test.items.index, train.items.index, "item") < 0]
    )
    return _Split("your split", train, test.interactions, train.end, test.end, "catalogue", items)


def _shares(split: _Split) -> dict[str, float]:
    train, test = split.train.interactions, split.test
    users_last = train.groupby("user")["time"].max().reindex(test["user"]).set_axis(test.index)
    pairs = train.loc[among(train["user"], test["user"]), ["user", "item"]].drop_duplicates()
    return {
        _LATER: (test["time"] < train["time"].max()).mean(),
        f"{_LATER} of the same user": (test["time"] < users_last).mean(),
        _TIED: test["time"].isin(train["time"][train["time"] >= test["time"].min()]).mean(),
        _SHARED: len(test.merge(pairs, on=["user", "item"])) / len(test),
        "test rows of unseen users": users_last.isna().mean(),
        "test rows on unseen items": 1 - among(test["item"], train["item"]).mean(),
        _UNBORN: _unborn(split),
    }


def _unborn(split: _Split) -> float:
    """The share of candidates with no release or row by `now`, or by the test row if that is sooner."""
    signs = [rows.groupby("item")["time"].min() for rows in (split.train.interactions, split.test)]
    signs += [split.train.items["released"]] if "released" in split.train.items else []
    births = pd.concat(signs).groupby(level=0).min().reindex(split.candidates).dropna().sort_values()
    moments = split.test["time"].clip(upper=split.now)
    n_born = births.dt.as_unit("us").searchsorted(moments.dt.as_unit("us"), side="right")
    return float(np.mean(len(births) - n_born) / len(split.candidates))


def _hindsight(split: _Split) -> list[str]:
    steps = [f"Hindsight: the data was cut down to {step}." for step in split.train.hindsight]
    if split.rule != "catalogue":
        rule = CANDIDATE_RULES[split.rule]
        steps.append(
            f"Hindsight: the candidates are {rule}, so an unseen one is known to be in the test set."
        )
    return steps


def _long_window(split: _Split) -> str | None:
    rows = pd.concat([split.train.interactions, split.test], ignore_index=True)
    age = (rows["time"] - rows.groupby("item")["time"].transform("min")) / DAY
    life, window = age[age > 0].quantile(0.9), (split.end - split.now) / DAY
    if not window > _LIVES_PER_WINDOW * life:
        return None
    return (
        f"Long window: the test of {split.name} lasts {show_days(window)}, but nine in ten later uses of an "
        f"item come within {show_days(life)} of its first. A model fitted once cannot know most targets: "
        "use shorter, rolling windows."
    )


def _telltale_catalogue(split: _Split) -> str | None:
    """A catalogue that was read off the log holds an unseen item only because somebody uses it later."""
    unseen = split.candidates[~among(split.candidates, split.train.interactions["item"])]
    if split.rule != "catalogue" or not len(unseen) or not among(unseen, split.test["item"]).all():
        return None
    return (
        f"Telltale catalogue: every unseen candidate of {split.name} ({len(unseen):,}) is in a test row, "
        "which flatters a model that favours new items. Give an item table that also lists unused items."
    )


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
