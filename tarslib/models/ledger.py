"""A user's ratings from before and after the fit as one list, for models that keep running sums."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.models._ledger_kernels import solve_ridges
from tarslib.models.history import History
from tarslib.models.queries import Queries


class Ledger(NamedTuple):
    """The ratings of the users in a block of queries. Query q has the entries `starts[q]` up to `stops[q]`.

    A user's entries are their training ratings, and then their newer ones. As in an account book, nothing
    is ever erased: when an item is rated again, a further entry with the sign -1 takes back the old rating.
    So a sum over a user's ratings is a signed sum over entries, and it carries on from one query to the next.

    user, item: codes, with -1 for an unknown one.
    day: in days after `now`.
    """

    starts: np.ndarray
    stops: np.ndarray
    user: np.ndarray
    item: np.ndarray
    day: np.ndarray
    rating: np.ndarray
    sign: np.ndarray

    def keeping(self, is_kept: np.ndarray) -> Ledger:
        """The ledger with only some of its entries."""
        n_kept_before = np.cumulative_sum(is_kept, include_initial=True)
        columns = (self.user, self.item, self.day, self.rating, self.sign)
        kept_columns = (column[is_kept] for column in columns)
        return Ledger(n_kept_before[self.starts], n_kept_before[self.stops], *kept_columns)

    def ridge(self, features: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """For each query, the w that minimises sum (target - features . w)^2 + sum penalties w^2.

        `features` and `targets` have a row for each entry. The first sum is over the query's ratings.
        """
        solutions = np.empty((len(self.starts), len(penalties)))
        problem = (np.ascontiguousarray(features), targets, penalties.astype(float))
        with one_blas_thread():
            in_threads(solve_ridges, len(solutions), self.starts, self.stops, self.sign, *problem, solutions)
        return solutions


def write_ledger(history: History, queries: Queries) -> Ledger:
    """The ledger of the queries' users."""
    query_accounts, user_ids = pd.factorize(queries.users)
    entries = pd.concat(
        [_training_entries(history, user_ids), _newer_entries(history, user_ids, queries)], ignore_index=True
    )
    entries = _with_repeats_taken_back(entries)

    # One number sorts the entries by account and then by arrival.
    n_arrivals = len(queries.rows) + 1
    keys = (entries["account"] * n_arrivals + entries["arrival"]).to_numpy()
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    return Ledger(
        starts=keys.searchsorted(query_accounts * n_arrivals),
        stops=keys.searchsorted(query_accounts * n_arrivals + queries.stops, side="right"),
        user=history.user_codes(user_ids)[entries["account"]][order],
        item=entries["item"].to_numpy()[order].clip(min=-1),
        day=entries["day"].to_numpy()[order],
        rating=entries["rating"].to_numpy()[order],
        sign=entries["sign"].to_numpy()[order],
    )


def _training_entries(history: History, user_ids: pd.Index) -> pd.DataFrame:
    """These users' training ratings. An account is a position in `user_ids`."""
    accounts = user_ids.get_indexer(history.users)
    rows = np.flatnonzero((accounts >= 0)[history.user])
    return pd.DataFrame(
        {
            "account": accounts[history.user[rows]],
            "item": history.item[rows].astype(np.int64),
            "day": -history.age[rows],
            "rating": history.rating[rows],
            "arrival": 0,
        }
    )


def _newer_entries(history: History, user_ids: pd.Index, queries: Queries) -> pd.DataFrame:
    """These users' newer ratings. `arrival` is the least `stop` at which a query sees one."""
    newer = history.newer_rows(queries)
    # Each unknown item gets a negative code of its own, so that two of them are not taken for a repeat.
    unknown_codes = -1 - pd.factorize(queries.rows["item"])[0]
    entries = pd.DataFrame(
        {
            "account": user_ids.get_indexer(queries.rows["user"]),
            "item": np.where(newer.item >= 0, newer.item, unknown_codes),
            "day": newer.day,
            "rating": newer.rating,
            "arrival": np.arange(len(newer.item)) + 1,
        }
    )
    return entries[entries["account"] >= 0]


def _with_repeats_taken_back(entries: pd.DataFrame) -> pd.DataFrame:
    """Give the entries the sign 1, and add one with the sign -1 for each rating that a later one replaces."""
    pair = ["account", "item"]
    repeats = entries[entries.duplicated(pair, keep=False)]
    # A row that arrived after the fit may still be older than the training rating of its item.
    is_outdated = repeats["day"] < repeats.groupby(pair)["day"].cummax()
    replaced = repeats[~is_outdated].groupby(pair)[["day", "rating"]].shift().dropna()
    taken_back = repeats.loc[replaced.index].assign(day=replaced["day"], rating=replaced["rating"], sign=-1.0)
    entered = entries.drop(repeats.index[is_outdated]).assign(sign=1.0)
    return pd.concat([entered, taken_back])
