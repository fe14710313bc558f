"""The audit: does a split let a model, or the protocol itself, see the future?"""

from base64 import b64encode
from collections.abc import Iterable
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.display import show_share, table_html
from tarslib.core.ids import among
from tarslib.core.times import DAY, SECOND, show_days
from tarslib.data.dataset import Dataset
from tarslib.evaluation.results import numbered
from tarslib.splits.fold import (
    CANDIDATE_RULES,
    Fold,
    Folds,
    as_two_datasets,
    has_enough_training,
    is_in_catalogue,
    repeats_training,
)

_VERDICTS = ("clean", "hindsight", "leak")
_LATER = "test rows with a later training row"
_TIED = "test rows tied with a training row"
_REPEATS = "test rows whose pair is in training"
_LIVES_PER_WINDOW = 3
_BINS_PER_TIMELINE = 130
_LONGEST_NAME = 22


class _Split(NamedTuple):
    """A fold, or two frames that may not even make a fold.

    `test` has all the test rows. `tested` has those that a fold would judge, without the left-out ones.
    """

    name: str
    train: Dataset
    test: pd.DataFrame
    tested: pd.DataFrame
    now: pd.Timestamp
    end: pd.Timestamp
    rule: str
    candidates: pd.Index
    repeats_count: bool = False
    follows_releases: bool = False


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
        self._splits = splits
        names = pd.Index(numbered(split.name for split in splits), name="fold")
        shares = pd.DataFrame([_shares(split) for split in splits], names)
        verdicts = [_verdict(split) for split in splits]
        self._table = shares.assign(verdict=verdicts)
        self.verdict: str = max(verdicts, key=_VERDICTS.index)

        self.findings = [
            *_sentence(shares[_LATER], "Leak: {} of the test rows have a later training row."),
            *_sentence(shares[_TIED], "Leak: {} of the test rows share their time with a training row."),
            *dict.fromkeys(step for split in splits for step in _hindsight(split)),
        ]
        self.warnings = _sentence(
            shares[_REPEATS].mask([split.repeats_count for split in splits], 0),
            "Repeats: {} of the test rows repeat a training pair. They count in errors, but are not ranked.",
        )
        for check in (_long_window, _revealing_item_table):
            first_warning = next(filter(None, map(check, splits)), None)
            if first_warning:
                self.warnings.append(first_warning)

    def table(self) -> pd.DataFrame:
        """A row for each fold: shares from 0 to 1, and its verdict."""
        return self._table.copy()

    def _shown(self) -> pd.DataFrame:
        shares = self._table.drop(columns="verdict").map(show_share, na_action="ignore").fillna("-")
        return shares.assign(verdict=self._table["verdict"]).T

    def __repr__(self) -> str:
        lines = [f"Audit: {self.verdict}", self._shown().to_string(), *self.findings, *self.warnings]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        notes = " ".join([*self.findings, *self.warnings])
        picture = b64encode(_timeline_png(self._splits, self._table.index)).decode()
        image = (
            f'<img alt="Training and test rows over time" width="730" src="data:image/png;base64,{picture}">'
        )
        return table_html(f"Audit: {self.verdict}", self._shown(), notes) + image


def audit(
    folds: Fold | Iterable[Fold] | Dataset | pd.DataFrame, test: Dataset | pd.DataFrame | None = None
) -> Audit:
    """Audit folds, or your own split as `audit(train, test)`.

    The shares of repeated pairs and of unseen items are those of `fold.test`, as in the fold's own summary.
    The other shares also count the test rows that a fold leaves out.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> tl.audit(tl.splits.cutoff(data, "2009-01-01")).verdict, tl.audit(tl.splits.random(data)).verdict
    ('clean', 'leak')
    """
    if isinstance(folds, Dataset | pd.DataFrame):
        if test is not None:
            return Audit([_split_of_frames(folds, test)])
    elif test is None:
        return Audit([_split_of_fold(fold) for fold in Folds(folds)])
    raise ValueError("Give audit either folds, or training rows and test rows: audit(train, test).")


def _split_of_fold(fold: Fold) -> _Split:
    tested = fold.test.interactions
    test = pd.concat([tested, fold.left_out.interactions], ignore_index=True)
    end = fold.end or test["time"].max()
    follows_releases = fold.by_event and fold.candidates == "catalogue"
    candidates = (fold.candidates, fold.candidate_items)
    return _Split(
        fold.name, fold.train, test, tested, fold.now, end, *candidates, fold.repeats, follows_releases
    )


def _split_of_frames(train: Dataset | pd.DataFrame, test: Dataset | pd.DataFrame) -> _Split:
    train, test = as_two_datasets(train, test, "Your split")
    rows = test.interactions
    tested = rows[has_enough_training(rows, train, 1)]
    candidates = train.items.index[is_in_catalogue(train, None)]
    return _Split("your split", train, rows, tested, train.end, test.end, "catalogue", candidates)


def _verdict(split: _Split) -> str:
    if split.train.interactions["time"].max() >= split.test["time"].min():
        return "leak"
    return "hindsight" if _hindsight(split) else "clean"


def _shares(split: _Split) -> dict[str, float]:
    train = split.train.interactions
    test = split.test
    users_last_time = train.groupby("user")["time"].max().reindex(test["user"]).set_axis(test.index)
    overlapping_times = train["time"][train["time"] >= test["time"].min()]
    return {
        _LATER: (test["time"] < train["time"].max()).mean(),
        f"{_LATER} of the same user": (test["time"] < users_last_time).mean(),
        _TIED: test["time"].isin(overlapping_times).mean(),
        _REPEATS: pd.Series(repeats_training(split.tested, split.train)).mean(),
        "test rows of unseen users": users_last_time.isna().mean(),
        "test rows on unseen items": pd.Series(~among(split.tested["item"], train["item"])).mean(),
        "candidates that did not exist yet": _share_not_existing_yet(split),
    }


def _share_not_existing_yet(split: _Split) -> float:
    """The share of candidates with no release or row by `now`, or by the test row if that is sooner."""
    if split.follows_releases:
        return 0.0
    signs_of_life = [rows.groupby("item")["time"].min() for rows in (split.train.interactions, split.test)]
    if "released" in split.train.items:
        signs_of_life.append(split.train.items["released"])
    first_sign = pd.concat(signs_of_life).groupby(level=0).min()
    births = first_sign.reindex(split.candidates).dropna().sort_values()
    moments = split.test["time"].clip(upper=split.now)
    n_born = births.dt.as_unit("us").searchsorted(moments.dt.as_unit("us"), side="right")
    return float(np.mean(len(births) - n_born) / len(split.candidates))


def _sentence(shares: pd.Series, template: str) -> list[str]:
    """The template with the largest of the folds' shares in it, or nothing if they are all zero."""
    if not shares.max() > 0:
        return []
    largest = show_share(shares.max())
    return [template.format(f"up to {largest}" if len(shares) > 1 else largest)]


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
    item_age = (rows["time"] - rows.groupby("item")["time"].transform("min")) / DAY
    life = item_age[item_age > 0].quantile(0.9)
    window = (split.end - split.now) / DAY
    if not window > _LIVES_PER_WINDOW * life:
        return None
    return (
        f"Long window: the test of {split.name} lasts {show_days(window)}, but nine in ten later uses of an "
        f"item come within {show_days(life)} of its first. A model fitted once cannot know most targets: "
        "use shorter, rolling windows."
    )


def _revealing_item_table(split: _Split) -> str | None:
    """An item table that was made from the log lists an unseen item only because somebody uses it later."""
    unseen = split.candidates[~among(split.candidates, split.train.interactions["item"])]
    if split.rule != "catalogue" or not len(unseen) or not among(unseen, split.test["item"]).all():
        return None
    return (
        f"Telltale catalogue: all {len(unseen):,} unseen candidates of {split.name} are in test rows. If "
        "your item table was made from the log, it helps models that favour new items. Give a table that "
        "also lists unused items, or give none."
    )


def _timeline_png(splits: list[_Split], names: pd.Index) -> bytes:
    """Training rows above each fold's line and test rows below it, so that a leak shows as an overlap."""
    from matplotlib import dates
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.3, 0.7 + 0.5 * len(splits)), layout="constrained")
    lanes = figure.subplots(len(splits), sharex=True, squeeze=False)[:, 0]
    parts = [(split.train.interactions["time"], split.test["time"]) for split in splits]
    start = min(times.min() for part in parts for times in part)
    end = max(times.max() for part in parts for times in part)
    bin_width = max((end - start) / _BINS_PER_TIMELINE, SECOND)
    for lane, name, (train, test) in zip(lanes, names, parts, strict=True):
        _draw_rows(lane, train, bin_width, side=1, color="#0072b2", label="training rows")
        _draw_rows(lane, test, bin_width, side=-1, color="#d55e00", label="test rows")
        short_name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
        lane.set_ylabel(short_name, rotation=0, ha="right", va="center", fontsize=9, parse_math=False)
        lane.set_yticks([])
        lane.tick_params(labelsize=9, bottom=lane is lanes[-1])
        lane.spines[:].set_visible(False)
    lanes[-1].xaxis.set_major_formatter(dates.ConciseDateFormatter(lanes[-1].xaxis.get_major_locator()))
    lanes[-1].set_xlabel("height: the square root of the rows per unit of time", fontsize=9)
    figure.legend(handles=lanes[0].patches, loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return picture.getvalue()


def _draw_rows(lane: Any, times: pd.Series, bin_width: pd.Timedelta, side: int, **look: Any) -> None:
    # Each part has its own bins, from its first row to its last, so that no bin crosses a cutoff.
    span = max(times.max() - times.min(), bin_width / 4)
    n_bins = max(1, round(span / bin_width))
    counts, edges = np.histogram((times - times.min()) / span, n_bins, (0, 1))
    rates = counts / max(span / n_bins / bin_width, 0.5)
    lane.stairs(side * np.sqrt(rates), times.min() + span * pd.Series(edges), fill=True, **look)
