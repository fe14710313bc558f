"""Sentences and verdicts computed from results, so that they stay true under other parameters."""

import math
from typing import Any

import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.data import Dataset
from tarslib.data.synthetic import SyntheticLibrary
from tarslib.plots.style import metric_name
from tarslib.splits import Folds

_FEW_USERS = 100
# Whether a comparison's verdict agrees with a claim (1), contradicts it (-1) or leaves it open.
_SUPPORT = {
    "better": {"better": 1, "cannot tell": 0, "worse": -1},
    "worse": {"better": -1, "cannot tell": 0, "worse": 1},
    "no better": {"better": -1, "cannot tell": 1, "worse": 1},
    "no different": {"better": -1, "cannot tell": 1, "worse": -1},
}


def say(comparison: pd.DataFrame, model: str, metric: str) -> str:
    """One row of `results.compare` as a sentence.

    >>> row = {"model": "MF", "baseline": "Bias", "metric": "rmse", "verdict": "better", "p_holm": 0.004}
    >>> say(pd.DataFrame([row | {"difference": -0.01, "low": -0.015, "high": -0.005}]), "MF", "rmse")
    'On RMSE, MF is better than Bias: -0.0100, 95% interval -0.0150 to -0.0050, adjusted p = 0.004.'
    """
    rows = comparison[(comparison["model"] == model) & (comparison["metric"] == metric)]
    if rows.empty:
        return f"{model} has no {_plain(metric)} on this data."
    row = rows.iloc[0]
    relation = "cannot be told from" if row["verdict"] == "cannot tell" else f"is {row['verdict']} than"
    p = "p < 0.001" if row["p_holm"] < 0.001 else f"p = {row['p_holm']:.2g}"
    figures = f"{_signed(row['difference'])}, 95% interval {_interval(row)}, adjusted {p}"
    if row["verdict"] == "cannot tell" and (row["p_holm"] < 0.05 or row["low"] * row["high"] > 0):
        figures += " (a verdict needs both)"
    return f"On {_plain(metric)}, {model} {relation} {row['baseline']}: {figures}."


def caveat(folds: Folds) -> str:
    """What a reader must know before trusting results on these folds.

    >>> import tarslib as tl
    >>> caveat(tl.study.rating_folds(tl.load("movielens-sample")))
    'These results rest on 24 test users of movielens-sample, so the intervals are wide.'
    """
    data = folds[0].train
    n_users = pd.concat(fold.test.interactions["user"] for fold in folds).nunique()
    ending = ", so the intervals are wide." if n_users < _FEW_USERS else "."
    if isinstance(data, SyntheticLibrary):
        ending += " That data is synthetic: it shows how the methods behave, and cannot confirm a paper."
    return f"These results rest on {n_users:,} test users of {data.name}{ending}"


def titles(data: Dataset, items: Any) -> list[str]:
    """The items' titles, or their ids where they have none.

    >>> import tarslib as tl
    >>> titles(tl.load("movielens-sample"), [1])[0][:9]
    'Toy Story'
    """
    known = data.items.get("title", {})
    return [known.get(item) or f"item {item}" for item in items]


def judge(rows: pd.DataFrame, expected: str = "better") -> dict[str, str]:
    """Our figures and the verdict for a claim that every row of a comparison is as `expected`.

    It holds if all rows agree, and does not hold if one contradicts it. The deciding row is shown.
    """
    check_choice("expected", expected, _SUPPORT)
    if rows.empty:
        return {"ours": "could not be run on this data", "interval": "", "verdict": "cannot tell"}
    support = rows["verdict"].map(_SUPPORT[expected])
    weakest = rows[support == support.min()]
    # Of significant rows that agree, the least clear is the weakest; of any others, the most extreme.
    least_clear_first = support.min() >= 0 and expected in ("better", "worse")
    row = weakest.sort_values("p", ascending=not least_clear_first).iloc[0]
    ours = f"{row['model']} less {row['baseline']}: {_plain(row['metric'])} {_signed(row['difference'])}"
    if len(rows) > 1:
        ours = f"{(support > 0).sum()} of {len(rows)} agree, {(support < 0).sum()} contradict; {ours}"
    verdict = {1: "holds", 0: "cannot tell", -1: "does not hold"}[support.min()]
    return {"ours": ours, "interval": _interval(row), "verdict": verdict}


def _plain(metric: str) -> str:
    return metric_name(metric).partition(" (")[0]


def _interval(row: pd.Series) -> str:
    return f"{_signed(row['low'])} to {_signed(row['high'])}"


def _signed(value: float) -> str:
    if not math.isfinite(value):
        return "unknown"
    return f"{value:+.5f}" if 0 < abs(value) < 0.001 else f"{value:+.4f}"
