"""Spreading work over processes and machines, through joblib."""

from collections.abc import Callable
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from tarslib.core import source
from tarslib.core.checks import check_number
from tarslib.core.progress import progress

# What `use_workers` chose, as arguments for `joblib.parallel_config`. It applies to tarslib's work only.
_chosen: dict[str, Any] = {}


def use_workers(n_jobs: int | None = None, scheduler: str | None = None) -> None:
    """Choose where `evaluate` and `tune` run, in all threads of this process, until the next call.

    n_jobs: how many local processes; -1 is one for each core, and None or 1 is this process alone.
    scheduler: the address of a Dask scheduler, all of whose workers are then used instead.

    Inside `with joblib.parallel_config(n_jobs=...)`, that choice is followed instead.

    >>> use_workers(2)  # from here on, evaluate and tune use two processes
    >>> use_workers(1)  # and now this process alone again
    """
    _check_n_jobs(n_jobs)
    choice: dict[str, Any] = {}
    if scheduler:
        try:
            from distributed import Client
        except ImportError as missing:
            raise ValueError("A scheduler needs Dask: install tarslib with its 'dask' extra.") from missing
        choice = {"backend": "dask", "n_jobs": -1, "client": Client(scheduler, set_as_default=False)}
    elif n_jobs not in (None, 1):
        choice = {"backend": "loky", "n_jobs": n_jobs}
    if "client" in _chosen:
        _chosen["client"].close()
    _chosen.clear()
    _chosen.update(choice)


def is_parallel(n_jobs: int | None) -> bool:
    """Whether `spread` would use more than one worker."""
    _check_n_jobs(n_jobs)
    if n_jobs == 1:
        return False
    with _configuration():
        return joblib.effective_n_jobs(n_jobs) > 1


def spread(work: Callable[..., Any], tasks: list[tuple], n_jobs: int | None, description: str) -> list[Any]:
    """`work(*task)` for each task, in order."""
    source.reload_edited_kernels()
    if not is_parallel(n_jobs) or len(tasks) == 1:
        return [work(*task) for task in progress(tasks, description)]
    digest = source.source_digest()
    with _configuration():
        backend, _ = get_active_backend()
        if getattr(backend, "uses_threads", False):
            calls = [joblib.delayed(work)(*task) for task in tasks]
        else:
            calls = [joblib.delayed(_with_same_code)(digest, work, task) for task in tasks]
        parallel = joblib.Parallel(
            n_jobs,
            return_as="generator",
            batch_size=1,
            # Otherwise workers would get read-only arrays, for which kernels compile again.
            max_nbytes=None,
            # joblib starts new processes when these arguments change, so an edit to tarslib reaches them.
            initializer=str,
            initargs=(digest,),
        )
        return list(progress(parallel(calls), description, len(tasks)))


def _configuration() -> joblib.parallel_config:
    _, configured_jobs = get_active_backend()
    return joblib.parallel_config(**_chosen) if configured_jobs is None else joblib.parallel_config()


def _with_same_code(digest: str, work: Callable[..., Any], task: tuple) -> Any:
    if digest != source.DIGEST_AT_IMPORT:
        raise RuntimeError(
            "A worker runs another version of tarslib than the files that this session uses. "
            "Give the workers the same files, and restart them."
        )
    return work(*task)


def _check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None:
        check_number("n_jobs", n_jobs, whole=True)
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of processes, or -1 for one on each core; got 0.")
