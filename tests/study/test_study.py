import json

import pandas as pd
import pytest

import tarslib as tl
from tarslib.study import tuning
from tarslib.study.wording import judge
from tests.awkward_logs import KINDS
from tests.logs import CUTOFF, log_of, small_frames


def comparison(*verdicts):
    rows = {"model": "A", "baseline": "B", "metric": "mrr", "difference": 0.1, "low": 0, "high": 1, "p": 0.01}
    return pd.DataFrame([rows | {"verdict": verdict} for verdict in verdicts], columns=[*rows, "verdict"])


@pytest.mark.parametrize(
    ("verdicts", "expected", "outcome"),
    [
        (["better", "better"], "better", "holds"),
        (["better", "cannot tell"], "better", "cannot tell"),
        (["better", "cannot tell", "worse"], "better", "does not hold"),
        (["worse"], "worse", "holds"),
        (["cannot tell", "worse"], "no better", "holds"),
        (["cannot tell", "worse"], "no different", "does not hold"),
        ([], "no better", "cannot tell"),
    ],
)
def test_a_claim_needs_all_its_comparisons(verdicts, expected, outcome):
    assert judge(comparison(*verdicts), expected)["verdict"] == outcome


@pytest.mark.parametrize("kind", KINDS)
def test_both_protocols_fit_users_logs(kind):
    data = tl.Dataset(*KINDS[kind]())
    folds = tl.study.text_folds(data, n_folds=4)
    assert len(folds) == 4
    assert 0.55 < len(folds[0].train) / len(data) < 0.65
    assert data.end - folds[-1].end < (data.end - data.start) / 20
    sample = tl.study.rating_folds(data)[0]
    assert 0.7 < len(data.before(sample.now)) / len(data) < 0.85
    assert sample.min_rating == (sample.train.interactions["rating"].median() if data.has_ratings else None)


@pytest.mark.parametrize("protocol", [tl.study.rating_folds, tl.study.rolling_folds])
def test_a_log_in_which_nobody_returns_cannot_be_split(protocol):
    with pytest.raises(tl.NotApplicable):
        protocol(log_of([(user, item, user) for user in range(50) for item in range(3)]))


def test_a_bad_cutoff_fails_and_is_not_skipped(data):
    with pytest.raises(ValueError, match="outside") as error:
        tl.study.text_folds(data, "1990-01-01")
    assert not isinstance(error.value, tl.NotApplicable)


@pytest.mark.parametrize(("before", "is_used"), [("2021-01-01", True), (CUTOFF, True), ("2021-06-02", False)])
def test_stored_parameters_serve_only_later_cutoffs(data, monkeypatch, before, is_used):
    stored = {"Bias": {"parameters": {"user_penalty": 123.0}, "before": before}}
    monkeypatch.setattr(tuning, "_read", lambda path: {data.name: stored})
    model = tl.study.line_up(tl.splits.cutoff(data, CUTOFF), ["Bias"], budget=3)["Bias"]
    assert (model.user_penalty == 123) == is_used


def test_written_parameters_do_not_depend_on_the_test_window(tmp_path):
    frame, _ = small_frames()
    is_late = frame["time"] >= pd.Timestamp(CUTOFF, tz="UTC")
    written = []
    for version in (frame, frame.assign(rating=frame["rating"].mask(is_late, 5 - frame["rating"]))):
        log = str(tl.save(version, tmp_path / "log.csv"))
        settings = {"ratings_data": log, "text_data": log, "cutoff": CUTOFF, "text_cutoff": CUTOFF}
        tuning.write_tuned(settings | {"tuning_budget": 3}, tmp_path / "tuned.json")
        written.append(json.loads((tmp_path / "tuned.json").read_text())["log.csv"])
    assert written[0] == written[1]
    assert {"Bias", "CF"} <= written[0].keys()
    assert {entry["before"] for entry in written[0].values()} == {CUTOFF}


def test_a_report_saves_what_it_shows_once(tmp_path, fold):
    report = tl.study.start("00_test", str(tmp_path))
    for _ in range(2):
        report.scores("table", tl.evaluate(tl.models.Popularity(), fold, "mrr"))
        report.figure("picture", tl.plots.panels()[0])
        report.finding("One", "thing.")
    record = json.loads((tmp_path / "00_test" / "report.json").read_text())
    assert (record["tables"], record["figures"], record["findings"]) == (
        ["table"],
        ["picture"],
        ["One thing."],
    )
    assert [(row["model"], row["metric"]) for row in record["scores"]] == [("Popularity", "mrr")]
    assert {path.name for path in report.folder.iterdir()} == {"table.csv", "picture.png", "report.json"}


def test_only_what_cannot_apply_skips_a_notebook(tmp_path):
    report = tl.study.start("00_test", str(tmp_path))
    with pytest.raises(ValueError, match="a bug"), report.essential():
        raise ValueError("a bug")
    with pytest.raises(SystemExit), report.essential():
        raise tl.NotApplicable("No text.")
    assert json.loads((report.folder / "report.json").read_text())["skipped"] == "No text."


def test_a_wrong_answer_fails_its_check():
    with pytest.raises(AssertionError, match="Think again"):
        tl.study.check(41, lambda answer: answer == 42, "Think again.")
