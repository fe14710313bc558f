"""Weighted alternating least squares, with two shortcuts that cannot raise the loss."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tarslib.core.kernels import one_blas_thread
from tarslib.core.progress import progress
from tarslib.models.ctr.half_sweep import Vectors, in_blocks, solve_rows

_START_NOISE = 0.03
_POWER_STEPS = 2
_MAX_MOMENTUM = 0.8
_MAX_BALANCING_STEPS = 8
_WORTH_ANOTHER_STEP = 0.05


def factorise(
    confidence: sparse.csr_array,
    n_factors: int,
    theta: np.ndarray | None = None,
    *,
    b: float,
    user_penalty: float,
    item_penalty: float,
    n_iter: int,
    tol: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """User vectors, item vectors (pulled towards `theta`, or zero) and the loss after each sweep.

    A sweep solves for the users, carries them further along their last move, rebalances them against the
    items, and solves for the items. If carrying on overshoots, the items are solved again without it.
    """
    by_item = confidence.T.tocsr()
    users, losses = np.zeros((confidence.shape[0], n_factors), np.float32), [np.inf]
    with one_blas_thread():
        rng = np.random.default_rng(seed)
        if theta is None:
            scale = (user_penalty / item_penalty) ** 0.25
            items = _near_singular_vectors(confidence, by_item, n_factors, scale, rng)
        else:
            items = _near_theta(theta, rng)
        for sweep in progress(range(n_iter), "Sweeps"):
            solved, _ = solve_rows(items, confidence, b, user_penalty)
            balance = _balance(
                user_penalty * solved.gram, item_penalty * items.gram, item_penalty * items.overlap
            )
            best = solved.rows()
            del items  # the largest array here, and about to be replaced
            for momentum in (min(_MAX_MOMENTUM, sweep / (sweep + 1.5)), 0.0):
                moved = Vectors.of((best + momentum * (best - users)) @ balance)
                items, loss = solve_rows(moved, by_item, b, item_penalty, theta)
                loss += user_penalty * np.trace(moved.gram)
                if loss < losses[-1]:
                    break
            users = moved.coordinates
            losses.append(min(loss, losses[-1]))  # without momentum, a rise is rounding in the loss itself
            if losses[-2] - losses[-1] < tol * loss:
                break
        return users, items.rows(), np.array(losses[1:])


def _near_theta(theta: np.ndarray, rng: np.random.Generator) -> Vectors:
    """Theta plus noise, without which a factor that theta leaves unused would stay so."""
    rows = rng.random(theta.shape, np.float32)
    rows -= 0.5
    rows *= _START_NOISE
    rows += theta
    return replace(Vectors.of(rows), overlap=(rows.T @ theta).astype(float))


def _near_singular_vectors(
    by_user: sparse.csr_array,
    by_item: sparse.csr_array,
    n_factors: int,
    scale: float,
    rng: np.random.Generator,
) -> Vectors:
    """A rough SVD. Plain noise starts so near the saddle at zero that large penalties would stop there."""
    users = rng.standard_normal((by_user.shape[0], n_factors), np.float32)
    for _ in range(_POWER_STEPS):
        users = _with_power(_times(by_user, _times(by_item, users)), 0).rows()
    return _with_power(_times(by_item, users), 0.5, scale)


def _times(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    product = np.empty((matrix.shape[0], rows.shape[1]), np.float32)

    def fill(block: slice) -> None:
        product[block] = matrix[block].astype(np.float32) @ rows

    in_blocks(fill, len(product))
    return product


def _with_power(rows: np.ndarray, power: float, scale: float = 1.0) -> Vectors:
    """The same span, with each singular value raised to `power` and then scaled."""
    gram = Vectors.of(rows).gram
    values, axes = np.linalg.eigh(gram)
    basis = scale * axes * values.clip(1e-7 * values[-1]) ** ((power - 1) / 2)
    return Vectors(rows, basis, basis.T @ gram @ basis)


def _balance(user_gram: np.ndarray, item_gram: np.ndarray, overlap: np.ndarray | float) -> np.ndarray:
    """A matrix to multiply the user vectors by, given U'U, V'V and V'theta, each times its penalty.

    Replacing V by V G and U by U inv(G)' changes no score, only the penalties. Plain sweeps creep along
    those directions for hundreds of iterations; a few Gauss-Newton steps on the small matrix G cover them.
    """
    identity = total = np.eye(len(user_gram))
    overlap = overlap + 0 * identity
    for _ in range(_MAX_BALANCING_STEPS):
        (user_values, user_axes), (item_values, item_axes) = (
            np.linalg.eigh(user_gram),
            np.linalg.eigh(item_gram),
        )
        slope = item_axes.T @ (user_gram - item_gram + overlap) @ user_axes
        curvature = item_values.clip(0)[:, None] + user_values.clip(0)
        direction = item_axes @ (slope / (curvature + 1e-6 * curvature.max() + 1e-300)) @ user_axes.T
        size = np.trace(user_gram + item_gram)
        before = size - 2 * np.trace(overlap)
        for length in (0.6, 0.2):
            change = identity + length * direction
            inverse = np.linalg.inv(change)
            trial = inverse @ user_gram @ inverse.T, change.T @ item_gram @ change, change.T @ overlap
            if (gain := before - np.trace(trial[0] + trial[1] - 2 * trial[2])) > 0:
                (user_gram, item_gram, overlap), total = trial, total @ inverse.T
                break
        if gain < _WORTH_ANOTHER_STEP * size:
            break
    return total.astype(np.float32)
