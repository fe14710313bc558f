"""`evaluate`: every model on every fold."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import pandas as pd

from tarslib.core.checks import NotApplicable, check_number
from tarslib.evaluation.copies import cache_key
from tarslib.evaluation.metrics import Metric, as_metrics, needs_of
from tarslib.evaluation.outcome import Needs, Outcome, outcome_of
from tarslib.evaluation.prepared import PreparedFold
from tarslib.evaluation.results import Results, numbered
from tarslib.evaluation.workers import is_parallel, spread
from tarslib.models.adapter import check_model
from tarslib.splits.fold import Fold, Folds

_RATING_DEFAULTS = ["mae", "rmse"]
_RANKING_DEFAULTS = ["precision@10", "recall@10", "ndcg@10"]


def evaluate(
    models: Mapping[str, Any] | Any,
    folds: Fold | Iterable[Fold],
    metrics: str | Iterable[str] | None = None,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    skip_inapplicable: bool = False,
) -> Results:
    """Fit a copy of each model on each fold's training rows, and judge it on the test rows.

    models: by name; or one model or a list, named by class. A model needs only `fit` and `score_items`.
    metrics: mae, rmse, user_mae and user_rmse; and precision, recall, ndcg, mrr, map, hit_rate, coverage and
        novelty, on the whole list or with @k. By default precision, recall and nDCG at 10, with mae and rmse
        where there are ratings.
    seed: settles tied scores. Models have seeds of their own.
    n_jobs: how many processes. None follows `use_workers` or `joblib.parallel_config`.
    skip_inapplicable: leave out the models and metrics that the data cannot serve, and give the reasons in
        the results' `skipped`.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate([tl.models.Random(), tl.models.Popularity()], folds, ["ndcg@10", "mrr"])
    >>> results.table().idxmax().to_dict()
    {'ndcg@10': 'Popularity', 'mrr': 'Popularity'}
    """
    check_number("seed", seed, 0, whole=True)
    models, folds = _by_name(models), Folds(folds)
    if metrics is None:
        metrics = _RATING_DEFAULTS * all(fold.train.has_ratings for fold in folds) + _RANKING_DEFAULTS
    asked = as_metrics(metrics)
    prepared = [PreparedFold(fold) for fold in folds]
    skipped = {metric.name: reason for metric in asked if (reason := obstacle(metric, prepared))}
    if skipped and (not skip_inapplicable or len(skipped) == len(asked)):
        raise NotApplicable(next(iter(skipped.values())))
    asked = [metric for metric in asked if metric.name not in skipped]

    outcomes = {}
    for name, own in _run_all(models, prepared, needs_of(asked), seed, n_jobs, skip_inapplicable).items():
        if refusals := [outcome for outcome in own if isinstance(outcome, NotApplicable)]:
            skipped[name] = str(refusals[0])  # from every fold, so that all means are over the same ones
        else:
            outcomes[name] = own
    if not outcomes:
        raise NotApplicable("No model applies. " + " ".join(f"{name}: {skipped[name]}" for name in models))
    if not any(metric.applies_to(own[0]) for metric in asked for own in outcomes.values()):
        raise only_ranks(", ".join(map(str, outcomes)), asked[0])
    return Results(prepared, asked, outcomes, skipped)


def obstacle(metric: Metric, folds: list[PreparedFold]) -> str | None:
    """Why these folds cannot give the metric, if so."""
    for prepared in folds:
        fold = prepared.fold
        if metric.is_error and not fold.train.has_ratings:
            return f"{metric.name} needs ratings, and {fold.train.name} has none."
        if not len(metric.rows(prepared)):
            below = "" if fold.min_rating is None else f"is rated below {fold.min_rating:g} or "
            return (
                f"{metric.name} has no target in {fold.name}: every test row {below}repeats a training pair."
            )
    return None


def only_ranks(models: str, metric: Metric) -> NotApplicable:
    """The error for asking ratings of models that give none."""
    return NotApplicable(
        f"{metric.name} needs predicted ratings, but {models} can only rank. Ask for 'ndcg@10' or the like."
    )


def _by_name(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        models = list(models) if isinstance(models, Iterable) and not hasattr(models, "fit") else [models]
        models = dict(zip(numbered(type(model).__name__ for model in models), models, strict=True))
    if not models:
        raise ValueError("Give at least one model, as in {'kNN': tl.models.KNN()}.")
    for model in models.values():
        check_model(model)
    # pandas would drop a label of None or NaN, and spread a tuple over several levels.
    labels: list[Any] = [
        name if isinstance(name, str | Real) and pd.notna(name) else str(name) for name in models
    ]
    if len(set(map(str, labels))) < len(labels):
        raise ValueError(f"Two models have names that read the same: {list(models)}.")
    return dict(zip(labels, models.values(), strict=True))


def _run_all(
    models: dict[str, Any], folds: list[PreparedFold], needs: Needs, seed: int, n_jobs: int | None, skip: bool
) -> dict[str, list[Any]]:
    keys = {name: cache_key(model) for name, model in models.items()}
    # A fold's models share its topics: one process takes them in a row, and several take different folds.
    pairs = [(name, fold) for name in models for fold in folds]
    if not is_parallel(n_jobs):
        pairs = [(name, fold) for fold in folds for name in models]
    tasks = [
        (name, skip, models[name], fold, needs, seed, keys[name] and (keys[name], fold.fingerprint))
        for name, fold in pairs
    ]
    done = dict(zip(pairs, spread(_run, tasks, n_jobs, "Evaluating"), strict=True))
    return {name: [done[name, fold] for fold in folds] for name in models}


def _run(name: str, skip: bool, model: Any, fold: PreparedFold, *how: Any) -> Outcome | NotApplicable:
    try:
        return outcome_of(model, fold, *how)
    except Exception as error:
        if skip and isinstance(error, NotApplicable):
            return error.with_traceback(None)
        error.add_note(f"While evaluating {name} on the fold {fold.fold.name}.")
        raise
