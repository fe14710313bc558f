"""The inner loops of least squares: `solve_offsets` at the fit, and `Ledger.ridge` after it."""

import numpy as np

from tarslib.core.kernels import kernel, vector_kernel
from tarslib.models.history import Groups

# With no penalty, a user with few ratings has many solutions. These floors pick a small one.
_MIN_RELATIVE_PENALTY = 1e-9
_MIN_PENALTY = 1e-100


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


@kernel
def solve_ridges(
    start: int,
    stop: int,
    starts: np.ndarray,
    stops: np.ndarray,
    signs: np.ndarray,
    features: np.ndarray,
    targets: np.ndarray,
    penalties: np.ndarray,
    solutions: np.ndarray,
) -> None:
    """Solve (X'X + penalties) w = X'y for each query. A user's next query only adds to X'X and X'y."""
    n_features = len(penalties)
    xx = np.zeros((n_features, n_features))
    xy = np.zeros(n_features)
    for query in range(start, stop):
        if query > start and starts[query] == starts[query - 1] and stops[query] >= stops[query - 1]:
            first_entry = stops[query - 1]
        else:
            first_entry = starts[query]
            xx.fill(0.0)
            xy.fill(0.0)
        for entry in range(first_entry, stops[query]):
            for i in range(n_features):
                signed = signs[entry] * features[entry, i]
                xy[i] += signed * targets[entry]
                for j in range(n_features):
                    xx[i, j] += signed * features[entry, j]
        penalised = xx.copy()
        for i in range(n_features):
            penalised[i, i] += max(penalties[i], _MIN_RELATIVE_PENALTY * xx[i, i], _MIN_PENALTY)
        for i, value in enumerate(np.linalg.solve(penalised, xy)):
            solutions[query, i] = value
