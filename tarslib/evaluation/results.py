"""Results: what `evaluate` found, as tables."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.display import table_html
from tarslib.evaluation.breakdown import grouping
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.outcome import Outcome
from tarslib.evaluation.prepared import PreparedFold
from tarslib.evaluation.statistics import Panel
from tarslib.evaluation.tables import MarkedTable, caption_of, marked_table
from tarslib.splits.fold import Folds


class Results:
    """Models' metrics on some folds, with the values of every user.

    models, metrics: their names. folds: the folds. leaks: whether any of them leaks.
    skipped: for each model or metric that was left out, the reason.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate([tl.models.Random(), tl.models.Popularity()], folds, "ndcg")
    >>> results.compare("Random")[["model", "verdict"]].to_numpy().tolist()
    [['Popularity', 'better']]
    """

    def __init__(
        self,
        folds: list[PreparedFold],
        metrics: list[Metric],
        outcomes: dict[str, list[Outcome]],
        skipped: dict[str, str],
    ) -> None:
        self._folds, self._metrics, self._outcomes = folds, metrics, outcomes
        self.models, self.metrics = list(outcomes), [metric.name for metric in metrics]
        self.folds = Folds(prepared.fold for prepared in folds)
        self.leaks = any(fold.leaks for fold in self.folds)
        self.skipped = skipped
        self._fold_names = numbered(fold.name for fold in self.folds)

    def table(self) -> pd.DataFrame:
        """The mean over folds: a row a model, a column a metric. A model that only ranks has no errors."""
        return self._over_folds(self._per_fold)

    def per_fold(self) -> pd.DataFrame:
        """A row for each model and fold, and a column a metric."""
        return self._per_fold.copy()

    @cached_property
    def per_user(self) -> pd.DataFrame:
        """Model, fold, user, metric and value. Coverage has no value for a single user."""
        parts = []
        for panel in self._panels:
            fold, user = np.nonzero(panel.weights.T)
            rows = {"fold": pd.Index(self._fold_names)[fold], "user": panel.users[user]}
            for model, values in zip(panel.models, panel.values[user, fold].T, strict=True):
                parts.append(
                    pd.DataFrame({"model": model, **rows, "metric": panel.metric.name, "value": values})
                )
        return _stacked(parts)

    @property
    def seconds(self) -> pd.DataFrame:
        """Mean seconds a fold to fit, predict and rank, as measured when the result was first computed."""
        steps = ["fit", "predict", "rank"]
        return self._over_folds(self._recorded([f"{step}_seconds" for step in steps])).set_axis(steps, axis=1)

    @property
    def fallbacks(self) -> pd.Series:
        """The share of test rows on which each model used its fallback, such as those of unseen items."""
        return self._over_folds(self._recorded(["fallbacks"]))["fallbacks"]

    def intervals(self, *, alpha: float = 0.05, seed: int = 0) -> pd.DataFrame:
        """Model, metric, mean, low and high: `table`, with bootstrap intervals over users."""
        return _stacked([panel.intervals(alpha, seed) for panel in self._panels])

    def compare(self, baseline: str, *, alpha: float = 0.05, seed: int = 0) -> pd.DataFrame:
        """Each other model against `baseline`, paired by user: a row for each model and metric.

        difference, low, high: the model's mean less the baseline's, with a bootstrap interval.
        p, p_holm: Wilcoxon's test, and Holm's correction of it over the models of one metric.
        wins, ties, losses: users for whom the model is better, the same and worse.
        verdict: "better" or "worse" where p_holm < alpha and the interval agrees; else "cannot tell".
        """
        if isinstance(baseline, Results):
            raise ValueError("Name a model as the baseline. For other results: a.join(b).compare(name).")
        check_choice("baseline", baseline, self.models)
        panels = [panel for panel in self._panels if baseline in panel.models]
        return _stacked([panel.compare(baseline, alpha, seed) for panel in panels])

    def marked(self, baselines: str | Iterable[str] | None = None, *, alpha: float = 0.01) -> MarkedTable:
        """`table` for a paper, with the best value of each column in bold.

        The marks † ‡ § Δ ◇ say that a model differs, for better or worse, from the first to the fifth of
        `baselines`: Wilcoxon's p < alpha, uncorrected as in Campos, Díez and Cantador.
        """
        baselines = [] if baselines is None else _chosen("baseline", baselines, self.models)
        return marked_table(self.table(), self._panels, baselines, alpha, self.caption)

    def breakdown(self, by: str, n_groups: int = 4, *, alpha: float = 0.05, seed: int = 0) -> pd.DataFrame:
        """`intervals` for each group of test rows, with its label and its numbers of users and rows.

        by: "time" since the cutoff, the user's "activity" in training, or "seen" and unseen items.
        The lists stay as they were: a group only chooses which of the test rows count.
        """
        labels, group_of = grouping(by, self._folds, n_groups)
        parts = []
        for metric in (panel.metric for panel in self._panels):
            groups = [group_of(fold.fold, metric.rows(fold)) for fold in self._folds]
            for group in np.unique(np.concatenate(groups)):
                kept = [own == group for own in groups]
                panel = Panel(metric, self._folds, self._outcomes, kept)
                part = panel.intervals(alpha, seed).assign(
                    users=len(panel.users), rows=sum(map(np.sum, kept))
                )
                part.insert(2, "group", labels[int(group)])
                parts.append(part)
        return _stacked(parts)

    def select(
        self, models: str | Iterable[str] | None = None, metrics: str | Iterable[str] | None = None
    ) -> Results:
        """The results of these models and metrics alone, in this order."""
        outcomes = {name: self._outcomes[name] for name in _chosen("model", models, self.models)}
        kept = [Metric(name) for name in _chosen("metric", metrics, self.metrics)]
        if not outcomes or not kept:
            raise ValueError("Select at least one model and one metric.")
        return Results(self._folds, kept, outcomes, self.skipped)

    def join(self, *others: Results) -> Results:
        """These models and those of other results, which must have the same folds and metrics."""
        outcomes, skipped = dict(self._outcomes), dict(self.skipped)
        for other in others:
            if [fold.fingerprint for fold in other._folds] != [fold.fingerprint for fold in self._folds]:
                raise ValueError(
                    "Results from different splits cannot be joined or paired: their folds differ."
                )
            if set(other.metrics) != set(self.metrics):
                raise ValueError(f"The metrics differ: {self.metrics} and {other.metrics}. Use select first.")
            if twice := [name for name in other.models if name in outcomes]:
                raise ValueError(f"Both results have a model named {twice[0]!r}. Give one another name.")
            outcomes |= other._outcomes
            skipped |= other.skipped
        return Results(self._folds, self._metrics, outcomes, skipped)

    @property
    def caption(self) -> str:
        """What a reader must know to trust the table: the data, the protocol and what was left out."""
        return caption_of(self.folds)

    @cached_property
    def _per_fold(self) -> pd.DataFrame:
        values = [
            [
                metric.of_fold(fold, outcome) if metric.applies_to(outcome) else np.nan
                for metric in self._metrics
            ]
            for own in self._outcomes.values()
            for fold, outcome in zip(self._folds, own, strict=True)
        ]
        return self._by_model_and_fold(values, self.metrics)

    @cached_property
    def _panels(self) -> list[Panel]:
        panels = (
            Panel(metric, self._folds, self._outcomes) for metric in self._metrics if metric.is_per_user
        )
        return [panel for panel in panels if panel.models]

    def _recorded(self, fields: list[str]) -> pd.DataFrame:
        values = [
            [getattr(each, field) for field in fields] for own in self._outcomes.values() for each in own
        ]
        return self._by_model_and_fold(values, fields)

    def _by_model_and_fold(self, values: list[list[float]], columns: list[str]) -> pd.DataFrame:
        rows = [(model, fold) for model in self.models for fold in self._fold_names]
        return pd.DataFrame(values, pd.MultiIndex.from_tuples(rows, names=["model", "fold"]), columns)

    def _over_folds(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.groupby("model", sort=False).mean()
        table.attrs["leaks"] = self.leaks
        return table

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        table = self.table().assign(fallbacks=self.fallbacks.map("{:.1%}".format))
        skipped = [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()]
        return "Results" + " from a split that leaks" * self.leaks, table, " ".join([self.caption, *skipped])

    def __repr__(self) -> str:
        title, table, note = self._shown()
        return f"{title}\n{table.to_string(float_format='{:.4f}'.format, na_rep='-')}\n{note}"

    def _repr_html_(self) -> str:
        return table_html(*self._shown())


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that is there twice."""
    names = list(names)
    total = Counter(names)
    return [
        name if total[name] == 1 else f"{name} ({names[: i + 1].count(name)})" for i, name in enumerate(names)
    ]


def _chosen(kind: str, names: Any, options: list[str]) -> list[str]:
    names = (
        options
        if names is None
        else list(dict.fromkeys(names if pd.api.types.is_list_like(names) else [names]))
    )
    for name in names:
        check_choice(kind, name, options)
    return names


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        raise NotApplicable(
            "There are no users' values: coverage has none, and a ranking model has no errors."
        )
    return pd.concat(parts, ignore_index=True)
