"""A thin helper for the notebooks on time-aware recommender systems.

Imports run one way: core, data, splits, models, evaluation, plots, study, batch.
"""

from importlib import import_module
from types import ModuleType

from tarslib import models, splits
from tarslib.core.checks import NotApplicable
from tarslib.data import Dataset, SyntheticLibrary, load, save, synthetic_library
from tarslib.evaluation import (
    Audit,
    Lists,
    MarkedTable,
    Results,
    Stale,
    TimeTravelCheck,
    Tuned,
    Tuning,
    Windowed,
    audit,
    check_time_travel,
    evaluate,
    export,
    staleness,
    tune,
    use_workers,
    with_parameters,
)
from tarslib.models.text import Topics
from tarslib.splits import Fold

__all__ = [
    "Audit",
    "Dataset",
    "Fold",
    "Lists",
    "MarkedTable",
    "NotApplicable",
    "Results",
    "Stale",
    "SyntheticLibrary",
    "TimeTravelCheck",
    "Topics",
    "Tuned",
    "Tuning",
    "Windowed",
    "audit",
    "check_time_travel",
    "evaluate",
    "export",
    "load",
    "models",
    "save",
    "splits",
    "staleness",
    "synthetic_library",
    "tune",
    "use_workers",
    "with_parameters",
]


def __getattr__(name: str) -> ModuleType:
    # These two load Matplotlib and IPython, which a script may never need.
    if name in ("plots", "study"):
        return import_module(f"tarslib.{name}")
    raise AttributeError(f"module 'tarslib' has no attribute {name!r}")
