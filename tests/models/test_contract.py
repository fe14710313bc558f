"""What every model promises. A model that `tl.models` exports is tested here without being listed."""

import inspect
import pickle

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tarslib as tl
from tarslib.models.queries import Queries
from tests.logs import CUTOFF, small_frames, small_log
from tests.models.catalogue import MODELS

pytestmark = pytest.mark.parametrize("name", MODELS)


def fitted(name, fold):
    return clone(MODELS[name]).fit(fold.train, now=fold.now)


def all_scores(model, fold):
    return model.score_items(fold.train.users, fold.train.items.index, fold.now)


def scores_from(name, frame, items):
    [fold] = tl.splits.cutoff(tl.Dataset(frame, items), CUTOFF)
    return all_scores(fitted(name, fold), fold)


def test_scores_are_finite_for_known_and_unknown_users_and_items(name, fold):
    model = fitted(name, fold)
    users, items = [*fold.train.users[:3], 9999], [*fold.train.items.index, 8888]
    scores = model.score_items(users, items, fold.now)
    assert scores.shape == (len(users), len(items))
    assert np.isfinite(scores).all()
    strangers = pd.DataFrame({"user": [9999, users[0]], "item": [items[0], 8888], "time": fold.now})
    assert np.isfinite(model.predict(strangers)).all()
    assert model.falls_back(strangers).all()
    assert len(model.recommend([9999], n=5)) == 5


def test_a_score_does_not_depend_on_what_else_is_asked(name, fold):
    model = fitted(name, fold)
    users, items = [7, 2, 7], [30, 4, 4, 11]
    part = model.score_items(fold.train.users[users], fold.train.items.index[items], fold.now)
    np.testing.assert_allclose(part, all_scores(model, fold)[np.ix_(users, items)], rtol=1e-4, atol=1e-5)


def test_predict_is_the_score_at_the_rows_own_time(name, fold):
    model = fitted(name, fold)
    rows = fold.test.interactions.sample(15, random_state=0)
    scores = np.array([model.score_items([r.user], [r.item], r.time)[0, 0] for r in rows.itertuples()])
    expected = np.clip(scores, 0, 5) if model.gives_ratings else scores
    np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-4, atol=1e-5)
    assert len(model.predict(rows.iloc[:0])) == 0


def test_recommendations_are_new_available_and_in_order(name, fold):
    lists = fitted(name, fold).recommend(fold.train.users, n=8)
    assert list(lists.columns) == ["user", "item", "score", "rank"]
    assert lists.merge(fold.train.interactions, on=["user", "item"]).empty
    assert (fold.train.items.loc[lists["item"], "released"] <= fold.now).all()
    for _, own in lists.groupby("user"):
        assert own["rank"].tolist() == list(range(1, 9))
        assert own["score"].is_monotonic_decreasing


def events_of(fold):
    """A query at each moment at which a user has a test row, new users included."""
    rows = pd.concat([fold.test.interactions, fold.test.interactions.head(20).assign(user=9999)])
    rows = rows.sort_values("time", kind="stable")
    events = rows.drop_duplicates(["user", "time"])
    return Queries.of(pd.Index(events["user"]), pd.DatetimeIndex(events["time"]), rows)


def test_an_event_is_scored_from_its_own_users_earlier_rows_alone(name, fold):
    model = fitted(name, fold)
    score = model.scorer(fold.train.items.index)
    queries = events_of(fold)
    together = np.asarray(score(queries))
    assert np.isfinite(together).all()
    for query in range(0, len(queries), 37):
        user, time = queries.users[query], queries.times[query]
        earlier = queries.rows[(queries.rows["user"] == user) & (queries.rows["time"] < time)]
        alone = np.asarray(score(Queries.of(pd.Index([user]), time, earlier)))
        np.testing.assert_allclose(together[query], alone[0], rtol=1e-4, atol=1e-5)


def test_newer_rows_move_the_scores_exactly_if_the_model_says_so(name, fold):
    model = fitted(name, fold)
    score = model.scorer(fold.train.items.index)
    queries = events_of(fold)
    with_rows = np.asarray(score(queries))
    without = np.asarray(score(Queries.of(queries.users, queries.times)))
    moved = ~np.isclose(with_rows, without, rtol=1e-4, atol=1e-5).all(axis=1)
    assert moved.any() == model.uses_newer_rows
    assert not moved[queries.starts == queries.stops].any()


def test_row_order_id_type_and_thread_count_change_nothing(name, monkeypatch):
    frame, items = small_frames()
    expected = scores_from(name, frame, items)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    as_text = frame.sample(frac=1, random_state=1).astype({"user": str, "item": str})
    actual = scores_from(name, as_text, items.set_axis(items.index.astype(str)).iloc[::-1])
    np.testing.assert_array_equal(actual, expected)


def test_a_refit_forgets_the_first_fit_and_a_pickle_keeps_it(name, fold):
    [other] = tl.splits.cutoff(small_log(seed=1, n_users=30), "2021-08-01")
    before = fold.train.fingerprint()
    refitted = fitted(name, other).fit(fold.train, now=fold.now)
    expected = all_scores(fitted(name, fold), fold)
    np.testing.assert_array_equal(all_scores(pickle.loads(pickle.dumps(refitted)), fold), expected)
    assert fold.train.fingerprint() == before


def test_scikit_learn_conventions(name, fold):
    model = MODELS[name]
    parameters = inspect.signature(type(model)).parameters.values()
    assert all(parameter.default is not parameter.empty for parameter in parameters)
    trained = fitted(name, fold)
    assert repr(trained) == repr(model)
    assert all(key.endswith("_") or key.startswith("_") for key in vars(trained).keys() - vars(model).keys())


def test_misuse_is_named(name, data, fold):
    with pytest.raises(ValueError, match="not fitted"):
        clone(MODELS[name]).recommend([1])
    with pytest.raises(ValueError, match="not fitted"):
        clone(MODELS[name]).predict(fold.test.interactions)
    with pytest.raises(ValueError, match="at or after now"):
        clone(MODELS[name]).fit(data, now=data.interactions["time"].max())
    model = fitted(name, fold)
    with pytest.raises(ValueError, match="type or padding"):
        model.recommend(["1"])
    with pytest.raises(ValueError, match="type or padding"):
        model.score_items([1], ["007"], fold.now)


@pytest.mark.parametrize("lacking", ["ratings", "descriptions", "rows"])
def test_poorer_data_works_or_is_refused_with_a_reason(name, lacking):
    frame, items = small_frames()
    poorer = {
        "ratings": tl.Dataset(frame.drop(columns="rating"), items),
        "descriptions": tl.Dataset(frame),
        "rows": tl.Dataset(frame.head(1), items),
    }[lacking]
    try:
        model = clone(MODELS[name]).fit(poorer, now=poorer.end)
    except tl.NotApplicable as refusal:
        assert len(str(refusal)) > 20
    else:
        assert np.isfinite(model.score_items([1, 2], poorer.items.index, poorer.end)).all()
