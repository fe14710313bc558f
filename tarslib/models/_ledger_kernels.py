"""The inner loop of `Ledger.ridge`."""

import numpy as np

from tarslib.core.kernels import kernel

# With no penalty, a user with few ratings has many solutions. These floors pick a small one.
_MIN_RELATIVE_PENALTY = 1e-9
_MIN_PENALTY = 1e-100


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
