import json
import warnings

import pandas as pd
import pytest

import tarslib as tl
from tests.awkward_logs import KINDS
from tests.logs import log_of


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


def test_the_default_rating_folds_have_200_test_users_and_no_hindsight():
    folds = tl.study.rating_folds(tl.load("movielens-pooled"), protocol="standard")
    assert [fold.name for fold in folds] == [f"{year}-03-31" for year in range(2005, 2015)]
    assert pd.concat(fold.test.interactions["user"] for fold in folds).nunique() >= 200
    assert tl.audit(folds[:1]).verdict == "clean"


@pytest.mark.parametrize(("protocol", "cutoff"), [("standard", "2002-11-01"), ("paper", "2000-11-01")])
def test_one_fold_of_hepth_is_the_last_unless_the_paper_is_followed(protocol, cutoff):
    [fold] = tl.study.text_folds(tl.load("hep-th"), n_folds=1, protocol=protocol)
    assert fold.name == cutoff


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


def test_a_saved_score_table_has_the_fallbacks(tmp_path, fold):
    report = tl.study.start("00_test", str(tmp_path))
    results = report.scores("table", tl.evaluate(tl.models.KNN(), fold, "rmse"))
    saved = pd.read_csv(report.folder / "table.csv", index_col="model")
    assert saved.columns.tolist() == ["rmse", "fallbacks"]
    assert saved["fallbacks"].item() == pytest.approx(results.fallbacks.item())


@pytest.mark.parametrize(
    ("source", "verdict"),
    [("movielens-sample", "holds"), ("synthetic-library", "no verdict: the data is synthetic")],
)
def test_synthetic_data_gives_no_verdict(source, verdict):
    report = tl.study.start("00_test")
    report.load(source)
    report.claim("A paper", "A beats B", "yes", ours="+0.1", interval="", verdict="holds")
    assert report.claims()["verdict"].item() == verdict


def test_only_what_cannot_apply_skips_a_notebook(tmp_path):
    report = tl.study.start("00_test", str(tmp_path))
    with pytest.raises(ValueError, match="a bug"), report.essential():
        raise ValueError("a bug")
    filters = list(warnings.filters)
    with pytest.raises(tl.study.Skipped) as skipped, report.essential():
        raise tl.NotApplicable("No text.")
    assert skipped.value._render_traceback_() == ["The rest of this notebook is skipped. No text."]
    assert warnings.filters == filters
    assert json.loads((report.folder / "report.json").read_text())["skipped"] == "No text."


@pytest.mark.parametrize("wrong", [41, "many", None, pd.Series([42, 42])])
def test_a_wrong_answer_fails_its_check(wrong):
    with pytest.raises(AssertionError, match="Think again"):
        tl.study.check(wrong, lambda answer: abs(answer - 42) < 0.5, "Think again.")


def test_rolling_windows_are_no_longer_than_asked(data):
    folds = tl.study.rolling_folds(data, n_folds=2, max_days=14)
    assert [fold.end - fold.now for fold in folds] == [pd.Timedelta(days=14)] * 2
