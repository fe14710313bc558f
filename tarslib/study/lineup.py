"""Tuned models for the notebooks: from a file where it fits the data, and tuned on the spot where not."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from tarslib.core.checks import NotApplicable, check_choice
from tarslib.core.display import table_html
from tarslib.core.progress import progress
from tarslib.core.times import show_time
from tarslib.evaluation import tune, use_workers, with_parameters
from tarslib.splits import Fold, Folds
from tarslib.study.protocols import rating_folds, text_folds
from tarslib.study.report import load_with
from tarslib.study.roster import Contestant, roster
from tarslib.study.tuned_file import (
    StoredTuning,
    bundled_tuned_file,
    protocol_of,
    read_tunings,
    rows_fingerprint,
    write_tunings,
)

_RATING_MODELS = ["Bias", "TA Bias", "MF", "MF without offsets", "TA MF"]
_DECAY_MODELS = ["Decay Popularity", "Decay kNN", "Decay EASE"]
_TEXT_MODELS = ["CF", "CTR", "T-CTR", "CE", "Learned drift", "Content Profile"]
# Trials for each model. Those of a rating model are cheap, and it has up to eleven parameters.
_RATING_BUDGETS = {"standard": 100, "paper": 250}
_RANKING_BUDGET = 25
# As in the notebooks' parameter cells.
_DEFAULTS = {
    "ratings_data": "movielens-pooled",
    "text_data": "hep-th",
    "read_options": {},
    "protocol": "standard",
    "cutoff": "",
    "text_cutoff": "",
    "n_folds": 1,
    "n_topics": 50,
    "language": "english",
    "seed": 0,
    "n_jobs": 1,
    "scheduler": "",
}


class LineUp(dict[str, Any]):
    """Unfitted models by label. It shows their parameters, and where those came from."""

    def __init__(self) -> None:
        super().__init__()
        self.tunings: dict[str, StoredTuning] = {}
        self.sources: dict[str, str] = {}

    def table(self) -> pd.DataFrame:
        """A row for each model."""
        rows = {}
        for label, model in self.items():
            row = {"class": type(model).__name__, "tuning": "not tuned", "source": "", "parameters": ""}
            if tuning := self.tunings.get(label):
                before = show_time(tuning.before)
                row["tuning"] = f"{tuning.trials} trials on {tuning.metric}, before {before}"
                row["source"] = self.sources[label]
                row["parameters"] = ", ".join(f"{name}={value}" for name, value in tuning.parameters.items())
            rows[label] = row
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
    tuned_file: str | Path = "",
) -> LineUp:
    """These models, each tuned on rows from before the earliest cutoff.

    Stored parameters come from `tuned_file`, or else from the bundled file. They are used only if they were
    tuned on these folds' own training rows, under the same protocol and with the same settings. Any other
    model is tuned now, with `budget` trials. One that cannot be tuned on this data keeps its defaults.

    >>> import tarslib as tl
    >>> folds = tl.study.rating_folds(tl.load("movielens-sample"))
    >>> line_up(folds, ["Popularity", "Bias"]).table()["tuning"].tolist()
    ['not tuned', '250 trials on rmse, before 2009-01-01']
    """
    first = _earliest(folds)
    contestants = roster(first, seed, n_topics, language)
    files = {"bundled": read_tunings(bundled_tuned_file())}
    if tuned_file:
        path = Path(tuned_file).expanduser()
        files = {f"file {path.name}": read_tunings(path)} | files
    first_unknown_time = min(first.now, *(fold.test.start for fold in folds))
    fingerprint_before = cache(lambda time: rows_fingerprint(folds, time))

    def fits(tuning: StoredTuning, label: str) -> bool:
        return (
            tuning.model == label
            and tuning.settings == contestants[label].settings
            and tuning.protocol == protocol_of(first)
            and tuning.before <= first_unknown_time
            and tuning.rows == fingerprint_before(tuning.before)
        )

    def best_tuning(label: str) -> tuple[StoredTuning | None, str]:
        for source, tunings in files.items():
            fitting = [tuning for tuning in tunings if fits(tuning, label)]
            if fitting:
                return max(fitting, key=lambda tuning: tuning.before), source
        return _tune(label, contestants[label], folds, budget), "tuned just now"

    models = LineUp()
    for label in labels:
        check_choice("model", label, contestants)
        models[label] = contestants[label].model
        tuning, source = best_tuning(label)
        if tuning:
            models[label] = with_parameters(models[label], tuning.parameters)
            models.tunings[label] = tuning
            models.sources[label] = source
    return models


def write_tuned(parameters: Mapping[str, Any], path: Path) -> None:
    """Tune every model for notebooks with these parameters, and add the results to the file at `path`."""
    given: dict[str, Any] = {**_DEFAULTS, **parameters}
    stored = read_tunings(path) if path.exists() else []
    use_workers(given["n_jobs"], given["scheduler"])
    for folds, labels in _what_to_tune(given):
        first = _earliest(folds)
        contestants = roster(first, given["seed"], given["n_topics"], given["language"])
        for label in progress(labels, f"Tuning on {first.train.name}"):
            usual_budget = _RATING_BUDGETS[given["protocol"]] if label in _RATING_MODELS else _RANKING_BUDGET
            tuning = _tune(label, contestants[label], folds, given.get("tuning_budget", usual_budget))
            if tuning:
                stored = [old for old in stored if old.purpose != tuning.purpose]
                stored.append(tuning)
    write_tunings(stored, path)


def _what_to_tune(given: dict[str, Any]) -> list[tuple[Folds, list[str]]]:
    ratings = load_with(given["ratings_data"], given["read_options"])
    library = load_with(given["text_data"], given["read_options"])
    folds = rating_folds(ratings, given["cutoff"], given["seed"], given["protocol"])
    jobs = [(folds, _RATING_MODELS + _DECAY_MODELS)]
    if given["protocol"] != "paper":  # notebook 06 always follows the paper
        jobs.append((rating_folds(ratings, given["cutoff"], given["seed"], "paper"), _RATING_MODELS))
    # The paper's folds start earliest, so what is tuned before them serves both protocols.
    folds = text_folds(library, given["text_cutoff"], given["n_folds"], protocol="paper")
    jobs.append((folds, _TEXT_MODELS + _DECAY_MODELS))
    return jobs


def _tune(label: str, contestant: Contestant, folds: Folds, budget: int) -> StoredTuning | None:
    if not contestant.space:
        return None
    try:
        found = tune(contestant.model, folds, contestant.space, budget=budget)
    except NotApplicable:
        return None
    first = _earliest(folds)
    return StoredTuning(
        model=label,
        data=first.train.name,
        before=found.before,
        rows=rows_fingerprint(folds, found.before),
        protocol=protocol_of(first),
        settings=contestant.settings,
        parameters=found.parameters,
        metric=found.metric,
        validation_value=round(found.value, 5),
        trials=len(found.trials),
    )


def _earliest(folds: Folds) -> Fold:
    return min(folds, key=lambda fold: fold.now)
