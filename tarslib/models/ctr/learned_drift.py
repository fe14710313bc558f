"""Each user's drift rate, learned from how well their older items predict their next ones."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import optimize, special

from tarslib.core.kernels import in_threads
from tarslib.core.times import DAYS_IN
from tarslib.data.dataset import Dataset
from tarslib.models.ctr._drift_kernels import add_log_likelihoods
from tarslib.models.ctr.topic_regression import CTR, TCTR
from tarslib.models.history import History
from tarslib.models.text import Topics, topic_matrix

# Rates in units of one over the log's span: from no forgetting to speak of, to forgetting within days.
_RATES = np.geomspace(0.03, 3_000, 36)
_LASTING_SHARES = np.array([0.0, 0.25, 0.5, 0.75])
_NOISES = np.array([0.25, 0.5, 1.0, 2.0, 4.0, 10.0])
_TYPICAL = np.log([5.0, 1.0])  # a population's rate and spread
_FAINT = 0.05  # a topic under this share of an item's main one is dropped: it costs time and tells little
_SAMPLE_VISITS = 4_000


def learn_drift(data: Dataset, topics: Topics | pd.DataFrame | None = None) -> pd.DataFrame:
    """The `drift_estimates_` of a `LearnedDriftCTR` fitted on all of `data`, without the factorisation.

    >>> import tarslib as tl
    >>> data = tl.synthetic_library(n_users=100, n_items=500, n_rows=8_000)
    >>> learned = learn_drift(data, tl.Topics(n_topics=12))
    >>> bool(learned["drift"].corr(data.true_drift, method="spearman") > 0.7)
    True
    """
    history = History(data, data.end)
    return _estimates(history, topic_matrix(topics, history))


class LearnedDriftCTR(TCTR):
    """`TCTR` with each user's drift rate learned, in place of the Jaccard score.

    A visit is all of a user's rows with one timestamp. It counts as one draw from their mean theta, so tied
    rows say nothing about order. A user's taste in topics is the mean of all rows, plus a lasting part,
    plus a passing part that fades as exp(-rate x months). Visits are noisy readings of that taste, and a
    Kalman filter predicts each from the earlier ones:

        log likelihood(rate) = sum over visits and topics of visit's share x log predicted share

    Log rates are normal across users. Their centre and spread, the noise and the lasting part's share of the
    variance are fitted to all users together (empirical Bayes), so few visits mean the population's rate.

    An old visit loses its worth as the taste moves on, and also as newer visits replace it. So `drift_`, the
    rate in Equation 7, is that at which the filter itself forgets, in its steady state:

        forgetting = sqrt(rate^2 + 2 rate x visits a month x (1 - lasting share) / noise)

    The parameters and fallbacks are those of `CTR`. Fitted, besides what `TCTR` has: `drift_estimates_`, by
    user. It has `drift` (the rate per month, as the posterior's geometric mean), `low` and `high` (its
    central 95%), the number of `visits` with text, the `population` rate, the `spread` of log rates, the
    `lasting` share and `forgetting`.

    >>> import tarslib as tl
    >>> data = tl.synthetic_library(n_users=50, n_items=300, n_rows=2_000)
    >>> LearnedDriftCTR(tl.Topics(n_topics=12)).fit(data, data.end).drift_estimates_.columns.tolist()
    ['drift', 'low', 'high', 'visits', 'population', 'spread', 'lasting', 'forgetting']
    """

    age_unit = "months"
    __init__ = CTR.__init__  # type: ignore[assignment]

    def _drift(self, history: History, theta: np.ndarray) -> np.ndarray:
        self.drift_estimates_ = _estimates(history, theta)
        return self.drift_estimates_["forgetting"].to_numpy()


def _estimates(history: History, theta: np.ndarray) -> pd.DataFrame:
    visits = _Visits(history, theta[: history.n_seen])
    span = (np.ptp(history.age) or history.age[0]) / DAYS_IN["month"]
    rates, users = _RATES / span, np.arange(history.n_users)

    # The two settings that all users share are chosen on a sample, to bound the cost.
    sample = users[:: max(1, visits.counts.sum() // _SAMPLE_VISITS)]
    evidence = visits.log_likelihoods(sample, rates, _LASTING_SHARES, _NOISES)
    point = _TYPICAL
    for _ in range(2):
        settings = list(np.ndindex(evidence.shape[2:]))
        lasting, noise = min(settings, key=lambda at: _cost(point, evidence[:, :, *at]))
        point = _population(evidence[:, :, lasting, noise])
    chosen = _LASTING_SHARES[[lasting]], _NOISES[[noise]]
    evidence = visits.log_likelihoods(users, rates, *chosen)[:, :, 0, 0]
    point = _population(evidence)

    posterior, log_rates = special.softmax(evidence + _log_prior(point), axis=1), np.log(rates)
    drift = np.exp((posterior * log_rates).sum(axis=1))
    pace = visits.counts / (visits.months_present + span / 20)
    estimates = {
        "drift": drift,
        "low": np.exp(_quantile(posterior, log_rates, 0.025)),
        "high": np.exp(_quantile(posterior, log_rates, 0.975)),
        "visits": visits.counts,
        "population": np.exp(point[0]) / span,
        "spread": np.exp(point[1]),
        "lasting": _LASTING_SHARES[lasting],
        "forgetting": np.sqrt(drift**2 + 2 * drift * pace * (1 - _LASTING_SHARES[lasting]) / _NOISES[noise]),
    }
    return pd.DataFrame(estimates, index=history.users)


class _Visits:
    """The rows that have text, by user and then by time."""

    def __init__(self, history: History, theta: np.ndarray) -> None:
        peak = theta.max(axis=1, keepdims=True)
        rows = np.flatnonzero((theta < peak).any(axis=1)[history.item])  # a flat theta stands for no text
        theta = np.where(theta >= _FAINT * peak, theta, 0)
        rows = rows[np.argsort(history.user[rows], kind="stable")]
        user, self.item, self.month = (
            history.user[rows],
            history.item[rows],
            -history.age[rows] / DAYS_IN["month"],
        )
        self.starts = np.searchsorted(user, np.arange(history.n_users + 1))
        opens_visit = (np.diff(user, prepend=-1) != 0) | (np.diff(self.month, prepend=np.inf) != 0)
        self.counts = np.bincount(user[opens_visit], minlength=history.n_users)
        self.months_present = np.zeros(history.n_users)
        np.maximum.at(self.months_present, user, self.month.max(initial=-np.inf) - self.month)
        self.theta = np.ascontiguousarray(theta / np.maximum(theta.sum(axis=1, keepdims=True), 1e-30))
        shares = np.bincount(self.item, minlength=len(theta)) / max(len(rows), 1)
        self.mean = np.maximum(np.einsum("i,ik->k", shares, self.theta), 1e-12)

    def log_likelihoods(
        self, users: np.ndarray, rates: np.ndarray, lasting: np.ndarray, noises: np.ndarray
    ) -> np.ndarray:
        """An array with an axis for each argument."""
        filters = np.array(list(product(rates, lasting, noises))).T.copy()
        out = np.zeros((len(users), filters.shape[1]))
        rows = (np.column_stack([self.starts[users], self.starts[users + 1]]), self.item, self.month)
        in_threads(add_log_likelihoods, len(users), *rows, self.theta, self.mean, filters, out)
        return out.reshape(len(users), len(rates), len(lasting), len(noises))


def _population(evidence: np.ndarray) -> np.ndarray:
    """The centre and the log spread of the log rates that best explain `evidence`, users by rates."""
    grid = np.log(_RATES)
    narrowest = (grid[1] - grid[0]) / 2  # the grid could not tell less from none
    bounds = [(grid[0], grid[-1]), np.log([narrowest, 4])]
    return optimize.minimize(_cost, _TYPICAL, args=(evidence,), bounds=bounds).x


def _cost(point: np.ndarray, evidence: np.ndarray) -> float:
    # The weak pull towards typical values decides only where the log has next to no evidence.
    return ((point - _TYPICAL) ** 2).sum() / 8 - special.logsumexp(evidence + _log_prior(point), axis=1).sum()


def _log_prior(point: np.ndarray) -> np.ndarray:
    return special.log_softmax(-0.5 * ((np.log(_RATES) - point[0]) / np.exp(point[1])) ** 2)


def _quantile(posterior: np.ndarray, grid: np.ndarray, share: float) -> np.ndarray:
    """Each grid point's mass is spread evenly over its cell."""
    below = np.cumsum(posterior, axis=1) - posterior
    cells = np.clip((share - below) / np.maximum(posterior, 1e-300), 0, 1).sum(axis=1)
    return grid[0] + (cells - 0.5) * (grid[1] - grid[0])
