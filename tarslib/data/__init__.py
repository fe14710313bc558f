"""Datasets, and the readers that make them."""

from tarslib.data.dataset import Dataset

__all__ = ["Dataset"]
