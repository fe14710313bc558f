"""`TimeRanker`'s training examples: the past replayed, one window at a time."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from tarslib.core.kernels import in_threads
from tarslib.core.times import DAY
from tarslib.models.history import History
from tarslib.models.ranker.snapshot import FIRST_GUESS, Snapshot
from tarslib.models.ranking import seeded_hashes

_WINDOW_SHARE = 0.12
_LARGEST_SHARE = 0.18
_MOST_WINDOWS = 5
_USERS_PER_WINDOW = 1_500
_ENOUGH_USERS = 3_500
_MISSES_PER_USER = 100


def plan_windows(history: History, horizon: float | None) -> tuple[list[pd.Timestamp], float]:
    """The windows' starts, latest first, and their length in days.

    Starts are equal shares of the rows apart. A given horizon spaces them instead, as far as the log allows.
    """
    times = history.all_rows.interactions["time"]
    days = ((times - times.iloc[-1]) / DAY).to_numpy()
    steps = np.arange(1, _MOST_WINDOWS + 1)
    share = _WINDOW_SHARE if horizon is None else _LARGEST_SHARE
    rows = (len(days) * (1 - share * steps)).astype(int)
    if horizon is not None:
        rows = np.maximum(rows, np.searchsorted(days, -horizon * steps))
    rows = np.unique(np.searchsorted(days, days[rows]))[::-1]  # rows with one timestamp stay together
    rows = rows[rows > 0]
    if horizon is None:
        last_row_before = rows[0] - 1 if len(rows) else 0
        horizon = -days[last_row_before] or 1.0
    return list(times.iloc[rows]), horizon


def examples(
    history: History,
    starts: Iterable[pd.Timestamp],
    horizon: float,
    min_rating: float | None,
    snapshot: Callable[[History, np.ndarray], Snapshot],
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Pairs with their signals, `hit` and `weight`; and a row on each window that they come from."""
    parts: list[pd.DataFrame] = []
    windows: list[tuple] = []
    n_users = 0
    all_rows = history.all_rows.interactions
    for start in starts:
        then = History(history.all_rows.before(start), start)
        rows = all_rows[then.days_after_now(all_rows["time"]) <= horizon]
        rows = rows[rows["time"] >= start]
        unseen = _unseen_candidates(history, then, rows, horizon)
        liked = rows[rows["rating"] >= min_rating] if "rating" in rows else rows
        hits = _hits(then, unseen, liked)
        users = np.flatnonzero(np.diff(hits.indptr))
        random_order = np.argsort(seeded_hashes(then.users[users], seed, str(len(windows))))
        users = users[random_order[:_USERS_PER_WINDOW]]
        if len(users):
            parts += _sample(snapshot(then, unseen), users, hits, [seed, len(windows)])
            windows.append((start, rows["time"].max(), len(users), hits[users].nnz))
            n_users += len(users)
        if n_users >= _ENOUGH_USERS:
            break
    pairs = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame({"hit": [], "weight": []})
    return pairs, pd.DataFrame(windows, columns=["start", "last row", "users", "hits"])


def _unseen_candidates(history: History, then: History, rows: pd.DataFrame, horizon: float) -> np.ndarray:
    """Items that were out by the window's end. Those still unseen at `now` must not shape the fit."""
    ids = then.items[then.n_seen :]
    is_out = pd.Index(rows["item"].unique()).get_indexer(ids) >= 0
    if "released" in then.train.items:
        is_out |= ((then.train.items["released"].reindex(ids) - then.now) / DAY <= horizon).to_numpy()
    return then.n_seen + np.flatnonzero(is_out & history.is_seen(history.items.get_indexer(ids)))


def _hits(then: History, unseen: np.ndarray, rows: pd.DataFrame) -> sparse.csr_array:
    """Known users by candidates: the pairs of `rows` that were new."""
    items = then.items[: then.n_seen].append(then.items[unseen])
    user = then.users.get_indexer(rows["user"])
    item = items.get_indexer(rows["item"])
    known = user >= 0
    shape = (then.n_users, len(items))
    in_window = sparse.csr_array((np.ones(known.sum(), bool), (user[known], item[known])), shape=shape)
    before = sparse.csr_array((np.ones(len(then.user), bool), (then.user, then.item)), shape=shape)
    return in_window > before


def _sample(
    snapshot: Snapshot, users: np.ndarray, hits: sparse.csr_array, seed: list[int]
) -> list[pd.DataFrame]:
    """Every hit, and misses drawn mostly from the top of the list, each weighted by those it stands for."""

    def of_block(first: int) -> pd.DataFrame:
        block = users[first : first + snapshot.users_per_block]
        is_hit = hits[block].toarray().T
        chance = np.empty(is_hit.shape, np.float32)

        def choose(blend: np.ndarray) -> np.ndarray:
            np.exp(blend, out=chance)
            chance[snapshot.pair_signals.taken(block)] = 0
            np.multiply(chance, _MISSES_PER_USER / chance.sum(axis=0), out=chance)
            draws = np.random.default_rng([*seed, first]).random(chance.shape, np.float32)
            return is_hit | (draws < chance)

        _, item, user, signals = snapshot.pairs(block, FIRST_GUESS, choose)
        hit = is_hit[item, user]
        # Between counting every hit alike, as precision does, and every user alike, as recall does.
        hit_weight = np.sqrt(10 / is_hit.sum(axis=0))[user]
        miss_weight = 1 / np.minimum(chance[item, user], 1)
        return signals.assign(hit=hit, weight=np.where(hit, hit_weight, miss_weight))

    firsts = range(0, len(users), snapshot.users_per_block)
    ranges = in_threads(lambda start, stop: [of_block(first) for first in firsts[start:stop]], len(firsts))
    return [part for parts in ranges for part in parts]
