from collections import Counter

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tests.evaluation.toys import Constant
from tests.logs import CUTOFF, day, log_of, small_frames
from tests.models.catalogue import MODELS


def split(data):
    return tl.splits.cutoff(data, CUTOFF)[0]


def scores(model, fold):
    users, items = fold.train.users, fold.train.items.index
    return pd.DataFrame(model.fit(fold.train, now=fold.now).score_items(users, items, fold.now), users, items)


@pytest.mark.parametrize("name", MODELS)
def test_no_model_travels_in_time(data, name):
    check = tl.check_time_travel(MODELS[name], data, CUTOFF)
    assert check.passed, check
    assert len(check.table()) == (10 if MODELS[name].uses_newer_rows else 5)
    assert (check.table()["compared"] > 1000).all()


def test_it_catches_the_first_papers_choice_of_users(data):
    def pipeline(data):
        return scores(tl.models.Popularity(), tl.splits.campos(data, cutoff=CUTOFF, n_users=25)[0])

    check = tl.check_time_travel(pipeline, data, CUTOFF)
    assert {"drop later rows", "add later rows, users and items"} <= set(check.caught_by)
    assert "change later ratings" not in check.caught_by
    assert not check and "FAILED" in repr(check)


def test_it_catches_the_second_papers_choice_of_users(data):
    assert not tl.check_time_travel(
        lambda d: scores(tl.models.Popularity(), split(d.keep_active_users(25))), data, CUTOFF
    )


@pytest.mark.parametrize("leaks", [False, True])
def test_it_catches_a_mean_of_all_the_data(data, leaks):
    def pipeline(data):
        train = split(data).train.interactions
        prior = (data.interactions if leaks else train)["rating"].mean()
        ratings = train.groupby("item")["rating"]
        return (ratings.sum() + 5 * prior) / (ratings.size() + 5)

    check = tl.check_time_travel(pipeline, data, CUTOFF)
    assert ("change later ratings" in check.caught_by, check.passed) == (leaks, not leaks)


@pytest.mark.parametrize("leaks", [False, True])
def test_it_catches_a_vocabulary_of_all_the_items(data, leaks):
    def pipeline(data):
        train = split(data).train
        known = train.items if leaks else train.items.loc[train.interactions["item"].unique()]
        vocabulary = {word for word, _ in Counter(" ".join(known["title"]).split()).most_common(8)}
        return train.items["text"].map(lambda text: sum(word in vocabulary for word in text.split()))

    check = tl.check_time_travel(pipeline, data, CUTOFF)
    assert ("change the text of unseen items" in check.caught_by, check.passed) == (leaks, not leaks)


@pytest.mark.parametrize("leaks", [False, True])
def test_it_catches_tuning_on_all_the_data(data, leaks):
    def pipeline(data):
        fold = split(data)
        folds = tl.splits.cutoff(data, "2021-12-01") if leaks else fold
        level = tl.tune(Constant(), folds, {"level": [1, 2, 2.5, 3, 4]}, "rmse", method="grid").model.level
        return pd.Series(level, fold.train.items.index)

    assert tl.check_time_travel(pipeline, data, CUTOFF).passed != leaks


@pytest.mark.parametrize("described", [False, True])
def test_tuning_of_a_ranking_sees_nothing_of_the_future(described):
    frame, items = small_frames()

    def pipeline(data):
        space = {"train_window": ("1 month", "1 year")}
        return tl.tune(tl.models.Random(), split(data), space, "ndcg", budget=3).trials["value"].to_numpy()

    assert tl.check_time_travel(pipeline, tl.Dataset(frame, items if described else None), CUTOFF)


@pytest.mark.parametrize("id_type", [int, str])
@pytest.mark.parametrize("output", ["test rows", "lists", "ranks", "table", "dict"])
def test_honest_outputs_pass_even_where_their_rows_vary(output, id_type):
    def pipeline(data):
        fold = split(data)
        model = tl.models.Random(unseen_first=True).fit(fold.train, now=fold.now)
        if output == "table":
            return scores(model, fold)
        if output == "dict":
            return dict(zip(data.items.index, range(len(data.items)), strict=True)) | dict.fromkeys(
                fold.train.interactions["item"], 1
            )
        if output == "ranks":
            return model.recommend().drop(columns="score")
        return (
            model.recommend()
            if output == "lists"
            else fold.test.interactions.assign(score=model.predict(fold.test))
        )

    data = tl.Dataset(small_frames()[0].astype({"user": id_type, "item": id_type}))
    before = data.fingerprint()
    assert tl.check_time_travel(pipeline, data, CUTOFF)
    assert data.fingerprint() == before


@pytest.mark.parametrize(
    ("pipeline", "cutoff", "message"),
    [
        (lambda data: np.random.default_rng().random(3), CUTOFF, "Seed it"),
        (lambda data: [], CUTOFF, "no prediction"),
        (lambda data: pd.Series([1.0], [-len(data)]), CUTOFF, "left to compare"),
        (lambda data: np.ones(3), CUTOFF, "does not read the Dataset"),
        (lambda data: np.ones(len(split(data).test)), CUTOFF, "cannot be matched"),
        (lambda data: pd.Series(np.ones(len(split(data).test))), CUTOFF, "cannot be matched"),
        (lambda data: data.interactions.assign(truth=1, guess=2), CUTOFF, "one column of scores"),
        (lambda data: tl.evaluate(Constant(), split(data)).table(), CUTOFF, "depend on the test rows"),
        (lambda data: tl.evaluate(Constant(), split(data)), CUTOFF, "Results cannot be read"),
        (Constant(), "2030-01-01", "both sides"),
    ],
)
def test_a_check_that_could_not_fail_or_could_not_pass_is_refused(data, pipeline, cutoff, message):
    with pytest.raises(ValueError, match=message):
        tl.check_time_travel(pipeline, data, cutoff)


@pytest.mark.parametrize("leaks", [False, True])
def test_it_catches_lists_that_were_cut_down_to_the_test_items(data, leaks):
    def pipeline(data):
        fold = split(data)
        lists = tl.models.Random(unseen_first=True).fit(fold.train, now=fold.now).recommend(n=60)
        return lists[lists["item"].isin((fold.test if leaks else fold.train).interactions["item"])]

    assert tl.check_time_travel(pipeline, data, CUTOFF).passed != leaks


@pytest.mark.parametrize("seed", range(12))
def test_a_test_window_with_one_visit_in_it_survives_the_changes(seed):
    rng = np.random.default_rng(seed)
    visits = [(user, visit) for user in range(12) for visit in (0, 5, rng.integers(20, 40))] + [(seed, 10)]
    data = log_of([(user, item, visit) for user, visit in visits for item in rng.choice(30, 1 + seed % 3)])

    def pipeline(data):
        [fold] = tl.splits.cutoff(data, day(10), end=day(11))
        return fold.train.interactions["item"].value_counts()

    def leaking(data):
        return pipeline(data) + data.interactions["item"].value_counts()

    check = tl.check_time_travel(pipeline, data, day(10), seed=seed)
    assert check.passed and "change later items and times" in check.table().index
    assert not tl.check_time_travel(leaking, data, day(10), seed=seed)


def test_a_change_that_could_not_be_run_is_never_passed_in_silence(data):
    def needs(has_enough):
        def pipeline(version):
            if not has_enough(len(version)):
                raise ValueError("Another size.")
            return split(version).train.interactions["item"].value_counts()

        return pipeline

    check = tl.check_time_travel(needs(lambda size: size >= len(data)), data, CUTOFF)
    assert check.skipped == {"drop later rows": "Another size."} and "Not checked" in repr(check)
    with pytest.raises(ValueError, match="Another size"):
        tl.check_time_travel(needs(lambda size: size <= len(data)), data, CUTOFF)
