"""Each user's drift rate, learned from how well their older items predict their next ones."""

import math

import numpy as np
import pandas as pd
from scipy import optimize, special

from tarslib.core.checks import check_memory
from tarslib.core.kernels import in_threads
from tarslib.core.times import DAYS_IN
from tarslib.data.dataset import Dataset
from tarslib.models.beyond._drift_kernels import add_log_likelihoods
from tarslib.models.ctr.topic_regression import TCTR
from tarslib.models.history import History
from tarslib.models.text import Topics, topic_matrix

# Rates in units of one over the log's span: from no forgetting to speak of, to forgetting within days.
_RATES = np.geomspace(0.03, 3_000, 36)
_NOISES = np.array([0.1, 0.3, 1.0, 3.0, 10.0])
_STRAYS = np.array([0.01, 0.1, 0.3, 0.6])
_TYPICAL_RATE, _TYPICAL_SPREAD = 5.0, 1.0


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

    A visit is all of a user's rows with one timestamp, and its topics are their mean theta, so tied rows
    say nothing about order. A user's taste, a mix of topics, fades towards the mean theta at their own rate,
    and each visit is a noisy reading of it (a Kalman filter). Over a gap in months, and then at the visit:

        kept = exp(-rate x gap)
        taste = mean + kept (taste - mean),  doubt = 1 - kept^2 (1 - doubt)
        likelihood = stray + (1 - stray) sum over topics of visit x taste / mean
        gain = doubt / (doubt + noise),  taste += gain (visit - taste),  doubt *= 1 - gain

    Log rates are normal across users. Their centre and spread, the noise and the stray share are fitted to
    all users together (empirical Bayes), so a user with few visits stays near the population's rate.

    The parameters and fallbacks are those of `CTR`. Fitted, besides what `TCTR` has: `drift_estimates_`,
    by user and per month, with `drift` (the posterior's geometric mean), `low` and `high` (its central
    95%), the number of `visits` with text, and the `population` rate and `spread` (of log rates).

    >>> import tarslib as tl
    >>> data = tl.synthetic_library(n_users=50, n_items=300, n_rows=2_000)
    >>> LearnedDriftCTR(tl.Topics(n_topics=12)).fit(data, data.end).drift_estimates_.columns.tolist()
    ['drift', 'low', 'high', 'visits', 'population', 'spread']
    """

    age_unit = "months"

    def __init__(
        self,
        topics: Topics | pd.DataFrame | None = None,
        user_penalty: float = 0.01,
        item_penalty: float = 10.0,
        b: float = 0.01,
        n_iter: int = 30,
        tol: float = 1e-3,
        seed: int = 0,
    ) -> None:
        super(TCTR, self).__init__(topics, user_penalty, item_penalty, b, n_iter, tol, seed)

    def _drift(self, history: History, theta: np.ndarray) -> np.ndarray:
        self.drift_estimates_ = _estimates(history, theta)
        return self.drift_estimates_["drift"].to_numpy()


def _estimates(history: History, theta: np.ndarray) -> pd.DataFrame:
    theta = theta[: history.n_seen]
    rows = np.flatnonzero(np.ptp(theta, axis=1)[history.item] > 0)  # a flat theta stands for no text
    rows = rows[np.argsort(history.user[rows], kind="stable")]
    user, month = history.user[rows], -history.age[rows] / DAYS_IN["month"]
    span = (np.ptp(history.age) or history.age[0]) / DAYS_IN["month"]
    log_rates = np.log(_RATES / span)

    evidence = _log_likelihoods(user, history.item[rows], month, theta, np.exp(log_rates), history.n_users)
    centre, spread, posterior = _population(evidence)
    opens_visit = (np.diff(user, prepend=-1) != 0) | (np.diff(month, prepend=np.inf) != 0)
    estimates = {
        "drift": np.exp((posterior * log_rates).sum(axis=1)),
        "low": np.exp(_quantile(posterior, log_rates, 0.025)),
        "high": np.exp(_quantile(posterior, log_rates, 0.975)),
        "visits": np.bincount(user[opens_visit], minlength=history.n_users),
        "population": np.exp(centre) / span,
        "spread": spread,
    }
    return pd.DataFrame(estimates, index=history.users)


def _log_likelihoods(
    user: np.ndarray, item: np.ndarray, month: np.ndarray, theta: np.ndarray, rates: np.ndarray, n_users: int
) -> np.ndarray:
    """Users by rates by settings of the noise and the stray share."""
    theta = theta / np.maximum(theta.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    mean = np.einsum("i,ik->k", np.bincount(item, minlength=len(theta)) / max(len(item), 1), theta)
    mean = np.maximum(mean, 1e-12)
    shape = (n_users, len(rates), len(_NOISES), len(_STRAYS))
    check_memory(10 * math.prod(shape), f"Learning the drift of {n_users:,} users", "Use TCTR instead.")
    out = np.zeros(shape)
    rows = (np.searchsorted(user, np.arange(n_users + 1)), item, month, np.ascontiguousarray(theta))
    in_threads(add_log_likelihoods, n_users, *rows, mean, rates, _NOISES, _STRAYS, out)
    return out.reshape(n_users, len(rates), -1)


def _population(evidence: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The centre and spread of the log rates, and each user's posterior over the grid of rates."""
    grid, typical = np.log(_RATES), np.log([_TYPICAL_RATE, _TYPICAL_SPREAD])

    def joint(point: np.ndarray, setting: int) -> np.ndarray:
        return evidence[:, :, setting] + special.log_softmax(
            -0.5 * ((grid - point[0]) / np.exp(point[1])) ** 2
        )

    def cost(point: np.ndarray, setting: int) -> float:
        # The weak pull towards typical values decides only where the log has next to no evidence.
        return ((point - typical) ** 2).sum() / 8 - special.logsumexp(joint(point, setting), axis=1).sum()

    # A spread under the grid's step could not be told from none.
    point, bounds = typical, [(grid[0], grid[-1]), (np.log((grid[1] - grid[0]) / 2), np.log(4))]
    for _ in range(2):
        setting = int(np.argmin([cost(point, setting) for setting in range(evidence.shape[2])]))
        point = optimize.minimize(cost, point, args=(setting,), bounds=bounds).x
    return point[0], np.exp(point[1]), special.softmax(joint(point, setting), axis=1)


def _quantile(posterior: np.ndarray, grid: np.ndarray, share: float) -> np.ndarray:
    """Each grid point's mass is spread evenly over its cell."""
    below = np.cumsum(posterior, axis=1) - posterior
    cells = np.clip((share - below) / np.maximum(posterior, 1e-300), 0, 1).sum(axis=1)
    return grid[0] + (cells - 0.5) * (grid[1] - grid[0])
