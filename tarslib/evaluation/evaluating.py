"""`evaluate`: every model on every fold."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import pandas as pd
from sklearn.exceptions import NotFittedError

from tarslib.core.checks import NotApplicable, check_number, check_seed
from tarslib.evaluation.fresh_start import FreshStart, start_afresh
from tarslib.evaluation.metrics import Metric, as_metrics, needs_of
from tarslib.evaluation.outcome import Needs, Outcome, PreparedFold, outcome_of
from tarslib.evaluation.results import Results, numbered
from tarslib.evaluation.settings import cache_key
from tarslib.evaluation.workers import is_parallel, spread
from tarslib.evaluation.wrappers import with_seed
from tarslib.models.adapter import as_recommender, check_model
from tarslib.splits.fold import Fold, Folds

_RATING_DEFAULTS = ["mae", "rmse"]
_RANKING_DEFAULTS = ["precision@10", "recall@10", "ndcg@10"]


def evaluate(
    models: Mapping[str, Any] | Any,
    folds: Fold | Iterable[Fold],
    metrics: str | Iterable[str] | None = None,
    *,
    seed: int = 0,
    seeds: int | Iterable[int] | None = None,
    n_jobs: int | None = None,
    skip_inapplicable: bool = False,
) -> Results:
    """Fit a copy of each model on each fold's training rows, and judge it on the test rows.

    A model that was fitted before starts afresh. Where that cannot be done, or it was tuned on rows past a
    fold's cutoff, its results are marked as a leak.

    models: by name; or one model or a list, named by class. A model needs only `fit` and `score_items`.
    metrics: mae, rmse, user_mae and user_rmse; and precision, recall, ndcg, mrr, map, hit_rate, coverage and
        novelty, on the whole list or with @k. By default precision, recall and nDCG at 10, with mae and rmse
        where there are ratings.
    seed: settles tied scores. Models have seeds of their own.
    seeds: run everything once for each of these seeds, or for this many from 0. Each takes the place of
        `seed`, and of every parameter called seed or random_state. The results are means over the seeds.
    n_jobs: how many processes. None follows `use_workers` or `joblib.parallel_config`.
    skip_inapplicable: leave out the models and metrics that the data cannot serve, and give the reasons in
        the results' `skipped`.

    >>> import tarslib as tl
    >>> folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    >>> results = tl.evaluate([tl.models.Random(), tl.models.Popularity()], folds, ["ndcg@10", "mrr"])
    >>> results.table().idxmax().to_dict()
    {'ndcg@10': 'Popularity', 'mrr': 'Popularity'}
    """
    check_seed(seed)
    seeds = None if seeds is None else _as_seeds(seeds)
    models = _by_name(models)
    folds = Folds(folds)
    if metrics is None:
        has_ratings = all(fold.train.has_ratings for fold in folds)
        metrics = [*_RATING_DEFAULTS, *_RANKING_DEFAULTS] if has_ratings else _RANKING_DEFAULTS
    prepared = [PreparedFold(fold) for fold in folds]

    asked = []
    skipped = {}
    for metric in as_metrics(metrics):
        reason = why_not_applicable(metric, prepared)
        if reason is None:
            asked.append(metric)
        else:
            skipped[metric.name] = reason
    if not asked or (skipped and not skip_inapplicable):
        raise NotApplicable(next(iter(skipped.values())))

    earliest = min(folds, key=lambda fold: fold.now)
    starts = {name: start_afresh(model, earliest) for name, model in models.items()}
    answers: dict[str, list[Any]] = {name: [] for name in models}
    for run_seed in seeds or [seed]:
        for name, start in starts.items():
            if seeds:
                starts[name] = start._replace(model=with_seed(start.model, run_seed))
        by_model = _run_all(starts, prepared, needs_of(asked), run_seed, n_jobs, skip_inapplicable)
        for name, by_fold in by_model.items():
            answers[name] += by_fold
    outcomes = {}
    for name, by_fold in answers.items():
        refusals = [answer for answer in by_fold if isinstance(answer, NotApplicable)]
        if refusals:
            skipped[name] = str(refusals[0])  # from every fold, so that all means are over the same folds
        else:
            outcomes[name] = by_fold
    if not outcomes:
        raise NotApplicable("No model applies. " + " ".join(f"{name}: {skipped[name]}" for name in models))
    if not any(metric.applies_to(by_fold[0]) for metric in asked for by_fold in outcomes.values()):
        raise only_ranks(", ".join(map(str, outcomes)), asked[0])
    return Results(prepared, asked, outcomes, skipped, seeds)


def why_not_applicable(metric: Metric, folds: list[PreparedFold]) -> str | None:
    """Why these folds cannot give the metric, or None if they can."""
    for prepared in folds:
        fold = prepared.fold
        if metric.is_error and not fold.train.has_ratings:
            return f"{metric.name} needs ratings, and {fold.train.name} has none."
        if not len(metric.rows(prepared)):
            causes = []
            if fold.min_rating is not None:
                causes.append(f"is rated below {fold.min_rating:g}")
            if not fold.repeats:
                causes.append("repeats a training pair")
            return f"{metric.name} has no target in {fold.name}: every test row {' or '.join(causes)}."
    return None


def only_ranks(models: str, metric: Metric) -> NotApplicable:
    """The error for asking ratings of models that give none."""
    return NotApplicable(
        f"{metric.name} needs predicted ratings, but {models} can only rank. "
        "Ask for a metric of lists, such as 'ndcg@10'."
    )


def _as_seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        check_number("seeds", seeds, 1, whole=True)
        return list(range(seeds))
    seeds = list(seeds)
    for seed in seeds:
        check_seed(seed)
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError(f"seeds must be one or more different numbers; got {seeds}.")
    return [int(seed) for seed in seeds]


def _by_name(models: Any) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        is_collection = isinstance(models, Iterable) and not hasattr(models, "fit")
        listed = list(models) if is_collection else [models]
        names = numbered(type(model).__name__ for model in listed)
        models = dict(zip(names, listed, strict=True))
    if not models:
        raise ValueError("Give at least one model, as in {'kNN': tl.models.KNN()}.")
    for model in models.values():
        check_model(model)
    labels = [_as_label(name) for name in models]
    if len(set(map(str, labels))) < len(labels):
        raise ValueError(f"Two models have names that read the same: {list(models)}.")
    return dict(zip(labels, models.values(), strict=True))


def _as_label(name: Any) -> Any:
    # pandas would drop a label of None or NaN, and spread a tuple over several levels.
    return name if isinstance(name, str | Real) and pd.notna(name) else str(name)


def _run_all(
    starts: dict[str, FreshStart],
    folds: list[PreparedFold],
    needs: Needs,
    seed: int,
    n_jobs: int | None,
    skip_inapplicable: bool,
) -> dict[str, list[Any]]:
    """For each model, its outcome on each fold, or its refusal."""
    # Models may share work that they did on the same fold. So one process takes a fold's models in a row,
    # and several processes start on different folds.
    if is_parallel(n_jobs):
        pairs = [(name, fold) for name in starts for fold in folds]
    else:
        pairs = [(name, fold) for fold in folds for name in starts]
    fold_names = numbered(fold.fold.name for fold in folds)
    tasks = []
    for name, fold in pairs:
        start = starts[name]
        if hasattr(start.model, "for_fold"):  # its answers were made for particular folds
            start = start._replace(model=start.model.for_fold(fold, fold_names, folds.index(fold)))
        model_key = cache_key(start.model)
        key = None if model_key is None else (model_key, fold.fingerprint)
        tasks.append((name, start, fold, needs, seed, key, skip_inapplicable))
    answers = dict(zip(pairs, spread(_run, tasks, n_jobs, "Evaluating"), strict=True))
    return {name: [answers[name, fold] for fold in folds] for name in starts}


def _run(
    name: str,
    start: FreshStart,
    fold: PreparedFold,
    needs: Needs,
    seed: int,
    key: tuple | None,
    skip_inapplicable: bool,
) -> Outcome | NotApplicable:
    try:
        outcome = outcome_of(start.model, fold, needs, seed, key)
    except Exception as error:
        if skip_inapplicable and isinstance(error, NotApplicable):
            return error.with_traceback(None)
        error.add_note(f"While evaluating {name} on the fold {fold.fold.name}.")
        if isinstance(error, NotFittedError):
            error.add_note("Models inside yours start afresh too, so your fit must fit them.")
        raise
    return outcome._replace(leak=start.leak_on(fold.fold), notes=_notes_on(start.model, fold.fold))


def _notes_on(model: Any, fold: Fold) -> tuple[str, ...]:
    if hasattr(model, "for_fold"):
        return model.notes
    if fold.by_event and not as_recommender(model).uses_newer_rows:
        return ("cannot use a user's rows from after the fit",)
    return ()
