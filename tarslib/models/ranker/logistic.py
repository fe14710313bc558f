"""Logistic regression that is pulled towards given weights, where scikit-learn's can only pull towards 0."""

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

_PULL = 350.0  # strong, since one item in fashion can bring hundreds of hits
_ROWS_PER_BLOCK = 4_096
_MOST_STEPS = 50


def fit_logistic(
    signals: pd.DataFrame, hit: np.ndarray, weight: np.ndarray, guess: pd.Series
) -> tuple[pd.Series, float]:
    """Weights and an intercept, by Newton's method."""
    x = np.ones((len(signals), len(guess) + 1))
    x[:, :-1] = signals[guess.index]
    centre = np.append(x[:, :-1].mean(axis=0), 0)
    x -= centre
    pull = np.append(np.full(len(guess), _PULL), 1e-3)
    start = np.append(guess, 0.0)
    start[-1] = np.log(weight[hit].sum() / (weight * np.exp(x @ start)).sum())
    sign = np.where(hit, 1, -1)

    def loss(slopes: np.ndarray) -> float:
        return pull @ (slopes - start) ** 2 / 2 - weight @ log_expit(sign * (x @ slopes))

    best = start
    best_loss = loss(start)
    for _ in range(_MOST_STEPS):
        chance = expit(x @ best)
        gradient = (weight * (chance - hit)) @ x + pull * (best - start)
        curvature = _curvature(x, weight * chance * (1 - chance), pull)
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient < 1e-5 * best_loss:
            break
        while (new_loss := loss(best - step)) > best_loss:
            step /= 2
        best = best - step
        best_loss = new_loss
    intercept = float(best[-1] - centre @ best)
    return pd.Series(best[:-1], guess.index), intercept


def _curvature(x: np.ndarray, variances: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """diag(pull) + x' diag(variances) x, in blocks, so that x is never copied whole."""
    curvature = np.diag(pull)
    for first in range(0, len(x), _ROWS_PER_BLOCK):
        rows = slice(first, first + _ROWS_PER_BLOCK)
        block = x[rows] * np.sqrt(variances[rows, None])
        curvature += block.T @ block
    return curvature
