import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tarslib as tl
from tests.logs import CUTOFF, day, log_of, small_frames

SPLITTERS = {
    "cutoff": lambda data, **options: tl.splits.cutoff(data, CUTOFF, "2021-10-01", **options),
    "campos": lambda data, **options: tl.splits.campos(data, cutoff=CUTOFF, n_users=25, **options),
    "rolling": lambda data, **options: tl.splits.rolling(data, "2021-01-01", 3, 3, **options),
    "twin": lambda data, **options: tl.splits.time_ignorant(tl.splits.cutoff(data, CUTOFF, **options)),
    "random": tl.splits.random,
    "leave last out": tl.splits.leave_last_out,
}
ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 11), st.integers(0, 9), st.integers(0, 5)))
SPANNING = [(0, 0, 0, 3), (0, 1, 5, 3)]


def rows_of(*parts):
    return sorted(row for part in parts for row in part.interactions.itertuples(index=False))


@given(ROWS)
def test_a_cutoff_puts_every_row_of_its_period_in_exactly_one_part(rows):
    data = log_of(rows + SPANNING)
    [fold] = tl.splits.cutoff(data, day(5), end=day(8))
    assert rows_of(fold.train) == rows_of(data.before(day(5)))
    assert rows_of(fold.train, fold.test, fold.left_out) == rows_of(data.before(day(8)))
    assert set(fold.test.users) <= set(fold.train.users)
    assert not set(fold.left_out.users) & set(fold.train.users)
    assert not fold.leaks


@given(ROWS, st.integers(0, 9))
def test_a_twin_has_the_same_rows_in_parts_of_the_same_sizes(rows, seed):
    [fold] = tl.splits.cutoff(log_of(rows + SPANNING), day(5))
    [twin] = tl.splits.time_ignorant([fold], seed)
    assert rows_of(twin.train, twin.test) == rows_of(fold.train, fold.test)
    assert (len(twin.train), len(twin.test)) == (len(fold.train), len(fold.test))
    assert twin.now > twin.train.interactions["time"].max()


@given(ROWS, st.randoms(use_true_random=False))
def test_shuffled_rows_with_repeats_and_ties_give_the_same_fold(rows, random):
    rows = rows + SPANNING
    folds = [tl.splits.cutoff(log_of(own), day(5))[0] for own in (rows, random.sample(rows, len(rows)))]
    assert folds[0].fingerprint() == folds[1].fingerprint()


@pytest.mark.parametrize("name", SPLITTERS)
def test_row_order_and_id_type_change_no_split(name):
    frame, _ = small_frames()
    as_text = frame.sample(frac=1, random_state=0).astype({"user": str, "item": str})
    for ours, theirs in zip(*(SPLITTERS[name](tl.Dataset(own)) for own in (frame, as_text)), strict=True):
        assert ours.test.interactions.astype(str).equals(theirs.test.interactions.astype(str))


@pytest.mark.parametrize("name", SPLITTERS)
def test_every_splitter_takes_the_shared_options(name, data):
    for fold in SPLITTERS[name](data, candidates="fold", min_rating=4, min_train_interactions=12):
        assert (fold.candidates, fold.min_rating) == ("fold", 4)
        assert fold.train.interactions["user"].value_counts()[fold.test.users].min() >= 12
        assert fold.leaks == (name in ("twin", "random", "leave last out"))


def test_candidate_rules():
    items = pd.DataFrame({"released": day([0, 0, 6, 6, 20])}, index=pd.Index(list("abcde"), name="item"))
    data = log_of([(1, "a", 0), (2, "b", 1), (1, "b", 6), (1, "c", 7), (2, "f", 30)], items)
    for rule, expected in {"catalogue": "abcd", "fold": "abc", "test": "bc"}.items():
        [fold] = tl.splits.cutoff(data, day(5), day(10), candidates=rule)
        assert fold.candidate_items.tolist() == list(expected)
        assert fold.train.items.index.tolist() == list("abcd")


def test_an_item_known_only_from_test_rows_is_hidden_from_models_and_counted_as_a_miss():
    data = log_of([(1, "a", 0), (2, "b", 1), (1, "b", 6), (1, "new", 7), (2, "later", 30)])
    train = data.before(day(5)).interactions
    test = data.before(day(10)).interactions[2:]
    for fold in (
        tl.splits.cutoff(data, day(5), day(10))[0],
        tl.Fold(train, test),
        tl.Fold(tl.Dataset(train, data.items), tl.Dataset(test, data.items)),
    ):
        assert fold.candidate_items.tolist() == fold.train.items.index.tolist() == ["a", "b"]
        assert "50.0% of the targets are not candidates" in fold.describe()
        table = tl.evaluate(tl.models.Random(unseen_first=True), fold, ["recall", "recall@5"]).table()
        assert table.iloc[0].tolist() == [0.5, 0.5]
    [fold] = tl.splits.cutoff(data, day(5), day(10), candidates="fold")
    assert fold.candidate_items.tolist() == fold.train.items.index.tolist() == ["a", "b", "new"]


def test_the_caption_gives_the_share_of_repeats():
    rows = [(1, "a", 0), (2, "b", 0), (1, "a", 6), (1, "a", 7), (1, "b", 7), (1, "b", 8), (2, "a", 8)]
    caption = tl.evaluate(
        tl.models.Popularity(), tl.splits.cutoff(log_of(rows), day(5), repeats=False)
    ).caption
    assert "40.0% of the test rows repeat an earlier pair" in caption
    assert "20.0% of the test rows repeat a pair within their window" in caption
    assert "every test row" not in caption


@pytest.mark.parametrize(
    ("ratings", "default", "of_campos"),
    [
        ([0, 0, 0, 1], 1, 1),
        ([-1, -1, -1, 1], 1, 1),
        ([1, 1, 1, 1], 1, 1),
        ([1, 1, 1, 2, 5], 2, 3),
        ([0.5, 4, 4, 5], 4, 3),
        ([3, 3, 3, 4, 5], 4, 4),
        ([1, 7, 7, 10], 7, 7),
        ([-5, 0, 0, 5], 0, 0),
    ],
)
def test_the_default_threshold_suits_the_training_scale(ratings, default, of_campos):
    past = [(user, item, 0, rating) for user in range(5) for item, rating in enumerate(ratings)]
    data = log_of(past + [(user, 9, 6, 5) for user in range(5)])
    assert tl.splits.cutoff(data, day(5))[0].min_rating == default
    assert {fold.min_rating for fold in tl.splits.campos(data, cutoff=day(5))} == {of_campos}
    assert {fold.min_rating for fold in tl.splits.campos(data, cutoff=day(5), min_rating=3)} == {3}


@pytest.mark.parametrize(
    ("now", "message"),
    [(1, "later than the last training"), (2, "later than the last"), (5, "first test row")],
)
def test_a_fold_refuses_a_now_that_contradicts_its_rows(now, message):
    with pytest.raises(ValueError, match=message):
        tl.Fold(log_of([(1, 1, 0), (1, 2, 2)]), log_of([(2, 3, 4), (1, 3, 6)]), day(now))


def test_a_fold_whose_rows_overlap_can_be_made_and_is_a_leak():
    fold = tl.Fold(log_of([(1, 1, 0), (1, 2, 5)]), log_of([(1, 3, 3)]), day(9))
    assert fold.leaks and tl.audit(fold).verdict == "leak"


def test_the_default_now_lies_between_rows_that_are_under_a_second_apart():
    fold = tl.Fold(log_of([(1, 1, 0)]), log_of([(1, 2, 1e-6)]))
    assert day(0) < fold.now <= fold.test.start


def test_repeated_pairs_are_resolved_after_the_split():
    rows = [(1, "a", 0, 5), (1, "a", 1, 0), (1, "a", 6, 5), (1, "b", 6, 0), (1, "b", 7, 4)]
    [fold] = tl.splits.cutoff(log_of(rows), day(5), repeats=False)
    assert fold.min_rating == 0
    assert fold.targets[["item", "rating"]].to_numpy().tolist() == [["b", 0]]
    assert tl.models.Popularity().fit(fold.train, fold.now).history_.rating.tolist() == [0]


def test_campos_samples_each_omit_one_fifth_of_the_longest_lived_users():
    data = log_of([(user, item, item * user, 4) for user in range(1, 16) for item in (0, 1)])
    folds = tl.splits.campos(data, cutoff=day(3), n_users=10)
    omitted = [set(range(6, 16)) - set(fold.train.users) for fold in folds]
    assert [len(fold.train.users) for fold in folds] == [8] * 5
    assert set.union(*omitted) == set(range(6, 16))
    assert "longest span" in folds[0].describe()


def test_rolling_steps_by_calendar_months_or_by_days(data):
    by_month = tl.splits.rolling(data, "2021-01-31", months=1, n_folds=3)
    assert [fold.name for fold in by_month] == ["2021-01-31", "2021-02-28", "2021-03-31"]
    assert [fold.end for fold in tl.splits.rolling(data, day(100), days=20, n_folds=2)] == [
        day(120),
        day(140),
    ]


@pytest.mark.parametrize(("n", "tested"), [(1, [10, 9]), (2, [10, 9]), (3, [6, 7, 10, 9])])
def test_leave_last_out_keeps_an_instant_together(n, tested):
    rows = [(1, 5, 0), (1, 6, 1), (1, 7, 1), (1, 9, 3), (1, 10, 3), (2, 5, 2), (2, 6, 2)]
    [fold] = tl.splits.leave_last_out(log_of(rows), n)
    assert fold.test.interactions["item"].tolist() == tested
    assert fold.left_out.users.tolist() == [2]


def test_a_fold_from_two_frames_refuses_ids_of_two_types():
    frame, _ = small_frames()
    with pytest.raises(ValueError, match="type or padding"):
        tl.Fold(frame[::2], frame[1::2].astype({"item": str}))


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (lambda data: tl.splits.cutoff(data, "2030-01-01"), "outside"),
        (lambda data: tl.splits.cutoff(data, "1990-01-01"), "outside"),
        (lambda data: tl.splits.cutoff(data, 20210601), "must be a date"),
        (lambda data: tl.splits.cutoff(data, "01/06/2021"), "must be a date"),
        (lambda data: tl.splits.cutoff(data, CUTOFF, "2021-05-01"), "empty"),
        (lambda data: tl.splits.cutoff(data, CUTOFF, min_train_interactions=99), "empty"),
        (lambda data: tl.splits.cutoff(data, CUTOFF, candidates="catalog"), "Did you mean 'catalogue'"),
        (lambda data: tl.splits.rolling(data, CUTOFF, months=1, days=7), "not both"),
        (lambda data: tl.splits.random(data, 0), "needs both"),
    ],
)
def test_bad_requests_name_their_cause(data, split, message):
    with pytest.raises(ValueError, match=message):
        split(data)


def test_the_first_papers_users_on_movielens_1m(real_data):
    folds = tl.splits.campos(real_data("ml-1m"))
    # Each user is in four of the five samples.
    assert sum(len(fold.train) for fold in folds) == 4 * 153_624
    assert sum(len(fold.test) for fold in folds) == 4 * 38_604


@pytest.mark.parametrize("name", SPLITTERS)
def test_a_frame_is_not_a_dataset(name):
    with pytest.raises(ValueError, match=r"tl\.Dataset\(frame\)"):
        SPLITTERS[name](small_frames()[0])


def test_a_split_cannot_go_unseeded(data, fold):
    for split, source in [
        (tl.splits.random, data),
        (tl.splits.campos, data),
        (tl.splits.time_ignorant, fold),
    ]:
        with pytest.raises(ValueError, match="seed must be"):
            split(source, seed=None)


def test_a_folds_test_rows_must_lie_before_its_end(fold):
    with pytest.raises(ValueError, match="at or after end"):
        tl.Fold(fold.train, fold.test, fold.now, end="2021-07-01")


@pytest.mark.parametrize("cutoff", ["2021/06/01", "2021-6-1"])
def test_a_cutoff_that_starts_with_its_year_has_one_reading(cutoff, data):
    assert tl.splits.cutoff(data, cutoff)[0].now == pd.Timestamp("2021-06-01", tz="UTC")
