"""Figures that compare models. Each shows 95% intervals over users."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from tarslib.evaluation import Results
from tarslib.plots.style import BLACK, label, legend_below, look, metric_name, panels, wrapped

_LINE_STYLES = ("-", "--", ":", "-.")


def scores(results: Results, metrics: Sequence[str] | None = None) -> Figure:
    """Each model's mean, a panel a metric.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate({"Popularity": tl.models.Popularity()}, folds, ["rmse", "ndcg@10"])
    >>> len(scores(results).axes)
    2
    """
    return _dots(_only(results.intervals(), metrics), "mean", "{}")


def differences(comparison: pd.DataFrame, metrics: Sequence[str] | None = None) -> Figure:
    """Rows of `results.compare`, of one baseline or several. A filled marker is a significant difference.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> models = {"Random": tl.models.Random(), "Popularity": tl.models.Popularity()}
    >>> differences(tl.evaluate(models, folds, ["mrr"]).compare("Random")).axes[0].get_xlabel()
    'difference in MRR'
    """
    rows = _only(comparison, metrics)
    names = rows["model"].astype(str) + " \N{MINUS SIGN} " + rows["baseline"].astype(str)
    figure = _dots(
        rows.assign(name=names, filled=rows["verdict"] != "cannot tell"), "difference", "difference in {}"
    )
    for ax in figure.axes:
        ax.axvline(0, color=BLACK, linewidth=0.8, zorder=1)
    return figure


def lines(table: pd.DataFrame, x: str, ax: Axes, y: str = "mean") -> None:
    """A line for each model of a tidy table with the columns model, `x`, `y`, low and high.

    Numbers on `x` get a band, and anything else gets bars side by side.

    >>> table = pd.DataFrame({"model": "kNN", "k": [5, 9], "mean": [2, 3], "low": [1, 2], "high": [3, 4]})
    >>> lines(table, "k", panels()[1][0])
    """
    is_number = pd.api.types.is_numeric_dtype(table[x])
    levels = pd.Index(table[x].unique())
    groups = table.groupby("model", sort=False, observed=True)
    used: list[dict[str, Any]] = []
    for place, (model, rows) in enumerate(groups):
        style: dict[str, Any] = look(model) | {
            "linestyle": _LINE_STYLES[used.count(look(model)) % len(_LINE_STYLES)]
        }
        used.append(look(model))
        if is_number:
            at = rows[x].to_numpy()
            ax.fill_between(at, rows["low"], rows["high"], color=style["color"], alpha=0.15, linewidth=0)
        else:
            at = levels.get_indexer(rows[x]) + 0.4 * (place - (len(groups) - 1) / 2) / len(groups)
            ax.vlines(at, rows["low"], rows["high"], color=style["color"], linewidth=1.2)
        ax.plot(at, rows[y], label=label(model), markersize=5, linewidth=1.3, **style)
    if not is_number:
        width = max(8, 90 // (len(levels) * len(ax.figure.axes)))
        ax.set_xticks(range(len(levels)), [wrapped(label(level), width) for level in levels])
    ax.set_xlabel(label(x))


def per_fold(results: Results, metrics: Sequence[str] | None = None) -> Figure:
    """Per-user metrics fold by fold.

    >>> import tarslib as tl
    >>> folds = tl.splits.rolling(tl.load("movielens-sample"), "2009-01-01", months=12, n_folds=2)
    >>> per_fold(tl.evaluate({"Popularity": tl.models.Popularity()}, folds, ["mrr"])).axes[0].get_ylabel()
    'MRR'
    """
    values = _only(results.per_user, metrics)
    values = values.assign(fold=(pd.factorize(values["fold"])[0] + 1).astype(str))
    # Within one fold each user counts once, so the usual interval of a mean will do.
    groups = values.groupby(["metric", "model", "fold"], sort=False, observed=True)
    table = groups["value"].agg(["mean", "sem", "size"]).reset_index()
    margin = stats.t.ppf(0.975, table["size"] - 1) * table["sem"]
    table = table.assign(low=table["mean"] - margin, high=table["mean"] + margin)
    return by_metric(table, "fold")


def by_metric(table: pd.DataFrame, x: str, y: str = "mean") -> Figure:
    """`lines` with a panel for each metric of the table, as for `results.breakdown`.

    >>> table = pd.DataFrame({"model": "kNN", "k": [5, 9], "mean": [2, 3], "low": [1, 2], "high": [3, 4]})
    >>> by_metric(table.assign(metric="mrr"), "k").axes[0].get_ylabel()
    'MRR'
    """
    groups = table.groupby("metric", sort=False, observed=True)
    figure, axes = panels(len(groups), height=3.7)
    for ax, (metric, rows) in zip(axes, groups, strict=True):
        lines(rows, x, ax, y)
        ax.set_ylabel(("difference in " if y == "difference" else "") + metric_name(metric))
    legend_below(figure, columns=4)
    return figure


def _only(table: pd.DataFrame, metrics: Sequence[str] | None) -> pd.DataFrame:
    return table if metrics is None else pd.concat(table[table["metric"] == metric] for metric in metrics)


def _dots(rows: pd.DataFrame, value: str, axis_name: str) -> Figure:
    rows = rows.dropna(subset=value)
    if rows.empty:
        raise ValueError("There is nothing to draw: no model has a value for these metrics.")
    rows = rows.assign(name=rows.get("name", rows["model"]), filled=rows.get("filled", True))
    names = pd.Index(rows["name"].unique())
    groups = rows.groupby("metric", sort=False, observed=True)
    figure, axes = panels(len(groups), height=1.0 + 0.3 * len(names), sharey=True)
    for ax, (metric, own) in zip(axes, groups, strict=True):
        for place, row in zip(names.get_indexer(own["name"]), own.to_dict("records"), strict=True):
            style = look(row["model"])
            ax.hlines(place, row["low"], row["high"], color=style["color"], linewidth=1.6)
            ax.plot(row[value], place, markerfacecolor=style["color"] if row["filled"] else "white", **style)
        ax.set_xlabel(wrapped(axis_name.format(metric_name(metric)), 72 // len(groups)))
        ax.xaxis.set_major_locator(MaxNLocator(max(3, 12 // len(groups)), steps=[1, 2, 5, 10]))
    axes[0].set_yticks(np.arange(len(names)), [label(name) for name in names])
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    return figure
