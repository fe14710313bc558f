"""Ways to split a Dataset. Every splitter returns a list of folds.

They share three options, which `Fold` defines: `candidates`, `min_rating` and `min_train_interactions`.
"""

from tarslib.splits.fold import Fold, Folds
from tarslib.splits.time_aware import campos, cutoff, rolling
from tarslib.splits.time_blind import leave_last_out, random, time_ignorant

__all__ = ["Fold", "Folds", "campos", "cutoff", "leave_last_out", "random", "rolling", "time_ignorant"]
