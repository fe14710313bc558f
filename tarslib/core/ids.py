"""Users' ids: their order, their hashes and their look-up.

Everything goes by an id's text form, so that 7 and "7" give the same results.
"""

from typing import Any

import numpy as np
import pandas as pd


def as_ids(ids: Any) -> pd.Index:
    """One id or many, as an Index of the type that a Dataset would give them."""
    if isinstance(ids, pd.DataFrame):
        raise ValueError("Expected ids, but got a table. Give one of its columns, or its index.")
    if isinstance(ids, set | frozenset):
        ids = sorted(ids, key=str)
    elif not pd.api.types.is_list_like(ids):
        ids = [ids]
    index = pd.Index(ids)
    if pd.api.types.is_bool_dtype(index.dtype):
        raise ValueError("Expected ids, but got True and False. Give the chosen ids, as in ids[mask].")
    if index.dtype == np.int64 or index.dtype == "str" or index.hasnans:
        return index
    index = pd.Index(index.tolist(), name=index.name)
    # A row of a table with ratings holds the id 7 as 7.0, which has another text form.
    is_whole = index.dtype.kind == "f" and ((np.abs(index) < 2**53) & (index == np.round(index))).all()
    return index.astype(np.int64) if is_whole else index


def among(ids: pd.Index | pd.Series, others: pd.Index | pd.Series) -> np.ndarray:
    """Which of `ids` are in `others`. For text, pandas' `isin` walks through `others` in Python."""
    return pd.Index(others.unique()).get_indexer(ids) >= 0


def encode(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A code for each row, and the distinct ids in text order."""
    codes, distinct = pd.factorize(ids)
    order = distinct.astype(str).argsort()
    new_codes = np.argsort(order).astype(np.int32)
    return new_codes[codes], distinct[order].rename(ids.name)


def id_hashes(ids: pd.Index) -> np.ndarray:
    """A 64-bit hash of each id, the same in every process."""
    return pd.util.hash_array(ids.astype(str).to_numpy(object), categorize=False)


def pairs_among(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Which of `rows` have a (user, item) pair that is also in `others`."""
    user, users = pd.factorize(rows["user"])
    item, items = pd.factorize(rows["item"])
    other_user = users.get_indexer(others["user"])
    other_item = items.get_indexer(others["item"][other_user >= 0])
    other_pairs = (other_user[other_user >= 0] * len(items) + other_item)[other_item >= 0]
    return np.isin(user * len(items) + item, other_pairs)


def locate(ids: Any, known: pd.Index, kind: str) -> np.ndarray:
    """Positions in `known`, or -1. An id that misses only by its type or padding is an error."""
    ids = as_ids(ids)
    positions = known.get_indexer(ids)
    unknown = ids[positions < 0].unique()
    if unknown.hasnans:
        raise ValueError(f"One of the {kind} ids is missing (empty or NaN).")
    are_whole_numbers = unknown.dtype == known.dtype == np.int64
    if len(unknown) and not are_whole_numbers:
        _refuse_near_misses(unknown, known, kind)
    return positions


def _refuse_near_misses(unknown: pd.Index, known: pd.Index, kind: str) -> None:
    bare_unknown = _without_padding(unknown)
    bare_known = _without_padding(known)
    is_near = among(bare_unknown, bare_known)
    if is_near.any():
        given = unknown[is_near].tolist()[0]
        meant = known[bare_known == bare_unknown[is_near][0]].tolist()[0]
        raise ValueError(
            f"Unknown {kind} {given!r} differs from the known {kind} {meant!r} only by type or padding. "
            "Write ids as the data has them."
        )


def _without_padding(ids: pd.Index) -> pd.Index:
    """As text, with " 7", "007" and 7.0 all as "7"."""
    return ids.astype(str).str.strip().str.replace(r"^0*(\d+)(\.0+)?$", r"\1", regex=True)
