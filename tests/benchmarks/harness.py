"""Timing side by side."""

import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple


class Race(NamedTuple):
    """One row of the table: the same work by tarslib and by a peer, in seconds."""

    work: str
    peer: str
    ours: float
    theirs: float
    accuracy: str


def median_seconds(*jobs, repeats=3, warm_up=True):
    """Each job's median time and its last result. The jobs take turns, so that noise hits all alike."""
    results = [job() if warm_up else None for job in jobs]
    seconds = [[] for _ in jobs]
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            results[index] = job()
            seconds[index].append(time.perf_counter() - start)
    return [(statistics.median(own), result) for own, result in zip(seconds, results, strict=True)]


def apart(function, *arguments):
    """In a process of its own, so that the peak is this job's alone."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gb():
    """The most memory that this process has held. Linux counts it in kilobytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
