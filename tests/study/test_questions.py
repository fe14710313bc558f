"""The five questions of notebook 12, on logs in which the answers are known."""

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.study.answers import Drop, answer_from
from tests.awkward_logs import KINDS
from tests.planted_logs import PLANTED, START, five_answers, planted_log


def verdicts(frame):
    return {topic: answer.verdict for topic, answer in five_answers(frame).items()}


def found(frame):
    return {topic for topic, verdict in verdicts(frame).items() if verdict == "yes"}


@pytest.mark.parametrize("kind", PLANTED)
@pytest.mark.parametrize(("seed", "chance_repeats"), [(0, True), (1, False)])
def test_a_planted_effect_is_found_and_no_other(kind, seed, chance_repeats):
    assert found(planted_log(kind, seed, chance_repeats=chance_repeats)) == PLANTED[kind]


def test_a_small_catalogue_repeats_by_chance_and_the_protocol_still_counts_that():
    data = tl.Dataset(planted_log("nothing", 0, n_items=32))
    answer = tl.study.ask_about_repeats(data)
    assert answer.evidence["repeats"].mean() > 0.6
    assert not answer.is_yes
    protocol = tl.study.choose_protocol(
        data, tl.study.event_folds(data), repeats=answer, order=answer, rhythm=answer
    )
    assert protocol.repeats
    assert all(fold.repeats and not fold.by_event for fold in protocol.folds)


def test_a_day_of_clicks_has_order_but_no_rhythm_to_ask_about():
    frame = planted_log("order", 0, n_events=8)
    frame["time"] = START + pd.to_timedelta(frame["user"] * 240 + frame.groupby("user").cumcount(), unit="s")
    answers = verdicts(frame)
    assert answers["order"] == "yes"
    assert answers["rhythm"] == "cannot be asked"


def test_news_goes_stale_although_a_long_count_finds_nothing_at_any_age():
    frame, _ = KINDS["news"]()
    assert tl.study.ask_about_staleness(tl.study.event_folds(tl.Dataset(frame))).is_yes


def test_dates_alone_have_no_hour_even_where_the_clocks_change():
    dates = pd.date_range("2024-03-01", periods=60, tz="Europe/Paris")
    data = tl.Dataset(pd.DataFrame({"user": 1, "item": range(60), "time": dates}))
    assert tl.study.seasons_of(data) == ["weekday"]


@pytest.mark.parametrize(("n_users", "n_dates"), [(1, 30), (2, 2), (30, 2), (5, 4)])
def test_a_tiny_log_gets_reasons_and_no_yes(n_users, n_dates):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"user": np.arange(60) % n_users, "item": rng.integers(25, size=60)})
    frame["time"] = START + pd.to_timedelta(np.arange(60) * n_dates // 60, unit="D")
    for answer in five_answers(frame).values():
        assert answer.verdict in ("cannot tell", "cannot be asked")
        assert "nan" not in answer.reason.split()


def test_answers_do_not_depend_on_row_order_or_on_the_type_of_ids():
    frame = planted_log("order", 0, n_users=60)
    other = frame.sample(frac=1, random_state=0).astype({"user": str, "item": str})
    tables = [tl.study.answers_table(five_answers(log).values()) for log in (frame, other)]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    ("after", "low", "high", "n_users", "verdict", "words"),
    [
        (0.8, 0.1, 0.3, 500, "yes", "20% lower (99% interval: 10% to 30%)"),
        (0.98, 0.01, 0.03, 500, "no", "It would take 5% to count"),
        (1.02, -0.05, 0.01, 500, "no", "2.0% higher (99% interval: from 5.0% higher to 1.0% lower)"),
        (1.06, -0.09, -0.02, 500, "no", "6.0% higher (99% interval: 2.0% to 9.0%)"),
        (1.02, -0.05, 0.01, 20, "cannot tell", "Only 20 users"),
        (0.8, -0.1, 0.5, 500, "cannot tell", "from 10% higher to 50% lower"),
        (0.8, -np.inf, np.inf, 3, "cannot tell", "Too few users"),
    ],
)
def test_a_verdict_follows_from_the_interval_and_the_size(after, low, high, n_users, verdict, words):
    answer = answer_from("Why?", Drop(1.0, after, low, high, n_users), "", "It", pd.DataFrame())
    assert answer.verdict == verdict
    assert words in str(answer)


def test_sampled_folds_judge_every_user_and_give_models_all_earlier_rows(monkeypatch):
    monkeypatch.setattr("tarslib.study.event_samples.MOST_EVENTS", 100)
    data = tl.Dataset(planted_log("order", 0, n_users=50))
    [fold] = tl.study.event_folds(data, n_folds=1)
    [whole] = tl.splits.next_event(data, fold.now, fold.end)
    assert fold.targets["user"].value_counts().tolist() == [2] * 50
    pd.testing.assert_frame_equal(fold.test.interactions, whole.test.interactions)
    [other_sample] = tl.study.event_folds(data, n_folds=1, seed=1)
    assert len({fold.fingerprint(), whole.fingerprint(), other_sample.fingerprint()}) == 3


def test_a_cutoff_is_kept_to_the_second_and_a_bad_one_is_refused():
    data = tl.Dataset(planted_log("nothing", 0, n_users=30))
    folds = tl.study.event_folds(data, "2024-04-01 12:30")
    assert folds[0].now == pd.Timestamp("2024-04-01 12:30", tz="UTC")
    assert sum(len(fold.test) for fold in folds) == len(data) - len(folds[0].train)
    with pytest.raises(ValueError, match="is outside"):
        tl.study.event_folds(data, "2030-01-01")


def test_new_users_call_for_the_next_event():
    frame = planted_log("nothing", 0, n_users=100, chance_repeats=False)
    frame["time"] += pd.to_timedelta(frame["user"] * 60, unit="D")
    data = tl.Dataset(frame)
    no = tl.study.Answer("", "no", "")
    protocol = tl.study.choose_protocol(data, tl.study.event_folds(data), repeats=no, order=no, rhythm=no)
    assert all(fold.by_event and not fold.repeats for fold in protocol.folds)
    assert "new users" in protocol.reason


def test_a_lead_that_may_be_chance_does_not_replace_the_model_to_beat():
    folds = tl.splits.cutoff(tl.Dataset(planted_log("nothing", 0, n_users=50)), "2024-05-01")
    results = tl.evaluate({f"seed {seed}": tl.models.Random(seed) for seed in (0, 1)}, folds)
    loser, leader = results.table()["ndcg@10"].sort_values().index
    assert tl.study.choose_model(results) == leader
    assert tl.study.choose_model(results, unless_beaten=loser) == loser


def test_saving_leaves_an_earlier_file_alone(tmp_path):
    (tmp_path / "top.csv").write_text("mine")
    path = tl.study.save_as_new(pd.DataFrame({"item": [7]}), tmp_path / "top.csv")
    assert (tmp_path / "top.csv").read_text() == "mine"
    assert pd.read_csv(path)["item"].tolist() == [7]
