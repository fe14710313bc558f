"""Each row's linear system, in coordinates where the part that all rows share is the identity.

There the step from the prior solves (I + S'S) step = pull, where S has a line sqrt(c - b) z for each of the
row's n entries with c > b. While n < k, Woodbury's identity trades that for the n-by-n matrix I + SS'.
"""

from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.extending import get_cython_function_address

from tarslib.core.kernels import vector_kernel

_SMALL = 8  # below this size, a call to LAPACK costs more than its arithmetic
_UPPER, _PLAIN, _TRANSPOSED = b"UNT"


def _fortran(library: str, name: str, n_arguments: int) -> Any:
    """One of SciPy's routines. Numba can cache a call by name, but not a call by address."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"tarslib_{name}", address)
    return numba.types.ExternalFunction(f"tarslib_{name}", numba.void(*[numba.uintp] * n_arguments))


_syrk, _potrf = _fortran("blas", "ssyrk", 10), _fortran("lapack", "spotrf", 5)


@vector_kernel
def step_from_prior(
    indptr: np.ndarray, columns: np.ndarray, confidence: np.ndarray, b: float, fixed: np.ndarray,
    curvature: np.ndarray, solved: np.ndarray, scaled: np.ndarray, system: np.ndarray, x: np.ndarray,
    integers: np.ndarray, reals: np.ndarray,
) -> float:  # fmt: skip
    """Move each row of `solved` from its optimum without entries to its optimum; return the summed loss.

    `curvature` weighs the squares of a starting row into its loss without entries. The arrays after
    `solved` are scratch space.
    """
    k = fixed.shape[1]
    pull, step = x[-k:], x[-2 * k : -k]
    loss = 0.0
    for row in range(len(solved)):
        vector, n, base = solved[row], 0, np.float32(0)
        for f in range(k):
            pull[f] = step[f] = 0
            base += curvature[f] * vector[f] * vector[f]
        for entry in range(indptr[row], indptr[row + 1]):
            z, c = fixed[columns[entry]], confidence[entry]
            score = _dot(z, vector, k)
            loss += c * (1 - score) * (1 - score) - b * score * score
            residual = np.float32(c - (c - b) * score)
            if c > b:
                root = np.float32(np.sqrt(c - b))
                for f in range(k):
                    scaled[n, f] = root * z[f]
                _add(pull, residual, z, k)
                x[n] = residual / root
                n += 1
            else:  # as sure as a missing pair: it pulls, but leaves the matrix alone
                _add(step, residual, z, k)
        _add(pull, np.float32(1), step, k)

        if n < min(_SMALL, k):
            _cholesky_by_hand(scaled, n, system)
        else:
            _cholesky_by_lapack(scaled, n, system, integers, reals)
        if n < k:
            for i in range(n):
                x[i] -= _dot(scaled[i], step, k)
            _substitute(system, n, x)
            for i in range(n):
                _add(step, x[i], scaled[i], k)
        else:
            for f in range(k):
                step[f] = pull[f]
            _substitute(system, k, step)
        loss += np.float64(base) - _dot(step, pull, k)
        _add(vector, np.float32(1), step, k)
    return loss


@vector_kernel
def _dot(left: np.ndarray, right: np.ndarray, n: int) -> np.float32:
    total = np.float32(0)
    for f in range(n):
        total += left[f] * right[f]
    return total


@vector_kernel
def _add(target: np.ndarray, weight: np.float32, source: np.ndarray, n: int) -> None:
    for f in range(n):
        target[f] += weight * source[f]


@vector_kernel
def _cholesky_by_hand(scaled: np.ndarray, n: int, lower: np.ndarray) -> None:
    for i in range(n):
        for j in range(i + 1):
            value = _dot(scaled[i], scaled[j], scaled.shape[1]) - _dot(lower[i], lower[j], j)
            lower[i, j] = np.sqrt(value + 1) if i == j else value / lower[j, j]


@vector_kernel
def _cholesky_by_lapack(
    scaled: np.ndarray, n: int, lower: np.ndarray, integers: np.ndarray, reals: np.ndarray
) -> None:
    """Factorise the smaller of I + SS' and I + S'S. Fortran takes addresses, and sees matrices transposed."""
    k = scaled.shape[1]
    integers[0], integers[1] = _UPPER, _TRANSPOSED if n < k else _PLAIN
    integers[2], integers[3], integers[4], reals[0], reals[1] = min(n, k), max(n, k), k, 1, 0
    triangle, one = integers.ctypes.data, reals.ctypes.data
    mode, size, depth, stride, status = (
        triangle + 4,
        triangle + 8,
        triangle + 12,
        triangle + 16,
        triangle + 20,
    )
    _syrk(triangle, mode, size, depth, one, scaled.ctypes.data, stride, one + 4, lower.ctypes.data, stride)
    for i in range(min(n, k)):
        lower[i, i] += 1
    _potrf(triangle, size, lower.ctypes.data, stride, status)
    if integers[5]:
        lower[0, 0] = np.nan  # reaches the loss, which the caller checks


@vector_kernel
def _substitute(lower: np.ndarray, n: int, x: np.ndarray) -> None:
    for i in range(n):
        x[i] = (x[i] - _dot(lower[i], x, i)) / lower[i, i]
    for i in range(n - 1, -1, -1):
        x[i] /= lower[i, i]
        _add(x, -x[i], lower[i], i)
