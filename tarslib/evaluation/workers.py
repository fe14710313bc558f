"""Spreading work over processes and machines, through joblib."""

from collections.abc import Callable
from typing import Any

import joblib

from tarslib.core.checks import check_number
from tarslib.core.progress import progress


def use_workers(n_jobs: int | None = None, scheduler: str | None = None) -> None:
    """Choose where `evaluate` and `tune` run, for the rest of this process.

    n_jobs: how many local processes; -1 is one for each core, and None or 1 is this process alone.
    scheduler: the address of a Dask scheduler, all of whose workers are then used instead.

    >>> use_workers(1)
    """
    _check_n_jobs(n_jobs)
    if not scheduler:
        joblib.parallel_config(backend="loky", n_jobs=n_jobs or 1)
        return
    try:
        from distributed import Client
    except ImportError as missing:
        raise ValueError("A scheduler needs Dask: install tarslib with its 'dask' extra.") from missing
    joblib.parallel_config(backend="dask", n_jobs=-1, client=Client(scheduler, set_as_default=False))


def is_parallel(n_jobs: int | None) -> bool:
    """Whether `spread` would use more than one worker."""
    _check_n_jobs(n_jobs)
    return joblib.effective_n_jobs(n_jobs) > 1


def spread(work: Callable[..., Any], tasks: list[tuple], n_jobs: int | None, description: str) -> list[Any]:
    """`work(*task)` for each task, in order."""
    _check_n_jobs(n_jobs)
    if len(tasks) == 1:
        return [work(*tasks[0])]
    # Without max_nbytes, workers would get read-only arrays, for which kernels compile again.
    parallel = joblib.Parallel(n_jobs, return_as="generator", batch_size=1, max_nbytes=None)
    return list(progress(parallel(joblib.delayed(work)(*task) for task in tasks), description, len(tasks)))


def _check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None:
        check_number("n_jobs", n_jobs, whole=True)
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of processes, or -1 for one a core; got 0.")
