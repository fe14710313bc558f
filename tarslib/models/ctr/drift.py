"""How fast each user's interests move, and what that makes of an old row's weight."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from tarslib.core.ids import locate
from tarslib.models.history import History

TOPIC_THRESHOLD = 0.01


def confidence_weights(drift: ArrayLike, age: ArrayLike) -> np.ndarray:
    """Equation 7 of the T-CTR paper, 2 / (1 + exp(drift x age)), in a form that cannot overflow.

    >>> confidence_weights(0.5, [0, 2, 1e6]).round(3).tolist()
    [1.0, 0.538, 0.0]
    """
    with np.errstate(over="ignore"):
        return 2 * expit(-np.multiply(drift, age))


def drift_scores(history: History, theta: np.ndarray) -> np.ndarray:
    """Algorithm 1, by user code. Pairs with an empty topic set are skipped; with no pair left, it is 1."""
    theta = theta[: history.n_seen]
    has_text = (
        np.ptp(theta, axis=1, keepdims=True) > 0
    )  # an item without text has the same share of every topic
    topic_sets = np.packbits((theta >= TOPIC_THRESHOLD) & has_text, axis=1)
    sizes = np.bitwise_count(topic_sets).sum(axis=1)
    order = np.argsort(history.user, kind="stable")  # keeps each user's rows in order of time
    user, item = history.user[order], history.item[order]
    is_pair = (user[:-1] == user[1:]) & (sizes[item[:-1]] > 0) & (sizes[item[1:]] > 0)
    user, earlier, later = user[1:][is_pair], item[:-1][is_pair], item[1:][is_pair]
    common = np.bitwise_count(topic_sets[earlier] & topic_sets[later]).sum(axis=1)
    jaccard = common / (sizes[earlier] + sizes[later] - common)
    n_pairs = np.bincount(user, minlength=history.n_users)
    return 1 - np.bincount(user, jaccard, history.n_users) / np.maximum(n_pairs, 1)


def given_drift(drift: pd.Series, users: pd.Index) -> np.ndarray:
    """The rates that a Series holds for these users, checked."""
    if drift.index.has_duplicates:
        raise ValueError(f"drift names the user {drift.index[drift.index.duplicated()].tolist()[0]!r} twice.")
    positions = locate(users, drift.index, "user")
    if lacking := users[positions < 0].tolist():
        raise ValueError(f"drift has no value for {len(lacking):,} training users, such as {lacking[0]!r}.")
    given = drift.iloc[positions]
    rates = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if wrong := list(given[~(np.isfinite(rates) & (rates >= 0))].items()):
        user, value = wrong[0]
        raise ValueError(f"drift must be a finite number, at least 0; got {value!r} for the user {user!r}.")
    return rates
