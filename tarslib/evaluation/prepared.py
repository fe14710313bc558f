"""What a fold asks of every model, worked out once."""

from functools import cached_property

import numpy as np
import pandas as pd

from tarslib.core.ids import among, encode
from tarslib.splits.fold import Fold


class PreparedFold:
    """A fold as arrays, shared by all the models, metrics and trials that meet it.

    users: the test users, in text order.
    rows, targets: the test rows and the ranking's targets, with `code`, their user's position in `users`.
    ranked: the positions in `users` of those who have a target. Only they get a list.
    own: the training pairs of those users, which no list may hold.
    """

    def __init__(self, fold: Fold) -> None:
        self.fold = fold
        codes, self.users = encode(fold.test.interactions["user"])
        self.rows = fold.test.interactions.assign(code=codes)
        self.candidates = fold.candidate_items
        targets = fold.targets
        self.targets = targets.assign(code=self.users.get_indexer(targets["user"]))
        self.ranked = np.unique(self.targets["code"])
        train = fold.train.interactions
        self.own = train.loc[
            among(train["user"], self.users[self.ranked]), ["user", "item"]
        ].drop_duplicates()

    @cached_property
    def fingerprint(self) -> str:
        """The fold's fingerprint."""
        return self.fold.fingerprint()

    @cached_property
    def surprise(self) -> np.ndarray:
        """For each candidate, -log2 of the share of training users who have it, counting one user more."""
        rows = self.fold.train.latest().interactions
        counts = rows["item"].value_counts().reindex(self.candidates, fill_value=0).to_numpy()
        return -np.log2((counts + 1) / (rows["user"].nunique() + 1))

    @cached_property
    def hidden(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of `own` that are candidates, as positions in `users` and in `candidates`."""
        items = self.candidates.get_indexer(self.own["item"])
        return self.users.get_indexer(self.own["user"])[items >= 0], items[items >= 0]

    def list_lengths(self) -> np.ndarray:
        """How many candidates each user has."""
        return len(self.candidates) - self.sum_by_user(self.hidden[0])

    def sum_by_user(self, codes: np.ndarray | pd.Series, values: np.ndarray | None = None) -> np.ndarray:
        """A sum for each of `users`, or a count without `values`."""
        return np.bincount(codes, values, len(self.users)).astype(float)
