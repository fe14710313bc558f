"""A user's model, written in the ways that people write one."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tarslib as tl
from tarslib.models import Adapter
from tests.logs import day, log_of

ROWS = pd.DataFrame({"user": [2, 1], "item": [10, 9], "time": day(5)})


@pytest.fixture
def log():
    return log_of([(1, 1, 0, 1), (2, 9, 1, 5), (2, 2, 2, 3), (1, 10, 3, 2)])


class Sums:
    predicts_ratings = False

    def fit(self, train, now=None):
        self.now_ = now

    def score_items(self, users, items, time):
        return np.add.outer(100.0 * np.array(users), np.array(items))


class Mine(Sums, tl.models.Recommender):
    pass


def returning(dress):
    class Dressed(Mine):
        def score_items(self, users, items, time):
            return dress(super().score_items(users, items, time), users, items)

    return Adapter(Dressed())


class Clock(tl.models.Recommender):
    predicts_ratings = False

    def fit(self, train, now):
        self.n_rows_ = len(train)

    def score_items(self, users, items, time):
        return np.add.outer(100 * np.array(users), np.array(items)) + time.day / 100


def test_two_methods_are_enough_for_predict_and_recommend():
    data = log_of([(1, 1, 0), (1, 1, 1), (2, 2, 0), (2, 3, 0)])
    model = Adapter(Clock()).fit(data, now=day(4))
    rows = pd.DataFrame({"user": [1, 2, 1], "item": [3, 1, 2], "time": day([9, 9, 19])})
    np.testing.assert_allclose(model.predict(rows), [103.1, 201.1, 102.2])
    assert model.recommend(n=5, repeats=False)[["user", "item"]].to_numpy().tolist() == [
        [1, 3],
        [1, 2],
        [2, 1],
    ]


@pytest.mark.parametrize(
    ("rows", "n_rows"),
    [
        ([(1, 1, 0), (1, 1, 1)], 2),
        ([(1, 1, 0), (1, 1, 0.5)], 1),
        ([(1, 1, 0, 5), (1, 1, 1, 2)], 1),
    ],
    ids=["bought again", "twice in a day", "rated again"],
)
def test_a_model_sees_repeats_only_where_people_come_back_for_things(rows, n_rows):
    assert Adapter(Clock()).fit(log_of(rows), now=day(4)).model.n_rows_ == n_rows


def test_a_users_model_cannot_be_fitted_on_the_future(data):
    with pytest.raises(ValueError, match="at or after now"):
        Adapter(Clock()).fit(data, now=day(100))


def test_rows_to_predict_are_read_as_a_log_is():
    model = Adapter(Clock()).fit(log_of([(1, 1, 0)]), now=day(4))
    raw = pd.DataFrame({"userId": [1], "movieId": [1], "timestamp": [int(day(9).timestamp())]})
    assert model.predict(raw).tolist() == model.predict(raw.set_index("timestamp")).tolist() == [101.1]
    assert model.predict(raw.drop(columns="timestamp")).tolist() == [101.05]
    with pytest.raises(ValueError, match="one column called 'item'"):
        model.predict(raw.drop(columns="movieId"))


def test_a_users_fit_is_the_one_that_they_wrote(log):
    class Named(Mine):
        def fit(self, data, cutoff, factor=2):
            self.size_ = factor * len(data)
            return "done"

    assert Named().fit(log, "any text") == "done"
    adapted = Adapter(Named()).fit(log, day(4))
    assert adapted.model.size_ == 8
    assert adapted.predict(ROWS).tolist() == [210, 109]


def test_a_model_with_its_own_methods_is_told_how_to_get_lists(log):
    class Boosted(tl.models.Popularity):
        def score_items(self, users, items, time):
            return 2 * super().score_items(users, items, time)

    for model in (Mine(), Boosted()):
        model.fit(log, day(4))
        with pytest.raises(ValueError, match=r"tl\.models\.Adapter"):
            model.recommend()
        with pytest.raises(ValueError, match=r"tl\.models\.Adapter"):
            model.predict(ROWS)


def test_a_fit_that_edits_its_data_edits_nobody_elses(fold):
    class Careless(Mine):
        def fit(self, train, now):
            train.items["title"] = ""
            train.interactions["item"] = 0

    before = fold.fingerprint()
    lists = Adapter(Careless()).fit(fold.train, fold.now).recommend()
    assert fold.fingerprint() == before
    assert lists.merge(fold.train.interactions, on=["user", "item"]).empty


def test_a_subclass_that_learns_from_recent_rows_still_hides_the_older_ones(log):
    class Recent(tl.models.Popularity):
        def fit(self, train, now):
            return super().fit(train.subset(train.interactions["time"] >= day(2)), now)

    lists = Adapter(Recent()).fit(log, day(4)).recommend([1, 2])
    assert lists[["user", "item"]].to_numpy().tolist() == [[1, 2], [1, 9], [2, 10], [2, 1]]


@pytest.mark.parametrize("parent", [tl.models.Popularity, tl.models.Random, tl.models.KNN])
def test_a_subclass_predicts_by_its_own_scores_at_the_rows_own_time(parent, log):
    class Monthly(parent):
        def score_items(self, users, items, time):
            return np.full((len(users), len(items)), time.month)

    assert Adapter(Monthly()).fit(log, day(4)).predict(ROWS.assign(time=day([40, 70]))).tolist() == [2, 3]


@pytest.mark.parametrize(
    "dress",
    [
        lambda scores, users, items: pd.DataFrame(scores, users, items).sort_index().sort_index(axis=1),
        lambda scores, users, items: pd.DataFrame(scores, users, items).reindex(columns=range(20)),
        lambda scores, users, items: pd.DataFrame(scores),
        lambda scores, users, items: sparse.csr_array(scores),
        lambda scores, users, items: scores.tolist(),
    ],
)
def test_scores_may_be_any_kind_of_table(dress, log):
    model = returning(dress).fit(log, log.end)
    assert model.predict(ROWS).tolist() == [210, 109]
    lists = model.recommend([2, 1])
    assert (lists["item"].tolist(), lists["score"].tolist()) == ([10, 1, 9, 2], [210, 201, 109, 102])


@pytest.mark.parametrize(
    ("dress", "problem"),
    [
        (lambda scores, users, items: np.ones((20, 20)), "users by items"),
        (lambda scores, users, items: scores[0], "users by items"),
        (lambda scores, users, items: pd.DataFrame(scores, users, items).T, "labels do not say"),
    ],
)
def test_scores_of_another_shape_are_refused(dress, problem, log):
    model = returning(dress).fit(log, log.end)
    with pytest.raises(ValueError, match=problem):
        model.predict(ROWS)
    with pytest.raises(ValueError, match=problem):
        model.recommend()


def test_labels_that_could_be_ids_or_positions_are_refused():
    model = returning(lambda scores, users, items: pd.DataFrame(scores)).fit(
        log_of([(0, 5, 0), (1, 6, 0)]), day(1)
    )
    with pytest.raises(ValueError, match="which user is which"):
        model.recommend([1, 0])


def test_one_more_method_gets_a_users_own_earlier_rows(log):
    class LastItem(Sums):
        def score_user(self, user, items, time, history):
            assert (history["user"] == user).all() and (history["time"] < time).all()
            return pd.Series(items == history["item"].iloc[-1], items).sort_index(ascending=False)

    model = Adapter(LastItem()).fit(log, day(4))
    history = log_of([(1, 2, 5, 3), (1, 1, 6, 3), (1, 9, 7, 3), (3, 2, 8, 3)])
    best = model.recommend([1, 2, 3], n=1, history=history, time=day(7), repeats=True)
    assert best["item"].tolist() == [1, 10, 10]
