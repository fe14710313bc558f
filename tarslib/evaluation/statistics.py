"""Intervals and tests. The unit is the user, however many folds and rows they have."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number
from tarslib.core.ids import encode
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.outcome import Outcome
from tarslib.evaluation.prepared import PreparedFold

_N_RESAMPLES = 2000
_DRAWS_PER_BATCH = 2**20
# Up to here SciPy would enumerate signs whenever values tie, which is slow; the plain table is no less safe.
_FEW_USERS = 13
_DECIMALS = 12  # differences that rounding alone makes are ties


class Panel:
    """One metric for every user, fold and model, on the `kept` of each fold's rows.

    values: users by folds by models. weights: users by folds, 0 where the user has no value.
    """

    def __init__(
        self,
        metric: Metric,
        folds: list[PreparedFold],
        outcomes: Mapping[str, list[Outcome]],
        kept: Sequence[np.ndarray | slice] | None = None,
    ) -> None:
        self.metric = metric
        self.models = [name for name, own in outcomes.items() if metric.applies_to(own[0])]
        users = encode(pd.concat([fold.users.to_series() for fold in folds]))[1]
        weights, values = (
            np.zeros((len(users), len(folds))),
            np.zeros((len(users), len(folds), len(self.models))),
        )
        for index, fold in enumerate(folds):
            at, rows = users.get_indexer(fold.users), slice(None) if kept is None else kept[index]
            weights[at, index] = metric.weights(fold, rows)
            for column, name in enumerate(self.models):
                values[at, index, column] = metric.of_users(fold, outcomes[name][index], rows)
        judged = weights.any(axis=1)
        self.users, self.weights, self.values = users[judged], weights[judged], values[judged]

    def intervals(self, alpha: float, seed: int, baseline: str | None = None) -> pd.DataFrame:
        """Each model's mean over folds, less the baseline's, with a bootstrap interval."""
        terms = (self.values**self.metric.power * self.weights[..., None]).reshape(len(self.users), -1)

        def means(counts: np.ndarray) -> np.ndarray:
            totals = (counts @ self.weights)[..., None]
            sums = (counts @ terms).reshape(len(counts), -1, len(self.models))
            of_folds = (sums / np.maximum(totals, 1)) ** (1 / self.metric.power)
            mean = of_folds.sum(axis=1) / (totals > 0).sum(axis=1)
            return mean if baseline is None else mean - mean[:, [self.models.index(baseline)]]

        low, high = _bootstrap(means, len(self.users), alpha, seed)
        mean = means(np.ones((1, len(self.users))))[0]
        return pd.DataFrame(
            {"model": self.models, "metric": self.metric.name, "mean": mean, "low": low, "high": high}
        )

    def tests(self, baseline: str) -> pd.DataFrame:
        """Wilcoxon's test of each model against the baseline, on users' values averaged over their folds.

        `lead` is positive where the signed ranks favour the model.
        """
        present = (self.weights > 0)[..., None]
        of_users = (self.values * present).sum(axis=1) / present.sum(axis=1)
        gains = self.metric.sign * (of_users - of_users[:, [self.models.index(baseline)]])
        return pd.DataFrame([_wilcoxon(own) for own in gains.round(_DECIMALS).T], index=self.models)

    def compare(self, baseline: str, alpha: float, seed: int) -> pd.DataFrame:
        """Differences, tests and verdicts of the other models against the baseline."""
        table = self.intervals(alpha, seed, baseline).rename(columns={"mean": "difference"})
        table = table.join(self.tests(baseline), on="model")
        table = table[table["model"] != baseline]
        table.insert(1, "baseline", baseline)
        table.insert(table.columns.get_loc("p") + 1, "p_holm", holm(table["p"].to_numpy()))
        # The test is about the typical user and the interval about the mean: a verdict needs both.
        ends, lead = self.metric.sign * table[["low", "high"]].round(_DECIMALS), table.pop("lead")
        sides = [(ends > 0).all(axis=1) & (lead > 0), (ends < 0).all(axis=1) & (lead < 0)]
        sure = [side & (table["p_holm"] < alpha) for side in sides]
        return table.assign(verdict=np.select(sure, ["better", "worse"], "cannot tell"))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, which bound the chance of any false rejection among them."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def check_alpha(alpha: float) -> None:
    """Require a level of significance."""
    check_number("alpha", alpha, 1e-6, 0.5)


def _bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray], n_users: int, alpha: float, seed: int
) -> tuple[Any, Any]:
    """A percentile interval for a statistic of how often each user was drawn."""
    from scipy import stats

    check_alpha(alpha)
    if n_users < 2:
        return np.nan, np.nan

    def of_draws(draws: np.ndarray, axis: int) -> np.ndarray:
        counts = np.array([np.bincount(row, minlength=n_users) for row in np.atleast_2d(draws)], float)
        return statistic(counts).T if draws.ndim == 2 else statistic(counts)[0]

    # Plain percentiles are too narrow for few users, so the level widens as Student's t does.
    reach = stats.t.isf(alpha / 2, n_users - 1) * np.sqrt(n_users / (n_users - 1))
    return stats.bootstrap(
        (np.arange(n_users, dtype=np.int32),),
        of_draws,
        n_resamples=_N_RESAMPLES,
        batch=max(16, _DRAWS_PER_BATCH // n_users),
        confidence_level=1 - max(2 * stats.norm.sf(reach), 1e-9),
        method="percentile",
        rng=np.random.default_rng(seed),
    ).confidence_interval


def _wilcoxon(gains: np.ndarray) -> dict[str, Any]:
    from scipy import stats

    moved = gains[gains != 0]
    p = (
        stats.wilcoxon(moved, method="auto" if len(moved) > _FEW_USERS else "exact").pvalue
        if len(moved)
        else 1.0
    )
    counts = {"wins": (gains > 0).sum(), "ties": len(gains) - len(moved), "losses": (gains < 0).sum()}
    return {"p": float(p), **counts, "lead": np.sign(moved) @ stats.rankdata(np.abs(moved))}
