"""`load`: from a name or a path to a Dataset."""

import os
from pathlib import Path

from tarslib.data.bundled import bundled_folder
from tarslib.data.dataset import Dataset
from tarslib.data.hepth import read_hepth
from tarslib.data.movielens import read_movielens
from tarslib.data.synthetic import synthetic_library


def load(source: str | Path) -> Dataset:
    """A named data set, or a MovieLens folder."""
    if source == "movielens-sample":
        return read_movielens(bundled_folder("data") / "movielens-sample.zip", "movielens-sample")
    path = Path(os.environ.get("TARSLIB_DATA", ".")) / source
    if source == "hep-th":
        return read_hepth(path)
    if source == "synthetic-library":
        return synthetic_library()
    return read_movielens(path, path.name)
