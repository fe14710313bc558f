"""The files that ship with tarslib: where they are, and the data sets among them."""

from pathlib import Path

import pandas as pd

from tarslib.data.dataset import Dataset

# Each is a folder of two Parquet tables, written by data/rebuild.py.
BUNDLED = ("movielens-pooled", "hep-th", "groceries")

_PACKAGE = Path(__file__).parents[1]


def bundled_folder(name: str) -> Path:
    """The "data" or "notebooks" folder: inside the package in a wheel, beside it in a checkout.

    >>> (bundled_folder("data") / "movielens-sample.zip").is_file()
    True
    """
    packaged = _PACKAGE / "_bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


def read_bundled(name: str) -> Dataset:
    """One of the `BUNDLED` data sets."""
    folder = bundled_folder("data") / name
    log = pd.read_parquet(folder / "interactions.parquet")
    items = pd.read_parquet(folder / "items.parquet")
    return Dataset(log, items, name=name)
