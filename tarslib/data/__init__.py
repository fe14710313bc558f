"""Datasets, and the readers that make them."""

from tarslib.data.dataset import Dataset
from tarslib.data.loading import load

__all__ = ["Dataset", "load"]
