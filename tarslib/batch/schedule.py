"""How a run shares the machine: how many notebooks run at once, which goes next, and their threads."""

import os
from pathlib import Path

import joblib
import psutil

from tarslib.batch.plan import DATA_PARAMETERS, Job

_BYTES_PER_NOTEBOOK = 2 * 10**9  # on its default data, with room to spare
_MOST_AT_ONCE = 4  # with more, notebooks mostly repeat work that they would have found in the cache
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def default_n_at_once(jobs: list[Job]) -> int:
    """As many notebooks as the cores and the memory allow, if their needs are known. Otherwise one."""
    if not all(_has_known_needs(job) for job in jobs):
        return 1
    n_in_memory = _available_memory() // _BYTES_PER_NOTEBOOK
    return max(1, min(len(jobs), joblib.cpu_count(), n_in_memory, _MOST_AT_ONCE))


def _has_known_needs(job: Job) -> bool:
    # A user's notebook may read what the one before it wrote, and other data may fill the memory.
    if not job.notebook.is_bundled:
        return False
    costly = (*DATA_PARAMETERS, "n_jobs", "scheduler")
    return all(job.parameters.get(name) == job.defaults.get(name) for name in costly)


def _available_memory() -> int:
    """In bytes. psutil sees the whole machine, even from inside a container with a lower limit."""
    available = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        try:
            available = min(available, int(path.read_bytes()))
        except OSError, ValueError:
            continue  # no such limit
    return available


def next_job(waiting: list[Job], running: list[Job]) -> Job:
    """The first waiting job whose data no running job uses, or else the first.

    Notebooks on the same data share fits through the disk cache, but only once those fits are finished.
    """
    data_in_use = {source for job in running for source in _data_sources(job)}
    for job in waiting:
        if data_in_use.isdisjoint(_data_sources(job)):
            return job
    return waiting[0]


def _data_sources(job: Job) -> set[str]:
    return {str(value) for name, value in job.parameters.items() if name in DATA_PARAMETERS}


def thread_limits(n_at_once: int) -> dict[str, str]:
    """Environment variables that give each kernel its share of the cores. The user's own settings stay."""
    if n_at_once == 1:
        return {}
    share = max(1, joblib.cpu_count() // n_at_once)
    if os.environ.get("OMP_NUM_THREADS"):
        names: tuple[str, ...] = ("NUMBA_NUM_THREADS",)  # the other libraries follow OMP_NUM_THREADS
    else:
        names = _THREAD_VARIABLES
    return {name: str(share) for name in names if name not in os.environ}
