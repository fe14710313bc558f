"""Results that follow from item text are computed once: the latest stay in memory, and all on disk."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tarslib.data.dataset import TEXT_COLUMNS

T = TypeVar("T")

_MAX_BYTES = 400e6
_MAX_ENTRIES = 64
_recent: dict[Any, tuple[Any, int]] = {}
_lock = threading.Lock()


def recall(key: Any, compute: Callable[[], T], n_bytes: Callable[[T], int]) -> T:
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


def text_key(items: pd.DataFrame) -> str:
    """A digest of the items' text, in order. Arrow's buffers hash ten times faster than Python's strings."""
    digest = hashlib.sha256(str(len(items)).encode())
    for column in items.columns.intersection(TEXT_COLUMNS):
        values = items[column].map("\0".join) if column == "keywords" else items[column]
        strings = pa.concat_arrays(pa.chunked_array([pa.array(values, pa.large_string())]).chunks)
        lengths = pc.binary_length(strings).to_numpy()
        for part in (column.encode(), lengths, strings.buffers()[2][: lengths.sum()]):
            digest.update(part)
    return digest.hexdigest()
