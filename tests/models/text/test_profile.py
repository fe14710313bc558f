"""ContentProfile against its formula."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models.text import tfidf_matrix
from tests.logs import CUTOFF, day, log_of, small_log
from tests.models.newer_events import ITEMS, NO_TEXT, NOW, UNKNOWN, events, latest_times, training_log


@pytest.mark.parametrize(("half_life", "days"), [("90 days", 90), (None, np.inf)])
def test_scores_equal_the_naive_formula(half_life, days):
    [fold] = tl.splits.cutoff(small_log(n_users=70), CUTOFF)
    items, rows = fold.train.items, fold.train.interactions
    words = (items["title"] + " " + items["text"]).str.split().explode()
    counts = pd.crosstab(words.index, words.to_numpy()).loc[items.index]
    seen = counts.loc[rows["item"].unique()]
    assert len(seen) < len(items)
    idf = 1 + np.log((1 + len(seen)) / (1 + (seen > 0).sum()))
    vectors = ((1 + np.log(counts[counts > 0])) * idf).fillna(0)
    vectors = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)

    def cosines(own):
        weights = 0.5 ** ((fold.now - own["time"]) / pd.Timedelta(days=1) / days)
        profile = weights.to_numpy() @ vectors.loc[own["item"]]
        return vectors @ profile / np.linalg.norm(profile)

    expected = [*(cosines(rows[rows["user"] == user]) for user in fold.train.users), cosines(rows)]
    model = tl.models.ContentProfile(half_life).fit(fold.train, fold.now)
    np.testing.assert_allclose(model.score_items([*fold.train.users, 9999], items.index), expected, atol=1e-6)


def test_old_rows_missing_text_and_unknown_items():
    items = pd.DataFrame({"title": ["comet", "whale", "", "comets", "whales"]}, index=list("abcde"))
    data = log_of([("ann", "a", 0), ("ann", "c", 5000), ("bo", "b", 4000), ("cy", "c", 4000)], items)
    model = tl.models.ContentProfile("1 hour").fit(data, day(6000))
    scores = model.score_items(["ann", "bo", "cy"], ["d", "e", "c", "unknown"])
    np.testing.assert_allclose(scores, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]], atol=1e-6)
    pairs = pd.DataFrame({"user": ["ann", "ann", "cy"], "item": ["d", "c", "d"]})
    assert model.falls_back(pairs).tolist() == [False, True, True]


def test_items_whose_words_are_all_filtered_out_do_not_count_as_profiles():
    items = pd.DataFrame({"title": ["usual comet"] * 3 + ["usual"] * 9}).rename_axis("item")
    data = log_of([(f"user {item}", item, item) for item in items.index], items)
    scores = tl.models.ContentProfile().fit(data, data.end).score_items(["user 11"], [0, 11])
    np.testing.assert_allclose(scores, [[1, 0]])


@pytest.mark.parametrize("name", ["half_life", "language", "stop_words"])
def test_bad_parameters_are_named(fold, name):
    with pytest.raises(ValueError, match=name):
        tl.models.ContentProfile(**{name: 30}).fit(fold.train, fold.now)


@pytest.mark.parametrize(("half_life", "days"), [("90 days", 90), ("1 day", 1), (None, np.inf)])
def test_newer_rows_join_the_profile_once_at_their_latest_time(half_life, days):
    train = training_log()
    model = tl.models.ContentProfile(half_life).fit(train, NOW)
    vectors = pd.DataFrame(tfidf_matrix(model.history_).toarray(), model.history_.items, dtype=float)
    queries = events()
    actual = model.scorer(vectors.index)(queries)
    assert len(vectors) == len(ITEMS)
    for scores, user, time in zip(actual, queries.users, queries.times, strict=True):
        latest = latest_times([train.interactions, queries.rows], user, time)
        ages = {item: time - when for item, when in latest.items() if item not in (NO_TEXT, UNKNOWN)}
        if ages:
            weights = [0.5 ** (age / pd.Timedelta(days=1) / days) for age in ages.values()]
            profile = weights @ vectors.loc[list(ages)].to_numpy()
            expected = vectors @ profile / np.linalg.norm(profile)
        else:
            [expected] = model.score_items([user], vectors.index)
        np.testing.assert_allclose(scores, expected, atol=1e-6)
