"""The small linear system of each row, in coordinates where the part that all rows share is the identity."""

import llvmlite.binding
import numba
import numpy as np
from numba.extending import get_cython_function_address

from tarslib.core.kernels import vector_kernel

_SMALL = 12  # below this size, a call to LAPACK costs more than its arithmetic


def _fortran(library: str, name: str, n_arguments: int) -> numba.types.ExternalFunction:
    """One of SciPy's routines. Numba can cache a call by name, but not a call by address."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"tarslib_{name}", address)
    return numba.types.ExternalFunction(f"tarslib_{name}", numba.void(*[numba.uintp] * n_arguments))


_syrk, _potrf = _fortran("blas", "ssyrk", 10), _fortran("lapack", "spotrf", 5)
_U, _N, _T = b"UNT"


@vector_kernel
def solve_offsets(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    confidence: np.ndarray,
    b: float,
    fixed: np.ndarray,
    solved: np.ndarray,
    losses: np.ndarray,
) -> None:
    k = fixed.shape[1]
    longest = 1
    for row in range(start, stop):
        longest = max(longest, indptr[row + 1] - indptr[row])
    scaled, system = np.empty((longest, k), np.float32), np.empty((k, k), np.float32)
    pull, offset, x = np.empty(k, np.float32), np.empty(k, np.float32), np.empty(longest + k, np.float32)
    ints, floats = np.empty(7, np.int32), np.empty(2, np.float32)
    for row in range(start, stop):
        n, loss = 0, 0.0
        for f in range(k):
            pull[f] = offset[f] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            j, c = columns[entry], confidence[entry]
            score = _dot(fixed, j, solved, row, k)
            loss += c * (1 - score) ** 2 - b * score * score
            residual = np.float32(c - (c - b) * score)
            if c > b:
                root = np.float32(np.sqrt(c - b))
                for f in range(k):
                    scaled[n, f] = root * fixed[j, f]
                    pull[f] += residual * fixed[j, f]
                x[n] = residual / root
                n += 1
            else:
                for f in range(k):
                    offset[f] += residual * fixed[j, f]
        for f in range(k):
            pull[f] += offset[f]
        if n < k:
            for i in range(n):
                total = np.float32(0)
                for f in range(k):
                    total += scaled[i, f] * offset[f]
                x[i] -= total
            _factorise(scaled, n, system, ints, floats)
            _substitute(system, n, x)
            for i in range(n):
                weight = x[i]
                for f in range(k):
                    offset[f] += weight * scaled[i, f]
        else:
            for f in range(k):
                offset[f] = pull[f]
            _factorise(scaled, n, system, ints, floats)
            _substitute(system, k, offset)
        gain = np.float32(0)
        for f in range(k):
            gain += offset[f] * pull[f]
            solved[row, f] += offset[f]
        losses[row] = loss - gain


@vector_kernel
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int, n: int) -> np.float32:
    total = np.float32(0)
    for f in range(n):
        total += left[i, f] * right[j, f]
    return total


@vector_kernel
def _factorise(scaled: np.ndarray, n: int, system: np.ndarray, ints: np.ndarray, floats: np.ndarray) -> None:
    k = scaled.shape[1]
    if n < min(_SMALL, k):
        for i in range(n):
            for j in range(i + 1):
                value = _dot(scaled, i, scaled, j, k) - _dot(system, i, system, j, j)
                system[i, j] = np.sqrt(value + 1) if i == j else value / system[j, j]
        return
    size = min(n, k)
    ints[0], ints[1], ints[2], ints[3], ints[4] = _U, _T if n < k else _N, size, max(n, k), k
    floats[0], floats[1] = 1, 0
    p, q, a = ints.ctypes.data, floats.ctypes.data, system.ctypes.data
    _syrk(p, p + 4, p + 8, p + 12, q, scaled.ctypes.data, p + 16, q + 4, a, p + 16)
    for i in range(size):
        system[i, i] += 1
    _potrf(p, p + 8, a, p + 16, p + 20)


@vector_kernel
def _substitute(lower: np.ndarray, n: int, x: np.ndarray) -> None:
    for i in range(n):
        total = np.float32(0)
        for j in range(i):
            total += lower[i, j] * x[j]
        x[i] = (x[i] - total) / lower[i, i]
    for i in range(n - 1, -1, -1):
        x[i] = value = x[i] / lower[i, i]
        for j in range(i):
            x[j] -= value * lower[i, j]
