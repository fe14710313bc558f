"""Tuned models for the notebooks: stored for the named data sets, tuned on the spot for any other."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.display import table_html
from tarslib.core.progress import progress
from tarslib.core.times import as_time, show_time
from tarslib.data.bundled import bundled_folder
from tarslib.evaluation import tune, use_workers, with_parameters
from tarslib.splits import Folds
from tarslib.study.protocols import rating_folds, text_folds
from tarslib.study.report import load_with
from tarslib.study.roster import roster

_RATING_MODELS = ["Bias", "TA Bias", "MF", "MF without offsets", "TA MF"]
_DECAY_MODELS = ["Decay Popularity", "Decay kNN", "Decay EASE"]
_TEXT_MODELS = ["CF", "CTR", "T-CTR", "CE", "Learned drift", "Content Profile"]
# Trials for each model of a group. Those of a rating model are cheap, and it has up to twelve parameters.
_RATING_BUDGET, _RANKING_BUDGET = 250, 25


class LineUp(dict[str, Any]):
    """Unfitted models by label. It shows their parameters, and where those came from."""

    def __init__(self) -> None:
        super().__init__()
        self.tunings: dict[str, dict[str, Any]] = {}

    def table(self) -> pd.DataFrame:
        """A row for each model."""
        rows = {}
        for label, model in self.items():
            tuning = self.tunings.get(label, {})
            chosen = ", ".join(f"{name}={value}" for name, value in tuning.get("parameters", {}).items())
            how = "{trials} trials on {metric}, before {before}".format(**tuning) if tuning else "not tuned"
            rows[label] = {"class": type(model).__name__, "tuning": how, "parameters": chosen}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def __repr__(self) -> str:
        return self.table().to_string()

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return table_html("Models", self.table())


def line_up(
    folds: Folds,
    labels: Iterable[str],
    *,
    seed: int = 0,
    n_topics: int = 0,
    language: str = "english",
    budget: int = 12,
) -> LineUp:
    """These models, each tuned on rows from before the earliest cutoff, and all with one budget.

    Stored parameters are used only for their own data set, and only if they were tuned before that cutoff.
    A model that cannot be tuned on this data keeps its defaults.

    >>> import tarslib as tl
    >>> folds = tl.study.rating_folds(tl.load("movielens-sample"))
    >>> line_up(folds, ["Popularity"])["Popularity"]
    Popularity()
    """
    first = min(folds, key=lambda fold: fold.now)
    entries = roster(first, seed, n_topics, language)
    stored = _read(bundled_folder("notebooks") / "parameters" / "tuned.json").get(first.train.name, {})
    models = LineUp()
    for label in labels:
        check_choice("model", label, entries)
        model, space = entries[label]
        tuning = stored.get(label)
        if tuning is None or as_time(tuning["before"]) > first.now:
            tuning = _tuned(model, space, folds, budget)
        models[label] = with_parameters(model, tuning["parameters"]) if tuning else model
        models.tunings[label] = tuning or {}
    return models


def write_tuned(parameters: Mapping[str, Any], path: Path) -> None:
    """Tune every model on the two data sets that `parameters` name, and update their entries in `path`."""
    get = parameters.get
    use_workers(get("n_jobs", 1), get("scheduler", ""))
    ratings = load_with(get("ratings_data", "movielens-sample"), get("read_options"))
    library = load_with(get("text_data", "synthetic-library"), get("read_options"))
    jobs = [
        (rating_folds(ratings, get("cutoff", ""), get("seed", 0)), _RATING_MODELS + _DECAY_MODELS),
        (text_folds(library, get("text_cutoff", ""), get("n_folds", 3)), _TEXT_MODELS + _DECAY_MODELS),
    ]
    stored: dict[str, Any] = _read(path) | {ratings.name: {}, library.name: {}}
    for folds, labels in jobs:
        entries = roster(folds[0], get("seed", 0), get("n_topics", 0), get("language", "english"))
        for label in progress(labels, f"Tuning on {folds[0].train.name}"):
            budget = get("tuning_budget", _RATING_BUDGET if label in _RATING_MODELS else _RANKING_BUDGET)
            if tuning := _tuned(*entries[label], folds, budget):
                stored[folds[0].train.name][label] = tuning
    path.write_text(json.dumps(dict(sorted(stored.items())), indent=1) + "\n", encoding="utf-8")


def _tuned(model: Any, space: dict[str, Any], folds: Folds, budget: int) -> dict[str, Any] | None:
    if not space:
        return None
    try:
        tuning = tune(model, folds, space, budget=budget)
    except NotApplicable:
        return None
    return {
        "parameters": tuning.parameters,
        "metric": tuning.metric,
        "validation value": round(tuning.value, 5),
        "trials": len(tuning.trials),
        "before": show_time(tuning.before),
    }


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
