"""The kernel for learned_drift.py."""

import numpy as np

from tarslib.core.kernels import kernel


@kernel
def add_log_likelihoods(
    start: int,
    stop: int,
    spans: np.ndarray,
    item: np.ndarray,
    month: np.ndarray,
    theta: np.ndarray,
    mean: np.ndarray,
    filters: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, users by filters. `filters` has three rows: the rates, lasting shares and noises.

    `spans` has each user's first row and the one past their last. The rows are in order of time.
    """
    n_topics, n = len(mean), filters.shape[1]
    visit, fades, gains = np.empty(n_topics), np.empty(n), np.empty((2, n))
    tastes = np.empty((n_topics, 2, n))  # the lasting and the passing part
    doubts = np.empty((3, n))  # the variances of those two, and their covariance
    for user in range(start, stop):
        tastes[:] = 0.0
        for f in range(n):
            doubts[0, f], doubts[1, f], doubts[2, f] = filters[1, f], 1 - filters[1, f], 0.0
        first, end = spans[user, 0], spans[user, 1]
        while first < end:
            visit[:], last = 0.0, first
            while last < end and month[last] == month[first]:
                for topic in range(n_topics):
                    visit[topic] += theta[item[last], topic]
                last += 1
            gap = month[first] - month[first - 1] if first > spans[user, 0] else 0.0
            for f in range(n):
                fades[f], passing_share = np.exp(-min(filters[0, f] * gap, 30.0)), 1 - filters[1, f]
                passing_doubt = passing_share - fades[f] ** 2 * (passing_share - doubts[1, f])
                shared = fades[f] * doubts[2, f]
                of_lasting, of_passing = doubts[0, f] + shared, passing_doubt + shared
                total = of_lasting + of_passing + filters[2, f]
                gains[0, f], gains[1, f] = of_lasting / total, of_passing / total
                doubts[0, f] -= gains[0, f] * of_lasting
                doubts[1, f] = passing_doubt - gains[1, f] * of_passing
                doubts[2, f] = shared - gains[0, f] * of_passing
            for topic in range(n_topics):
                lasting, passing, share = tastes[topic, 0], tastes[topic, 1], visit[topic] / (last - first)
                for f in range(n if share > 0 else 0):
                    lift = 1 + (lasting[f] + fades[f] * passing[f]) / mean[topic]
                    out[user, f] += share * np.log(max(lift, 1e-3))
                for f in range(n):
                    surprise = share - mean[topic] - lasting[f] - fades[f] * passing[f]
                    lasting[f] += gains[0, f] * surprise
                    passing[f] = fades[f] * passing[f] + gains[1, f] * surprise
            first = last
