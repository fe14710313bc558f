import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import tarslib as tl
from tests.evaluation.toys import Constant, Lookup, oracle, random_scores
from tests.logs import CUTOFF, day, log_of, small_log

RANKING = ["precision", "recall", "ndcg", "mrr", "map", "hit_rate", "coverage", "novelty"]
EVERY_METRIC = ["mae", "rmse", "user_mae", "user_rmse", *RANKING, *(f"{kind}@3" for kind in RANKING)]
TREC = {"ndcg": "ndcg", "map": "map", "mrr": "recip_rank", "precision": "set_P", "recall": "set_recall"}
TREC_AT_K = {
    "precision": "P",
    "recall": "recall",
    "ndcg": "ndcg_cut",
    "map": "map_cut",
    "hit_rate": "success",
}


@pytest.mark.parametrize("whole_list", [False, True])
@pytest.mark.parametrize("candidates", ["catalogue", "fold", "test"])
def test_ranking_metrics_agree_with_trec_eval(data, candidates, whole_list):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    [fold] = tl.splits.cutoff(data, CUTOFF, "2021-10-01", candidates=candidates)
    scores, train, test = random_scores(data), fold.train.interactions, fold.test.interactions
    names = {f"{ours}@{k}": f"{theirs}_{k}" for ours, theirs in TREC_AT_K.items() for k in (1, 5, 200)}
    names |= TREC if whole_list else {}

    relevant = test[test["rating"] >= fold.min_rating].groupby("user")["item"]
    qrels = {str(user): {str(item): 1 for item in items} for user, items in relevant}
    run = {
        str(user): {str(item): scores.at[user, item] for item in fold.candidate_items.difference(own)}
        for user, own in train.groupby("user")["item"]
    }
    expected = pd.DataFrame(pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(run)).T

    results = tl.evaluate(Lookup(scores), fold, names)
    found = results.per_user.astype({"user": str}).pivot(index="user", columns="metric", values="value")
    assert set(found.index) == set(qrels)
    # trec_eval's map_cut divides by all the relevant items, and map@k by at most k of them.
    n_relevant = pd.Series({user: len(items) for user, items in qrels.items()})
    for k in (1, 5, 200):
        expected[f"map_cut_{k}"] *= n_relevant / n_relevant.clip(upper=k)
    for ours, theirs in names.items():
        np.testing.assert_allclose(found[ours], expected.loc[found.index, theirs], rtol=0, atol=1e-9)
        assert results.table().at["Lookup", ours] == pytest.approx(expected[theirs].mean(), abs=1e-9)


def listed(rows):
    """A log with an item table that lists every item, so that all of them are candidates."""
    return log_of(rows, pd.DataFrame({"item": sorted({row[1] for row in rows}, key=str), "title": "x"}))


def test_every_metric_on_a_case_worked_by_hand():
    train = [("ann", "a", 0, 4), ("bo", "a", 0, 4), ("bo", "b", 1, 1)]
    test = [("ann", "c", 5, 5), ("ann", "d", 5, 4), ("ann", "a", 6, 4), ("bo", "c", 5, 1), ("cy", "a", 5, 5)]
    [fold] = tl.splits.cutoff(listed(train + test), day(3), repeats=False)
    scores = pd.DataFrame([[9, 3, 2, 1], [9, 3, 2, 1]], ["ann", "bo"], list("abcd"))
    # Ann's list is b, c, d and her targets are c and d. Bo has no target, and Cy is left out.
    # Predictions are clipped to 1..4: Ann's errors are 3, 3 and 0, and Bo's is 1.
    surprise = {"b": np.log2(3 / 2), "c": np.log2(3), "d": np.log2(3)}
    expected = {
        "mae": 7 / 4,
        "rmse": np.sqrt(19 / 4),
        "user_mae": (2 + 1) / 2,
        "user_rmse": (np.sqrt(6) + 1) / 2,
        "precision@2": 1 / 2,
        "precision@10": 2 / 10,
        "precision": 2 / 3,
        "recall@2": 1 / 2,
        "nDCG@2": (1 / np.log2(3)) / (1 + 1 / np.log2(3)),
        "mrr": 1 / 2,
        "mrr@1": 0,
        "map": (1 / 2 + 2 / 3) / 2,
        "map@2": (1 / 2) / 2,
        "hit rate@1": 0,
        "hit_rate@2": 1,
        "coverage@2": 2 / 4,
        "coverage@9": 3 / 4,
        "coverage": 3 / 4,
        "novelty@2": (surprise["b"] + surprise["c"]) / 2,
        "novelty@9": np.mean(list(surprise.values())),
        "novelty": np.mean(list(surprise.values())),
    }
    assert tl.evaluate(Lookup(scores), fold, expected).table().iloc[0].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["recall@5", "recall"])
def test_a_target_that_is_no_candidate_is_a_miss(metric):
    items = pd.DataFrame({"released": day([0, 0, 50])}, index=list("abc"))
    data = log_of([("ann", "a", 0), ("ann", "b", 5), ("ann", "c", 5)], items)
    assert tl.evaluate(Constant(), tl.splits.cutoff(data, day(3), day(9)), metric).table().iat[0, 0] == 0.5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ndgc@10", "Did you mean 'ndcg'"),
        ("hitrate@5", "Did you mean 'hit_rate'"),
        ("rmse@5", "takes no @k"),
        ("recall@0", "whole number from 1"),
        ("recall@ten", "whole number from 1"),
        ([], "at least one metric"),
    ],
)
def test_bad_metrics_are_named(fold, name, message):
    with pytest.raises(ValueError, match=message):
        tl.evaluate(Constant(), fold, name)


ROWS = st.lists(
    st.tuples(st.integers(1, 4), st.integers(1, 12), st.integers(0, 9), st.integers(0, 5)),
    min_size=8,
    max_size=40,
)
# Every log has a returning user with a target.
ANCHOR = [(1, 98, 0, 3), (1, 99, 9, 5)]


def fold_of(rows, candidates="catalogue"):
    return tl.splits.cutoff(listed(rows), day(5), candidates=candidates, repeats=False)[0]


@given(ROWS, st.randoms(use_true_random=False))
def test_shuffled_rows_and_text_ids_change_nothing(rows, random):
    rows = rows + ANCHOR
    shuffled = [(str(user), str(item), *rest) for user, item, *rest in random.sample(rows, len(rows))]
    first, second = (
        tl.evaluate(tl.models.Popularity(), fold_of(own), EVERY_METRIC) for own in (rows, shuffled)
    )
    pd.testing.assert_frame_equal(first.table(), second.table(), check_exact=True)


@given(ROWS, st.sampled_from(["catalogue", "fold", "test"]), st.integers(1, 15))
def test_a_perfect_ranker_scores_one(rows, candidates, k):
    fold = fold_of(rows + ANCHOR, candidates)
    metrics = ["ndcg", "map", "mrr", "precision@1", "recall@14", f"ndcg@{k}", f"mrr@{k}", f"hit_rate@{k}"]
    metrics += ["map@1", f"map@{k}"]
    np.testing.assert_allclose(tl.evaluate(oracle(fold), fold, metrics).table(), 1)


@given(ROWS, st.integers(1, 15), st.integers(0, 99))
def test_top_lists_and_whole_lists_give_the_same_values(rows, k, seed):
    fold = fold_of(rows + ANCHOR)
    assume(len(fold.candidate_items) > 2)
    at_k = [f"{kind}@{k}" for kind in RANKING]
    short, whole = (
        tl.evaluate(tl.models.Popularity(), fold, at_k + more, seed=seed) for more in ([], ["mrr"])
    )
    pd.testing.assert_frame_equal(short.table(), whole.table()[at_k], check_exact=True)


@pytest.fixture(scope="module")
def crowd():
    """3,000 users, each with one training item and the item with the lowest id as their one target."""
    rows = [(user, 2 + user % 20, 0) for user in range(3000)] + [(user, 1, 9) for user in range(3000)]
    return tl.splits.cutoff(listed(rows), day(5))


@given(seed=st.integers(0, 10**6), k=st.integers(1, 19), level=st.floats(-1e9, 1e9))
def test_a_constant_ranker_scores_chance(crowd, seed, k, level):
    recall, chance = tl.evaluate(Constant(level), crowd, f"recall@{k}", seed=seed).table().iat[0, 0], k / 20
    assert abs(recall - chance) < 4.5 * np.sqrt(chance * (1 - chance) / 3000)


def test_the_table_is_the_plain_mean_of_the_folds():
    folds = tl.splits.rolling(small_log(), "2020-07-01", months=6, n_folds=3)
    results = tl.evaluate(tl.models.Popularity(), folds, EVERY_METRIC)
    alone = pd.concat([tl.evaluate(tl.models.Popularity(), fold, EVERY_METRIC).table() for fold in folds])
    np.testing.assert_array_equal(results.per_fold(), alone)
    np.testing.assert_allclose(results.table().iloc[0], alone.mean())
