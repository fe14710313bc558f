"""What this process has computed from item text, so that a fold's models and tuning trials compute it once.

A key holds a digest of the text and every setting that matters, so the memo changes times but never results.
"""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.utils import gen_batches

from tarslib.core.source import was_edited
from tarslib.data.dataset import TEXT_COLUMNS

# The code that turns text into topics. An edit to any other model leaves stored topics valid.
TEXT_CODE = ("core", "data", "models/text")
_ITEMS_PER_BLOCK = 30_000


def memoised[T](key: str, compute: Callable[[], T], n_items: int = 0) -> T:
    """`compute()`, or what it gave for this key lately. The result is shared, so do not change it.

    n_items: for a result with a row for each item. Few are kept of those that are larger than a block.
    """
    if was_edited(TEXT_CODE):
        return compute()
    box = _box_for_large(key) if n_items > _ITEMS_PER_BLOCK else _box_for_small(key)
    if not box:
        box.append(compute())
    return box[0]


def forget() -> None:
    """Empty the memo, to time or to test the computing itself."""
    _box_for_small.cache_clear()
    _box_for_large.cache_clear()


# These cache an empty box and not the function that fills it, whose arguments would keep all the text alive.
@lru_cache(maxsize=48)
def _box_for_small(key: str) -> list[Any]:
    return []


@lru_cache(maxsize=3)
def _box_for_large(key: str) -> list[Any]:
    return []


def text_key(items: pd.DataFrame) -> str:
    """A digest of an item table's text. `fingerprint` is too slow for long text."""
    digest = hashlib.sha256()
    for block in blocks(len(items)):
        table = items.iloc[block].filter(TEXT_COLUMNS)
        digest.update(str(len(table)).encode())
        for name, column in table.items():
            if name == "keywords":
                column = column.map("\0".join)
            strings = arrow_strings(column)
            lengths = pc.binary_length(strings).to_numpy()
            _, _, characters = strings.buffers()
            digest.update(str(name).encode())
            digest.update(lengths)
            digest.update(characters[: lengths.sum()])
    return digest.hexdigest()


def blocks(n_items: int) -> list[slice]:
    """One or more slices that cover the items, so that no step copies all of a large catalogue's text."""
    return list(gen_batches(max(n_items, 1), _ITEMS_PER_BLOCK))


def arrow_strings(column: pd.Series) -> pa.Array:
    """A column of text, copied into one buffer that starts with its first value."""
    strings = pa.array(column.astype(str).fillna(""), pa.large_string())
    chunks = pa.chunked_array([strings]).chunks
    empty = pa.array([], pa.large_string())  # an empty column may have no chunk at all
    return pa.concat_arrays([empty, *chunks])
