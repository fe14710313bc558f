"""SeasonalPopularity against its formula, and its choice of prior."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import SeasonalPopularity
from tests.logs import day

FIELDS = {"hour": "hour", "weekday": "day_of_week", "month": "month"}


def log_with_rhythm(kind):
    """Item 0 is taken far more often in the first two seasons of this kind. None plants nothing."""
    rng = np.random.default_rng(0)
    times = pd.DatetimeIndex(day(rng.uniform(0, 1460, 6_000)))
    item = rng.integers(10, size=len(times))
    if kind:
        item[(getattr(times, FIELDS[kind]) < 2 + (kind == "month")) & (rng.random(len(times)) < 0.6)] = 0
    return tl.Dataset(
        pd.DataFrame({"user": rng.integers(3_000, size=len(times)), "item": item, "time": times})
    )


def test_scores_follow_the_formula():
    log = log_with_rhythm("weekday")
    rows = log.interactions
    model = SeasonalPopularity(prior=7).fit(log, log.end)
    moment = pd.Timestamp("2030-02-04 01:30", tz="UTC")
    expected = []
    for item in range(10):
        is_item = rows["item"] == item
        score = rows.loc[is_item, "user"].nunique() / len(rows.drop_duplicates(["user", "item"]))
        for kind, season in {"hour": 1, "weekday": 0, "month": 2}.items():
            in_season = getattr(rows["time"].dt, FIELDS[kind]) == season
            score *= ((is_item & in_season).sum() + 7) / (is_item.sum() * in_season.mean() + 7)
        expected.append(score)
    np.testing.assert_allclose(model.score_items([1], range(10), moment)[0], expected)


@pytest.mark.parametrize("planted", ["hour", "weekday", "month", None])
def test_only_a_planted_rhythm_gets_a_weak_prior(planted):
    log = log_with_rhythm(planted)
    priors = SeasonalPopularity().fit(log, log.end).priors_
    assert [kind for kind, prior in priors.items() if prior < 50] == ([planted] if planted else [])


def test_a_season_that_came_only_once_is_no_rhythm():
    log = log_with_rhythm("month").before(day(300))
    assert SeasonalPopularity("month").fit(log, log.end).priors_ == {"month": np.inf}


def test_an_unknown_season_is_named(data):
    with pytest.raises(ValueError, match="Did you mean 'weekday'"):
        SeasonalPopularity("weekdays").fit(data, data.end)


def test_a_habit_of_one_user_is_no_common_rhythm():
    rows = log_with_rhythm(None).interactions
    habit = pd.DataFrame({"user": 0, "item": 0, "time": day(np.arange(1460) + 0.3)})
    log = tl.Dataset(pd.concat([rows.assign(item=rows["item"] + 1), habit]))
    assert SeasonalPopularity("hour").fit(log, log.end).priors_["hour"] > 50
