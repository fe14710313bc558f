"""The inner loop of `offsets.py`."""

import numpy as np

from tarslib.core.kernels import vector_kernel
from tarslib.models.groups import Groups


@vector_kernel
def refit_offsets(
    offsets: np.ndarray,
    groups: Groups,
    counts: np.ndarray,
    penalty: float,
    mean: float,
    other_offsets: np.ndarray,
) -> float:
    """Set each offset to its best value, given the other side's. Returns the largest change.

    Only the first `counts` entries of each group are read.
    """
    largest_change = 0.0
    for group in range(len(offsets)):
        if counts[group] == 0:
            continue
        first = np.uint64(groups.starts[group])
        total = 0.0
        for entry in range(first, first + np.uint64(counts[group])):
            total += groups.values[entry] - mean - other_offsets[groups.others[entry]]
        best = total / (counts[group] + penalty)
        largest_change = max(largest_change, abs(best - offsets[group]))
        offsets[group] = best
    return largest_change
