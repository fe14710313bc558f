"""A user's model, written in the ways that people write one."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tarslib as tl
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

    return Dressed()


def test_fit_may_come_from_a_mixin_and_leave_now_out(log):
    assert Mine().fit(log).now_ == log.end
    assert Mine().fit(log, now="2021-01-01").now_ == pd.Timestamp("2021-01-01", tz="UTC")
    with pytest.raises(ValueError, match="now must be a date"):
        tl.models.Popularity().fit(log, None)


def test_fit_may_have_its_own_names_and_options(log):
    class Named(Mine):
        def fit(self, data, cutoff, factor=1):
            self.history_ = factor * len(data)

    class Open(Mine):
        def fit(self, *args, **options):
            super().fit(*args, **options)

    model = Named().fit(data=log, cutoff=day(4), factor=2)
    assert model.history_ == 8
    assert model.predict(ROWS).tolist() == [210, 109]
    assert Open().fit(log, now=day(4)).now_ == day(4)


def test_a_fit_that_edits_its_data_edits_nobody_elses(fold):
    class Careless(Mine):
        def fit(self, train, now):
            train.items["title"] = ""
            train.interactions["item"] = 0

    before = fold.fingerprint()
    lists = Careless().fit(fold.train, fold.now).recommend()
    assert fold.fingerprint() == before
    assert lists.merge(fold.train.interactions, on=["user", "item"]).empty


def test_a_subclass_that_learns_from_recent_rows_still_hides_the_older_ones(log):
    class Recent(tl.models.Popularity):
        def fit(self, train, now):
            return super().fit(train.subset(train.interactions["time"] >= day(2)), now)

    lists = Recent().fit(log, day(4)).recommend([1, 2])
    assert lists[["user", "item"]].to_numpy().tolist() == [[1, 2], [1, 9], [2, 10], [2, 1]]


@pytest.mark.parametrize("parent", [tl.models.Popularity, tl.models.Random, tl.models.KNN])
def test_a_subclass_predicts_by_its_own_scores_at_the_rows_own_time(parent, log):
    class Monthly(parent):
        def score_items(self, users, items, time):
            return np.full((len(users), len(items)), time.month)

    assert Monthly().fit(log, day(4)).predict(ROWS.assign(time=day([40, 70]))).tolist() == [2, 3]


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
    model = returning(dress).fit(log)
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
    model = returning(dress).fit(log)
    with pytest.raises(ValueError, match=problem):
        model.predict(ROWS)
    with pytest.raises(ValueError, match=problem):
        model.recommend()


def test_labels_that_could_be_ids_or_positions_are_refused():
    model = returning(lambda scores, users, items: pd.DataFrame(scores)).fit(log_of([(0, 5, 0), (1, 6, 0)]))
    with pytest.raises(ValueError, match="which user is which"):
        model.recommend([1, 0])
