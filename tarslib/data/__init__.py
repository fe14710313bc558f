"""Datasets, and the readers that make them."""

from tarslib.data.dataset import Dataset
from tarslib.data.loading import load
from tarslib.data.saving import save
from tarslib.data.synthetic import SyntheticLibrary, synthetic_library

__all__ = ["Dataset", "SyntheticLibrary", "load", "save", "synthetic_library"]
