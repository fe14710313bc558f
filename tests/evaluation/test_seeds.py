"""Evaluating over several seeds, and searching at random."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import MF, Bias, DecayPopularity, Random


@pytest.fixture
def folds(data):
    return tl.splits.rolling(data, "2021-03-01", n_folds=2, months=3)


def test_each_seed_gives_what_a_run_of_its_own_gives(folds):
    def models(seed):
        return {"Random": Random(seed), "Bias": Bias(), "inner": tl.Windowed(MF(2, n_iter=2, seed=seed))}

    results = tl.evaluate(models(99), folds, ["rmse", "mrr"], seeds=[4, 1, 7])
    alone = {seed: tl.evaluate(models(seed), folds, ["rmse", "mrr"], seed=seed).table() for seed in (4, 1, 7)}
    expected = pd.concat(alone, names=["seed"]).swaplevel()
    pd.testing.assert_frame_equal(results.per_seed().sort_index(), expected.sort_index())
    np.testing.assert_allclose(results.table(), sum(alone.values()) / 3)
    spread = results.seed_spread()["std"]
    assert spread["Random", "rmse"] == pytest.approx(expected.loc["Random", "rmse"].std())
    assert spread["Bias", "rmse"] == pytest.approx(0, abs=1e-12)
    assert "seeds 4, 1, 7" in results.caption


def test_more_seeds_do_not_count_as_more_users(folds):
    models = [Bias(), Bias(0, 0)]
    once = tl.evaluate(models, folds, "rmse")
    thrice = tl.evaluate(models, folds, "rmse", seeds=3)
    pd.testing.assert_frame_equal(thrice.compare("Bias (1)"), once.compare("Bias (1)"))
    pd.testing.assert_frame_equal(thrice.breakdown("seen"), once.breakdown("seen"))
    assert thrice.select("Bias (1)").join(thrice.select("Bias (2)")).seeds == [0, 1, 2]
    with pytest.raises(ValueError, match="different seeds"):
        once.join(thrice)
    with pytest.raises(ValueError, match="seeds=5"):
        once.seed_spread()


@pytest.mark.parametrize("seeds", [0, [], [1, 1], [-1], "3"])
def test_bad_seeds_are_refused(seeds, folds):
    with pytest.raises(ValueError, match="seed"):
        tl.evaluate(Random(), folds, seeds=seeds)


def test_random_search_is_seeded_and_keeps_to_its_budget_and_space(folds):
    def half_lives(seed):
        space = {"half_life": ("1 day", "1 year")}
        tuning = tl.tune(DecayPopularity("30 days"), folds, space, method="random", budget=8, seed=seed)
        assert tuning.value == tuning.trials["value"].max()
        return [tl.study.in_days(half_life) for half_life in tuning.trials["half_life"]]

    tried = half_lives(0)
    assert tried == half_lives(0) != half_lives(1)
    assert len(set(tried)) == 8 and tried[0] == 30
    assert min(tried) >= 1 and max(tried) <= 365.25
    assert len(tl.tune(Random(), folds, {"seed": [0, 1, 2]}, method="random").trials) == 3
