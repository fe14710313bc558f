"""A bounded memory of what was computed from item text, so that models and tuning trials share it."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tarslib.data.dataset import TEXT_COLUMNS

_ITEMS_PER_BLOCK = 30_000
_MAX_BYTES = 400e6
_MAX_ENTRIES = 64
_recent: dict[Any, tuple[Any, int]] = {}
_lock = threading.Lock()


def recall[T](key: Any, compute: Callable[[], T], n_bytes: Callable[[T], int]) -> T:
    """`compute()`, or what it gave for this key lately. The result is shared, so leave it unchanged."""
    entry = _recent.get(key)
    if entry is None:
        value = compute()
        entry = (value, n_bytes(value))
    with _lock:
        _recent.pop(key, None)
        if entry[1] <= _MAX_BYTES:
            _recent[key] = entry
        while len(_recent) > _MAX_ENTRIES or sum(size for _, size in _recent.values()) > _MAX_BYTES:
            del _recent[next(iter(_recent))]
    return entry[0]


def text_key(items: pd.DataFrame, rows: np.ndarray | None = None) -> str:
    """A digest of the text at these positions (all by default). `fingerprint` is too slow for long text."""
    digest = hashlib.sha256()
    for block in blocks(len(items) if rows is None else len(rows)):
        part = items.iloc[block if rows is None else rows[block]]
        digest.update(str(len(part)).encode())
        for column in (column for column in TEXT_COLUMNS if column in part):
            strings = arrow_strings(part[column].map("\0".join) if column == "keywords" else part[column])
            lengths = pc.binary_length(strings).to_numpy()
            for data in (column.encode(), lengths, strings.buffers()[2][: lengths.sum()]):
                digest.update(data)
    return digest.hexdigest()


def blocks(n_items: int) -> list[slice]:
    """One or more slices that cover the items, so that no step copies all of a large catalogue's text."""
    return [slice(start, start + _ITEMS_PER_BLOCK) for start in range(0, max(n_items, 1), _ITEMS_PER_BLOCK)]


def arrow_strings(values: pd.Series) -> pa.Array:
    """A column of text, copied into one buffer that starts with its first value."""
    chunks = pa.chunked_array([pa.array(values.astype(str).fillna(""), pa.large_string())]).chunks
    return pa.concat_arrays([pa.array([], pa.large_string()), *chunks])
