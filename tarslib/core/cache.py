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

from tarslib.core.source import COMPUTING_CODE, DIGEST_AT_IMPORT, was_edited

_NUMERIC_LIBRARIES = ("gensim", "numba", "numpy", "pandas", "scikit-learn", "scipy", "snowballstemmer")


def cache_folder() -> Path | None:
    """TARSLIB_CACHE, or the user's cache folder. None when TARSLIB_CACHE is "off"."""
    setting = os.environ.get("TARSLIB_CACHE")
    return None if setting == "off" else Path(setting or user_cache_path("tarslib")).expanduser()


def remember[T](key: Any, compute: Callable[[], T], code: tuple[str, ...] = COMPUTING_CODE) -> T:
    """`compute()`, stored under `key`, tarslib's source and the versions of the numeric libraries.

    code: the folders of tarslib that `compute` runs. Once a file in them is edited, this session neither
        reads nor stores the result, because the key no longer describes the code that runs.
    """
    folder = cache_folder()
    if folder is None or was_edited(code):
        return compute()
    try:
        # Compression adds a checksum, so that a damaged entry fails to load and is computed again.
        memory = joblib.Memory(folder / "computed" / _code_version(), compress=1, verbose=0)
        cached = memory.cache(_computed, ignore=["compute", "code"])
    except OSError:  # the folder cannot be written, as in a container with no home folder
        return compute()
    try:
        return cached(key, compute, code)
    except _EditedMeanwhileError as edited:
        return edited.args[0]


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
    return joblib.hash([DIGEST_AT_IMPORT, *versions])[:16]


class _EditedMeanwhileError(Exception):
    """Carries a result out of joblib without storing it."""


def _computed[T](key: Any, compute: Callable[[], T], code: tuple[str, ...]) -> T:
    result = compute()
    if was_edited(code):  # a module that `compute` imported may already be the edited one
        raise _EditedMeanwhileError(result)
    return result
