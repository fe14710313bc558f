"""Stored parameters serve only the rows and the settings that they were tuned on."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tarslib as tl
from tarslib.study.lineup import write_tuned
from tests.logs import CUTOFF, small_frames

FORMAT_1 = Path(__file__).with_name("tuned_format_1.json")
FROM_FILE, ON_THE_SPOT = "file tuned.json", "tuned just now"
FRAME, _ = small_frames()
IS_LATE = FRAME["time"] >= pd.Timestamp(CUTOFF, tz="UTC")


def with_ratings_turned(rows):
    return FRAME.assign(rating=FRAME["rating"].mask(rows, 5 - FRAME["rating"]))


def tune_into(folder, frame):
    log = str(tl.save(frame, folder / "log.csv"))
    settings = {"ratings_data": log, "text_data": log, "cutoff": CUTOFF, "text_cutoff": CUTOFF}
    write_tuned(settings | {"tuning_budget": 2, "n_topics": 3}, folder / "tuned.json")
    return folder / "tuned.json"


def source_of(label, folds, tuned_file, **settings):
    models = tl.study.line_up(folds, [label], budget=2, tuned_file=tuned_file, **settings)
    return models.table().loc[label, "source"]


@pytest.fixture(scope="module")
def tuned_file(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TARSLIB_CACHE", "off")
        return tune_into(tmp_path_factory.mktemp("tuned"), FRAME)


@pytest.mark.parametrize(
    ("frame", "name", "cutoff", "source"),
    [
        (FRAME, "log.csv", CUTOFF, FROM_FILE),
        (FRAME[::-1], "renamed.csv", CUTOFF, FROM_FILE),
        (with_ratings_turned(IS_LATE), "log.csv", CUTOFF, FROM_FILE),
        (FRAME, "log.csv", "2021-06-15", FROM_FILE),
        (FRAME, "log.csv", "2021-05-15", ON_THE_SPOT),
        (FRAME.drop(FRAME["time"].idxmin()), "log.csv", CUTOFF, ON_THE_SPOT),
    ],
    ids=["same", "renamed", "other future", "later cutoff", "earlier cutoff", "other file of that name"],
)
def test_a_tuning_is_matched_by_the_rows_that_it_saw(tuned_file, frame, name, cutoff, source):
    folds = tl.study.rating_folds(tl.Dataset(frame, name=name), cutoff, protocol="standard")
    assert source_of("Bias", folds, tuned_file) == source


def test_a_tuning_is_matched_by_its_protocol_and_settings(tuned_file):
    data = tl.Dataset(FRAME)
    folds = tl.study.text_folds(data, CUTOFF, 1)
    assert source_of("CF", folds, tuned_file, n_topics=3) == FROM_FILE
    assert source_of("CF", folds, tuned_file, n_topics=4) == ON_THE_SPOT
    other_candidates = tl.study.text_folds(data, CUTOFF, 1, candidates="test")
    assert source_of("CF", other_candidates, tuned_file, n_topics=3) == ON_THE_SPOT


def test_the_first_papers_samples_match_under_any_seed(tuned_file):
    folds = tl.study.rating_folds(tl.Dataset(FRAME), CUTOFF, seed=5)
    assert source_of("Bias", folds, tuned_file) == FROM_FILE


def test_tuning_again_with_another_future_changes_nothing(tuned_file, tmp_path):
    shutil.copy(tuned_file, tmp_path)
    again = tune_into(tmp_path, with_ratings_turned(IS_LATE))
    assert json.loads(again.read_text()) == json.loads(tuned_file.read_text())


def test_format_1_is_used_only_where_its_rows_are_known():
    sample = tl.load("movielens-sample")
    used = tl.study.line_up(tl.study.rating_folds(sample), ["Bias"], tuned_file=FORMAT_1)
    assert used["Bias"].user_penalty == 123
    impostor = tl.Dataset(sample.interactions[::2], name="movielens-sample")
    assert source_of("Bias", tl.study.rating_folds(impostor), FORMAT_1) == ON_THE_SPOT
    assert source_of("Bias", tl.study.rating_folds(sample, "2008-01-01"), FORMAT_1) == ON_THE_SPOT
    own_log = tl.Dataset(FRAME, name="log.csv")
    assert source_of("Bias", tl.study.rating_folds(own_log, CUTOFF), FORMAT_1) == ON_THE_SPOT


def test_tuning_into_a_file_of_format_1_keeps_its_entries(tmp_path):
    shutil.copy(FORMAT_1, tmp_path / "tuned.json")
    tunings = json.loads(tune_into(tmp_path, FRAME).read_text())["tunings"]
    kept = [tuning["data"] for tuning in tunings if tuning["parameters"] == {"user_penalty": 123}]
    assert kept == ["log.csv", "movielens-sample"]


def test_a_missing_or_foreign_file_is_refused(fold, tmp_path):
    with pytest.raises(FileNotFoundError, match="tarslib tune --out"):
        tl.study.line_up([fold], ["Bias"], tuned_file=tmp_path / "tuned.json")
    (tmp_path / "tuned.json").write_text("[1, 2]")
    with pytest.raises(ValueError, match="is not a file that"):
        tl.study.line_up([fold], ["Bias"], tuned_file=tmp_path / "tuned.json")


RATING_MODELS = ["Bias", "TA Bias", "MF", "MF without offsets", "TA MF"]
DECAY_MODELS = ["Decay Popularity", "Decay kNN", "Decay EASE"]
TEXT_MODELS = ["CF", "CTR", "T-CTR", "CE", "Learned drift", "Content Profile", *DECAY_MODELS]


@pytest.mark.parametrize(
    ("protocol", "labels"), [("standard", RATING_MODELS + DECAY_MODELS), ("paper", RATING_MODELS)]
)
def test_the_pooled_ratings_come_tuned(protocol, labels):
    folds = tl.study.rating_folds(tl.load("movielens-pooled"), protocol=protocol)
    assert set(tl.study.line_up(folds, labels, budget=1).table()["source"]) == {"bundled"}


@pytest.mark.parametrize(("protocol", "n_topics"), [("standard", 50), ("paper", 150)])
def test_hepth_comes_tuned(protocol, n_topics):
    folds = tl.study.text_folds(tl.load("hep-th"), n_folds=1, protocol=protocol)
    models = tl.study.line_up(folds, TEXT_MODELS, n_topics=n_topics, budget=1)
    assert set(models.table()["source"]) == {"bundled"}


def test_ml_1m_comes_tuned(real_data):
    folds = tl.study.rating_folds(real_data("ml-1m"))
    models = tl.study.line_up(folds, RATING_MODELS + DECAY_MODELS, budget=1)
    assert set(models.table()["source"]) == {"bundled"}


@pytest.mark.parametrize("label", ["BuyAgain", "Markov", "SequenceEASE", "RP3beta"])
def test_the_models_for_events_are_tuned_before_the_cutoff(label, data):
    events = tl.splits.next_event(data, CUTOFF)
    models = tl.study.line_up(events, [label], budget=2)
    assert models.tunings[label].before <= events[0].now
    assert not tl.evaluate(models, events, "ndcg@10").leaks
