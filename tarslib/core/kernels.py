"""How kernels are compiled and spread over cores.

Kernels are serial and release the GIL, and plain threads run them on disjoint ranges. Unlike `prange`,
that compiles quickly, survives forks and Dask's threads, and cannot reorder a floating-point sum.

A kernel may call only kernels of its own file: Numba's cache misses changes in any other.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

kernel: Any = numba.njit(cache=True, nogil=True, error_model="numpy")
# May reorder sums so that they vectorise; NaN and infinity keep their meaning.
vector_kernel: Any = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})

_RANGES_PER_THREAD = 8


def n_threads() -> int:
    """NUMBA_NUM_THREADS: every core, or the share that joblib gives to a worker."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def in_threads(work: Callable[..., Any], n: int, *args: Any) -> list[Any]:
    """Call `work(start, stop, *args)` on ranges that cover 0..n, and return the results in order.

    The ranges vary with the thread count, so each position's result must not depend on them.
    """
    if n_threads() == 1 or n < 2:
        return [work(0, n, *args)]
    edges = np.linspace(0, n, min(n, n_threads() * _RANGES_PER_THREAD) + 1).astype(int).tolist()
    with ThreadPoolExecutor(n_threads()) as pool:
        return list(pool.map(lambda span: work(*span, *args), pairwise(edges)))


def one_blas_thread() -> AbstractContextManager[Any]:
    """For kernels that call BLAS from `in_threads`, whose threads already fill the cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (Numba calls SciPy's BLAS, which must be loaded to be found)

    return ThreadpoolController()
