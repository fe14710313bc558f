"""Models that were fitted some time ago."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import BuyAgain, DecayItemKNN, DecayPopularity
from tests.logs import day, log_of


def fashions():
    """Everybody takes the item of the week, every day."""
    return log_of([(user, when // 7, when) for user in range(12) for when in range(70)])


def test_a_stale_model_scores_as_it_did_then_and_hides_what_is_taken_now(fold):
    then = fold.now - pd.Timedelta(days=90)
    stale = tl.Stale(DecayItemKNN(), by="90 days").fit(fold.train, fold.now)
    old = DecayItemKNN().fit(fold.train.before(then), then)
    asked = (fold.train.users, fold.train.items.index)
    np.testing.assert_array_equal(stale.score_items(*asked), old.score_items(*asked))
    assert stale.recommend(n=50).merge(fold.train.interactions, on=["user", "item"]).empty


def test_at_events_it_gets_all_of_the_users_rows_since_its_own_fit():
    log = log_of([(1, "a", 0), (2, "b", 0), (2, "b", 1), (1, "b", 8), (1, "b", 9), (1, "b", 10)])
    models = {"stale": tl.Stale(BuyAgain(None), by="5 days")}
    assert tl.evaluate(models, tl.splits.next_event(log, day(10)), "mrr").table().iat[0, 0] == 1
    assert tl.evaluate(models, tl.splits.cutoff(log, day(10)), "mrr").table().iat[0, 0] == 1 / 2


def test_the_curve_pairs_each_age_with_the_fresh_model():
    folds = tl.splits.rolling(fashions(), day(59), days=1, n_folds=2)
    curve = tl.staleness(DecayPopularity("1 hour"), folds, ["14 days", "1 day"], "hit_rate@1")
    assert curve[["days", "mean", "change", "verdict"]].to_numpy().tolist() == [
        [1, 1, 0, "cannot tell"],
        [14, 0, -1, "worse"],
    ]
    line = tl.plots.staleness(curve).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[0, 1], [1, 1], [14, 0]]


def test_an_age_beyond_the_log_is_skipped_with_the_reason(fold):
    models = {"fresh": DecayPopularity(), "ancient": tl.Stale(DecayPopularity(), "5000 years")}
    assert "no training row" in tl.evaluate(models, fold, skip_inapplicable=True).skipped["ancient"]
    with pytest.raises(ValueError, match="by must be a duration"):
        tl.Stale(DecayPopularity(), 21).fit(fold.train, fold.now)


@pytest.mark.parametrize("zero", [0, "0 days", pd.Timedelta(0)])
def test_an_age_of_zero_is_the_fresh_model(zero, fold):
    curve = tl.staleness(DecayItemKNN(), fold, [zero])
    assert curve[["days", "difference", "wins", "losses"]].to_numpy().tolist() == [[0, 0, 0, 0]]
