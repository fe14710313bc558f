"""How fast a model goes stale: the same folds, with the fit moved further and further back."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from tarslib.core.times import Duration, in_finite_days
from tarslib.evaluation.evaluating import evaluate
from tarslib.evaluation.wrappers import Stale
from tarslib.splits import Fold

_FRESH = "fresh"


def staleness(
    model: Any,
    folds: Fold | Iterable[Fold],
    ages: Iterable[Duration],
    metric: str = "ndcg@10",
    *,
    alpha: float = 0.05,
    seed: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The model at each of these ages against the fresh model, paired by user. `tl.plots.staleness` draws it.

    The rows are those of `Results.compare`, youngest first, where `model` is the age. There are three more
    columns: the age in `days`, the stale model's `mean`, and its `change` as a share of the fresh model's.

    >>> import tarslib as tl
    >>> folds = tl.splits.rolling(tl.load("groceries"), "2017-11-01", days=7, n_folds=2)
    >>> staleness(tl.models.BuyAgain(), folds, ["200 days"])[["model", "verdict"]].to_numpy().tolist()
    [['200 days', 'worse']]
    """
    ages = list(ages) if pd.api.types.is_list_like(ages) else [ages]  # type: ignore[list-item]
    if not ages:
        raise ValueError("Give at least one age, as in ['7 days', '28 days'].")
    days = pd.Series({str(age): in_finite_days(age, "Each age", may_be_zero=True) for age in ages})
    models = {_FRESH: model} | {str(age): Stale(model, age) for age in ages}
    results = evaluate(models, folds, metric, seed=seed, n_jobs=n_jobs)
    table = results.compare(_FRESH, alpha=alpha)
    table.insert(1, "days", table["model"].map(days))
    table["mean"] = table["baseline_mean"] + table["difference"]
    table["change"] = table["difference"] / table["baseline_mean"]
    table.attrs["leaks"] = results.leaks
    return table.sort_values("days", ignore_index=True)
