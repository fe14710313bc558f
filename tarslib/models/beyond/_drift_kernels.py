"""The kernel for learned_drift.py."""

import numpy as np

from tarslib.core.kernels import vector_kernel


@vector_kernel
def add_log_likelihoods(
    start: int,
    stop: int,
    starts: np.ndarray,
    item: np.ndarray,
    month: np.ndarray,
    theta: np.ndarray,
    mean: np.ndarray,
    rates: np.ndarray,
    noises: np.ndarray,
    strays: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, users by rates by noises by strays, from rows in order of user and time."""
    n_topics, shape = len(mean), (len(rates), len(noises))
    change, ratio = np.empty(n_topics, np.float32), np.empty(n_topics, np.float32)
    taste, doubt = np.empty((*shape, n_topics), np.float32), np.empty(shape)  # taste less the mean
    product = np.ones((*shape, len(strays)))
    for user in range(start, stop):
        taste[:], doubt[:] = 0.0, 1.0
        first, end, n_visits = starts[user], starts[user + 1], 0
        while first < end:
            ratio[:], last = 0.0, first
            while last < end and month[last] == month[first]:
                for topic in range(n_topics):
                    ratio[topic] += theta[item[last], topic]
                last += 1
            for topic in range(n_topics):
                change[topic] = ratio[topic] / (last - first) - mean[topic]
                ratio[topic] /= (last - first) * mean[topic]
            gap = month[first] - month[first - 1] if n_visits else 0.0
            n_visits += 1
            for rate in range(len(rates)):
                kept = np.exp(-min(rates[rate] * gap, 30.0))
                for noise in range(len(noises)):
                    before = 1 - kept**2 * (1 - doubt[rate, noise])
                    gain = before / (before + noises[noise])
                    doubt[rate, noise] = (1 - gain) * before
                    old, new, match = np.float32(kept * (1 - gain)), np.float32(gain), np.float32(0)
                    own = taste[rate, noise]
                    for topic in range(n_topics):
                        match += own[topic] * ratio[topic]
                        own[topic] = old * own[topic] + new * change[topic]
                    for stray in range(len(strays)):
                        product[rate, noise, stray] *= 1 + (1 - strays[stray]) * kept * match
                        if n_visits % 16 == 0 or last == end:  # one logarithm serves many visits
                            out[user, rate, noise, stray] += np.log(product[rate, noise, stray])
                            product[rate, noise, stray] = 1.0
            first = last
