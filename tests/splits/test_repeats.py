"""Whether an item that the user already has is a candidate and a target."""

import pytest

import tarslib as tl
from tarslib.models import BuyAgain, Popularity
from tests.logs import day, log_of

SPLITTERS = {
    "cutoff": lambda data, **options: tl.splits.cutoff(data, day(10), **options),
    "rolling": lambda data, **options: tl.splits.rolling(data, day(10), days=2, n_folds=3, **options),
    "campos": lambda data, **options: tl.splits.campos(data, cutoff=day(10), **options),
    "next_event": lambda data, **options: tl.splits.next_event(data, day(10), **options),
    "random": tl.splits.random,
    "leave_last_out": tl.splits.leave_last_out,
    "time_ignorant": lambda data, **options: tl.splits.time_ignorant(
        tl.splits.cutoff(data, day(10)), **options
    ),
}


def habits(item_on):
    return log_of([(user, item_on(user, when), when) for user in range(10) for when in range(16)])


@pytest.mark.parametrize("split", SPLITTERS.values(), ids=SPLITTERS)
def test_every_splitter_decides_from_the_data_or_does_as_it_is_told(split):
    shop = habits(lambda user, when: user)
    cinema = habits(lambda user, when: user + when)
    assert {fold.repeats for fold in split(shop)} == {True}
    assert {fold.repeats for fold in split(cinema)} == {False}
    assert {fold.repeats for fold in split(cinema, repeats=True)} == {True}
    assert tl.evaluate(BuyAgain(), split(shop), "ndcg@1").table().iat[0, 0] == 1
    assert all(fold.targets.empty for fold in split(shop, repeats=False))


def test_the_first_folds_training_rows_decide_for_all():
    turns_into_a_shop = habits(lambda user, when: min(when, 10))
    folds = tl.splits.rolling(turns_into_a_shop, day(10), days=2, n_folds=3)
    assert folds[-1].train.has_repeats
    assert [fold.repeats for fold in folds] == [False] * 3


@pytest.mark.parametrize(("n_other_rows", "expected"), [(18, True), (19, False)])
def test_repeats_count_from_five_percent_of_the_days_on(n_other_rows, expected):
    again = [(1, 0, 0), (1, 0, 0.5), (1, 0, 3), (1, 0, 3.5)]
    assert log_of(again + [(2, item, 0) for item in range(n_other_rows)]).has_repeats == expected


def test_a_pair_counts_once_in_a_window_and_the_caption_tells_the_rule():
    log = log_of([(1, "a", 0), (2, "b", 0), (1, "a", 11), (1, "a", 12), (1, "b", 13)])
    [with_repeats] = tl.splits.cutoff(log, day(10), repeats=True)
    [without] = tl.splits.cutoff(log, day(10), repeats=False)
    assert with_repeats.targets["item"].tolist() == ["a", "b"]
    assert without.targets["item"].tolist() == ["b"]
    assert "Repeats count" in with_repeats.describe()
    assert "66.7% of the test rows repeat an earlier pair" in without.describe()
    assert with_repeats.fingerprint() != without.fingerprint()
    assert not any("Repeats" in warning for warning in tl.audit(with_repeats).warnings)


def test_on_a_shops_log_the_defaults_put_buy_again_far_ahead():
    folds = tl.splits.rolling(tl.load("groceries"), "2017-11-01", days=7, n_folds=2)
    results = tl.evaluate([BuyAgain(), Popularity()], folds, "ndcg@10")
    [buy_again, popularity] = results.table()["ndcg@10"]
    assert buy_again > 2 * popularity
    first_time = results.breakdown("repeats").query("group == 'first time'").set_index("model")["mean"]
    assert first_time["BuyAgain"] < first_time["Popularity"]


def test_a_regular_purchase_counts_in_every_stretch_of_its_window():
    milk = [("ann", "milk", time) for time in (1, 2, 11, 16)]
    soap = [("bo", "soap", 1), ("ann", "soap", 17)]
    folds = tl.splits.cutoff(log_of(milk + soap), day(10), day(20), repeats=True)
    table = tl.evaluate(BuyAgain(), folds, "recall@1").breakdown("time", 2)
    assert table["rows"].tolist() == [1, 2]
    assert table["mean"].tolist() == [1, 0.5]
