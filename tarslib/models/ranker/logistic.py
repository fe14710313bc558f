"""Logistic regression that is pulled towards given weights, where scikit-learn's can only pull towards 0."""

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

_PULL = 350.0  # strong, since one item in fashion can bring hundreds of hits
_ROWS_PER_BLOCK = 4_096


def fit_logistic(
    signals: pd.DataFrame, hit: np.ndarray, weight: np.ndarray, guess: pd.Series
) -> tuple[pd.Series, float]:
    """Weights and an intercept, by Newton's method."""
    x = np.ones((len(signals), len(guess) + 1))
    x[:, :-1] = signals[guess.index]
    centre, start = np.append(x[:, :-1].mean(axis=0), 0), np.append(guess, 0.0)
    x -= centre
    pull = np.append(np.full(len(guess), _PULL), 1e-3)
    start[-1] = np.log(weight[hit].sum() / (weight * np.exp(x @ start)).sum())

    def loss(at: np.ndarray) -> float:
        return pull @ (at - start) ** 2 / 2 - weight @ log_expit(np.where(hit, 1, -1) * (x @ at))

    best, least = start, loss(start)
    for _ in range(50):
        chance, curvature = expit(x @ best), np.diag(pull)
        slope, roots = (
            (weight * (chance - hit)) @ x + pull * (best - start),
            np.sqrt(weight * chance * (1 - chance)),
        )
        for first in range(0, len(x), _ROWS_PER_BLOCK):
            block = x[first : first + _ROWS_PER_BLOCK] * roots[first : first + _ROWS_PER_BLOCK, None]
            curvature += block.T @ block
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-5 * least:
            break
        while (trial := loss(best - step)) > least:
            step /= 2
        best, least = best - step, trial
    return pd.Series(best[:-1], guess.index), float(best[-1] - centre @ best)
