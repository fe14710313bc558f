"""The Kalman filter of `learned_drift.py`, run with many settings at once."""

import numpy as np

from tarslib.core.kernels import kernel

_MAX_FADING = 30.0  # exp(-30) is as good as zero, and keeps the arithmetic clear of slow tiny numbers
_MIN_LIFT = 1e-3  # the filter is linear, so it can predict a share of zero or less


@kernel
def add_log_likelihoods(
    start: int,
    stop: int,
    first_rows: np.ndarray,
    end_rows: np.ndarray,
    item: np.ndarray,
    month: np.ndarray,
    theta: np.ndarray,
    mean_theta: np.ndarray,
    rates: np.ndarray,
    lasting_shares: np.ndarray,
    noises: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, users by filters. Filter f has `rates[f]`, `lasting_shares[f]` and `noises[f]`.

    A user's rows of `item` and `month` go from `first_rows[user]` up to `end_rows[user]`, in order of time.
    The likelihood is relative to that of predicting `mean_theta` at every visit.
    """
    n_topics = len(mean_theta)
    n_filters = len(rates)
    visit = np.empty(n_topics)
    # What each filter believes about the two parts of the taste, and how unsure it is.
    lasting_taste = np.empty((n_topics, n_filters))
    passing_taste = np.empty((n_topics, n_filters))
    lasting_variance = np.empty(n_filters)
    passing_variance = np.empty(n_filters)
    covariance = np.empty(n_filters)
    # How much of the passing part is left since the last visit, and how far this visit moves each part.
    fade = np.empty(n_filters)
    lasting_gain = np.empty(n_filters)
    passing_gain = np.empty(n_filters)

    for user in range(start, stop):
        lasting_taste[:] = 0.0
        passing_taste[:] = 0.0
        for f in range(n_filters):
            lasting_variance[f] = lasting_shares[f]
            passing_variance[f] = 1 - lasting_shares[f]
            covariance[f] = 0.0

        first = first_rows[user]
        while first < end_rows[user]:
            visit[:] = 0.0
            end = first
            while end < end_rows[user] and month[end] == month[first]:
                for topic in range(n_topics):
                    visit[topic] += theta[item[end], topic]
                end += 1
            gap = month[first] - month[first - 1] if first > first_rows[user] else 0.0

            for f in range(n_filters):
                fade[f] = np.exp(-min(rates[f] * gap, _MAX_FADING))
                passing_share = 1 - lasting_shares[f]
                faded_variance = passing_share - fade[f] ** 2 * (passing_share - passing_variance[f])
                faded_covariance = fade[f] * covariance[f]
                lasting_with_visit = lasting_variance[f] + faded_covariance
                passing_with_visit = faded_variance + faded_covariance
                visit_variance = lasting_with_visit + passing_with_visit + noises[f]
                lasting_gain[f] = lasting_with_visit / visit_variance
                passing_gain[f] = passing_with_visit / visit_variance
                lasting_variance[f] -= lasting_gain[f] * lasting_with_visit
                passing_variance[f] = faded_variance - passing_gain[f] * passing_with_visit
                covariance[f] = faded_covariance - lasting_gain[f] * passing_with_visit

            for topic in range(n_topics):
                lasting = lasting_taste[topic]
                passing = passing_taste[topic]
                share = visit[topic] / (end - first)
                if share > 0:
                    for f in range(n_filters):
                        lift = 1 + (lasting[f] + fade[f] * passing[f]) / mean_theta[topic]
                        out[user, f] += share * np.log(max(lift, _MIN_LIFT))
                for f in range(n_filters):
                    surprise = share - mean_theta[topic] - lasting[f] - fade[f] * passing[f]
                    lasting[f] += lasting_gain[f] * surprise
                    passing[f] = fade[f] * passing[f] + passing_gain[f] * surprise
            first = end
