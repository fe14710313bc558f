import ast

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.core.times import in_days
from tests.evaluation.toys import Constant, Lookup, random_scores
from tests.logs import CUTOFF, day, log_of

METHODS = ["nelder-mead", "grid"]


class Knobs(Constant):
    """Best where its level is the mean rating and its other parameters are at a planted optimum."""

    def __init__(self, level=1.0, penalty=1.0, k=20, half_life="1 year", kind="b"):
        self.level, self.penalty, self.k, self.half_life, self.kind = level, penalty, k, half_life, kind

    def fit(self, train, now):
        if self.kind == "broken":
            raise ValueError("It broke.")
        self.level += abs(np.log10(self.penalty / 0.01)) / 2 + abs(self.k - 7) / 20 + (self.kind != "a")


SPACE = {
    "level": (0.0, 5.0),
    "penalty": (0.001, 10, "log"),
    "k": (1, 30),
    "half_life": ("2 days", "3 years"),
    "kind": ["a", "b"],
}


@pytest.mark.parametrize("method", METHODS)
def test_it_finds_the_validation_windows_mean(fold, method):
    tuning = tl.tune(Constant(0.5), fold, {"level": (0, 5)}, "rmse", method=method)
    [window] = tuning.windows
    assert tuning.parameters["level"] == pytest.approx(window.test.interactions["rating"].mean(), abs=0.1)
    assert (
        tuning.value
        == tuning.trials["value"].min()
        == tl.evaluate(tuning.model, window, "rmse").table().iat[0, 0]
    )


def test_nelder_mead_nears_a_planted_optimum_in_several_dimensions(fold):
    space = {name: SPACE[name] for name in ("penalty", "k", "kind")}
    found = tl.tune(Knobs(level=3.0), fold, space, "mae", budget=60).parameters
    assert found["kind"] == "a" and abs(found["k"] - 7) <= 2 and 0.005 < found["penalty"] < 0.02


def test_ranking_metrics_are_maximised_and_the_training_window_is_tunable():
    """Everyone takes the month's hit on a day of their own, after a year in which other items led."""
    old = [(user, item, user + item) for user in range(100, 160) for item in range(3)]
    recent = [(user, 50, 300 + user) for user in range(40)] + [(user, 99, 0) for user in range(40)]
    folds = tl.splits.cutoff(log_of(old + recent), day(330), day(340))
    tuning = tl.tune(tl.models.Popularity(), folds, {"train_window": [None, "15 days"]}, "precision@1")
    assert tuning.trials[["train_window", "value"]].to_numpy().tolist() == [[None, 0], ["15 days", 1]]
    assert tl.evaluate(tuning.model, folds, "precision@1").table().iat[0, 0] == 1


@pytest.mark.parametrize("budget", [1, 2, 17])
@pytest.mark.parametrize("method", METHODS)
def test_the_budget_is_hard_and_the_models_own_parameters_come_first(fold, method, budget):
    fits = []

    class Counted(Knobs):
        def fit(self, train, now):
            fits.append(now)

    model = Counted()
    tuning = tl.tune(model, fold, SPACE, "mae", method=method, budget=budget)
    trials = tuning.trials[list(SPACE)]
    assert len(fits) == len(trials) == len(trials.drop_duplicates()) == budget
    assert trials.iloc[0].to_dict() == vars(model) == vars(Counted())
    assert trials["k"].between(1, 30).all() and trials["k"].dtype == int
    assert trials["penalty"].between(0.001, 10).all()
    assert trials["half_life"].map(in_days).between(2, in_days("3 years")).all()
    assert ast.literal_eval(repr(tuning.parameters)) == tuning.parameters
    assert tuning.parameters == {name: getattr(tuning.model, name) for name in SPACE}


@pytest.mark.parametrize("method", METHODS)
def test_a_small_space_is_tried_whole_and_never_left(fold, method):
    trials = tl.tune(Knobs(), fold, {"k": range(1, 4), "kind": ["a", "c"]}, "mae", method=method).trials
    assert sorted(zip(trials["k"], trials["kind"], strict=True)) == [(k, c) for k in (1, 2, 3) for c in "ac"]


def test_a_failed_trial_loses_and_a_bug_is_not_hidden(fold):
    tuning = tl.tune(Knobs(kind="broken"), fold, {"kind": ["broken", "b"]}, "mae")
    assert tuning.parameters == {"kind": "b"} and tuning.trials["error"].tolist() == ["It broke.", ""]
    assert "1 failed" in repr(tuning)
    with pytest.raises(ValueError, match="It broke"):
        tl.tune(Knobs(kind="broken"), fold, {"k": (1, 9)}, "mae", budget=5)
    with pytest.raises(TypeError):
        tl.tune(Knobs(), fold, {"k": [1, "two"]}, "mae")


def test_windows_mirror_the_protocol_before_the_earliest_cutoff(data):
    protocol = {"candidates": "test", "min_rating": 4, "min_train_interactions": 3}
    folds = tl.splits.rolling(data, "2021-03-01", days=40, n_folds=3, **protocol)
    tuning = tl.tune(Constant(), folds[::-1], {"level": [1]}, n_windows=2)
    assert tuning.before == folds[0].now
    assert [(window.now, window.end) for window in tuning.windows] == [
        (folds[0].now - pd.Timedelta(days=back), folds[0].now - pd.Timedelta(days=back - 40))
        for back in (80, 40)
    ]
    for window in tuning.windows:
        assert {name: getattr(window, name) for name in protocol} == protocol
        assert window.test.interactions["time"].max() < tuning.before


def test_an_open_window_gets_a_third_of_the_training_span(fold):
    [window] = tl.tune(Constant(), fold, {"level": [1]}).windows
    assert (window.end - window.now) / (fold.now - fold.train.start) == pytest.approx(1 / 3)


def test_a_quiet_spell_before_the_cutoff_moves_the_window_back():
    rows = [(user, item, item) for user in range(5) for item in range(10)] + [(0, 77, 500)]
    [window] = tl.tune(Constant(), tl.splits.cutoff(log_of(rows), day(499), day(501)), {"level": [1]}).windows
    assert window.now == day(8)
    with pytest.raises(tl.NotApplicable, match="no window to validate"):
        tl.tune(Constant(), tl.splits.cutoff(log_of(rows), day(0.5)), {"level": [1]})


def test_tuned_tunes_afresh_before_each_cutoff(data):
    folds, space = tl.splits.rolling(data, "2021-01-01", days=90, n_folds=2), {"level": (0.0, 5.0)}
    model = tl.Tuned(Constant(0.5), space, "rmse", budget=14, horizon="90 days")
    found = tl.evaluate(model, folds, "rmse").per_fold()["rmse"].tolist()
    each = [tl.tune(Constant(0.5), fold, space, "rmse", budget=14).model for fold in folds]
    assert each[0].level != each[1].level
    assert found == [tl.evaluate(*pair, "rmse").table().iat[0, 0] for pair in zip(each, folds, strict=True)]


def test_a_windowed_model_still_hides_older_items(fold):
    model = tl.Windowed(tl.models.Popularity(), "2 months").fit(fold.train, now=fold.now)
    assert model.model_.history_.age.max() <= in_days("2 months")
    assert model.recommend(n=40).merge(fold.train.interactions, on=["user", "item"]).empty
    with pytest.raises(ValueError, match="not fitted"):
        tl.Windowed(tl.models.Popularity()).predict(fold.test)


def test_a_window_without_rows_can_be_skipped(fold):
    empty = tl.Windowed(tl.models.Popularity(), "1 hour")
    models = {"empty": empty, "tuned": tl.Tuned(empty, {"train_window": ["2 hours"]}), "flat": Constant()}
    results = tl.evaluate(models, fold, skip_inapplicable=True)
    assert (results.models, list(results.skipped)) == (["flat"], ["empty", "tuned"])


def test_dislikes_are_no_targets_for_a_tuner_or_for_the_ranker():
    rows = [(user, (user + n) % 40, n, int(n % 5 == 0)) for user in range(10) for n in range(40)]
    [fold] = tl.splits.cutoff(log_of(rows), day(30))
    tuned = tl.Tuned(Constant(), {"level": [1]}).fit(fold.train, fold.now)
    assert [window.min_rating for window in tuned.tuning_.windows] == [1]
    hits = [
        tl.models.TimeRanker(min_rating=threshold).fit(fold.train, fold.now).windows_["hits"].sum()
        for threshold in (None, 1, 0)
    ]
    assert hits[0] == hits[1] < hits[2]


def test_nested_parameters_are_reached(fold):
    model = tl.Windowed(tl.models.Random(seed=1), "1 year")
    changed = tl.with_parameters(model, {"model__seed": 2, "train_window": None})
    assert (changed.model.seed, changed.train_window, model.model.seed) == (2, None, 1)
    assert tl.tune(model, fold, {"model__seed": [0, 2, 1]}).trials["model__seed"][0] == 1


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({"levl": [1]}, {}, "Did you mean 'level'"),
        ({}, {}, "space must be a dict"),
        ({"k": 5}, {}, "list of choices"),
        ({"k": (1, 2, 3)}, {}, "list of choices"),
        ({"k": (9, 1)}, {}, "must rise"),
        ({"penalty": (0, 1, "log")}, {}, "above 0"),
        ({"half_life": ("1 day", "long")}, {}, "must be a duration"),
        ({"k": [1]}, {"method": "gird"}, "Did you mean 'grid'"),
        ({"k": [1]}, {"budget": 0}, "budget must be"),
        ({"k": [1]}, {"n_windows": 0}, "n_windows must be"),
    ],
)
def test_misuse_is_named(fold, space, options, message):
    with pytest.raises(ValueError, match=message):
        tl.tune(Knobs(), fold, space, **options)


def test_what_cannot_be_tuned_is_refused(data, fold):
    class Forgetful(Constant):
        def __init__(self, level=1.0, scale=2.0):
            self.level = level * scale

    with pytest.raises(ValueError, match=r"no self\.scale"):
        tl.tune(Forgetful(), fold, {"level": [1, 2]})
    with pytest.raises(ValueError, match="leaks"):
        tl.tune(Constant(), [*tl.splits.cutoff(data, CUTOFF), *tl.splits.random(data)], {"level": [1]})
    with pytest.raises(tl.NotApplicable, match="can only rank"):
        tl.tune(tl.models.Random(unseen_first=True), fold, {"seed": [1]}, "rmse")


def test_choices_may_be_tables_that_print_alike(data, fold):
    scores = random_scores(data, 0)
    other = scores.copy()
    other.iloc[10:30, 20:70] = 3.0
    with pd.option_context("display.max_rows", 4, "display.max_columns", 4):
        assert repr(scores) == repr(other)
        tuning = tl.tune(Lookup(scores), fold, {"scores": [scores, other]}, "mae")
    assert len(tuning.trials) == 2 and tuning.parameters["scores"] is other


def test_an_attribute_set_by_hand_survives_tuning(fold):
    model = Constant()
    model.predicts_ratings = False
    assert tl.tune(model, fold, {"level": [1, 2]}).model.predicts_ratings is False


def test_a_parameter_may_share_its_name_with_a_column_of_the_trials(fold):
    class Fixed(Constant):
        def __init__(self, value=1):
            self.value = self.level = value

    tuning = tl.tune(Fixed(), fold, {"value": pd.Index([1, 4])}, "rmse")
    assert tuning.trials["value_parameter"].tolist() == [1, 4]
    assert tuning.trials["value"].min() == tuning.value != 1


@pytest.mark.parametrize("choices", [("user", "item"), (True, False), (None, 3)])
def test_choices_written_as_a_tuple_are_explained(fold, choices):
    with pytest.raises(ValueError, match="write choices as a list"):
        tl.tune(Constant(), fold, {"level": choices})
