import pandas as pd
import pytest

import tarslib as tl
from tarslib.study import say
from tarslib.study.wording import judge
from tests.evaluation.toys import with_errors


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


@pytest.fixture
def results():
    errors = {"old": [2] * 9, "clear": [1] * 9, "nearly": [1] * 6 + [2] * 3, "same": [2] * 9, "bad": [5] * 9}
    return with_errors(errors, "mae")


def test_a_sentence_gives_the_verdict_and_the_size(results):
    table = results.compare("old")
    assert say(table, "clear", "mae") == (
        "clear is better than old on MAE. Its value is lower by 1.0000, or 50.0% "
        "(95% interval of the difference: -1.0000 to -1.0000; p = 0.0039)."
    )
    assert "2.5 times as high" in say(table, "bad", "mae")
    assert say(table, "same", "mae") == "same and old have the same MAE for every user."
    assert say(table, "clear", "mrr") == "There is no comparison of clear on MRR for this data."


def test_words_say_where_only_the_correction_prevents_a_verdict(results):
    table = results.compare("old")
    assert say(table, "nearly", "mae").startswith("We cannot tell whether nearly is better or worse than old")
    assert "correction for comparing several models (corrected p = 0.062)" in say(table, "nearly", "mae")
    assert "only before the correction" in judge(table.query("model == 'nearly'"))["ours"]
    assert "correction" not in say(results.compare("old", alpha=0.02), "nearly", "mae")


def test_the_level_survives_joining_filtering_and_saving(results, tmp_path):
    strict = results.compare("old", alpha=0.01).query("model == 'clear'")
    loose = results.compare("old", alpha=0.2).query("model == 'bad'")
    table = pd.read_csv(tl.save(pd.concat([strict, loose]), tmp_path / "table.csv"))
    assert "99% interval" in say(table, "clear", "mae")
    assert "80% interval" in say(table, "bad", "mae")
    assert judge(table)["interval"].endswith("(80%)")
    assert "(interval of" in say(table.drop(columns="alpha"), "bad", "mae")


def test_a_p_value_is_never_rounded_across_alpha():
    table = comparison("better").assign(p=0.04996, alpha=0.05)
    assert "p = 0.04996" in say(table, "A", "mrr")


def test_too_few_users_are_named_as_the_cause():
    table = with_errors({"old": [2] * 4, "new": [1] * 4}, "mae").compare("old")
    assert "too few users" in say(table, "new", "mae")
    assert judge(table)["interval"] == "too few users"


def test_a_claim_is_told_with_its_counts_and_its_deciding_case(results):
    assert judge(results.compare("old"))["ours"] == (
        "The claim fits 1 of the 4 comparisons, is contradicted by 1 and is left open by 2. "
        "In the case that speaks most against it, compared with old, the MAE of bad is higher by 3.0000, "
        "which makes it 2.5 times as high."
    )


def test_wilcoxons_table_can_be_told_and_judged(results):
    table = results.wilcoxon("old")
    assert "Wilcoxon's test (p = 0.0039)" in say(table, "clear", "mae")
    assert judge(table, "no different")["verdict"] == "does not hold"


def test_synthetic_data_stays_known_as_synthetic(fold):
    data = tl.synthetic_library(30, 100, 900)
    [first] = tl.splits.cutoff(data.keep_active_users(15), data.interactions["time"].quantile(0.7))
    rebuilt = tl.Dataset(data.interactions.query("user > 3"), data.items)
    for folds in (
        [first],
        tl.splits.time_ignorant([first]),
        tl.Fold(first.train.interactions, first.test.interactions),
        tl.splits.random(rebuilt),
    ):
        assert tl.study.is_synthetic(folds)
        assert "That data is synthetic" in tl.study.caveat(folds)
    assert "synthetic" not in tl.study.caveat([fold])


def test_the_best_model_is_named_with_those_that_may_be_as_good():
    folds = tl.splits.cutoff(tl.load("movielens-sample"), "2009-01-01")
    models = {name: tl.models.Popularity() for name in "ABC"} | {"Random": tl.models.Random()}
    sentence = tl.study.say_best(tl.evaluate(models, folds, "ndcg"), "ndcg")
    assert sentence.startswith("A has the highest nDCG")
    assert sentence.endswith("but we cannot tell whether it is really better than B or C.")
