"""Intervals and comparisons. The unit is the user, however many folds and rows they have."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from tarslib.core.checks import check_number, check_seed
from tarslib.core.ids import encode
from tarslib.evaluation import sign_flip
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.outcome import Outcome, PreparedFold

_N_RESAMPLES = 2000
_DRAWS_PER_BATCH = 2**20
_DECIMALS = 12  # a smaller difference between two values comes from rounding, and is a tie


class Panel:
    """One metric for every user, fold and model. `kept` chooses which of each fold's rows count.

    values: users by folds by models.
    weights: users by folds. How much a user counts in a fold's mean, and 0 where they have no value.
    """

    def __init__(
        self,
        metric: Metric,
        folds: list[PreparedFold],
        outcomes: Mapping[str, list[Outcome]],
        kept: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.metric = metric
        self.models = [name for name in outcomes if metric.applies_to(outcomes[name][0])]
        _, users = encode(pd.concat([fold.users.to_series() for fold in folds]))
        weights = np.zeros((len(users), len(folds)))
        values = np.zeros((len(users), len(folds), len(self.models)))
        for index, fold in enumerate(folds):
            places = users.get_indexer(fold.users)
            rows = slice(None) if kept is None else kept[index]
            weights[places, index] = metric.weights(fold, rows)
            for column, name in enumerate(self.models):
                values[places, index, column] = metric.of_users(fold, outcomes[name][index], rows)
        has_value = weights.any(axis=1)
        self.users = users[has_value]
        self.weights = weights[has_value]
        self.values = values[has_value]

    def intervals(self, alpha: float, seed: int) -> pd.DataFrame:
        """Each model's mean over folds, with a bootstrap interval."""
        check_alpha(alpha)
        check_seed(seed)
        low, high = self._bootstrap(alpha, seed)
        columns = {"mean": self._table_values, "low": low, "high": high, "alpha": alpha}
        return pd.DataFrame({"model": self.models, "metric": self.metric.name, **columns})

    def fold_margins(self, alpha: float) -> np.ndarray:
        """Half the width of Student's interval around each fold's value: folds by models."""
        from scipy import stats

        check_alpha(alpha)
        n_users = np.count_nonzero(self.weights, axis=0)[:, None]
        deviations = self._shares[..., None] * (self._linear_values - self._fold_values)
        variances = (deviations**2).sum(axis=0) * n_users / np.maximum(n_users - 1, 1)
        return stats.t.isf(alpha / 2, n_users - 1) * np.sqrt(variances)

    def compare(self, baseline: str, alpha: float) -> pd.DataFrame:
        """`sign_flip_test`, with its interval for each difference."""
        table = self.sign_flip_test(baseline, alpha)
        intervals = []
        for model, p in zip(table["model"], table["p"], strict=True):
            parts, shares = self._paired(model, baseline)
            intervals.append(sign_flip.interval(parts, shares, p, alpha))
        low, high = np.reshape(intervals, (-1, 2)).T
        table.insert(table.columns.get_loc("p"), "low", low)
        table.insert(table.columns.get_loc("p"), "high", high)
        return table

    def sign_flip_test(self, baseline: str, alpha: float) -> pd.DataFrame:
        """The sign-flip test of each other model against the baseline, with Holm's correction."""
        check_alpha(alpha)
        others = self._others(baseline)
        p = np.empty(len(others))
        for index, model in enumerate(others):
            parts, _ = self._paired(model, baseline)
            p[index] = sign_flip.p_value(parts)
        p_holm = holm(p)
        gains = self.metric.sign * self._differences(baseline)
        note = f"p < {alpha:g} only before the correction for {len(others)} models"
        table = self._comparison(
            baseline, alpha, {"p": p, "p_holm": p_holm}, _verdicts(gains, p_holm < alpha)
        )
        return table.assign(note=np.where((p < alpha) & (p_holm >= alpha), note, ""))

    def wilcoxon(self, baseline: str, alpha: float) -> pd.DataFrame:
        """Wilcoxon's signed-rank test of each other model against the baseline, with no correction."""
        check_alpha(alpha)
        tests = [_signed_rank_test(gains) for gains in self._user_gains(baseline).T]
        rank_sums, p = np.reshape(tests, (-1, 2)).T
        return self._comparison(baseline, alpha, {"p": p}, _verdicts(rank_sums, p < alpha))

    def _comparison(
        self, baseline: str, alpha: float, test: dict[str, np.ndarray], verdicts: np.ndarray
    ) -> pd.DataFrame:
        gains = self._user_gains(baseline)
        return pd.DataFrame(
            {
                "model": self._others(baseline),
                "baseline": baseline,
                "metric": self.metric.name,
                "difference": self._differences(baseline),
                **test,
                "wins": (gains > 0).sum(axis=0),
                "ties": (gains == 0).sum(axis=0),
                "losses": (gains < 0).sum(axis=0),
                "verdict": verdicts,
                "alpha": alpha,
                "baseline_mean": self._table_values[self.models.index(baseline)],
            }
        )

    def _others(self, baseline: str) -> list[str]:
        return [model for model in self.models if model != baseline]

    def _minus_baseline(self, values: np.ndarray, baseline: str) -> np.ndarray:
        """The other models' values minus the baseline's. The models are on the last axis."""
        column = self.models.index(baseline)
        return np.delete(values, column, axis=-1) - values[..., [column]]

    def _differences(self, baseline: str) -> np.ndarray:
        return self._minus_baseline(self._table_values, baseline)

    def _user_gains(self, baseline: str) -> np.ndarray:
        """Users by other models: by how much the model is better, on average over the user's folds."""
        is_present = (self.weights > 0)[..., None]
        means = self.values.mean(axis=1, where=is_present)
        return self.metric.sign * self._minus_baseline(means, baseline).round(_DECIMALS)

    def _paired(self, model: str, baseline: str) -> tuple[np.ndarray, np.ndarray]:
        """Each user's part of the difference that the table shows, and their share of the mean."""
        first = self.models.index(model)
        second = self.models.index(baseline)
        differences = self.values[..., first] - self.values[..., second]
        shares = self._shares
        if self.metric.power == 2:
            # A difference of two roots is the difference of their squares, divided by their sum.
            sum_of_roots = self._fold_values[:, first] + self._fold_values[:, second]
            differences *= _ratio(self.values[..., first] + self.values[..., second], sum_of_roots)
            # That sum depends on the users too, so their shares follow what they add to it.
            added = self._linear_values[..., first] + self._linear_values[..., second]
            shares = shares * _ratio(added, sum_of_roots)
        parts = (self._shares * differences).mean(axis=1)
        user_shares = shares.mean(axis=1)
        parts[np.abs(parts) < 10.0**-_DECIMALS * user_shares] = 0
        return parts, user_shares

    @cached_property
    def _shares(self) -> np.ndarray:
        """The weights, scaled to 1 in each fold."""
        return self.weights / np.maximum(self.weights.sum(axis=0), 1)

    @cached_property
    def _fold_values(self) -> np.ndarray:
        """Folds by models."""
        power = self.metric.power
        weights = self.weights[..., None]
        means = (weights * self.values**power).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
        return means ** (1 / power)

    @cached_property
    def _table_values(self) -> np.ndarray:
        """For each model, the mean of the folds that have users."""
        return self._fold_values[self.weights.any(axis=0)].mean(axis=0)

    @cached_property
    def _linear_values(self) -> np.ndarray:
        """Users' values whose weighted mean is the fold's value. For `rmse`, the tangent of the root."""
        if self.metric.power == 1:
            return self.values
        return self._fold_values * (1 + _ratio(self.values, self._fold_values) ** 2) / 2

    def _bootstrap(self, alpha: float, seed: int) -> np.ndarray:
        """The lower and the upper ends of the models' percentile intervals."""
        from scipy import stats

        n_users = len(self.users)
        if n_users < 2:
            return np.full((2, len(self.models)), np.nan)
        power = self.metric.power
        terms = (self.values**power * self.weights[..., None]).reshape(n_users, -1)

        def table_values(draws: np.ndarray, axis: int) -> np.ndarray:
            counts = np.array([np.bincount(row, minlength=n_users) for row in np.atleast_2d(draws)], float)
            weights = (counts @ self.weights)[..., None]
            sums = (counts @ terms).reshape(len(counts), -1, len(self.models))
            fold_values = (sums / np.maximum(weights, 1)) ** (1 / power)
            means = fold_values.mean(axis=1, where=weights > 0)
            return means.T if draws.ndim == 2 else means[0]

        # Plain percentiles are too narrow for few users, so the level widens as Student's t does.
        reach = stats.t.isf(alpha / 2, n_users - 1) * np.sqrt(n_users / (n_users - 1))
        result = stats.bootstrap(
            (np.arange(n_users, dtype=np.int32),),
            table_values,
            n_resamples=_N_RESAMPLES,
            batch=max(16, _DRAWS_PER_BATCH // n_users),
            confidence_level=1 - max(2 * stats.norm.sf(reach), 1e-9),
            method="percentile",
            rng=np.random.default_rng(seed),
        )
        return np.array(result.confidence_interval)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's corrected p-values, which limit the chance of any false rejection among them."""
    order = np.argsort(p)
    scaled = p[order] * np.arange(len(p), 0, -1)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected


def check_alpha(alpha: float) -> None:
    """Require a level of significance."""
    check_number("alpha", alpha, 1e-6, 0.5)


def show_level(alpha: float) -> str:
    """The level of an interval, as a percentage.

    >>> show_level(0.05), show_level(0.05 / 6)
    ('95%', '99.1667%')
    """
    return f"{100 * (1 - alpha):.6g}%"


def _verdicts(gains: np.ndarray, is_significant: np.ndarray) -> np.ndarray:
    sides = np.where(gains > 0, "better", "worse")
    return np.where(is_significant, sides, "cannot tell")


def _signed_rank_test(gains: np.ndarray) -> tuple[float, float]:
    """The sum of the signed ranks, and its p-value. Users who tie are left out."""
    from scipy import stats

    moved = gains[gains != 0]
    ranks = stats.rankdata(np.abs(moved))
    signed_ranks = np.sign(moved) * ranks
    if len(moved) > 0 and len(np.unique(ranks)) == len(ranks):
        return signed_ranks.sum(), stats.wilcoxon(moved).pvalue
    # SciPy's table and its normal curve both give too small a p-value where many ranks are equal.
    return signed_ranks.sum(), sign_flip.p_value(signed_ranks)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, and 1 where a model made no error at all, so that both are 0."""
    return np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)
