"""Sentences and verdicts computed from results, so that they stay true under other parameters."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from tarslib.core.checks import check_choice
from tarslib.data import Dataset
from tarslib.data.dataset import SYNTHETIC
from tarslib.evaluation import Results
from tarslib.evaluation.statistics import show_level
from tarslib.plots.style import metric_name
from tarslib.splits import Fold, Folds

_FEW_USERS = 100
_ROUNDING = 1e-12
# Whether a comparison's verdict agrees with a claim (1), contradicts it (-1) or leaves it open.
_SUPPORT = {
    "better": {"better": 1, "cannot tell": 0, "worse": -1},
    "worse": {"better": -1, "cannot tell": 0, "worse": 1},
    "no better": {"better": -1, "cannot tell": 1, "worse": 1},
    "no different": {"better": -1, "cannot tell": 1, "worse": -1},
}
_CLAIM_VERDICTS = {1: "holds", 0: "cannot tell", -1: "does not hold"}


def say(comparison: pd.DataFrame, model: str, metric: str) -> str:
    """One row of `results.compare` or `results.wilcoxon` in words.

    >>> row = {"model": "MF", "baseline": "Bias", "metric": "rmse", "verdict": "better", "alpha": 0.05}
    >>> row |= {"difference": -0.01, "low": -0.015, "high": -0.005, "p": 0.004, "baseline_mean": 0.9}
    >>> say(pd.DataFrame([row]), "MF", "rmse")  # doctest: +NORMALIZE_WHITESPACE
    'MF is better than Bias on RMSE. Its value is lower by 0.0100, or 1.1%
     (95% interval of the difference: -0.0150 to -0.0050; p = 0.004).'
    """
    rows = comparison[(comparison["model"] == model) & (comparison["metric"] == metric)]
    name = _plain_name(metric)
    if rows.empty:
        return f"There is no comparison of {model} on {name} for this data."
    row = rows.iloc[0].dropna()
    baseline = row["baseline"]
    alpha = row.get("alpha", 0)  # a table that was saved or made by hand may not state it
    if row.get("wins") == 0 and row.get("losses") == 0 and row["difference"] == 0:
        return f"{model} and {baseline} have the same {name} for every user."

    if row["verdict"] == "cannot tell":
        opening = f"We cannot tell whether {model} is better or worse than {baseline} on {name}."
    else:
        opening = f"{model} is {row['verdict']} than {baseline} on {name}."
    p = _show_p(row["p"], alpha)
    if "low" not in row:
        return f"{opening} That is by Wilcoxon's test ({p}). Its mean value is {_size(row)}."
    if math.isinf(row["low"]):
        return f"{opening} Its value is {_size(row)}, but there are too few users to rule out chance ({p})."

    level = f"{show_level(alpha)} " if alpha else ""
    text = f"{opening} Its value is {_size(row)} ({level}interval of the difference: {_ends(row)}; {p})."
    if _is_lost_to_correction(row):
        text += (
            " Alone, this would be a clear difference, but not after the correction for comparing"
            f" several models (corrected {_show_p(row['p_holm'], alpha)})."
        )
    return text


def say_best(results: Results, metric: str) -> str:
    """Which model has the highest value of a ranking metric, and which others may be as good.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate([tl.models.Random(), tl.models.Popularity()], folds, "ndcg")
    >>> say_best(results, "ndcg")  # doctest: +ELLIPSIS
    'Popularity has the highest nDCG (...), clearly ahead of every other model.'
    """
    results = results.select(metrics=metric)
    values = results.table()[metric]
    best = str(values.idxmax())
    opening = f"{best} has the highest {_plain_name(metric)} ({values.max():.3f})"
    if len(values) == 1:
        return f"{opening}."
    close = results.compare(best).query("verdict == 'cannot tell'")["model"].tolist()
    if not close:
        return f"{opening}, clearly ahead of every other model."
    *others, last = close
    names = f"{', '.join(others)} or {last}" if others else last
    return f"{opening}, but we cannot tell whether it is really better than {names}."


def judge(rows: pd.DataFrame, expected: str = "better") -> dict[str, str]:
    """Our figures and the verdict for a claim that every row of a comparison is as `expected`.

    It holds if all rows agree, and does not hold if one contradicts it. The deciding row is shown.
    """
    check_choice("expected", expected, _SUPPORT)
    if rows.empty:
        return {"ours": "This could not be tested on this data.", "interval": "", "verdict": "cannot tell"}
    support = rows["verdict"].map(_SUPPORT[expected]).to_numpy()
    least_support = support.min()
    candidates = rows[support == least_support].sort_values("p", kind="stable")
    # A claim of a difference rests on its least clear row. Otherwise the clearest difference decides.
    if least_support >= 0 and expected in ("better", "worse"):
        row = candidates.iloc[-1].dropna()
        introduction = "In the least clear case"
    else:
        row = candidates.iloc[0].dropna()
        introduction = "In the case that speaks most against it"

    name = _plain_name(row["metric"])
    case = f"compared with {row['baseline']}, the {name} of {row['model']} is {_size(row)}."
    if len(rows) == 1:
        ours = case[0].upper() + case[1:]
    else:
        ours = f"{_tally(support.tolist())} {introduction}, {case}"
    if "low" not in row:
        ours += f" Wilcoxon's test gives {_show_p(row['p'], row.get('alpha', 0))}."
    if _is_lost_to_correction(row):
        ours += " That difference is clear only before the correction for comparing several models."
    return {"ours": ours, "interval": _interval(row), "verdict": _CLAIM_VERDICTS[least_support]}


def caveat(folds: Folds) -> str:
    """What a reader must know before trusting results on these folds.

    >>> import tarslib as tl
    >>> caveat(tl.study.rating_folds(tl.load("movielens-sample")))
    'These results rest on 24 test users of movielens-sample, so the intervals are wide.'
    """
    folds = Folds(folds)
    n_users = pd.concat(fold.test.interactions["user"] for fold in folds).nunique()
    users = "1 test user" if n_users == 1 else f"{n_users:,} test users"
    ending = ", so the intervals are wide." if n_users < _FEW_USERS else "."
    if is_synthetic(folds):
        ending += " That data is synthetic: it shows how the methods behave, and cannot confirm a paper."
    return f"These results rest on {users} of {folds[0].train.name}{ending}"


def is_synthetic(source: Dataset | Fold | Iterable[Fold]) -> bool:
    """Whether a data set, or any of some folds, has rows from `tl.synthetic_library`.

    >>> import tarslib as tl
    >>> is_synthetic(tl.splits.random(tl.synthetic_library(20, 100, 400).keep_active_users(15)))
    True
    """
    if isinstance(source, Dataset):
        return bool(source.interactions.attrs.get(SYNTHETIC))
    return any(is_synthetic(fold.train) or is_synthetic(fold.test) for fold in Folds(source))


def titles(data: Dataset, items: Any) -> list[str]:
    """The items' titles, or their ids where they have none.

    >>> import tarslib as tl
    >>> titles(tl.load("movielens-sample"), [1])[0][:9]
    'Toy Story'
    """
    known = data.items.get("title", {})
    return [known.get(item) or f"item {item}" for item in items]


def _tally(support: list[int]) -> str:
    """How the comparisons bear on a claim."""
    if set(support) == {1}:
        return f"The claim fits all {len(support)} comparisons."
    fitting = support.count(1) or "none"
    clauses = [f"fits {fitting} of the {len(support)} comparisons"]
    if -1 in support:
        clauses.append(f"is contradicted by {support.count(-1)}")
    if 0 in support:
        clauses.append(f"is left open by {support.count(0)}")
    return f"The claim {', '.join(clauses[:-1])} and {clauses[-1]}."


def _is_lost_to_correction(row: pd.Series) -> bool:
    return row["verdict"] == "cannot tell" and row["p"] < row.get("alpha", 0) <= row.get("p_holm", 0)


def _plain_name(metric: str) -> str:
    name, _, _ = metric_name(metric).partition(" (")
    return name


def _size(row: pd.Series) -> str:
    """The difference in words, as in "lower by 0.0100, or 1.1%"."""
    size = abs(row["difference"])
    if size < _ROUNDING:
        return "the same"
    direction = "higher" if row["difference"] > 0 else "lower"
    text = f"{direction} by {_show_number(size)}"
    baseline_mean = row.get("baseline_mean", 0)
    if baseline_mean <= 0:
        return text
    share = size / baseline_mean
    if share < 0.001:
        return f"{text}, or under 0.1%"
    if share < 1 or direction == "lower":
        return f"{text}, or {share:.1%}"
    return f"{text}, which makes it {1 + share:,.1f} times as high"


def _interval(row: pd.Series) -> str:
    if "low" not in row:
        return ""
    if math.isinf(row["low"]):
        return "too few users"
    if "alpha" not in row:
        return _ends(row)
    return f"{_ends(row)} ({show_level(row['alpha'])})"


def _ends(row: pd.Series) -> str:
    return f"{_show_number(row['low'], '+')} to {_show_number(row['high'], '+')}"


def _show_number(value: float, sign: str = "") -> str:
    """Four decimals, and more for a small number, which must not look like zero."""
    if value == 0:
        return "0"
    decimals = max(4, 1 - math.floor(math.log10(abs(value))))
    return f"{value:{sign}.{decimals}f}"


def _show_p(p: float, alpha: float) -> str:
    """The p-value, with enough digits to show on which side of `alpha` it lies."""
    if p < 0.001 <= (alpha or 0.001):
        return "p < 0.001"
    if p < 1e-6:  # the smallest alpha
        return "p < 0.000001"
    digits = 2
    while (float(f"{p:.{digits}g}") < alpha) != (p < alpha):
        digits += 1
    return f"p = {p:.{digits}g}"
