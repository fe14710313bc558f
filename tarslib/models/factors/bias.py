"""Bias, and what the other models of this package share with it: how a score is put together."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number
from tarslib.models.history import History, group_ratings, lookup
from tarslib.models.offsets import ITEM_PENALTY, USER_PENALTY, Offsets, solve_offsets
from tarslib.models.queries import Queries
from tarslib.models.timelines import Ledger, write_ledger
from tarslib.models.vectors import DotProductModel

# The columns of the two vectors whose product is a score:
#     user:  b_u   1            p_u
#     item:  1     mean + b_i   q_i
USER_OFFSET = slice(0, 1)
ITEM_OFFSET = slice(1, 2)
FACTORS = slice(2, None)


class UserTerm(NamedTuple):
    """A term that each user has once, such as b_u or p_u, for some pairs of a user and a time.

    It adds `values * multiplier` to its `columns` of the user's vector. Both have a row for each pair, but
    the multiplier of a static term is just 1. `penalty` is for ratings on their own scale.
    """

    columns: slice
    values: np.ndarray
    penalty: float
    multiplier: np.ndarray | float = 1.0


class OffsetModel(DotProductModel):
    """A model that has the offsets of Bias. A subclass adds its terms to the user's and the item's vector."""

    needs_ratings = True
    uses_time = False
    uses_newer_rows = True
    user_penalty: float
    item_penalty: float
    _offsets: Offsets

    @property
    def mean_(self) -> float:
        """The mean training rating."""
        return float(self.history_.rating.mean())

    @property
    def user_offsets_(self) -> pd.Series:
        """b_u, by user."""
        return pd.Series(index=self.history_.users, data=self._offsets.user, name="offset")

    @property
    def item_offsets_(self) -> pd.Series:
        """b_i, by item with a training row."""
        return pd.Series(index=self._seen_items, data=self._offsets.item, name="offset")

    @property
    def _seen_items(self) -> pd.Index:
        return self.history_.items[: self.history_.n_seen]

    def _solve_offsets(self, history: History) -> Offsets:
        check_number("user_penalty", self.user_penalty, 0)
        check_number("item_penalty", self.item_penalty, 0)
        return solve_offsets(group_ratings(history), history.rating, self.user_penalty, self.item_penalty)

    def _item_vectors(self, items: np.ndarray, days: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(items)), self._offsets.mean + lookup(self._offsets.item, items)])

    def _user_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        return self._add_up(users, days, self._user_terms(users, days))

    def _user_terms(self, users: np.ndarray, days: np.ndarray) -> list[UserTerm]:
        """The terms that each user has once, as they were fitted."""
        return [UserTerm(USER_OFFSET, lookup(self._offsets.user, users)[:, None], self.user_penalty)]

    def _fixed_vectors(self, users: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The users' vectors without their `_user_terms`. What remains is the 1, and any day terms."""
        vectors = np.zeros((len(users), 2))
        vectors[:, ITEM_OFFSET] = 1.0
        return vectors

    def _add_up(self, users: np.ndarray, days: np.ndarray, terms: list[UserTerm]) -> np.ndarray:
        """The users' vectors, given these values of their terms."""
        vectors = self._fixed_vectors(users, days)
        for term in terms:
            vectors[:, term.columns] += term.values * term.multiplier
        return vectors

    def _query_vectors(self, queries: Queries) -> np.ndarray:
        """The fitted vectors, but a query that has newer rows gets its user's terms solved again."""
        vectors = super()._query_vectors(queries)
        updated = np.flatnonzero(queries.stops > queries.starts)
        if len(updated) == 0:
            return vectors
        asked = queries[updated]
        users = self.history_.user_codes(asked.users)
        days = self.history_.days_after_now(asked.times)
        ledger = self._usable_ratings(asked)
        terms = self._user_terms(users, days)
        solutions = self._solve_user_terms(ledger)
        solved_terms = [term._replace(values=values) for term, values in zip(terms, solutions, strict=True)]
        has_ratings = ledger.stops > ledger.starts
        vectors[updated[has_ratings]] = self._add_up(users, days, solved_terms)[has_ratings]
        return vectors

    def _usable_ratings(self, queries: Queries) -> Ledger:
        """The ratings of the queries' users that say something about their terms."""
        return write_ledger(self.history_, queries)

    def _solve_user_terms(self, ledger: Ledger) -> list[np.ndarray]:
        """For each of `_user_terms`, the values that minimise the model's loss while all else stays fixed."""
        item_vectors = self._item_vectors(ledger.item, ledger.day)
        targets = ledger.rating - np.vecdot(self._fixed_vectors(ledger.user, ledger.day), item_vectors)
        terms = self._user_terms(ledger.user, ledger.day)
        features = np.hstack([item_vectors[:, term.columns] * term.multiplier for term in terms])
        widths = [term.values.shape[1] for term in terms]
        penalties = np.repeat([term.penalty for term in terms], widths)
        solutions = ledger.ridge(features, targets, penalties)
        return np.hsplit(solutions, np.cumsum(widths)[:-1])


class Bias(OffsetModel):
    """The mean rating plus an offset for the user and one for the item (Koren, KDD 2009).

        r(u, i) = mean + b_u + b_i

    The offsets minimise, exactly, the squared errors + user_penalty sum(b_u^2) + item_penalty sum(b_i^2).
    A penalty of 10 acts like ten more ratings that show no offset. Unknown users and items have no offset.
    With rows from after the fit, their user's offset is solved again from all of that user's ratings.

    Learned: `mean_`, `user_offsets_` and `item_offsets_`.

    >>> import tarslib as tl
    >>> data = tl.load("movielens-sample")
    >>> best = Bias().fit(data, now=data.end).item_offsets_.idxmax()
    >>> data.items.loc[best, "title"][:9]
    'Shawshank'
    """

    def __init__(self, user_penalty: float = USER_PENALTY, item_penalty: float = ITEM_PENALTY) -> None:
        self.user_penalty = user_penalty
        self.item_penalty = item_penalty

    def _fit(self, history: History) -> None:
        self._offsets = self._solve_offsets(history)
