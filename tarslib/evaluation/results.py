"""Results: what `evaluate` found, as tables."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.display import table_html
from tarslib.evaluation.breakdown import grouping, members
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.outcome import Outcome, PreparedFold
from tarslib.evaluation.statistics import Panel, check_alpha
from tarslib.evaluation.tables import MarkedTable, caption_of, marked_table
from tarslib.splits.fold import Folds


class Results:
    """Models' metrics on some folds, with the values of every user.

    models, metrics: their names. folds: the folds.
    leaking_models: for each model that may have known test rows before its fit, the reason.
    leaks: whether there is such a model, or a fold that leaks.
    skipped: for each model or metric that was left out, the reason.
    notes: for some models, what else a reader must know. The caption says it too.
    seeds: those that `evaluate` was given, or None. With seeds, each fold appears once for each.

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
        seeds: list[int] | None = None,
    ) -> None:
        self.seeds = seeds
        self._distinct_folds = folds
        self._folds = folds * len(seeds) if seeds else folds
        self._metrics = metrics
        self._outcomes = outcomes
        self.models = list(outcomes)
        self.metrics = [metric.name for metric in metrics]
        self.folds = Folds(prepared.fold for prepared in folds)
        self.leaking_models = {
            name: outcome.leak for name, by_fold in outcomes.items() for outcome in by_fold if outcome.leak
        }
        self.leaks = bool(self.leaking_models) or any(fold.leaks for fold in self.folds)
        self.skipped = skipped
        self.notes = {}
        for name, by_fold in outcomes.items():
            distinct_notes = dict.fromkeys(note for outcome in by_fold for note in outcome.notes)
            if distinct_notes:
                self.notes[name] = "; ".join(distinct_notes)
        self._fold_names = numbered(fold.name for fold in self.folds)
        if seeds:
            self._fold_names = [f"{name}, seed {seed}" for seed in seeds for name in self._fold_names]

    def table(self) -> pd.DataFrame:
        """The mean over folds: a row a model, a column a metric. A model that only ranks has no errors."""
        return self._over_folds(self._per_fold)

    def per_fold(self) -> pd.DataFrame:
        """A row for each model and fold, and a column a metric."""
        return self._per_fold.copy()

    def per_seed(self) -> pd.DataFrame:
        """A row for each model and seed, and a column a metric: what `table` would be with that seed."""
        if not self.seeds:
            raise ValueError("These results are from one seed. Ask for several: evaluate(..., seeds=5).")
        seed = np.tile(np.repeat(self.seeds, len(self.folds)), len(self.models))
        return self._per_fold.groupby(["model", pd.Index(seed, name="seed")], sort=False).mean()

    def seed_spread(self) -> pd.DataFrame:
        """For each model and metric: the mean, standard deviation, lowest and highest of the seeds' values.

        Intervals and tests are over users, and do not include this spread.
        """
        values = self.per_seed().rename_axis(columns="metric").stack().dropna()
        return values.groupby(["model", "metric"], sort=False).agg(["mean", "std", "min", "max"])

    @cached_property
    def per_user(self) -> pd.DataFrame:
        """Model, fold, user, metric and value. Coverage has no value for a single user."""
        parts = []
        for panel in self._panels:
            folds, users = np.nonzero(panel.weights.T)
            labels = {"fold": pd.Index(self._fold_names)[folds], "user": panel.users[users]}
            for model, values in zip(panel.models, panel.values[users, folds].T, strict=True):
                columns = {"model": model, **labels, "metric": panel.metric.name, "value": values}
                parts.append(pd.DataFrame(columns))
        return _stacked(parts)

    @property
    def seconds(self) -> pd.DataFrame:
        """Mean seconds a fold to fit, predict and rank, as measured when the result was first computed."""
        steps = ["fit", "predict", "rank"]
        per_fold = self._recorded([f"{step}_seconds" for step in steps])
        return self._over_folds(per_fold).set_axis(steps, axis="columns")

    @property
    def fallbacks(self) -> pd.Series:
        """The share of test rows on which each model used its fallback, such as those of unseen items."""
        return self._over_folds(self._recorded(["fallbacks"]))["fallbacks"]

    def intervals(self, *, alpha: float = 0.05, seed: int = 0) -> pd.DataFrame:
        """Model, metric, mean, low, high and alpha: `table`, with bootstrap intervals over users."""
        return _stacked([panel.intervals(alpha, seed) for panel in self._panels])

    def fold_intervals(self, *, alpha: float = 0.05) -> pd.DataFrame:
        """Model, fold, metric, mean, low, high and alpha: `per_fold`, with Student's intervals over users.

        Coverage has a value and no interval.
        """
        margins = pd.DataFrame(np.nan, self._per_fold.index, self.metrics)
        for panel in self._panels:
            rows = pd.MultiIndex.from_product([panel.models, self._fold_names])
            margins[panel.metric.name] = pd.Series(panel.fold_margins(alpha).T.ravel(), rows)
        table = self._per_fold.melt(var_name="metric", value_name="mean", ignore_index=False).reset_index()
        margin = margins.melt()["value"]
        table["low"] = (table["mean"] - margin).clip(lower=0)  # no metric can be negative
        table["high"] = table["mean"] + margin
        table["alpha"] = alpha
        return table.dropna(subset="mean", ignore_index=True)

    def compare(self, baseline: str, *, alpha: float = 0.05, seed: int = 0) -> pd.DataFrame:
        """Each other model against `baseline`, paired by user: a row for each model and metric.

        difference: the model's value in `table` minus the baseline's, which is `baseline_mean`.
        low, high, p: from one sign-flip test, so the interval excludes zero exactly when p < alpha.
        p_holm: p after Holm's correction over the models of one metric.
        wins, ties, losses: the numbers of users for whom the model is better, the same and worse.
        verdict: "better" or "worse" where p_holm < alpha, and otherwise "cannot tell".
        note: says so where only the correction stands in the way of a verdict.

        The test draws no random numbers, so `seed` changes nothing.
        """
        return _stacked([panel.compare(baseline, alpha) for panel in self._panels_with(baseline)])

    def wilcoxon(self, baseline: str, *, alpha: float = 0.01) -> pd.DataFrame:
        """Like `compare`, but with Wilcoxon's signed-rank test, as in Campos, Díez and Cantador.

        It has no interval and no correction. Its verdict is about the typical user and not about the mean,
        so it can go against the sign of `difference`.
        """
        return _stacked([panel.wilcoxon(baseline, alpha) for panel in self._panels_with(baseline)])

    def marked(
        self, baselines: str | Iterable[str] | None = None, *, alpha: float = 0.01, test: str = "sign-flip"
    ) -> MarkedTable:
        """`table` for a paper, with the best value of each column in bold.

        The marks † ‡ § Δ ◇ (6) (7) ... stand for `baselines`, in their order. A model gets a mark where
        `compare` at this `alpha` finds it better or worse. With `test="wilcoxon"`, `wilcoxon` decides.
        """
        check_alpha(alpha)
        tests = {"sign-flip": Panel.sign_flip_test, "wilcoxon": Panel.wilcoxon}
        check_choice("test", test, tests)
        names = [] if baselines is None else _chosen("baseline", baselines, self.models)
        comparisons = {}
        for name in names:
            comparisons[name] = [tests[test](panel, name, alpha) for panel in self._panels_with(name)]
        return marked_table(self.table(), comparisons, test, alpha, self.caption)

    def breakdown(self, by: str, n_groups: int = 4, *, alpha: float = 0.05, seed: int = 0) -> pd.DataFrame:
        """`intervals` for each group of test rows, with its label and its numbers of users and rows.

        by: "time" since the cutoff; the user's "activity" in training; "seen" and unseen items; "repeats"
            and first-time items; "returning" and new users; or the "gap" since the user's last event.
        n_groups: for "time" and "activity".
        The lists stay as they were: a group only chooses which of the test rows count.
        """
        labels, group_of = grouping(by, self._folds, n_groups)
        parts = []
        for metric in (panel.metric for panel in self._panels):
            by_fold = [members(prepared, metric, group_of, len(labels)) for prepared in self._folds]
            for group, label in enumerate(labels):
                kept = [is_member[group] for is_member in by_fold]
                if not any(is_kept.any() for is_kept in kept):
                    continue
                panel = Panel(metric, self._folds, self._outcomes, kept)
                part = panel.intervals(alpha, seed)
                part["users"] = len(panel.users)
                part["rows"] = sum(is_kept.sum() for is_kept in kept[: len(self.folds)])
                part.insert(2, "group", label)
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
        return Results(self._distinct_folds, kept, outcomes, self.skipped, self.seeds)

    def join(self, *others: Results) -> Results:
        """These models and those of other results, which must have the same folds and metrics."""
        outcomes = dict(self._outcomes)
        skipped = dict(self.skipped)
        for other in others:
            if other.seeds != self.seeds:
                raise ValueError(f"The results are from different seeds: {self.seeds} and {other.seeds}.")
            if [fold.fingerprint for fold in other._folds] != [fold.fingerprint for fold in self._folds]:
                raise ValueError(
                    "Results from different splits cannot be joined or paired: their folds differ."
                )
            if set(other.metrics) != set(self.metrics):
                raise ValueError(f"The metrics differ: {self.metrics} and {other.metrics}. Use select first.")
            for name in other.models:
                if name in outcomes:
                    raise ValueError(f"Both results have a model named {name!r}. Give one another name.")
            outcomes |= other._outcomes
            skipped |= other.skipped
        return Results(self._distinct_folds, self._metrics, outcomes, skipped, self.seeds)

    @property
    def caption(self) -> str:
        """What a reader must know to trust the table: the data, the protocol and what was left out."""
        marks = [f"LEAK in {name}: {reason}." for name, reason in self.leaking_models.items()]
        sentences = [*marks, caption_of(self.folds)]
        if self.seeds:
            sentences.append(f"Values are means over the seeds {', '.join(map(str, self.seeds))}.")
        for note in dict.fromkeys(self.notes.values()):
            models = ", ".join(str(name) for name in self.notes if self.notes[name] == note)
            sentences.append(f"{models}: {note}.")
        return " ".join(sentences)

    @cached_property
    def _per_fold(self) -> pd.DataFrame:
        rows = []
        for outcomes in self._outcomes.values():
            for fold, outcome in zip(self._folds, outcomes, strict=True):
                rows.append([metric.of_fold(fold, outcome) for metric in self._metrics])
        return self._by_model_and_fold(rows, self.metrics)

    @cached_property
    def _panels(self) -> list[Panel]:
        metrics = [metric for metric in self._metrics if metric.is_per_user]
        panels = [Panel(metric, self._folds, self._outcomes) for metric in metrics]
        return [panel for panel in panels if panel.models]

    def _panels_with(self, baseline: str) -> list[Panel]:
        if isinstance(baseline, Results):
            raise ValueError("Name a model as the baseline. For other results: a.join(b).compare(name).")
        check_choice("baseline", baseline, self.models)
        return [panel for panel in self._panels if baseline in panel.models]

    def _recorded(self, fields: list[str]) -> pd.DataFrame:
        rows = []
        for outcomes in self._outcomes.values():
            for outcome in outcomes:
                rows.append([getattr(outcome, field) for field in fields])
        return self._by_model_and_fold(rows, fields)

    def _by_model_and_fold(self, values: list[list[float]], columns: list[str]) -> pd.DataFrame:
        rows = [(model, fold) for model in self.models for fold in self._fold_names]
        return pd.DataFrame(values, pd.MultiIndex.from_tuples(rows, names=["model", "fold"]), columns)

    def _over_folds(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.groupby("model", sort=False).mean()
        table.attrs["leaks"] = self.leaks
        return table

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        table = self.table().assign(
            fallbacks=self.fallbacks.map("{:.1%}".format).mask(self.fallbacks.isna(), "-")
        )
        skipped = [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()]
        title = "Results with a leak" if self.leaks else "Results"
        return title, table, " ".join([self.caption, *skipped])

    def __repr__(self) -> str:
        title, table, note = self._shown()
        return f"{title}\n{table.to_string(float_format='{:.4f}'.format, na_rep='-')}\n{note}"

    def _repr_html_(self) -> str:
        return table_html(*self._shown())


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that is there twice."""
    names = list(names)
    totals = Counter(names)
    so_far: Counter[str] = Counter()
    labels = []
    for name in names:
        so_far[name] += 1
        labels.append(name if totals[name] == 1 else f"{name} ({so_far[name]})")
    return labels


def _chosen(kind: str, names: Any, options: list[str]) -> list[str]:
    """One name or several, each once. None stands for all the options."""
    if names is None:
        return options
    if not pd.api.types.is_list_like(names):
        names = [names]
    names = list(dict.fromkeys(names))
    for name in names:
        check_choice(kind, name, options)
    return names


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        raise NotApplicable(
            "This needs a value for each user, and there is none: coverage belongs to all users together, "
            "and a model that only ranks has no errors. Add a metric such as 'ndcg@10'."
        )
    return pd.concat(parts, ignore_index=True)
