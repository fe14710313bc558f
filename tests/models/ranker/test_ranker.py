"""TimeRanker: its signals against their formulas, what it may know, and what it learns."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import tarslib as tl
from tarslib.models import DecayPopularity, TimeRanker
from tarslib.models.history import History
from tarslib.models.ranker import examples, logistic
from tarslib.models.ranker.snapshot import FIRST_GUESS, Snapshot
from tarslib.models.text import tfidf_matrix
from tests.logs import day, log_of, small_frames

NOW = "2019-01-01"


@pytest.fixture(scope="module")
def library():
    return tl.synthetic_library(n_users=100, n_items=700, n_rows=6_000, seed=2, n_words=10)


@pytest.fixture(scope="module")
def ranker(library):
    return quick().fit(library.before(NOW), NOW)


def quick(**parameters):
    return TimeRanker(n_iter=10, **parameters)


def seen_scores(model, data):
    return model.score_items(data.users, np.unique(data.before(NOW).interactions["item"]))


def all_signals(history, horizon):
    """For each signal, users by seen items."""
    snapshot = Snapshot(history, np.empty(0, int), horizon, (), "english")
    pairs = snapshot.pairs(np.arange(history.n_users), FIRST_GUESS, lambda blend: np.ones(blend.shape, bool))
    return {
        name: np.sinh(values.to_numpy()).reshape(-1, history.n_users).T
        for name, values in pairs.signals.items()
    }


def test_the_blends_signals_follow_their_formulas(fold):
    history = History(fold.train, fold.now)
    signals, age = all_signals(history, 50.0), history.age - history.age.min()

    def rows(half_life):
        return history.matrix(0.5 ** (age / (50 * half_life))).toarray()

    def relative(values):
        values = np.where(rows(1) > 0, 0, values)
        return values / np.sqrt((values**2).mean(axis=1, keepdims=True))

    def of_others(weights):
        return weights - np.diag(np.diag(weights))

    long, counts = rows(4), (rows(1) > 0).sum(axis=0)
    penalty = 300 * (long[long > 0] ** 2).mean()
    ridge = np.linalg.solve(long @ long.T + penalty * np.eye(len(long)), long @ long.T).T
    alike = of_others(rows(1) / np.sqrt(counts + 3) @ long.T / (np.linalg.norm(long, axis=1) + 0.5))
    words = tfidf_matrix(history).toarray()[: history.n_seen]
    expected = {
        "ridge": relative(of_others(ridge) @ long),
        "neighbours": relative(alike**3 @ rows(1)),
        "text": relative(rows(1) @ words / np.sqrt(counts @ words / counts.sum() + 1e-3) @ words.T),
        "popularity 0.5": rows(0.5).sum(axis=0) / rows(0.5).sum(axis=0).mean(),
        "rows": (rows(1) > 0).sum(axis=1, keepdims=True),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(
            signals[name], np.broadcast_to(values, long.shape), atol=1e-3, err_msg=name
        )


def test_the_logistic_fit_is_the_minimum_of_its_loss():
    rng = np.random.default_rng(0)
    signals, weight = pd.DataFrame(rng.normal(1, 1, (5_000, 3))), rng.uniform(0.5, 2, 5_000)
    hit, guess = rng.random(5_000) < 1 / (1 + np.exp(3 - 2 * signals[0].to_numpy())), pd.Series([0.0, 1, 0])
    slopes, intercept = logistic.fit_logistic(signals, hit, weight, guess)
    errors = weight * (1 / (1 + np.exp(-signals @ slopes - intercept)) - hit)
    np.testing.assert_allclose(errors @ signals, 350 * (guess - slopes), atol=5)
    assert abs(errors.sum()) < 5
    assert slopes[0] > 0.8 and 0.1 < slopes[1] < 0.6


def test_examples_see_only_the_past_and_hits_are_new_and_liked():
    past = [("ann", "a", 0, 5), ("bo", "b", 0, 5), ("bo", "c", 1, 5), ("bo", "d", 1, 5)]
    window = [
        ("ann", "b", 10, 5),
        ("ann", "a", 11, 5),
        ("ann", "c", 12, 1),
        ("ann", "new", 13, 5),
        ("cy", "b", 14, 5),
    ]
    data = log_of([*past, *window, ("ann", "d", 25, 5), ("ann", "late", 26, 5)])
    data.items = data.items.reindex([*data.items.index, "never"])

    def snapshot(then, unseen):
        assert len(then.user) == len(past)
        assert then.items[unseen].tolist() == ["new"]
        return Snapshot(then, unseen, 10.0, (), None)

    pairs, windows = examples.examples(History(data, data.end), [day(10)], 10.0, 3, snapshot, seed=0)
    assert windows[["users", "hits"]].to_numpy().tolist() == [[1, 2]]
    # b and the unseen item are hits; c was disliked, and d came too late.
    assert pairs["hit"].tolist() == [True, False, False, True]
    assert (pairs["unseen"] > 0).tolist() == [False, False, False, True]


def test_it_beats_its_rivals_where_tastes_drift():
    library = tl.synthetic_library(n_users=250, n_items=1_000, n_rows=15_000, seed=2, n_words=0)
    folds = tl.splits.cutoff(library, NOW, "2019-07-01")
    models = {"all": quick(), "no decay": quick(without="decay"), "popular": DecayPopularity()}
    results = tl.evaluate(models, folds, ["ndcg@50"])
    assert results.compare("all")["verdict"].tolist() == ["worse", "worse"]


def test_unseen_items_are_ranked_by_their_text(library, ranker):
    train = library.before(NOW).interactions
    theme = library.items["categories"].str[0]
    unseen = library.items.index.difference(train["item"].unique())
    latest = theme[train.groupby("user")["item"].last()]
    scores = ranker.score_items(np.unique(train["user"]), unseen)
    matches = latest.to_numpy()[:, None] == theme[unseen].to_numpy()
    assert matches[np.arange(len(scores)), scores.argmax(axis=1)].mean() > 3 * matches.mean()
    rows = pd.DataFrame({"user": train["user"].iloc[0], "item": [unseen[0], 99_999]})
    assert ranker.falls_back(rows).tolist() == [False, True]


def test_unseen_items_shape_neither_the_fit_nor_other_scores(library, ranker):
    assert ranker.trees_ is not None
    train = library.before(NOW)
    seen = train.items.index.isin(train.interactions["item"].unique())
    ghosts = train.items[~seen].assign(
        title="odd words", categories=[("odd",)] * (~seen).sum(), released=train.start
    )
    for items in (
        train.items[seen],
        pd.concat([train.items[seen], ghosts, ghosts.set_axis(ghosts.index + 9_000)]),
    ):
        other = quick().fit(tl.Dataset(train.interactions, items), NOW)
        np.testing.assert_array_equal(seen_scores(other, library), seen_scores(ranker, library))


def test_it_passes_the_time_travel_check_with_its_trees(library):
    assert tl.check_time_travel(quick(horizon="1 year"), library, NOW)


def test_trees_give_one_score_whatever_else_is_asked(library, ranker):
    whole = ranker.score_items(library.users, library.items.index)
    for user, items in [(3, np.argsort(-whole[3])[:1]), (70, np.arange(0, 700, 7))]:
        part = ranker.score_items(library.users[[user]], library.items.index[items])
        np.testing.assert_allclose(part[0], whole[user, items], rtol=1e-6)


def test_thread_counts_change_nothing(library, ranker, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    with threadpool_limits(2):
        other = quick().fit(library.before(NOW), NOW)
        np.testing.assert_array_equal(seen_scores(other, library), seen_scores(ranker, library))


def test_a_short_history_gets_a_blend_that_its_windows_have_weighed(fold):
    model = TimeRanker().fit(fold.train, fold.now)
    assert model.trees_ is None
    assert 0 < model.windows_["hits"].sum() < 500
    assert model.blend_["ridge"] != FIRST_GUESS["ridge"]


def test_one_instant_gives_the_first_guess():
    data = log_of([("ann", "a", 0), ("bo", "a", 0), ("bo", "b", 0), ("cy", "c", 0), ("di", "c", 0)])
    model = TimeRanker().fit(data, data.end)
    assert model.windows_.empty and model.trees_ is None
    assert model.blend_[list(FIRST_GUESS)].to_dict() == FIRST_GUESS
    assert model.recommend(["ann"])["item"].tolist() == ["b", "c"]


def test_a_horizon_longer_than_the_log_still_finds_windows(data):
    assert len(TimeRanker(horizon="10 years").fit(data, data.end).windows_) > 1


def test_the_clock_comes_from_the_data():
    frame, items = small_frames()
    slow = tl.Dataset(frame, items)
    frame["time"], items["released"] = (
        day(0) + (t - day(0)) / 128 for t in (frame["time"], items["released"])
    )
    fast = tl.Dataset(frame, items)
    first, second = (quick(without="trees").fit(log, log.end) for log in (slow, fast))
    np.testing.assert_allclose(second.blend_, first.blend_, atol=0.01)
    assert "hours" in second.horizon_


@pytest.mark.parametrize("part", ["text", "ratings"])
def test_leaving_a_part_out_is_like_not_having_it(part):
    frame, items = small_frames(n_users=70)
    other_frame = frame.assign(rating=5 - frame["rating"]) if part == "ratings" else frame
    other_items = items[["released"]] if part == "text" else items
    logs = tl.Dataset(frame, items), tl.Dataset(other_frame, other_items)

    def scores(without):
        models = (quick(min_rating=0, without=without).fit(log, log.end) for log in logs)
        return [model.score_items([1, 2], items.index) for model in models]

    np.testing.assert_array_equal(*scores(part))
    assert not np.allclose(*scores(()))


@pytest.mark.parametrize("without", [*TimeRanker.PARTS[:3], *TimeRanker.PARTS[4:], TimeRanker.PARTS[:6]])
def test_every_part_can_be_left_out(without, library, ranker):
    scores = seen_scores(quick(without=without).fit(library.before(NOW), NOW), library)
    assert np.isfinite(scores).all()
    assert not np.allclose(scores, seen_scores(ranker, library))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"without": ["txt"]}, "Did you mean 'text'"),
        ({"horizon": None}, "horizon.*None"),
        ({"horizon": 30}, "horizon"),
        ({"n_iter": 0}, "n_iter"),
        ({"min_rating": "high"}, "min_rating"),
        ({"language": "elvish"}, "language"),
    ],
)
def test_bad_parameters_are_named(parameters, cause, data):
    with pytest.raises(ValueError, match=cause):
        TimeRanker(**parameters).fit(data, data.end)
