import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from tqdm import tqdm

import tarslib as tl
from tests.evaluation.toys import Constant, Lookup, oracle, random_scores
from tests.logs import CUTOFF, small_frames

RANKS_ONLY = tl.models.Random(unseen_first=True)


@pytest.fixture
def unrated():
    frame, items = small_frames()
    return tl.splits.cutoff(tl.Dataset(frame.drop(columns="rating"), items), CUTOFF)


class NeedsRatings(Constant):
    needs_ratings = True


def test_tables_have_the_promised_shapes_and_names(data):
    folds = tl.splits.rolling(data, "2021-01-01", months=3, n_folds=2)
    results = tl.evaluate(
        {"z": tl.models.Popularity(), "a": Constant()}, folds, ["RMSE", "nDCG@10", "coverage@5"]
    )
    assert results.table().index.tolist() == ["z", "a"]
    assert results.table().columns.tolist() == ["RMSE", "nDCG@10", "coverage@5"]
    assert results.per_fold().loc["a"].index.tolist() == ["2021-01-01", "2021-04-01"]
    assert results.per_user.columns.tolist() == ["model", "fold", "user", "metric", "value"]
    assert results.per_user["user"].dtype == data.interactions["user"].dtype
    of_users = results.per_user.query("metric == 'nDCG@10'").groupby(["model", "fold"])["value"].mean()
    pd.testing.assert_series_equal(of_users, results.per_fold()["nDCG@10"].sort_index(), check_names=False)
    assert (results.seconds[["fit", "predict", "rank"]] > 0).all(axis=None)


def test_unnamed_models_and_folds_of_one_name_stay_apart(fold):
    results = tl.evaluate([Constant(1), Constant(2), tl.models.Popularity()], [fold, fold])
    assert results.models == ["Constant (1)", "Constant (2)", "Popularity"]
    assert results.per_fold().index.is_unique


def test_fallbacks_are_counted(fold):
    unseen = ~fold.test.interactions["item"].isin(fold.train.interactions["item"])
    results = tl.evaluate(tl.models.Popularity(), fold)
    assert 0 < results.fallbacks["Popularity"] == unseen.mean()
    assert f"{unseen.mean():.1%}" in results._repr_html_()


def test_a_model_that_only_ranks_has_empty_errors(fold):
    results = tl.evaluate({"ranks": RANKS_ONLY, "rates": Constant()}, fold, ["rmse", "mrr"])
    assert results.table().isna().to_numpy().tolist() == [[True, False], [False, False]]
    assert results.compare("ranks")["metric"].tolist() == ["mrr"]
    assert results.compare("rates")["metric"].tolist() == ["mrr"]
    assert results.intervals().notna().all(axis=None)
    with pytest.raises(tl.NotApplicable, match="can only rank"):
        tl.evaluate(RANKS_ONLY, fold, "rmse")


def test_what_the_data_cannot_serve_is_refused_or_skipped_with_the_reason(unrated):
    models = {"fussy": NeedsRatings(), "plain": Constant()}
    assert tl.evaluate(Constant(), unrated).metrics == ["precision@10", "recall@10", "ndcg@10"]
    with pytest.raises(tl.NotApplicable, match="rmse needs ratings"):
        tl.evaluate(Constant(), unrated, ["rmse", "mrr"])
    with pytest.raises(tl.NotApplicable, match="needs ratings") as refusal:
        tl.evaluate(models, unrated)
    assert "fussy" in refusal.value.__notes__[0]
    results = tl.evaluate(models, unrated, ["rmse", "mrr"], skip_inapplicable=True)
    assert (results.models, results.metrics, set(results.skipped)) == (["plain"], ["mrr"], {"fussy", "rmse"})
    assert "Skipped fussy" in repr(results)
    with pytest.raises(tl.NotApplicable, match="No model applies"):
        tl.evaluate(NeedsRatings(), unrated, skip_inapplicable=True)


def test_a_fold_without_targets_says_why(data):
    with pytest.raises(tl.NotApplicable, match="rated below 9"):
        tl.evaluate(Constant(), tl.splits.cutoff(data, CUTOFF, min_rating=9), "mrr")


@pytest.mark.parametrize("base", [object, tl.models.Recommender])
def test_any_constructor_works_and_the_instance_is_left_alone(data, base):
    class Counter(base):
        uses_time = False

        def __init__(self, *first, by, **options):
            self.step, self.total = by * options["times"], [*first]

        def fit(self, train, now):
            self.total.append(self.step)

        def score_items(self, users, items, time):
            return np.full((len(users), len(items)), float(sum(self.total)))

    model, folds = Counter(1, by=1, times=2), tl.splits.rolling(data, "2021-01-01", months=3, n_folds=2)
    found, expected = tl.evaluate([model, Constant(3)], folds, "mae").table()["mae"]
    assert found == expected
    assert vars(model) == {"step": 2, "total": [1]}


def test_an_attribute_set_by_hand_is_kept_and_an_earlier_fit_is_not(data, fold):
    class Warm(tl.models.Recommender):
        level = 1.0

        def fit(self, train, now):
            self.fits_ = getattr(self, "fits_", 0) + 1
            return self

        def score_items(self, users, items, time):
            return np.full((len(users), len(items)), self.level + self.fits_)

    by_hand = Warm()
    by_hand.level = 2.0
    models = {"by hand": by_hand, "3": Constant(3), "fitted": Warm().fit(data, data.end), "2": Constant(2)}
    mae = tl.evaluate(models, fold, "mae").table()["mae"]
    assert mae["by hand"] == mae["3"] != mae["fitted"] == mae["2"]


def test_a_model_is_given_only_the_past(fold):
    seen = []

    class Spy(Constant):
        uses_time = True

        def fit(self, train, now):
            seen.append(train.interactions["time"].max() < now == fold.now)

        def score_items(self, users, items, time):
            seen.append(time)
            return super().score_items(users, items, time)

    tl.evaluate(Spy(), fold, "mrr")
    assert seen == [True, fold.now]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (tl.models.Popularity, "not its class"),
        ("KNN", "has no fit"),
        ({}, "at least one model"),
        (Constant(np.nan), "NaN"),
    ],
)
def test_bad_models_are_named(fold, models, message):
    with pytest.raises(ValueError, match=message):
        tl.evaluate(models, fold)


def test_results_of_a_leaking_split_are_marked(data, fold):
    clean, leaking = (tl.evaluate(Constant(), folds) for folds in (fold, tl.splits.random(data)))
    assert (clean.leaks, leaking.leaks, leaking.table().attrs["leaks"]) == (False, True, True)
    for shown in (repr, tl.Results._repr_html_, lambda results: results.marked().to_latex()):
        assert "LEAK" in shown(leaking)
        assert "LEAK" not in shown(clean)


def test_select_and_join(data, fold):
    models = {"a": Constant(), "b": tl.models.Popularity(), "c": Lookup(random_scores(data))}
    whole = tl.evaluate(models, fold, ["rmse", "ndcg@5"])
    again = tl.evaluate({"c": models["c"]}, tl.splits.cutoff(data, CUTOFF), ["ndcg@5", "rmse"])
    pd.testing.assert_frame_equal(whole.select(["a", "b"]).join(again).compare("c"), whole.compare("c"))
    pd.testing.assert_frame_equal(
        whole.select(["c", "a"], "rmse").table(), whole.table().loc[["c", "a"], ["rmse"]]
    )
    for other in (tl.splits.time_ignorant(fold), tl.splits.cutoff(data, CUTOFF, candidates="test")):
        with pytest.raises(ValueError, match="different splits"):
            whole.join(tl.evaluate({"d": Constant()}, other, whole.metrics))
    with pytest.raises(ValueError, match="named 'c'"):
        whole.join(again)
    with pytest.raises(ValueError, match="metrics differ"):
        whole.select("a", "rmse").join(again)
    with pytest.raises(ValueError, match="Did you mean 'ndcg@5'"):
        whole.select(metrics="ndcg@4")


def test_breakdown_by_seen_and_unseen_items(fold):
    models = {"new": RANKS_ONLY, "old": tl.models.Popularity()}
    is_seen = fold.targets["item"].isin(fold.train.interactions["item"])
    n_unseen = len(fold.candidate_items.difference(fold.train.interactions["item"]))
    table = tl.evaluate(models, fold, f"recall@{n_unseen}").breakdown("seen").set_index(["model", "group"])
    assert table.loc["new", "mean"].to_dict() == {"seen": 0, "unseen": 1}
    assert table.at[("old", "unseen"), "mean"] == 0
    assert table.loc["old", "rows"].to_dict() == {"seen": is_seen.sum(), "unseen": (~is_seen).sum()}
    assert table.at[("old", "unseen"), "users"] == fold.targets["user"][~is_seen].nunique()


def test_breakdown_by_time_is_the_error_of_each_stretch(data):
    [fold] = tl.splits.cutoff(data, "2021-06-01", "2021-07-11")
    table = tl.evaluate(Constant(3), fold, "rmse").breakdown("time", 2)
    rows = fold.test.interactions
    expected = ((rows["rating"] - 3) ** 2).groupby(rows["time"] >= "2021-06-21").mean() ** 0.5
    assert table["group"].tolist() == ["0 to 20 days", "20 to 40 days"]
    np.testing.assert_allclose(table["mean"], expected)
    assert (table["low"] < table["mean"]).all() and (table["mean"] < table["high"]).all()
    with pytest.raises(tl.NotApplicable, match="no cutoff"):
        tl.evaluate(Constant(), tl.splits.random(data)).breakdown("time")


def test_breakdown_by_activity_groups_the_users_values(fold):
    results = tl.evaluate({"pop": tl.models.Popularity(), "best": oracle(fold)}, fold, "ndcg@10")
    table = results.breakdown("activity", 3).query("model == 'pop'")
    values = results.per_user.query("model == 'pop'").set_index("user")["value"]
    activity = fold.train.interactions["user"].value_counts()[values.index]
    assert len(table) == 3 and table["users"].sum() == len(values)
    for row in table.itertuples():
        low, _, high, _ = row.group.split()
        assert row.mean == pytest.approx(values[activity.between(int(low), int(high))].mean())


def test_labels_may_be_the_values_of_a_sweep(fold):
    results = tl.evaluate(
        {None: Constant(1), 0: Constant(2), 0.5: Constant(3), (1, 2): Constant(4)}, fold, "mae"
    )
    assert results.table().index.tolist() == ["None", 0, 0.5, "(1, 2)"]
    assert results.select(0).models == [0]
    assert results.compare(0)["model"].tolist() == ["None", 0.5, "(1, 2)"]
    assert results.marked(0).marks.at["None", "mae"] == "†"


def test_progress_shows_only_to_someone_watching(fold, monkeypatch, capsys):
    def run():
        tl.evaluate([Constant(), Constant()], fold, "mae")
        tl.tune(Constant(), fold, {"level": (0.0, 5.0)}, "mae", budget=4)
        return capsys.readouterr().err

    monkeypatch.setattr("tqdm.auto.tqdm", lambda steps, **options: tqdm(steps, **options | {"delay": 0}))
    assert not run()
    monkeypatch.setattr("tarslib.core.progress.is_watched", lambda: True)
    assert all(label in shown for shown in [run()] for label in ("Evaluating", "Tuning"))


def test_a_model_that_writes_into_its_tables_harms_no_other(data, fold):
    class Careless(Constant):
        def fit(self, train, now):
            train.items["title"] = ""
            train.items.loc[train.items.index[0], "text"] = ""
            train.interactions["rating"] -= 3

    before = fold.fingerprint(), data.fingerprint()
    tl.evaluate(Careless(), fold)
    tl.tune(Careless(), fold, {"level": [1, 2]})
    assert (fold.fingerprint(), data.fingerprint()) == before


def test_no_model_is_lost_to_its_label_or_its_container(fold):
    assert tl.evaluate((Constant(level) for level in (1, 2)), fold).models == ["Constant (1)", "Constant (2)"]
    assert list(tl.evaluate({float("nan"): Constant(), 1: Constant()}, fold).table().index) == ["nan", 1]
    with pytest.raises(ValueError, match="read the same"):
        tl.evaluate({None: Constant(1), "None": Constant(2)}, fold)


def test_a_method_with_other_arguments_is_named(fold):
    class Timeless(Constant):
        def score_items(self, users, items):
            pass

    with pytest.raises(ValueError, match=r"this Timeless has score_items\(users, items\)"):
        tl.evaluate(Timeless(), fold)


class Reshaped(Lookup):
    def __init__(self, scores, change):
        self.scores, self.change = scores, change

    def score_items(self, users, items, time):
        return self.change(pd.DataFrame(super().score_items(users, items, time), users, items))


@pytest.mark.parametrize("change", [lambda table: table.iloc[::-1, ::-1], sparse.csr_array])
def test_labelled_and_sparse_scores_count_as_the_array_does(data, fold, change):
    scores = random_scores(data)
    table = tl.evaluate([Lookup(scores), Reshaped(scores, change)], fold).table()
    assert table.iloc[0].tolist() == table.iloc[1].tolist()


@pytest.mark.parametrize(
    "change", [lambda table: np.tile(table, 2), lambda table: table.iloc[0], lambda _: None]
)
def test_scores_of_another_shape_give_no_error_figure(data, fold, change):
    with pytest.raises(ValueError, match="must return users by items"):
        tl.evaluate(Reshaped(random_scores(data), change), fold, "rmse")


def test_a_dataset_is_no_split(data):
    with pytest.raises(ValueError, match=r"tl\.splits\.cutoff"):
        tl.evaluate(Constant(), data)
