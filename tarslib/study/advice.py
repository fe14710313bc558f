"""From the answers about a log to a protocol, a model and a file of lists."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tarslib import splits
from tarslib.core.ids import among
from tarslib.data import Dataset, save
from tarslib.evaluation import Results
from tarslib.splits import Fold, Folds
from tarslib.study.answers import Answer
from tarslib.study.event_samples import sampled

_MOST_ROWS_LEFT_OUT = 1 / 3


class Protocol(NamedTuple):
    """The folds to choose a model on, whether repeats count in them, and why."""

    folds: Folds
    repeats: bool
    reason: str


def choose_protocol(
    data: Dataset, folds: Folds, *, repeats: Answer, order: Answer, rhythm: Answer, seed: int = 0
) -> Protocol:
    """The next event where the moment matters or many users are new, and otherwise rolling windows.

    Both have the cutoffs of `folds`, which come from `event_folds`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> no = Answer("", "no", "")
    >>> protocol = choose_protocol(data, tl.study.event_folds(data), repeats=no, order=no, rhythm=no)
    >>> protocol.folds[0].by_event, protocol.repeats
    (True, False)
    """
    repeats_count = repeats.is_yes or folds[0].repeats
    if repeats.is_yes:
        on_repeats = "People repeat, so a list may hold items that its user already has."
    elif repeats_count:
        on_repeats = "Repeats are common, even if only by chance, so a list may hold items that its user has."
    else:
        on_repeats = "Repeats on a later day are rare, so a list holds only items that are new to its user."

    is_new = pd.concat([_is_by_new_user(fold) for fold in folds], keys=range(len(folds)))
    has_window_of_strangers = is_new.groupby(level=0).all().any()
    reasons = []
    if order.is_yes:
        reasons.append("order matters")
    if rhythm.is_yes:
        reasons.append("there is a rhythm")
    if is_new.mean() > _MOST_ROWS_LEFT_OUT or has_window_of_strangers:
        reasons.append(
            f"rolling windows would leave out the {is_new.mean():.0%} of test rows that new users make"
        )
    if reasons:
        advice = f"Judge models at the next event, because {' and because '.join(reasons)}."
        return Protocol(sampled(folds, seed, repeats=repeats_count), repeats_count, f"{advice} {on_repeats}")

    windows = Folds(splits.cutoff(data, fold.now, fold.end, repeats=repeats_count)[0] for fold in folds)
    advice = (
        "Judge models on rolling windows, because we found no order and no rhythm, and most users return."
    )
    return Protocol(windows, repeats_count, f"{advice} {on_repeats}")


def _is_by_new_user(fold: Fold) -> pd.Series:
    return pd.Series(~among(fold.test.interactions["user"], fold.train.interactions["user"]))


def choose_model(results: Results, unless_beaten: str | None = None) -> str:
    """The model with the highest nDCG@10, or the one named `unless_beaten` if that lead may be chance.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate([tl.models.Random(), tl.models.Popularity()], folds)  # on only 24 users
    >>> choose_model(results), choose_model(results, unless_beaten="Random")
    ('Popularity', 'Random')
    """
    best = results.table()["ndcg@10"].idxmax()
    if unless_beaten is None or best == unless_beaten:
        return best
    comparison = results.select(metrics="ndcg@10").compare(unless_beaten).set_index("model")
    return best if comparison.loc[best, "verdict"] == "better" else unless_beaten


def save_as_new(table: pd.DataFrame, path: str | Path, items: pd.DataFrame | None = None) -> Path:
    """`tl.save` that overwrites nothing: where the name is taken, it adds a number. It returns the path.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [save_as_new(pd.DataFrame({"item": [7]}), f"{folder}/top.csv").name for _ in range(2)]
    ['top.csv', 'top-2.csv']
    """
    wanted = Path(path).expanduser()
    path = wanted
    numbers = count(2)
    while path.exists(follow_symlinks=False):
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    return save(table, path, items)
