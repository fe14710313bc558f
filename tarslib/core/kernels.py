"""How kernels are compiled, and how they are spread over the cores.

A kernel is a serial function that releases the GIL. Plain threads run it on separate ranges. Unlike Numba's
`prange`, this compiles quickly, works in forked processes and in Dask's threads, and gives the same sums
with any number of threads.

A kernel must not use kernels or constants from other files of tarslib. Numba compiles a kernel again only
when its own file changes, so it would keep their old versions. For the same reason, delete the `__pycache__`
folders after you change the compiler's options here.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

# Ranges differ in cost. With several for each thread, no thread waits long for the others.
_RANGES_PER_THREAD = 8


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` when it is first called."""
    return _compile(function, fastmath=False)


def vector_kernel(function: Callable[..., Any]) -> Any:
    """As `kernel`, but sums may be reordered to use vector instructions. NaN and infinity still work."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile(function: Callable[..., Any], fastmath: Any) -> Any:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        # Numba raises this error if it can write to no cache folder. Each process then compiles for itself.
        with suppress(RuntimeError):
            compiled.enable_caching()
            _remove_outdated(Path(compiled.stats.cache_path), Path(function.__code__.co_filename))
    return compiled


@cache
def _remove_outdated(cache_folder: Path, source: Path) -> None:
    """Numba unpickles a cache's index before checking its age, and fails if a class in it has moved."""
    with suppress(OSError):
        for index in cache_folder.glob(f"{source.stem}.*.nbi"):
            if index.stat().st_mtime < source.stat().st_mtime:
                index.unlink()


def n_threads() -> int:
    """NUMBA_NUM_THREADS: every core, or the share that joblib gives to a worker."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def in_threads(work: Callable[..., Any], n: int, *args: Any) -> list[Any]:
    """Call `work(start, stop, *args)` on ranges that cover 0..n, and return the results in order.

    The ranges vary with the number of threads, so the result for a position must not depend on its range.
    """
    if n_threads() == 1 or n < 2:
        return [work(0, n, *args)]
    n_ranges = min(n, n_threads() * _RANGES_PER_THREAD)
    edges = np.linspace(0, n, n_ranges + 1).astype(int).tolist()
    with ThreadPoolExecutor(n_threads()) as pool:
        return list(pool.map(lambda span: work(*span, *args), pairwise(edges)))


def one_blas_thread() -> AbstractContextManager[Any]:
    """For kernels that call BLAS from `in_threads`, whose threads already fill the cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    """The thread pools of the loaded libraries. Finding them is slow, so it is done once."""
    import scipy.linalg  # noqa: F401 (Numba calls SciPy's BLAS, which must be loaded to be found)

    return ThreadpoolController()
