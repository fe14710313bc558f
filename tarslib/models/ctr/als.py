"""Weighted alternating least squares (ALS): solve for the users given the items, then the other way round."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from tarslib.core.kernels import in_threads, one_blas_thread
from tarslib.core.progress import progress
from tarslib.models.ctr._als_kernels import BLAS_INTEGER, step_from_prior

_N_BLOCKS = 16
_MIN_BLOCK_ROWS = 256
_MAX_BLOCK_ROWS = 2048
_START_NOISE = 0.03
_POWER_STEPS = 2
_MAX_MOMENTUM = 0.8
_MAX_BALANCING_STEPS = 8
_WORTH_ANOTHER_STEP = 0.05


class Factors(NamedTuple):
    """The vectors of the users and of the items, and the loss after each sweep."""

    users: np.ndarray
    items: np.ndarray
    losses: np.ndarray


@dataclass(frozen=True)
class Vectors:
    """The rows X = `coordinates @ basis`. The product is put off, so that it can merge with the next one.

    `gram` is X'X, and `overlap` is X' times the prior that the rows were pulled towards.
    """

    coordinates: np.ndarray
    basis: np.ndarray
    gram: np.ndarray
    overlap: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        """From plain float32 rows that have no prior."""
        grams = in_blocks(lambda block: rows[block].T @ rows[block], len(rows))
        gram = np.sum(grams, axis=0, dtype=float)
        return cls(rows, np.eye(len(gram)), gram, np.zeros_like(gram))

    def rows(self, transform: np.ndarray | None = None) -> np.ndarray:
        """The plain float32 rows, times `transform`."""
        matrix = self.basis if transform is None else self.basis @ transform
        matrix = matrix.astype(np.float32)
        rows = np.empty_like(self.coordinates)
        in_blocks(lambda block: np.matmul(self.coordinates[block], matrix, out=rows[block]), len(rows))
        return rows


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
) -> Factors:
    """Vectors for the rows (users) and columns (items). Items are pulled towards `theta`, or towards zero.

    A sweep solves for the users, carries them further along their last move, rebalances them against the
    items, and solves for the items. If that raises the loss, the items are solved again without momentum.
    """
    by_item = confidence.T.tocsr()
    users = np.zeros((confidence.shape[0], n_factors), np.float32)
    losses = [np.inf]
    rng = np.random.default_rng(seed)
    with one_blas_thread():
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
            best_users = solved.rows()
            del items  # the largest array here, and about to be replaced
            full_momentum = min(_MAX_MOMENTUM, sweep / (sweep + 1.5))
            for momentum in (full_momentum, 0.0):
                carried_on = best_users + momentum * (best_users - users)
                moved = Vectors.of(carried_on @ balance)
                items, loss = solve_rows(moved, by_item, b, item_penalty, theta)
                loss += user_penalty * np.trace(moved.gram)
                if loss < losses[-1]:
                    break
            users = moved.coordinates
            losses.append(min(loss, losses[-1]))  # without momentum, a rise is only rounding in the loss
            if losses[-2] - losses[-1] < tol * loss:
                break
        return Factors(users, items.rows(), np.array(losses[1:]))


def solve_rows(
    fixed: Vectors, confidence: sparse.csr_array, b: float, penalty: float, prior: np.ndarray | None = None
) -> tuple[Vectors, float]:
    """Half a sweep: Equation 5 or 6 of the T-CTR paper. Call it under `one_blas_thread`.

    For each row of `confidence`, it finds the x that minimises sum c (r - x . f)^2 + penalty |x - prior|^2
    over the rows f of `fixed`. A stored entry has r = 1 and c >= b. Any other has r = 0 and c = b.
    It also returns the sum of the minima.

    All rows share the matrix b F'F + penalty I. Whitening by it leaves each row a system that is no larger
    than its number of entries, and so well conditioned that float32 is enough.
    """
    eigenvalues, axes = np.linalg.eigh(fixed.gram)
    eigenvalues = b * eigenvalues.clip(0)
    whiten = axes / np.sqrt(eigenvalues + penalty)
    whitened = fixed.rows(whiten)
    prior_to_start = (penalty * whiten).astype(np.float32)
    curvature = (eigenvalues / penalty).astype(np.float32)
    solved = np.zeros((confidence.shape[0], len(whiten)), np.float32)

    def solve_block(block: slice) -> tuple[float, np.ndarray, np.ndarray]:
        rows = solved[block]
        if prior is not None:
            np.matmul(prior[block], prior_to_start, out=rows)
        starts = confidence.indptr[block.start : block.stop + 1]
        loss = move_to_optimum(rows, starts, confidence, b, whitened, curvature)
        gram = rows.T @ rows
        overlap = np.zeros_like(gram) if prior is None else rows.T @ prior[block]
        return loss, gram, overlap

    losses, grams, overlaps = zip(*in_blocks(solve_block, len(solved)), strict=True)
    gram = whiten @ np.sum(grams, axis=0, dtype=float) @ whiten.T
    overlap = whiten @ np.sum(overlaps, axis=0, dtype=float)
    return Vectors(solved, whiten.T, gram, overlap), sum(losses)


def move_to_optimum(
    rows: np.ndarray,
    starts: np.ndarray,
    confidence: sparse.csr_array,
    b: float,
    whitened: np.ndarray,
    curvature: np.ndarray,
) -> float:
    """Run `step_from_prior` on `rows`, whose entries in `confidence` begin at `starts`. Return the loss."""
    entries = (starts, confidence.indices, confidence.data)
    most_entries = int(np.diff(starts).max())
    integers = np.empty(4, BLAS_INTEGER)
    loss = step_from_prior(*entries, float(b), whitened, curvature, rows, most_entries, integers)
    if not np.isfinite(loss):
        raise ValueError("Solving for the vectors overflowed. Use penalties nearer to 1, or a larger b.")
    return loss


def in_blocks[T](work: Callable[[slice], T], n: int) -> list[T]:
    """`work` on slices that depend on `n` alone, so that no sum changes with the number of threads."""
    size = min(max(n // _N_BLOCKS, _MIN_BLOCK_ROWS), _MAX_BLOCK_ROWS)
    blocks = [slice(start, start + size) for start in range(0, n, size)]
    by_thread = in_threads(lambda first, last: [work(block) for block in blocks[first:last]], len(blocks))
    return [result for results in by_thread for result in results]


def _near_theta(theta: np.ndarray, rng: np.random.Generator) -> Vectors:
    """Theta plus noise. Without the noise, a factor that theta does not use would stay unused."""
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
        items = _multiply(by_item, users)
        users = _rescale_singular_values(_multiply(by_user, items), power=0).rows()
        del items  # so that two arrays of this size never exist at once
    return _rescale_singular_values(_multiply(by_item, users), power=0.5, scale=scale)


def _multiply(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """`matrix @ rows` in float32, on all threads."""
    product = np.empty((matrix.shape[0], rows.shape[1]), np.float32)

    def fill(block: slice) -> None:
        product[block] = matrix[block].astype(np.float32) @ rows

    in_blocks(fill, len(product))
    return product


def _rescale_singular_values(rows: np.ndarray, power: float, scale: float = 1.0) -> Vectors:
    """Rows with the same span, whose singular values are raised to `power` and multiplied by `scale`."""
    plain = Vectors.of(rows)
    squares, axes = np.linalg.eigh(plain.gram)
    squares = squares.clip(1e-7 * squares.max())
    basis = scale * axes * squares ** ((power - 1) / 2)
    return replace(plain, basis=basis, gram=basis.T @ plain.gram @ basis)


def _balance(user_gram: np.ndarray, item_gram: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """A matrix to multiply the user vectors by, given U'U, V'V and V'theta, each times its penalty.

    Replacing V by V G and U by U inv(G)' changes no score, only the penalties. Plain sweeps creep along
    those directions for hundreds of iterations. A few Gauss-Newton steps on the small matrix G cover them.
    """
    identity = np.eye(len(user_gram))
    balance = identity
    for _ in range(_MAX_BALANCING_STEPS):
        direction = _balancing_direction(user_gram, item_gram, overlap)
        size = np.trace(user_gram + item_gram)
        penalties = size - 2 * np.trace(overlap)
        for step_length in (0.6, 0.2):
            change = identity + step_length * direction
            inverse = np.linalg.inv(change)
            new_user_gram = inverse @ user_gram @ inverse.T
            new_item_gram = change.T @ item_gram @ change
            new_overlap = change.T @ overlap
            gain = penalties - np.trace(new_user_gram + new_item_gram - 2 * new_overlap)
            if gain > 0:
                user_gram = new_user_gram
                item_gram = new_item_gram
                overlap = new_overlap
                balance = balance @ inverse.T
                break
        if gain < _WORTH_ANOTHER_STEP * size:
            break
    return balance.astype(np.float32)


def _balancing_direction(user_gram: np.ndarray, item_gram: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """The Gauss-Newton step for G, from G = I. Along the two sides' eigenvectors it is a plain division."""
    user_values, user_axes = np.linalg.eigh(user_gram)
    item_values, item_axes = np.linalg.eigh(item_gram)
    slope = item_axes.T @ (user_gram - item_gram + overlap) @ user_axes
    curvature = np.add.outer(item_values.clip(0), user_values.clip(0))
    damped = curvature + 1e-6 * curvature.max() + 1e-300
    return item_axes @ (slope / damped) @ user_axes.T
