"""Figures that compare models. Each draws the values and the intervals of a table of `Results`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tarslib.core.checks import check_choice
from tarslib.evaluation import Results
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.statistics import show_level
from tarslib.plots.style import BLACK, label, legend_below, look, metric_name, panels, wrapped

_LINE_STYLES = ("-", "--", ":", "-.")


def scores(results: Results, metrics: Sequence[str] | None = None, *, alpha: float = 0.05) -> Figure:
    """The values of `results.table` with their intervals, a panel a metric. Coverage has no interval.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate({"Popularity": tl.models.Popularity()}, folds, ["rmse", "ndcg@10"])
    >>> [ax.get_xlabel() for ax in scores(results).axes]
    ['RMSE (rating points)', 'nDCG@10']
    """
    values = results.table().melt(var_name="metric", value_name="mean", ignore_index=False).reset_index()
    rows = _only(values, metrics).dropna(subset="mean")
    per_user = [name for name in rows["metric"].unique() if Metric(name).is_per_user]
    if per_user:
        intervals = results.select(metrics=per_user).intervals(alpha=alpha).drop(columns="mean")
        rows = rows.merge(intervals, on=["model", "metric"], how="left")
    else:
        rows = rows.assign(low=np.nan, high=np.nan)
    figure = _dots(rows.assign(name=rows["model"], fill="full"), "mean")
    _add_note(figure, _interval_note(rows))
    return figure


def rankings(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each named table of `results.intervals` on one ranking metric, with the highest on top.

    Each panel has its own scale, so questions whose scores differ in size can be compared by their orders.

    >>> table = pd.DataFrame({"model": ["kNN", "MF"], "mean": [2, 3], "low": [1, 2], "high": [3, 4]})
    >>> [ax] = rankings({"Next year": table.assign(metric="mrr")}).axes
    >>> [name.get_text() for name in ax.get_yticklabels()]
    ['MF', 'kNN']
    """
    most_models = max(len(table) for table in tables.values())
    figure, axes = panels(len(tables), height=1.6 + 0.3 * most_models)
    for ax, (title, table) in zip(axes, tables.items(), strict=True):
        best_first = table.sort_values("mean", ascending=False, kind="stable")
        for place, row in enumerate(best_first.to_dict("records")):
            style = look(row["model"])
            ax.hlines(place, row["low"], row["high"], color=style["color"], linewidth=1.6)
            ax.plot(row["mean"], place, **style)
            ax.set_xlabel(metric_name(row["metric"]))
        ax.set_yticks(range(len(table)), [label(name) for name in best_first["model"]])
        ax.set(title=wrapped(label(title), 60 // len(tables)), xlim=(0, None), ylim=(most_models - 0.4, -0.6))
        ax.locator_params(axis="x", nbins=max(3, 10 // len(tables)))
    _add_note(figure, _interval_note(pd.concat(tables.values())))
    return figure


def differences(comparison: pd.DataFrame, metrics: Sequence[str] | None = None) -> Figure:
    """Rows of `results.compare`, of one baseline or several.

    A filled marker is a verdict of better or worse. A half-filled one would be, without Holm's correction.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> models = {"Random": tl.models.Random(), "Popularity": tl.models.Popularity()}
    >>> differences(tl.evaluate(models, folds, ["mrr"]).compare("Random")).axes[0].get_xlabel()
    'difference in MRR'
    """
    if "low" not in comparison:
        raise ValueError("This table has no intervals to draw. Give it the result of results.compare(name).")
    rows = _only(comparison, metrics)
    names = rows["model"].astype(str) + " \N{MINUS SIGN} " + rows["baseline"].astype(str)
    has_verdict = rows["verdict"] != "cannot tell"
    excludes_zero = (rows["low"] > 0) | (rows["high"] < 0)
    fills = np.select([has_verdict, excludes_zero], ["full", "left"], "none")
    figure = _dots(rows.assign(name=names, fill=fills), "difference")
    for ax in figure.axes:
        ax.axvline(0, color=BLACK, linewidth=0.8, zorder=1)
    note = f"{_interval_note(rows)} Filled: a clear difference."
    if "left" in fills:
        note += " Half filled: clear only before the correction for several models."
    _add_note(figure, note)
    return figure


def per_fold(results: Results, metrics: Sequence[str] | None = None, *, alpha: float = 0.05) -> Figure:
    """The values of `results.per_fold` with their intervals. The folds are numbered from 1.

    >>> import tarslib as tl
    >>> folds = tl.splits.rolling(tl.load("movielens-sample"), "2009-01-01", months=12, n_folds=2)
    >>> per_fold(tl.evaluate({"Popularity": tl.models.Popularity()}, folds, ["mrr"])).axes[0].get_ylabel()
    'MRR'
    """
    table = _only(results.fold_intervals(alpha=alpha), metrics)
    places, _ = pd.factorize(table["fold"])
    return by_metric(table.assign(fold=(places + 1).astype(str)), "fold")


def staleness(curves: pd.DataFrame | Mapping[str, pd.DataFrame]) -> Figure:
    """Accuracy against the model's age: a table of `tl.staleness`, or several by the models' names.

    >>> import tarslib as tl
    >>> folds = tl.splits.rolling(tl.load("groceries"), "2017-11-01", days=7, n_folds=2)
    >>> curve = tl.staleness(tl.models.BuyAgain(), folds, ["7 days", "28 days"])
    >>> staleness({"BuyAgain": curve}).axes[0].lines[0].get_xdata().tolist()
    [0.0, 7.0, 28.0]
    """
    if isinstance(curves, pd.DataFrame):
        curves = {"the model": curves}
    parts = []
    for name, curve in curves.items():
        fresh = curve["baseline_mean"].iloc[0]
        parts.append(curve.head(1).assign(model=name, days=0.0, mean=fresh, low=fresh, high=fresh))
        parts.append(curve.assign(model=name, low=fresh + curve["low"], high=fresh + curve["high"]))
    table = pd.concat(parts, ignore_index=True)
    figure, [ax] = panels(height=3.7)
    lines(table, "days", ax)
    ax.set(xlabel="age of the model (days)", ylabel=metric_name(table["metric"].iloc[0]))
    legend_below(figure, columns=4)
    _add_note(figure, f"{_interval_note(table)} They are of the change from the fresh model.")
    return figure


def by_metric(table: pd.DataFrame, x: str, y: str = "mean") -> Figure:
    """`lines` with a panel for each metric of the table, as for `results.breakdown`.

    >>> table = pd.DataFrame({"model": "kNN", "k": [5, 9], "mean": [2, 3], "low": [1, 2], "high": [3, 4]})
    >>> by_metric(table.assign(metric="mrr"), "k").axes[0].get_ylabel()
    'MRR'
    """
    groups = _by_panel(table, y)
    figure, axes = panels(len(groups), height=3.7)
    for ax, (metric, rows) in zip(axes, groups, strict=True):
        lines(rows, x, ax, y)
        ax.set_ylabel(_axis_name(metric, y))
    legend_below(figure, columns=4)
    _add_note(figure, _interval_note(table))
    return figure


def lines(table: pd.DataFrame, x: str, ax: Axes, y: str = "mean") -> None:
    """A line for each model of a tidy table with the columns model, `x`, `y`, low and high.

    Numbers on `x` get a band, and anything else gets bars side by side.

    >>> table = pd.DataFrame({"model": "kNN", "k": [5, 9], "mean": [2, 3], "low": [1, 2], "high": [3, 4]})
    >>> figure, [ax] = panels()
    >>> lines(table, "k", ax)
    >>> ax.lines[0].get_ydata().tolist()
    [2, 3]
    """
    is_number = pd.api.types.is_numeric_dtype(table[x])
    levels = pd.Index(table[x].unique())
    groups = table.groupby("model", sort=False, observed=True)
    looks_used: list[dict[str, Any]] = []
    for place, (model, rows) in enumerate(groups):
        style = look(model)
        # Variants of one model share a look, so the kind of line tells them apart.
        line_style = _LINE_STYLES[looks_used.count(style) % len(_LINE_STYLES)]
        looks_used.append(style)
        if is_number:
            at = rows[x].to_numpy()
            ax.fill_between(at, rows["low"], rows["high"], color=style["color"], alpha=0.15, linewidth=0)
        else:
            shift = 0.4 * (place - (len(groups) - 1) / 2) / len(groups)
            at = levels.get_indexer(rows[x]) + shift
            ax.vlines(at, rows["low"], rows["high"], color=style["color"], linewidth=1.2)
        ax.plot(at, rows[y], label=label(model), markersize=5, linewidth=1.3, linestyle=line_style, **style)
    if not is_number:
        width = max(8, 90 // (len(levels) * len(ax.figure.axes)))
        ax.set_xticks(range(len(levels)), [wrapped(label(level), width) for level in levels])
    ax.set_xlabel(label(x))


def _only(table: pd.DataFrame, metrics: Sequence[str] | None) -> pd.DataFrame:
    """The rows of these metrics, in their order. A metric that the data could not serve has none."""
    if metrics is None:
        return table
    if isinstance(metrics, str):
        metrics = [metrics]
    return pd.concat(table[table["metric"] == metric] for metric in metrics)


def _by_panel(table: pd.DataFrame, value: str) -> list[tuple[str, pd.DataFrame]]:
    check_choice("column", value, table.columns)
    if table[value].isna().all():
        raise ValueError("There is nothing to draw: no model has a value for these metrics.")
    return list(table.groupby("metric", sort=False, observed=True))


def _axis_name(metric: str, value: str) -> str:
    if value == "difference":
        return f"difference in {metric_name(metric)}"
    return metric_name(metric)


def _dots(table: pd.DataFrame, value: str) -> Figure:
    """A marker and an interval for each row, on the line of its `name`. `fill` is the marker's fill style."""
    table = table.dropna(subset=value)
    groups = _by_panel(table, value)
    names = pd.Index(table["name"].unique())
    figure, axes = panels(len(groups), height=1.25 + 0.3 * len(names), sharey=True)
    for ax, (metric, rows) in zip(axes, groups, strict=True):
        for row in rows.to_dict("records"):
            place = names.get_loc(row["name"])
            style = look(row["model"])
            if np.isinf(row["low"]):  # too few users to rule out any value
                ax.axhline(place, color=style["color"], linewidth=1.6, linestyle=":")
            else:
                ax.hlines(place, row["low"], row["high"], color=style["color"], linewidth=1.6)
            if row["fill"] == "none":
                style["markerfacecolor"] = "white"
            else:
                style["fillstyle"] = row["fill"]
            ax.plot(row[value], place, markerfacecoloralt="white", markeredgecolor=style["color"], **style)
        ax.set_xlabel(wrapped(_axis_name(metric, value), 72 // len(groups)))
        ax.xaxis.set_major_locator(MaxNLocator(max(3, 12 // len(groups)), steps=[1, 2, 5, 10]))
    axes[0].set_yticks(np.arange(len(names)), [label(name) for name in names])
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    return figure


def _interval_note(table: pd.DataFrame) -> str:
    """The level of the table's intervals. A table that was made by hand may not state one."""
    if "alpha" not in table or table["low"].isna().all():
        return ""
    levels = " and ".join(show_level(alpha) for alpha in table["alpha"].dropna().unique())
    return f"{levels} intervals over users."


def _add_note(figure: Figure, note: str) -> None:
    if note:
        figure.suptitle(note.strip(), x=0.99, horizontalalignment="right", fontsize="small", color="#555555")
