"""Evaluation at each event: against a plain loop, and through everything that works on folds."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.models import KNN, Bias, BuyAgain, DecayItemKNN, Markov, Popularity
from tests.evaluation.event_loop import evaluate_by_loop
from tests.logs import CUTOFF, day, log_of

N_ITEMS = 40
NOW = day(50)
NOISE = np.random.default_rng(1).random((12, N_ITEMS, N_ITEMS))


class Moody:
    """Its scores depend on the user, on all of their newer rows and on the time, and never tie."""

    predicts_ratings = False

    @staticmethod
    def scores(user, earlier, time):
        return NOISE[user, [time.day, *earlier]].sum(axis=0)

    def fit(self, train, now):
        pass

    def score_items(self, users, items, time):
        return [self.scores(user, [], time)[items] for user in users]

    def score_user(self, user, items, time, history):
        return self.scores(user, history["item"].tolist(), time)[items]


@pytest.fixture(scope="module")
def shop():
    """Baskets, repeats, dislikes, new users, and items that come out late, or that nobody has dated."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"user": rng.integers(12, size=500), "time": day(rng.integers(25, size=500) * 4)})
    is_late = log["time"] >= NOW
    log["item"] = rng.integers(np.where(is_late, N_ITEMS, 28))
    log["rating"] = rng.integers(1, 6, size=len(log))
    released = day(np.append(np.zeros(28), rng.integers(40, 110, N_ITEMS - 28)))
    released = released.where(np.arange(N_ITEMS) != 30)
    return log[is_late | (log["user"] > 2)], released


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("with_item_table", [False, True])
@pytest.mark.parametrize("repeats", [False, True])
def test_it_agrees_with_a_plain_loop(shop, repeats, with_item_table, k):
    log, released = shop
    items = pd.DataFrame({"item": range(N_ITEMS), "released": released}) if with_item_table else None
    folds = tl.splits.next_event(tl.Dataset(log, items), NOW, repeats=repeats, min_rating=3)
    rules = {"repeats": repeats, "min_rating": 3, "released": released if with_item_table else None}
    expected = evaluate_by_loop(log, NOW, Moody.scores, k=k, **rules)
    expected = expected.add_suffix(f"@{k}" if k else "")

    results = tl.evaluate(Moody(), folds, list(expected))
    found = results.per_user.pivot(index="user", columns="metric", values="value")
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, rtol=1e-12)
    np.testing.assert_allclose(results.table().iloc[0], expected.mean(), rtol=1e-12)
    assert len(found) == 12


def test_popularity_has_its_reference_value_on_movielens_1m(real_data):
    rows = real_data("ml-1m").interactions.drop(columns="rating")
    rows = rows[rows.groupby("item")["user"].transform("size") >= 5]
    [fold] = tl.splits.next_event(tl.Dataset(rows), "2000-12-29 23:28:08")
    summary = fold.summary()
    assert (summary["events"], summary["test users"], summary["new users"]) == (63_430, 1_209, 29)
    assert tl.evaluate(Popularity(), fold, "ndcg@10").table().iat[0, 0] == pytest.approx(0.0256, abs=5e-5)


def test_whole_list_spread_counts_only_what_each_event_is_offered():
    log = log_of([(1, "a", 0), (2, "a", 0), (2, "b", 0), (2, "c", 0), (1, "b", 5), (1, "c", 6)])
    table = tl.evaluate(Popularity(), tl.splits.next_event(log, day(1)), ["coverage", "novelty"]).table()
    assert table.iloc[0].tolist() == pytest.approx([2 / 3, np.log2(3 / 2)])


@pytest.mark.parametrize("model", [Bias(), KNN(), Popularity()], ids=str)
def test_a_rating_is_predicted_from_its_users_earlier_rows(model, data):
    [fold] = tl.splits.next_event(data, CUTOFF, "2021-07-01")
    rows = fold.test.interactions
    fitted = model.fit(fold.train, fold.now)
    errors = []
    for row in rows.itertuples():
        asked = fitted.recommend([row.user], history=rows, time=row.time, repeats=True, items=[row.item])
        errors.append(asked["score"].clip(0, 5).item() - row.rating)
    assert tl.evaluate(model, fold, "mae").table().iat[0, 0] == pytest.approx(np.abs(errors).mean())


def test_the_results_say_which_models_cannot_follow_the_user(data):
    results = tl.evaluate([Popularity(), Markov()], tl.splits.next_event(data, CUTOFF), "ndcg@10")
    assert list(results.notes) == ["Popularity"]
    assert "Popularity: cannot use a user's rows from after the fit." in results.caption
    assert "A list is made at each event" in results.caption
    assert not tl.evaluate(Popularity(), tl.splits.cutoff(data, CUTOFF), "ndcg@10").notes


def test_new_users_are_included_unless_training_rows_are_required(shop):
    data = tl.Dataset(shop[0])
    [everyone] = tl.splits.next_event(data, NOW)
    [known] = tl.splits.next_event(data, NOW, min_train_interactions=1)
    assert (len(everyone.test.users), len(everyone.left_out)) == (12, 0)
    assert known.left_out.users.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("returning", {"returning users": (1, 3), "new users": (1, 2)}),
        ("repeats", {"first time": (2, 3), "repeat": (2, 2)}),
        (
            "gap",
            {
                "first event": (1, 1),
                "under a minute": (1, 1),
                "an hour to a day": (1, 1),
                "a day to a week": (1, 1),
                "30 days or more": (1, 1),
            },
        ),
    ],
)
def test_breakdowns_count_each_groups_users_and_rows(by, expected):
    training = [(1, "a", 0), (3, "b", 0), (3, "c", 0)]
    events = [(1, "b", 40), (1, "a", 40.0001), (1, "c", 42), (2, "a", 41), (2, "a", 41.5)]
    folds = tl.splits.next_event(log_of(training + events), day(1), repeats=True)
    table = tl.evaluate(BuyAgain(), folds, "recall@1").breakdown(by)
    assert {row.group: (row.users, row.rows) for row in table.itertuples()} == expected


def test_the_cache_and_workers_give_the_same_results(data, tmp_path, monkeypatch):
    models = [Markov(), DecayItemKNN(), Bias()]
    folds = tl.splits.next_event(data, CUTOFF)
    expected = tl.evaluate(models, folds).table()
    monkeypatch.setenv("TARSLIB_CACHE", str(tmp_path))
    assert not tl.evaluate(models, tl.splits.cutoff(data, CUTOFF)).table().equals(expected)
    tl.evaluate(models, folds, "ndcg@10")
    first = tl.evaluate(models, folds, n_jobs=2)
    again = tl.evaluate(models, folds)
    pd.testing.assert_frame_equal(first.table(), expected)
    pd.testing.assert_frame_equal(again.table(), expected)
    pd.testing.assert_frame_equal(again.seconds, first.seconds)


def test_tuning_validates_at_events_before_the_cutoff():
    # Each user walks round the items, so the last event alone says what comes next.
    walks = [(user, (3 * user + step) % 30, step + user / 100) for user in range(30) for step in range(20)]
    folds = tl.splits.next_event(log_of(walks), day(15))
    tuning = tl.tune(Markov(), folds, {"n_events": [1, 3]}, "hit_rate@1", method="grid")
    assert tuning.value == 1
    assert all(window.by_event and window.end <= folds[0].now for window in tuning.windows)
    afresh = tl.Tuned(Markov(), {"n_events": [1, 3]}, "hit_rate@1", next_event=True)
    assert afresh.fit(folds[0].train, folds[0].now).tuning_.value == 1


def test_the_audit_is_clean_unless_the_candidates_use_hindsight(data):
    audit = tl.audit(tl.splits.next_event(data, CUTOFF))
    assert audit.verdict == "clean"
    assert audit.table()["candidates that did not exist yet"].item() == 0
    assert tl.audit(tl.splits.next_event(data, CUTOFF, candidates="test")).verdict == "hindsight"


def test_events_cannot_be_shuffled(data):
    with pytest.raises(ValueError, match="no order"):
        tl.splits.time_ignorant(tl.splits.next_event(data, CUTOFF))


class Peeker(tl.models.Recommender):
    """Reads one row more than a query may see, or all of the user's rows."""

    predicts_ratings = False
    uses_newer_rows = True

    def __init__(self, n_too_many=1):
        self.n_too_many = n_too_many

    def scorer(self, items):
        def score(queries):
            taken = queries.rows["item"].to_numpy()
            stops = queries.stops + self.n_too_many
            seen = [taken[start:stop] for start, stop in zip(queries.starts, stops, strict=True)]
            return np.array([items.isin(rows) for rows in seen], float)

        return score


class Gossip:
    """Remembers what every user that it was asked about has taken."""

    def fit(self, train, now):
        self.counts_ = pd.Series(0.0, train.items.index)

    def score_items(self, users, items, time):
        return np.zeros((len(users), len(items)))

    def score_user(self, user, items, time, history):
        self.counts_ = self.counts_.add(history["item"].value_counts(), fill_value=0)
        return self.counts_[items]


def test_the_time_travel_check_passes_honest_models_and_catches_those_that_peek(data):
    honest = tl.check_time_travel(Peeker(0), data, CUTOFF)
    assert honest.passed
    assert honest.table().loc["change the event itself", "compared"] > 0
    assert "change the event itself" in tl.check_time_travel(Peeker(1), data, CUTOFF).caught_by
    assert "drop the user's rows after the event" in tl.check_time_travel(Peeker(99), data, CUTOFF).caught_by
    gossip = tl.check_time_travel(Gossip(), data, "2021-11-01")
    assert "change other users' rows after the cutoff" in gossip.caught_by


@pytest.mark.parametrize("peeks", [False, True])
def test_the_time_travel_check_takes_a_function_that_lists_at_events(peeks, data):
    def pipeline(version):
        [fold] = tl.splits.next_event(version, CUTOFF)
        rows = fold.test.interactions
        pairs = rows[["user", "time"]].drop_duplicates().merge(rows, on="user", suffixes=("", "_taken"))
        is_visible = pairs["time_taken"] <= pairs["time"] if peeks else pairs["time_taken"] < pairs["time"]
        total = (pairs["item"] * is_visible).groupby([pairs["user"], pairs["time"]]).sum()
        return total.reset_index(name="score").assign(item=fold.train.interactions["item"].iloc[0])

    check = tl.check_time_travel(pipeline, data, CUTOFF, next_event=True)
    assert check.caught_by == (["change the event itself"] if peeks else [])


def test_the_time_travel_check_runs_where_every_later_user_is_new():
    rows = [(1, "a", 0), (1, "b", 1), (2, "b", 0), (2, "c", 1), (3, "a", 5), (3, "b", 6), (4, "b", 7)]
    assert tl.check_time_travel(tl.models.Markov(), log_of(rows), day(3)).passed
