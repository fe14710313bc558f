"""Timing side by side."""

import statistics
import time
from typing import NamedTuple


class Race(NamedTuple):
    """One row of the table: the same work by tarslib and by a peer, in seconds."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float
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
