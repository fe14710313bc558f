"""Three questions that compare a model with its twin: on rhythm, on forgetting and on going stale.

docs/methods.md gives the reasons for the controls.
"""

import math
from typing import Any, Self

import numpy as np
import pandas as pd

from tarslib import models
from tarslib.core.checks import NotApplicable
from tarslib.core.ids import id_hashes
from tarslib.core.times import DAY, DAYS_IN, show_days
from tarslib.data import Dataset
from tarslib.evaluation import evaluate, staleness
from tarslib.models.queries import Queries
from tarslib.models.ranking import Product, Scorer
from tarslib.splits import Fold, Folds
from tarslib.study.answers import ALPHA, SMALLEST_EFFECT, Answer, Drop, answer_from
from tarslib.study.event_samples import SampledFold, event_folds, sampled, with_targets
from tarslib.study.habits import explained_by_order

_METRIC = "ndcg@10"
# Each kind of season: the days after which it comes round again, and its name in a sentence.
_SEASONS = {
    "hour": (1, "the hour"),
    "weekday": (7, "the weekday"),
    "month": (DAYS_IN["year"], "the month"),
}
_HALF_LIVES = (1 / 32, 1 / 8, 1 / 2)  # as shares of the training rows' mean age
_SHARES_OF_ROWS = (1 / 2, 1 / 8, 1 / 64)  # of those that the oldest fit has
_AGES = (1 / 64, 1 / 16, 1 / 4, 1)  # as shares of the oldest


def ask_about_rhythm(folds: Folds, seed: int = 0) -> Answer:
    """Do people take different items at different hours, on different weekdays or in different months?

    `SeasonalPopularity`, asked at the events' own times, must beat two twins: one without seasons, and one
    that is asked at the wrong times. The evidence is the table of the three.

    >>> import tarslib as tl
    >>> clicks = {"user": range(100), "item": 1, "time": pd.date_range("2024-01-01", periods=100, freq="min")}
    >>> ask_about_rhythm(tl.study.event_folds(tl.Dataset(pd.DataFrame(clicks)))).verdict
    'cannot be asked'
    """
    question = "Is there a rhythm?"
    seasons = seasons_of(folds[0].train)
    if not seasons:
        reason = "A rhythm shows only when it comes round again, and the training rows end before that."
        return Answer(question, "cannot be asked", reason)
    twins = {
        "follows the clock": models.SeasonalPopularity(seasons),
        "ignores the clock": models.SeasonalPopularity([]),
        "reads the clock wrongly": _AtRandomTimes(seasons),
    }
    results = evaluate(twins, folds, _METRIC, seed=seed)
    comparison = results.compare("follows the clock", alpha=ALPHA)
    closest_twin = comparison.loc[comparison["high"].idxmax()]
    drop = Drop.of_comparison(closest_twin)
    *others, last = [_SEASONS[season][1] for season in seasons]
    known = f"{', '.join(others)} and {last}" if others else last
    facts = (
        f"A list of popular items that follows {known} has an nDCG@10 of {drop.before:.4f}, "
        f"and one that {closest_twin['model']} has {drop.after:.4f}."
    )
    answer = answer_from(question, drop, facts, "Without the rhythm, the score", results.table())
    right_time_is_better = comparison["high"].iloc[-1] < 0
    if right_time_is_better and not answer.is_yes:
        return answer.adding(
            "The right time does beat a wrong one, so there may be a rhythm too weak to use."
        )
    return answer


class _AtRandomTimes(models.SeasonalPopularity):
    """Answers each query for the time of a random training row.

    Lifts that are only noise can improve a list by luck. This twin has the same luck, and no rhythm.
    """

    def scorer(self, items: pd.Index) -> Scorer:
        score = super().scorer(items)
        times = pd.DatetimeIndex(self.history_.all_rows.interactions["time"])

        def score_at_other_times(queries: Queries) -> np.ndarray | Product:
            draws = id_hashes(queries.users) ^ pd.util.hash_array(queries.times.as_unit("ns").asi8)
            return score(Queries.of(queries.users, times[draws % len(times)]))

        return score_at_other_times


def seasons_of(data: Dataset) -> list[str]:
    """The kinds of season that come round again within these rows. Dates alone have no hour.

    >>> import tarslib as tl
    >>> seasons_of(tl.load("groceries").before("2017-07-01"))
    ['hour', 'weekday']
    """
    times = data.interactions["time"]
    days = (times.max() - times.min()) / DAY
    seasons = [season for season, (cycle, _) in _SEASONS.items() if days > cycle]
    # Local midnight is two hours of UTC where the clocks change, so the gaps between times decide.
    has_hours = (times.drop_duplicates().diff() < 0.9 * DAY).any()
    return [season for season in seasons if season != "hour" or has_hours]


def ask_about_forgetting(folds: Folds, order_matters: bool, seed: int = 0) -> Answer:
    """Are lists better when old rows count for less?

    The best of a few forgetful models, chosen before the first cutoff, meets its twin that forgets nothing.
    Repeats are no targets here, and with `order_matters` neither is what follows from the last event.
    The evidence has each candidate's kind, half-life, model and score before the cutoff.

    >>> import tarslib as tl
    >>> folds = tl.study.event_folds(tl.load("movielens-sample").before("1998-01-01"), n_folds=1)
    >>> ask_about_forgetting(folds, order_matters=False).evidence["forgets"].unique().tolist()
    ['what was popular', "each user's old items", 'all old rows']
    """
    question = "Does forgetting help?"
    candidates = _forgetful_models(folds[0])
    try:
        validation = _not_by_habit(_before_the_cutoff(folds, seed), order_matters, seed)
        tried = evaluate(candidates["model"].to_dict(), validation, _METRIC, seed=seed)
        candidates[_METRIC] = tried.table()[_METRIC]
        best = candidates.loc[candidates[_METRIC].idxmax()]
        pair = {"forgetful": best["model"], "twin": best["twin"]}
        results = evaluate(pair, _not_by_habit(folds, order_matters, seed), _METRIC, seed=seed)
    except NotApplicable as refusal:
        return Answer(question, "cannot be asked", str(refusal))

    drop = Drop.of_comparison(results.compare("forgetful", alpha=ALPHA).iloc[0])
    facts = (
        f"The best model that we tried forgets {best['forgets']}, with a half-life of {best['half-life']}. "
        f"On first-time items its nDCG@10 is {drop.before:.4f}, and its twin that forgets nothing has "
        f"{drop.after:.4f}."
    )
    evidence = candidates.drop(columns="twin")
    answer = answer_from(question, drop, facts, "Without forgetting, the score", evidence)
    if order_matters:
        return answer.adding(
            "Items that follow from a user's last event were left out, since order explains them."
        )
    return answer


def _before_the_cutoff(folds: Folds, seed: int) -> Folds:
    """A fold inside the first fold's training rows, to choose settings on."""
    times = folds[0].train.interactions["time"]
    if times.nunique() < 2:
        raise NotApplicable(
            "The rows before the first cutoff all have the same time, so nothing can be tuned."
        )
    return event_folds(folds[0].train, n_folds=1, seed=seed, test_share=0.15)


def _forgetful_models(fold: Fold) -> pd.DataFrame:
    mean_age = ((fold.now - fold.train.interactions["time"]) / DAY).mean()
    popularity = models.DecayPopularity(None)
    knn = models.DecayItemKNN(half_life=None)
    rows = []
    for share in _HALF_LIVES:
        span = show_days(share * mean_age)
        rows.append(("what was popular", span, models.DecayPopularity(span), popularity))
        fading_profile = models.DecayItemKNN(half_life=None, profile_half_life=span)
        rows.append(("each user's old items", span, fading_profile, knn))
        rows.append(("all old rows", span, models.DecayItemKNN(half_life=span), knn))
    return pd.DataFrame(rows, columns=["forgets", "half-life", "model", "twin"])


def _not_by_habit(folds: Folds, order_matters: bool, seed: int) -> Folds:
    """The folds without the targets that repeats or order explain."""
    first_time_folds = [SampledFold(fold, seed, repeats=False) for fold in folds]
    if order_matters:
        first_time_folds = [fold.without_targets(explained_by_order(fold)) for fold in first_time_folds]
    return with_targets(first_time_folds)


def ask_about_staleness(folds: Folds, seed: int = 0) -> Answer:
    """How much worse is a list of popular items when it was made some time ago?

    The old list and the fresh one are counted from equally many rows, so that only their age differs.
    The verdict is on the oldest list. The evidence is the table of `tl.staleness`.

    >>> import tarslib as tl
    >>> ask_about_staleness(tl.study.event_folds(tl.load("hep-th").before("1996-01-01"))).verdict
    'yes'
    """
    question = "Does a model go stale?"
    times = folds[0].train.interactions["time"]
    oldest_fit = times.quantile(2 / 3, interpolation="lower")
    oldest = (folds[0].now - oldest_fit) / DAY
    ages = [show_days(share * oldest) for share in _AGES]
    n_rows_at_oldest = len(folds[0].train.before(oldest_fit).latest())
    # Where items live for a day, a count over months would be stale from the start.
    lists = {share: LatelyPopular(math.ceil(share * n_rows_at_oldest)) for share in _SHARES_OF_ROWS}
    try:
        validation = sampled(_before_the_cutoff(folds, seed), seed, repeats=False)
        model = lists[evaluate(lists, validation, _METRIC, seed=seed).table()[_METRIC].idxmax()]
        first_time_folds = sampled(folds, seed, repeats=False)
        curve = staleness(model, first_time_folds, ages, _METRIC, alpha=ALPHA, seed=seed)
    except NotApplicable as refusal:
        return Answer(question, "cannot be asked", str(refusal))

    drop = Drop.of_comparison(curve.iloc[-1])
    facts = (
        f"On first-time items, a fresh list of what is popular has an nDCG@10 of {drop.before:.4f}, "
        f"and one that is {ages[-1]} old has {drop.after:.4f}."
    )
    answer = answer_from(question, drop, facts, "At that age, the score", curve)
    if not answer.is_yes:
        return answer
    is_clear_loss = (curve["high"] < 0) & (curve["change"] <= -SMALLEST_EFFECT)
    stays_clear = is_clear_loss[::-1].cummin()
    age = curve["model"][stays_clear.sort_index().idxmax()]
    return answer.adding(
        f"Among the ages that we tried, the loss is clear from {age} on, so refit sooner than that. "
        "A change in what is popular also tends to make forgetting help, so these two answers go together."
    )


class LatelyPopular:
    """Popularity among the last `n_rows` rows before the fit."""

    predicts_ratings = False
    uses_time = False

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def fit(self, train: Dataset, now: pd.Timestamp) -> Self:
        """Count those rows. A user counts once for an item, so that nobody's repeats move the list."""
        self.counts_ = train.latest().interactions["item"].tail(self.n_rows).value_counts()
        return self

    def score_items(self, users: Any, items: Any, time: pd.Timestamp) -> np.ndarray:
        """The same counts for every user."""
        return np.tile(self.counts_.reindex(items, fill_value=0), (len(users), 1))
