"""No change to the rows after the test window moves any result.

This holds for every splitter with a cutoff, under every candidate rule: "fold" and "test" look into the
window, but not past it. `campos` and `keep_active_users` choose users by their whole history on purpose, so
for them it holds as long as the same users are chosen. `random` and `leave_last_out` have no window.
"""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tests.logs import day, small_frames
from tests.models.catalogue import MODELS

NOW, END = day(400), day(560)
METRICS = ["rmse", "ndcg@10", "mrr", "coverage@10", "novelty@10"]
SPLITTERS = {
    "cutoff": lambda data, **options: tl.splits.cutoff(data, NOW, END, **options),
    "rolling": lambda data, **options: tl.splits.rolling(data, NOW, days=80, n_folds=2, **options),
    "twin": lambda data, **options: tl.splits.time_ignorant(tl.splits.cutoff(data, NOW, END, **options)),
    "frames": lambda data, **options: tl.Fold(
        tl.Dataset(data.before(NOW).interactions, data.items),
        data.before(END).interactions.query("time >= @NOW"),
        NOW,
        END,
        **options,
    ),
}
WRAPPERS = {
    "Windowed": tl.Windowed(tl.models.Popularity(), "6 months"),
    "Tuned": tl.Tuned(tl.models.Random(unseen_first=True), {"seed": [0, 1]}, horizon="60 days"),
}


def two_logs(seed, item_table):
    """One log that ends with the window, and one that goes on with other users, items and ratings."""
    frame, items = small_frames(seed, n_users=25)
    known = frame[frame["time"] < END]
    rng = np.random.default_rng(seed)
    later = pd.DataFrame(
        {
            "user": rng.integers(0, 50, 300),
            "item": rng.integers(0, 200, 300),
            "time": END + pd.to_timedelta(rng.integers(0, 30, 300) * 10, "D"),
            "rating": rng.integers(-5, 20, 300),
        }
    )
    table = {"none": None, "whole": items, "partial": items[::2]}[item_table]
    return tl.Dataset(known, table), tl.Dataset(pd.concat([known, later]), table)


def assert_same_results(models, splitter, logs, **options):
    first, second = (tl.evaluate(models, SPLITTERS[splitter](log, **options), METRICS) for log in logs)
    pd.testing.assert_frame_equal(first.per_fold(), second.per_fold(), check_exact=True)
    pd.testing.assert_frame_equal(first.per_user, second.per_user, check_exact=True)
    assert first.caption == second.caption


@pytest.mark.parametrize("item_table", ["none", "whole", "partial"])
@pytest.mark.parametrize("candidates", ["catalogue", "fold", "test"])
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_every_splitter_gives_models_the_same_fold(splitter, candidates, item_table):
    logs = two_logs(len(splitter + candidates), item_table)
    first, second = (tl.splits.Folds(SPLITTERS[splitter](log, candidates=candidates)) for log in logs)
    assert [fold.fingerprint() for fold in first] == [fold.fingerprint() for fold in second]
    assert_same_results(tl.models.Random(unseen_first=True), splitter, logs, candidates=candidates)


@pytest.mark.parametrize("name", MODELS | WRAPPERS)
def test_every_model_gives_the_same_results(name):
    assert_same_results((MODELS | WRAPPERS)[name], "cutoff", two_logs(0, "partial"))


def test_campos_depends_on_later_rows_only_through_its_choice_of_users():
    log, longer = two_logs(0, "none")
    same_users = longer.subset(longer.interactions["user"].isin(log.users))

    def fingerprints(data, n_users):
        return [fold.fingerprint() for fold in tl.splits.campos(data, cutoff=NOW, end=END, n_users=n_users)]

    assert fingerprints(log, 25) == fingerprints(same_users, 25)
    assert fingerprints(log, 10) != fingerprints(same_users, 10)
