import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tarslib as tl
from tarslib.evaluation.statistics import holm
from tests.evaluation.toys import Constant, Lookup, oracle, random_scores, with_errors
from tests.logs import CUTOFF, day, log_of, small_log


@pytest.fixture
def results(data):
    folds = tl.splits.rolling(data, "2021-01-01", months=3, n_folds=3)
    models = {"base": Constant(2.5), "pop": tl.models.Popularity(), "noise": Lookup(random_scores(data))}
    return tl.evaluate(models, folds, ["rmse", "user_mae", "ndcg@10"])


def test_holm_on_a_case_worked_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6, 0.9])), [0.12, 0.05, 0.12, 1, 1])


@pytest.mark.parametrize("alpha", [0.001, 0.05, 0.4])
def test_the_table_the_interval_the_p_value_and_the_marks_agree(results, alpha):
    table = results.table()
    marks = results.marked("base", alpha=alpha).marks
    comparison = results.compare("base", alpha=alpha)
    assert len(comparison) == 6
    for row in comparison.itertuples():
        assert row.baseline_mean == pytest.approx(table.at["base", row.metric])
        assert row.difference == pytest.approx(table.at[row.model, row.metric] - row.baseline_mean)
        assert row.low < row.difference < row.high
        assert (row.low > 0 or row.high < 0) == (row.p < alpha)
        assert (row.verdict != "cannot tell") == (row.p_holm < alpha) == bool(marks.at[row.model, row.metric])
    for _, rows in comparison.groupby("metric"):
        np.testing.assert_allclose(rows["p_holm"], holm(rows["p"].to_numpy()))


def test_a_lower_error_is_better(results):
    assert results.compare("base").query("metric == 'rmse'")["verdict"].tolist() == ["worse", "worse"]
    assert results.compare("pop").query("model == 'base' and metric == 'rmse'")["verdict"].item() == "better"


@pytest.mark.parametrize("test", ["compare", "wilcoxon"])
@pytest.mark.parametrize("metric", ["mae", "rmse", "user_rmse"])
def test_eleven_wins_to_three_are_not_enough(metric, test):
    results = with_errors({"old": [2] * 11 + [1] * 23, "new": [1] * 11 + [2] * 3 + [1] * 20}, metric)
    [row] = getattr(results, test)("old", alpha=0.05).itertuples()
    assert (row.wins, row.ties, row.losses, row.verdict) == (11, 20, 3, "cannot tell")
    assert row.p == pytest.approx(stats.binomtest(11, 14).pvalue)


def test_p_of_a_pooled_error_comes_from_swapping_the_models_for_whole_users():
    data = small_log(n_users=9)
    [fold] = tl.splits.cutoff(data, CUTOFF)
    rows = fold.test.interactions
    squares = np.array([((rows["rating"] - level) ** 2).groupby(rows["user"]).sum() for level in (2, 2.3)])

    def difference(first, second):
        return np.sqrt(first.sum() / len(rows)) - np.sqrt(second.sum() / len(rows))

    expected = stats.permutation_test(squares, difference, permutation_type="samples").pvalue
    found = tl.evaluate({"a": Constant(2), "b": Constant(2.3)}, fold, "rmse").compare("a")
    assert found["p"].item() == pytest.approx(expected)


def test_against_a_perfect_model_the_interval_is_that_of_the_other_models_error():
    errors = np.random.default_rng(0).uniform(0, 3, 400)
    results = with_errors({"perfect": np.zeros(400), "other": errors}, "rmse")
    expected = results.intervals().loc[1, ["low", "high"]].tolist()
    assert results.compare("perfect").loc[0, ["low", "high"]].tolist() == pytest.approx(expected, abs=0.01)


def test_the_table_says_where_only_the_correction_prevents_a_verdict():
    results = with_errors({"old": [2] * 6, "new": [1] * 6, "same": [2] * 6}, "mae")
    table = results.compare("old")
    assert table["verdict"].tolist() == ["cannot tell", "cannot tell"]
    assert table["note"].tolist() == ["p < 0.05 only before the correction for 2 models", ""]
    assert "only because of that correction: 1." in results.marked("old", alpha=0.05).caption
    assert results.select(["old", "new"]).compare("old")["verdict"].item() == "better"


def test_wilcoxon_is_on_users_averaged_over_folds(results):
    of_users = results.per_user.groupby(["model", "metric", "user"])["value"].mean()
    for row in results.wilcoxon("base").itertuples():
        change = (of_users[row.model, row.metric] - of_users["base", row.metric]).round(12)
        gain = change if row.metric == "ndcg@10" else -change
        assert row.p == pytest.approx(stats.wilcoxon(change[change != 0]).pvalue, abs=0.01)
        assert (row.wins, row.ties, row.losses) == ((gain > 0).sum(), (gain == 0).sum(), (gain < 0).sum())


def test_one_model_has_nothing_to_compare(fold):
    results = tl.evaluate(Constant(), fold, "rmse")
    assert results.compare("Constant").empty
    assert results.wilcoxon("Constant").empty


def test_a_folds_interval_is_students():
    errors = np.random.default_rng(0).uniform(0, 3, 30)
    for metric, power in (("mae", 1), ("rmse", 2)):
        [row] = with_errors({"model": errors}, metric).fold_intervals(alpha=0.1).itertuples()
        expected = np.power(stats.ttest_1samp(errors**power, 0).confidence_interval(0.9), 1 / power)
        assert (row.low, row.high) == pytest.approx(expected, abs=0.02 * (power - 1) + 1e-9)


def test_pooled_errors_are_resampled_by_user(fold):
    rows = fold.test.interactions
    squares = ((rows["rating"] - 3) ** 2).groupby(rows["user"]).agg(["sum", "size"]).to_numpy()
    draws = squares[np.random.default_rng(1).integers(len(squares), size=(20_000, len(squares)))].sum(axis=1)
    expected = np.quantile(np.sqrt(draws[:, 0] / draws[:, 1]), [0.02, 0.98])  # 95%, widened for 40 users
    found = tl.evaluate(Constant(3), fold, "rmse").intervals()
    np.testing.assert_allclose(found[["low", "high"]].iloc[0], expected, atol=0.015)


def test_intervals_are_centred_on_the_table(results):
    table = results.intervals()
    np.testing.assert_allclose(table["mean"], results.table().to_numpy().T.ravel())
    assert ((table["low"] < table["mean"]) & (table["mean"] < table["high"])).all()
    assert (results.intervals(alpha=0.3)["high"] < table["high"]).all()


def test_a_user_in_several_folds_is_one_unit(data, fold):
    models = [tl.models.Popularity(), Lookup(random_scores(data))]
    once, five_times = (tl.evaluate(models, [fold] * n, ["rmse", "mrr"]).compare("Lookup") for n in (1, 5))
    pd.testing.assert_frame_equal(once, five_times)


def test_a_model_ties_with_itself_and_loses_to_the_oracle(fold):
    table = tl.evaluate({"a": Constant(), "b": Constant(), "best": oracle(fold)}, fold, "ndcg").compare("a")
    assert table["verdict"].tolist() == ["cannot tell", "better"]
    assert table.loc[0, ["difference", "low", "high", "p", "wins", "losses"]].tolist() == [0, 0, 0, 1, 0, 0]


def test_one_user_gives_no_verdict():
    folds = tl.splits.cutoff(log_of([(1, 1, 0, 1), (1, 2, 0, 5), (1, 3, 9, 5)]), day(5))
    table = tl.evaluate({"a": Constant(1), "b": Constant(5)}, folds, "mae").compare("a")
    assert table[["difference", "wins", "verdict"]].to_numpy().tolist() == [[-4, 1, "cannot tell"]]


def test_compare_judges_the_mean_and_wilcoxon_the_typical_user():
    results = with_errors({"old": [1] * 300, "new": [0.9] * 270 + [5] * 30}, "mae")
    assert results.compare("old")["verdict"].item() == "worse"
    assert results.wilcoxon("old")["verdict"].item() == "better"


def test_with_no_true_difference_it_rejects_at_the_stated_rate():
    """Pairs of equally good models, on overlapping folds, with errors that go together within a user."""
    rng = np.random.default_rng(0)
    rows = [(user, 0, 0, 5 * (user % 2)) for user in range(40)]
    rows += [(user, 1 + item, 9, 2.5) for user in range(40) for item in range(rng.integers(1, 12))]
    folds = tl.splits.campos(log_of(rows), cutoff=day(5))[:2]
    models = {}
    for number in range(60):
        scores = 2.5 + rng.normal(0, 0.7, (40, 1)) + rng.normal(0, 0.2, (40, 12))
        models[str(number)] = Lookup(pd.DataFrame(scores))
    results = tl.evaluate(models, folds, "rmse")
    table = pd.concat(results.compare(name) for name in results.models[:10])
    assert 0.02 < (table["p"] < 0.05).mean() < 0.09
    assert (table["verdict"] != "cannot tell").mean() < 0.005
