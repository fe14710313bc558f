"""A vector autoregression for each user, on vectors that change only in some intervals."""

import numpy as np

from tarslib.core.kernels import in_threads


def fit_autoregressions(
    vectors: np.ndarray,
    user: np.ndarray,
    step: np.ndarray,
    shape: tuple[int, int],
    order: int,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regressions of each change of vector on the `order` vectors before it.

    `vectors` has a row for each (user, step), sorted so, within `shape`. A series starts at the user's first
    vector and carries the last one over a gap. Returns the coefficients, and the last `order` vectors
    (latest first); both are zero for a user without a vector.
    """
    (n_users, n_steps), k = shape, vectors.shape[1]
    coefficients = np.zeros((n_users, order * k, k), np.float32)
    recent = np.zeros((n_users, order, k), np.float32)
    starts = np.searchsorted(user, np.arange(n_users + 1))
    lags, ridge = np.arange(1, order + 1), penalty * np.eye(order * k)

    def fit_users(first: int, last: int) -> None:
        for u in first + np.flatnonzero(np.diff(starts[first : last + 1])):
            own = slice(starts[u], starts[u + 1])
            series = np.repeat(vectors[own].astype(float), np.diff(step[own], append=n_steps), axis=0)
            recent[u] = series.take(len(series) - lags, axis=0, mode="clip")
            past = series[np.arange(order, len(series))[:, None] - lags].reshape(-1, order * k)
            changes = np.diff(series, axis=0)[order - 1 :]
            coefficients[u] = np.linalg.solve(past.T @ past + ridge, past.T @ changes)

    in_threads(fit_users, n_users)
    return coefficients, recent


def forecast(coefficients: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """Each user's next vector."""
    return recent[:, 0] + (recent.reshape(len(recent), 1, -1) @ coefficients)[:, 0]
