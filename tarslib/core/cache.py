"""The disk cache. It is disposable: deleting it costs only time."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_COMPUTING_LAYERS = ("core", "data", "splits", "models", "evaluation")
_NUMERIC_LIBRARIES = ("gensim", "numba", "numpy", "pandas", "scikit-learn", "scipy", "snowballstemmer")
# Read at import, so that it describes the code that runs even if the files are edited later.
_SOURCE = hashlib.sha256(
    b"".join(p.read_bytes() for layer in _COMPUTING_LAYERS for p in sorted((_PACKAGE / layer).rglob("*.py")))
).hexdigest()


def cache_folder() -> Path | None:
    """TARSLIB_CACHE, or the user's cache folder. None when TARSLIB_CACHE is "off"."""
    setting = os.environ.get("TARSLIB_CACHE")
    return None if setting == "off" else Path(setting or user_cache_path("tarslib")).expanduser()


def remember[T](key: Any, compute: Callable[[], T]) -> T:
    """`compute()`, stored under `key`, tarslib's source and the versions of the numeric libraries."""
    folder = cache_folder()
    if folder is None:
        return compute()
    # Compression adds a checksum, so that a damaged entry fails to load and is computed again.
    memory = joblib.Memory(folder / "computed" / _code_version(), compress=1, verbose=0)
    return memory.cache(_computed, ignore=["compute"])(key, compute)


def fingerprint(*tables: pd.DataFrame | pd.Series) -> str:
    """A digest of the tables' labels, types and values."""
    digest = hashlib.sha256()
    for table in map(pd.DataFrame, tables):
        digest.update(repr([table.index.dtype, *table.dtypes.items()]).encode())
        digest.update(pd.util.hash_pandas_object(table, categorize=False).to_numpy().tobytes())
    return digest.hexdigest()[:32]


@cache
def _code_version() -> str:
    # A library that is not installed, as gensim may be, has no version to add.
    versions = [found.version for name in _NUMERIC_LIBRARIES for found in distributions(name=name)]
    return joblib.hash([_SOURCE, *versions])[:16]


def _computed[T](key: Any, compute: Callable[[], T]) -> T:
    return compute()
