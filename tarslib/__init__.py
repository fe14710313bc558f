"""A thin helper for the notebooks on time-aware recommender systems."""

# ruff: noqa: F401, F403
from importlib import import_module
from types import ModuleType

from tarslib import data, models, splits
from tarslib.core.checks import NotApplicable
from tarslib.data import *
from tarslib.evaluation import *
from tarslib.models.text import *
from tarslib.splits import Fold


def __getattr__(name: str) -> ModuleType:
    # These two load Matplotlib and IPython, which a script may never need.
    if name in ("plots", "study"):
        return import_module(f"tarslib.{name}")
    raise AttributeError(f"module 'tarslib' has no attribute {name!r}")
