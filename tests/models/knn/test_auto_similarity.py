from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import KNN, AutoSimilarityKNN
from tests.logs import day, log_of, small_frames
from tests.models.knn.naive import NaiveKNN, every_pair, scores


def naive_drifts(data, now, days):
    length = pd.Timedelta(days=days)
    rows = data.interactions.join(data.items["categories"], on="item").explode("categories")
    rows["start"] = now + (rows["time"] - now) // length * length
    drifts = {}
    for user, ratings in rows.groupby("user"):
        means = [
            (start, part.groupby("categories")["rating"].mean()) for start, part in ratings.groupby("start")
        ]
        for (_, before), (start, after) in pairwise(means):
            common = before.index.intersection(after.index)
            x, y = (before - before.mean())[common], (after - after.mean())[common]
            norm = np.sqrt((x @ x) * (y @ y))
            if len(common) >= 3 and norm > 1e-9 and x @ y / norm < -0.1:
                drifts[user] = (start, x @ y / norm)
    return drifts


@pytest.mark.parametrize("by", ["item", "user"])
def test_auto_similarity_is_its_formula(by):
    frame, items = small_frames(n_users=25)
    items["categories"] = [
        (*names, f"extra {i % 3}") if i % 5 else () for i, names in items["categories"].items()
    ]
    data = tl.Dataset(frame, items)
    now = day(730)
    model = AutoSimilarityKNN(6, by, interval="120 days")
    actual = scores(model, data, now)
    drifts = naive_drifts(data, now, 120)
    assert 5 < len(drifts) < 25
    assert model.drifts_["start"].to_dict() == {user: start for user, (start, _) in drifts.items()}

    def stress(row):
        start, similarity = drifts.get(row.user, (now, 0))
        return 1 + 0.5 * abs(similarity) if row.time >= start else 1

    rows = data.interactions.assign(stress=list(map(stress, data.interactions.itertuples())))
    expected = NaiveKNN(rows, 6, by).predict(every_pair(data))
    np.testing.assert_allclose(actual[~np.isnan(expected)], expected[~np.isnan(expected)], atol=1e-6)


def test_no_drift_is_knn(fold):
    calm, keen = (AutoSimilarityKNN(interval="6 months", threshold=value) for value in (-1, 0))
    expected = scores(KNN(), fold.train, fold.now)
    np.testing.assert_array_equal(scores(calm, fold.train, fold.now), expected)
    assert calm.drifts_.empty
    assert not np.allclose(scores(keen, fold.train, fold.now), expected)


def test_it_finds_who_changed_and_when():
    items = pd.DataFrame({"item": range(48), "categories": list("abcd") * 12})
    turns = {"steady": 999, "early": 60, "late": 120}
    rows = [
        (user, item, when, item % 4 if when < turn else 3 - item % 4)
        for user, turn in turns.items()
        for item, when in enumerate(np.repeat(np.arange(0, 180, 30), 8))
    ]
    drifts = AutoSimilarityKNN().fit(log_of(rows, items), day(180)).drifts_
    assert drifts["start"].to_dict() == {"early": day(60), "late": day(120)}
    assert drifts["weight"].tolist() == [1.5, 1.5]


def test_it_needs_categories():
    data = tl.Dataset(small_frames()[0])
    with pytest.raises(tl.NotApplicable, match="categories"):
        AutoSimilarityKNN().fit(data, data.end)


@pytest.mark.parametrize("bad", [{"threshold": -2}, {"interval": None}])
def test_bad_parameters_are_named(data, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        AutoSimilarityKNN(**bad).fit(data, data.end)
