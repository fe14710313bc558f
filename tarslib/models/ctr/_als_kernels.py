"""The linear system of each user or item, for `als.solve_rows`.

The kernel works in coordinates where the matrix that all rows share is the identity. There a row's step
away from its prior solves

    (I + S'S) step = pull

where S has a line sqrt(c - b) z for each of the row's n entries with a confidence c above b. With fewer
such entries than factors, Woodbury's identity trades that matrix for the smaller I + SS'.
"""

from typing import Any

import llvmlite.binding
import numba
import numpy as np
import scipy
from numba.extending import get_cython_function_address

from tarslib.core.kernels import vector_kernel

_SMALL = 8  # below this size, a call to LAPACK costs more than its arithmetic

# Builds of SciPy differ in the width of the integers that their BLAS takes.
_BLAS = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]
BLAS_INTEGER = np.int64 if _BLAS.get("cython blas ilp64") else np.int32

# Fortran takes every argument by its address, so even a letter or a number is an array.
_UPPER = np.array([ord("U")], np.uint8)
_AS_IT_IS = np.array([ord("N")], np.uint8)
_TRANSPOSED = np.array([ord("T")], np.uint8)
_ONE = np.ones(1, np.float32)
_ZERO = np.zeros(1, np.float32)


def _scipy_routine(library: str, name: str, n_arguments: int) -> Any:
    """One of SciPy's BLAS or LAPACK routines, for use in a kernel.

    Numba's own `@` and `cholesky` make the users' half of a sweep a third slower: they do twice the
    arithmetic for a symmetric product, and copy their arrays.
    """
    # Numba can cache a call by name, but not a call by address.
    symbol = f"tarslib_{name}"
    llvmlite.binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    pointers = [numba.types.voidptr] * n_arguments
    return numba.types.ExternalFunction(symbol, numba.void(*pointers))


_symmetric_product = _scipy_routine("blas", "ssyrk", 10)
_cholesky = _scipy_routine("lapack", "spotrf", 5)


@vector_kernel
def step_from_prior(
    starts: np.ndarray,
    columns: np.ndarray,
    confidences: np.ndarray,
    b: float,
    fixed: np.ndarray,
    curvature: np.ndarray,
    solved: np.ndarray,
    most_entries: int,
    integers: np.ndarray,
) -> float:
    """Move each row of `solved` from its optimum without entries to its optimum. Return the summed loss.

    starts, columns, confidences: the rows' entries, as in a CSR matrix. No row has over `most_entries`.
    curvature: a row's loss without entries is the sum of its squares, each times this.
    integers: room for four of `BLAS_INTEGER`. As an argument, their type is part of Numba's cache key.
    """
    k = fixed.shape[1]
    lines = np.empty((most_entries, k), np.float32)  # S
    line_weights = np.empty(most_entries, np.float32)
    lower = np.empty((k, k), np.float32)
    pull = np.empty(k, np.float32)
    step = np.empty(k, np.float32)
    loss = 0.0
    for row in range(len(solved)):
        vector = solved[row]
        loss_without_entries = np.float32(0)
        for factor in range(k):
            pull[factor] = 0
            step[factor] = 0
            loss_without_entries += curvature[factor] * vector[factor] * vector[factor]

        n_lines = 0
        for entry in range(starts[row], starts[row + 1]):
            other = fixed[columns[entry]]
            confidence = confidences[entry]
            score = _dot(other, vector, k)
            loss += confidence * (1 - score) * (1 - score) - b * score * score
            residual = np.float32(confidence - (confidence - b) * score)
            if confidence > b:
                root = np.float32(np.sqrt(confidence - b))
                for factor in range(k):
                    lines[n_lines, factor] = root * other[factor]
                _add(pull, residual, other, k)
                line_weights[n_lines] = residual / root
                n_lines += 1
            else:
                # This entry is as sure as a missing pair. It pulls, but it leaves the matrix alone.
                _add(step, residual, other, k)
        _add(pull, np.float32(1), step, k)

        if n_lines < min(_SMALL, k):
            _cholesky_by_hand(lines, n_lines, lower)
        elif not _cholesky_by_lapack(lines, n_lines, lower, integers):
            return np.nan

        if n_lines < k:
            for line in range(n_lines):
                line_weights[line] -= _dot(lines[line], step, k)
            _substitute(lower, n_lines, line_weights)
            for line in range(n_lines):
                _add(step, line_weights[line], lines[line], k)
        else:
            for factor in range(k):
                step[factor] = pull[factor]
            _substitute(lower, k, step)
        loss += np.float64(loss_without_entries) - _dot(step, pull, k)
        _add(vector, np.float32(1), step, k)
    return loss


@vector_kernel
def _dot(left: np.ndarray, right: np.ndarray, n: int) -> np.float32:
    total = np.float32(0)
    for i in range(n):
        total += left[i] * right[i]
    return total


@vector_kernel
def _add(target: np.ndarray, weight: np.float32, source: np.ndarray, n: int) -> None:
    for i in range(n):
        target[i] += weight * source[i]


@vector_kernel
def _cholesky_by_hand(lines: np.ndarray, n_lines: int, lower: np.ndarray) -> None:
    """Write the Cholesky factor of I + SS' into `lower`."""
    for i in range(n_lines):
        for j in range(i + 1):
            value = _dot(lines[i], lines[j], lines.shape[1]) - _dot(lower[i], lower[j], j)
            lower[i, j] = np.sqrt(value + 1) if i == j else value / lower[j, j]


@vector_kernel
def _cholesky_by_lapack(lines: np.ndarray, n_lines: int, lower: np.ndarray, integers: np.ndarray) -> bool:
    """Write the Cholesky factor of the smaller of I + SS' and I + S'S into `lower`. False if that fails.

    Fortran sees every matrix transposed, so its upper triangle is our lower one.
    """
    k = lines.shape[1]
    integers[0] = min(n_lines, k)
    integers[1] = max(n_lines, k)
    integers[2] = k
    size = integers[0:].ctypes
    depth = integers[1:].ctypes
    stride = integers[2:].ctypes
    status = integers[3:].ctypes
    triangle = _UPPER.ctypes
    mode = _TRANSPOSED.ctypes if n_lines < k else _AS_IT_IS.ctypes
    result = lower.ctypes

    _symmetric_product(
        triangle, mode, size, depth, _ONE.ctypes, lines.ctypes, stride, _ZERO.ctypes, result, stride
    )
    for i in range(integers[0]):
        lower[i, i] += 1
    _cholesky(triangle, size, result, stride, status)
    return integers[3] == 0


@vector_kernel
def _substitute(lower: np.ndarray, n: int, values: np.ndarray) -> None:
    """Replace `values` by the x that solves L L' x = values."""
    for i in range(n):
        values[i] = (values[i] - _dot(lower[i], values, i)) / lower[i, i]
    for i in range(n - 1, -1, -1):
        values[i] /= lower[i, i]
        _add(values, -values[i], lower[i], i)
