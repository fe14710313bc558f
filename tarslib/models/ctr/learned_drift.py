"""Each user's drift rate, learned from how well their older items predict their next ones."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from tarslib.core.kernels import in_threads
from tarslib.core.times import DAYS_IN
from tarslib.data.dataset import Dataset
from tarslib.models.ctr._drift_kernels import add_log_likelihoods
from tarslib.models.ctr.topic_regression import CTR, TCTR
from tarslib.models.history import History
from tarslib.models.text import Topics, topic_matrix

# The candidate rates, in units of one over the log's span: from almost no forgetting, to forgetting in days.
_RATES = np.geomspace(0.03, 3_000, 36)
_LASTING_SHARES = np.array([0.0, 0.25, 0.5, 0.75])
_NOISES = np.array([0.25, 0.5, 1.0, 2.0, 4.0, 10.0])
# A population is two numbers: the log of its central rate, and the log of the spread of its log rates.
_TYPICAL_POPULATION = np.log([5.0, 1.0])
_MAX_SPREAD = 4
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
    return _estimate_drift(history, topic_matrix(topics, history))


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
    __init__ = CTR.__init__  # type: ignore[assignment]  # so that drift and age_unit are no parameters

    def _fit_drift(self, history: History) -> np.ndarray:
        self.drift_estimates_ = _estimate_drift(history, self._theta)
        return self.drift_estimates_["forgetting"].to_numpy()


class Visits:
    """The training rows that have text, by user and then by time.

    counts: each user's number of visits. months_present: the time from their first to the end of the log.
    """

    def __init__(self, history: History, theta: np.ndarray) -> None:
        main_share = theta.max(axis=1, keepdims=True)
        has_text = (theta < main_share).any(axis=1)  # a flat theta stands for no text
        rows = np.flatnonzero(has_text[history.item])
        rows = rows[np.argsort(history.user[rows], kind="stable")]
        user = history.user[rows]
        self._item = history.item[rows]
        self._month = -history.age[rows] / DAYS_IN["month"]
        self._starts = np.searchsorted(user, np.arange(history.n_users + 1))

        is_new_user = np.diff(user, prepend=-1) != 0
        is_new_time = np.diff(self._month, prepend=np.inf) != 0
        self.counts = np.bincount(user[is_new_user | is_new_time], minlength=history.n_users)
        last_month = self._month.max(initial=-np.inf)
        self.months_present = np.zeros(history.n_users)
        self.months_present[user[is_new_user]] = last_month - self._month[is_new_user]

        theta = np.where(theta >= _FAINT * main_share, theta, 0)
        totals = np.maximum(theta.sum(axis=1, keepdims=True), 1e-30)
        self._theta = np.ascontiguousarray(theta / totals)
        item_shares = np.bincount(self._item, minlength=len(theta)) / max(len(rows), 1)
        self._mean_theta = np.maximum(np.einsum("i,ik->k", item_shares, self._theta), 1e-12)

    def log_likelihoods(
        self, users: np.ndarray, rates: ArrayLike, lasting_shares: ArrayLike, noises: ArrayLike
    ) -> np.ndarray:
        """How well each filter predicts each user's visits: an array with an axis for each argument."""
        grids = np.meshgrid(rates, lasting_shares, noises, indexing="ij")
        filters = [grid.ravel() for grid in grids]
        rows = (self._starts[users], self._starts[users + 1], self._item, self._month)
        out = np.zeros((len(users), grids[0].size))
        in_threads(add_log_likelihoods, len(users), *rows, self._theta, self._mean_theta, *filters, out)
        return out.reshape(len(users), *grids[0].shape)


def _estimate_drift(history: History, theta: np.ndarray) -> pd.DataFrame:
    visits = Visits(history, theta[: history.n_seen])
    span_days = np.ptp(history.age)
    if span_days == 0:
        span_days = history.age[0]
    span_months = span_days / DAYS_IN["month"]
    rates = _RATES / span_months

    lasting_share, noise = _choose_shared_settings(visits, rates)
    users = np.arange(history.n_users)
    evidence = visits.log_likelihoods(users, rates, [lasting_share], [noise])[:, :, 0, 0]
    population = _fit_population(evidence)
    central_rate, spread = np.exp(population)

    posterior = special.softmax(evidence + _log_prior(population), axis=1)
    log_rates = np.log(rates)
    drift = np.exp((posterior * log_rates).sum(axis=1))
    # The added time keeps the pace finite for a user who has just arrived.
    visits_a_month = visits.counts / (visits.months_present + span_months / 20)
    estimates = {
        "drift": drift,
        "low": np.exp(_quantile(posterior, log_rates, 0.025)),
        "high": np.exp(_quantile(posterior, log_rates, 0.975)),
        "visits": visits.counts,
        "population": central_rate / span_months,
        "spread": spread,
        "lasting": lasting_share,
        "forgetting": np.sqrt(drift**2 + 2 * drift * visits_a_month * (1 - lasting_share) / noise),
    }
    return pd.DataFrame(estimates, index=history.users)


def _choose_shared_settings(visits: Visits, rates: np.ndarray) -> tuple[float, float]:
    """The lasting share and the noise of all users. They are chosen on a sample, to bound the cost."""
    stride = max(1, int(visits.counts.sum()) // _SAMPLE_VISITS)
    sample = np.arange(0, len(visits.counts), stride)
    evidence = visits.log_likelihoods(sample, rates, _LASTING_SHARES, _NOISES)
    evidence_for = {
        (lasting_share, noise): evidence[:, :, i, j]
        for i, lasting_share in enumerate(_LASTING_SHARES)
        for j, noise in enumerate(_NOISES)
    }

    def best_for(population: np.ndarray) -> tuple[float, float]:
        return min(evidence_for, key=lambda settings: _cost(population, evidence_for[settings]))

    first_choice = best_for(_TYPICAL_POPULATION)
    return best_for(_fit_population(evidence_for[first_choice]))


def _fit_population(evidence: np.ndarray) -> np.ndarray:
    """The population that best explains `evidence`, which has log likelihoods as users by rates."""
    grid = np.log(_RATES)
    min_spread = (grid[1] - grid[0]) / 2  # the grid cannot tell a smaller spread from none
    bounds = [(grid[0], grid[-1]), np.log([min_spread, _MAX_SPREAD])]
    return optimize.minimize(_cost, _TYPICAL_POPULATION, args=(evidence,), bounds=bounds).x


def _cost(population: np.ndarray, evidence: np.ndarray) -> float:
    log_likelihood = special.logsumexp(evidence + _log_prior(population), axis=1).sum()
    # This weak pull decides only where the log has almost no evidence.
    pull_to_typical = ((population - _TYPICAL_POPULATION) ** 2).sum() / 8
    return pull_to_typical - log_likelihood


def _log_prior(population: np.ndarray) -> np.ndarray:
    """The log of the share of a population that has each of the candidate rates."""
    centre, log_spread = population
    distances = (np.log(_RATES) - centre) / np.exp(log_spread)
    return special.log_softmax(-0.5 * distances**2)


def _quantile(posterior: np.ndarray, grid: np.ndarray, share: float) -> np.ndarray:
    """Each row's quantile, where the mass of a grid point is spread evenly over its cell."""
    mass_before = np.cumsum(posterior, axis=1) - posterior
    part_of_cell = (share - mass_before) / np.maximum(posterior, 1e-300)
    cells = part_of_cell.clip(0, 1).sum(axis=1)
    return grid[0] + (cells - 0.5) * (grid[1] - grid[0])
