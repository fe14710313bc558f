import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tarslib as tl
from tarslib.evaluation.metrics import Metric
from tarslib.evaluation.outcome import Outcome
from tarslib.evaluation.prepared import PreparedFold
from tarslib.evaluation.statistics import Panel, holm
from tests.evaluation.toys import Constant, Lookup, oracle, random_scores
from tests.logs import day, log_of


@pytest.fixture
def results(data):
    folds = tl.splits.rolling(data, "2021-01-01", months=3, n_folds=3)
    models = {"base": Constant(2.5), "pop": tl.models.Popularity(), "noise": Lookup(random_scores(data))}
    return tl.evaluate(models, folds, ["rmse", "user_mae", "ndcg@10"])


def test_holm_on_a_case_worked_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6, 0.9])), [0.12, 0.05, 0.12, 1, 1])


def test_compare_is_wilcoxon_on_users_averaged_over_folds(results):
    table = results.compare("base")
    assert len(table) == 6 and set(table["baseline"]) == {"base"}
    of_users = results.per_user.groupby(["model", "metric", "user"])["value"].mean()
    for row in table.itertuples():
        change = (of_users[row.model, row.metric] - of_users["base", row.metric]).round(12)
        gain = change if row.metric == "ndcg@10" else -change
        assert row.p == pytest.approx(stats.wilcoxon(change[change != 0]).pvalue)
        assert (row.wins, row.ties, row.losses) == ((gain > 0).sum(), (gain == 0).sum(), (gain < 0).sum())
        assert row.difference == pytest.approx(
            results.table()[row.metric].pipe(lambda c, m=row.model: c[m] - c["base"])
        )
    np.testing.assert_allclose(
        table["p_holm"], table.groupby("metric")["p"].transform(lambda p: holm(p.to_numpy()))
    )
    assert table.query("metric == 'rmse'")["verdict"].tolist() == ["worse", "worse"]
    assert results.compare("pop").query("model == 'base' and metric == 'rmse'")["verdict"].item() == "better"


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


def test_no_verdict_where_the_typical_user_and_the_mean_disagree():
    rows = [(user, 1, 0, 5 * (user % 2)) for user in range(300)] + [(user, 2, 9, 0) for user in range(300)]
    scores = pd.DataFrame({2: np.where(np.arange(300) < 270, 0.9, 5.0)})
    results = tl.evaluate([Constant(1), Lookup(scores)], tl.splits.cutoff(log_of(rows), day(5)), "mae")
    [row] = results.compare("Constant").itertuples()
    assert row.p_holm < 0.001 and row.wins == 270 and row.low > 0
    assert row.verdict == "cannot tell"


def test_with_no_true_difference_it_rejects_at_the_stated_rate():
    """Four equally good models, on overlapping folds, with errors that go together within a user."""
    n_users, n_trials, rng = 40, 400, np.random.default_rng(0)
    rows = [(user, 0, 0, 0) for user in range(n_users)]
    rows += [(user, 1 + item, 9, 0) for user in range(n_users) for item in range(rng.integers(1, 12))]
    folds = [PreparedFold(fold) for fold in tl.splits.campos(log_of(rows), cutoff=day(5))[:3]]

    def outcomes():
        bias = rng.normal(size=n_users)
        return [Outcome(bias[fold.rows["user"]] + rng.normal(0, 0.3, len(fold.rows))) for fold in folds]

    panels = (Panel(Metric("rmse"), folds, {name: outcomes() for name in "abcd"}) for _ in range(n_trials))
    table = pd.concat([panel.compare("a", 0.05, 0) for panel in panels], keys=range(n_trials))
    any_of_three = (table["p_holm"] < 0.05).groupby(level=0).any().mean()
    assert 0.03 < (table["p"] < 0.05).mean() < 0.07
    assert 0.02 < any_of_three < 0.075
    assert 0.03 < ((table["low"] > 0) | (table["high"] < 0)).mean() < 0.09
    assert (table["verdict"] != "cannot tell").groupby(level=0).any().mean() <= any_of_three
