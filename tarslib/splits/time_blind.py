"""Splits that let a model see the future. They are here for contrast, and their results are marked."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number, check_seed
from tarslib.data.dataset import Dataset, check_dataset
from tarslib.splits.fold import Fold, Folds


def time_ignorant(folds: Fold | Iterable[Fold], seed: int = 0, *, repeats: bool | None = None) -> Folds:
    """Each fold's twin: the same rows and protocol, dealt at random into parts of the same sizes.

    Each user keeps `min_train_interactions` random rows in training, so that no test row is left out.
    Repeats count as in the fold, unless `repeats` says otherwise.

    ::

        ==========|----    becomes    ==-====-==-==-=

    >>> import tarslib as tl
    >>> [fold] = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> [twin] = tl.splits.time_ignorant([fold])
    >>> len(twin.test) == len(fold.test), twin.leaks
    (True, True)
    """
    check_seed(seed)
    return Folds(_twin(fold, np.random.default_rng(seed), repeats) for fold in Folds(folds))


def random(
    data: Dataset,
    test_share: float = 0.2,
    seed: int = 0,
    *,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 1,
    repeats: bool | None = None,
) -> Folds:
    """One fold whose test rows are drawn from all times.

    ::

        ==-====-==-=====-==

    >>> import tarslib as tl
    >>> tl.splits.random(tl.load("movielens-sample"))[0].leaks
    True
    """
    check_dataset(data, "A split")
    check_seed(seed)
    check_number("test_share", test_share, 0, 1)
    is_test = np.random.default_rng(seed).permutation(len(data)) < round(test_share * len(data))
    return Folds(
        _fold_of(data, is_test, None, candidates, min_rating, min_train_interactions, "random", repeats)
    )


def leave_last_out(
    data: Dataset,
    n: int = 1,
    *,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 1,
    repeats: bool | None = None,
) -> Folds:
    """One fold that tests each user's last `n` rows. One user's past is then another's future.

    A user's rows at one instant have no order, so they stay together: all those at the time of the nth last
    row are tested.

    ::

        ann   =====-
        bo        =========-

    >>> import tarslib as tl
    >>> len(tl.splits.leave_last_out(tl.load("movielens-sample"))[0].test.users)
    671
    """
    check_dataset(data, "A split")
    check_number("n", n, 1, whole=True)
    place_from_end = data.interactions.groupby("user")["time"].rank(method="min", ascending=False)
    is_test = (place_from_end <= n).to_numpy()
    name = "leave last out"
    return Folds(_fold_of(data, is_test, None, candidates, min_rating, min_train_interactions, name, repeats))


def _twin(fold: Fold, rng: np.random.Generator, repeats: bool | None) -> Fold:
    if fold.by_event:
        raise ValueError("Events have no order once they are shuffled. Make the twin of tl.splits.cutoff.")
    rows = pd.concat([fold.train.interactions, fold.test.interactions])
    data = fold.train.with_rows(rows, items=fold.test.items)
    shuffled_users = data.interactions["user"].take(rng.permutation(len(data)))
    place_of_row = shuffled_users.groupby(shuffled_users).cumcount()
    may_be_tested = shuffled_users.index[place_of_row >= fold.min_train_interactions]
    is_test = data.interactions.index.isin(rng.choice(may_be_tested, len(fold.test), replace=False))
    protocol = (fold.end, fold.candidates, fold.min_rating, fold.min_train_interactions)
    repeats = fold.repeats if repeats is None else repeats
    return _fold_of(data, is_test, *protocol, f"{fold.name}, shuffled", repeats)


def _fold_of(data: Dataset, is_test: np.ndarray, *protocol: Any) -> Fold:
    fold = Fold(data.subset(~is_test), data.subset(is_test), None, *protocol)
    if fold.leaks:  # nearly always, but a small log may come out in order by chance
        fold.now = data.end
    return fold
