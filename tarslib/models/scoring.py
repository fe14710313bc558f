"""Reads what a `score_items` returns, and gets single pairs out of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_USERS_PER_CALL = 64


def as_scores(scores: Any, users: pd.Index, items: pd.Index) -> np.ndarray:
    """A users-by-items array, from an array, a sparse one, or a DataFrame, which is read by its labels."""
    if isinstance(scores, pd.DataFrame):
        scores = scores.iloc[_places(scores.index, users, "user"), _places(scores.columns, items, "item")]
        scores = scores.to_numpy(float, na_value=np.nan)
    scores = scores.toarray() if sparse.issparse(scores) else np.asarray(scores)
    if scores.shape != (shape := (len(users), len(items))):
        raise ValueError(f"score_items must return users by items, {shape}; got the shape {scores.shape}.")
    return scores


def row_by_row(score: Callable[..., Any], users: Any, items: Any, times: Any) -> np.ndarray:
    """Single pairs from a function that scores blocks: one call for each time and small group of users."""
    values = np.empty(len(users))
    groups = pd.DataFrame(
        {"time": pd.factorize(times)[0], "block": pd.factorize(users)[0] // _USERS_PER_CALL}
    )
    for rows in groups.groupby(["time", "block"]).indices.values():
        (user, some_users), (item, some_items) = pd.factorize(users[rows]), pd.factorize(items[rows])
        block = score(some_users, some_items, times[rows[0]])
        values[rows] = as_scores(block, some_users, some_items)[user, item]
    return values


def _places(labels: pd.Index, ids: pd.Index, kind: str) -> np.ndarray | slice:
    """Where the ids are along one axis of a DataFrame. An axis without labels is in the order asked for."""
    if labels.equals(ids):
        return slice(None)
    is_unlabelled = isinstance(labels, pd.RangeIndex) and labels.equals(pd.RangeIndex(len(ids)))
    has_all = labels.is_unique and ids.isin(labels).all()
    if is_unlabelled == has_all:
        raise ValueError(
            f"score_items returned a DataFrame whose labels do not say which {kind} is which: asked for "
            f"{ids[:3].tolist()}, it has {labels[:3].tolist()}. Return an array in the order asked for."
        )
    return labels.get_indexer(ids) if has_all else slice(None)
