"""Ways to split a Dataset. Every splitter returns a list of folds.

They share four options, which `Fold` defines: `candidates`, `min_rating`, `min_train_interactions`
and `repeats`.
"""

from tarslib.splits.events import next_event
from tarslib.splits.fold import Fold, Folds
from tarslib.splits.time_aware import campos, cutoff, rolling
from tarslib.splits.time_blind import leave_last_out, random, time_ignorant

__all__ = [
    "Fold",
    "Folds",
    "campos",
    "cutoff",
    "leave_last_out",
    "next_event",
    "random",
    "rolling",
    "time_ignorant",
]
