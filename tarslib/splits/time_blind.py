"""Splits that let a model see the future. They are here for contrast, and their results are marked."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number, check_seed
from tarslib.data.dataset import Dataset, check_dataset
from tarslib.splits.fold import Fold, Folds


def time_ignorant(folds: Fold | Iterable[Fold], seed: int = 0) -> Folds:
    """Each fold's twin: the same rows and protocol, dealt at random into parts of the same sizes.

    Each user keeps `min_train_interactions` random rows in training, so that no test row is left out.

    ::

        ==========|----    becomes    ==-====-==-==-=

    >>> import tarslib as tl
    >>> [fold] = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> [twin] = tl.splits.time_ignorant([fold])
    >>> len(twin.test) == len(fold.test), twin.leaks
    (True, True)
    """
    check_seed(seed)
    return Folds(_twin(fold, np.random.default_rng(seed)) for fold in Folds(folds))


def random(
    data: Dataset,
    test_share: float = 0.2,
    seed: int = 0,
    *,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 1,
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
    train, test = data.subset(~is_test), data.subset(is_test)
    return Folds(Fold(train, test, data.end, None, candidates, min_rating, min_train_interactions, "random"))


def leave_last_out(
    data: Dataset,
    n: int = 1,
    *,
    candidates: str = "catalogue",
    min_rating: float | None = None,
    min_train_interactions: int = 1,
) -> Folds:
    """One fold that tests each user's last `n` rows. One user's past is then another's future.

    ::

        ann   =====-
        bo        =========-

    >>> import tarslib as tl
    >>> len(tl.splits.leave_last_out(tl.load("movielens-sample"))[0].test)
    671
    """
    check_dataset(data, "A split")
    check_number("n", n, 1, whole=True)
    is_test = data.interactions.groupby("user").cumcount(ascending=False) < n
    train, test = data.subset(~is_test), data.subset(is_test)
    name = "leave last out"
    return Folds(Fold(train, test, data.end, None, candidates, min_rating, min_train_interactions, name))


def _twin(fold: Fold, rng: np.random.Generator) -> Fold:
    rows = pd.concat([fold.train.interactions, fold.test.interactions])
    data = Dataset(rows, name=fold.train.name)
    data.items, data.hindsight = fold.train.items, fold.train.hindsight
    shuffled = data.interactions["user"].take(rng.permutation(len(data)))
    spare = shuffled.index[shuffled.groupby(shuffled).cumcount() >= fold.min_train_interactions]
    is_test = data.interactions.index.isin(rng.choice(spare, len(fold.test), replace=False))
    protocol = (fold.end, fold.candidates, fold.min_rating, fold.min_train_interactions)
    return Fold(data.subset(~is_test), data.subset(is_test), data.end, *protocol, f"{fold.name}, shuffled")
