"""A model that was fitted or tuned on the whole log gets the honest figure, a leak mark or a refusal."""

import pickle
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import SGDRegressor

import tarslib as tl
from tests.evaluation.toys import Constant
from tests.logs import CUTOFF

if TYPE_CHECKING:
    from decimal import Decimal

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def pairs_of(train):
    return list(zip(train.interactions["user"], train.interactions["item"], strict=True))


class Remembers:
    """Puts first the pairs that it has ever seen. After a fit on the whole log, its lists are perfect."""

    predicts_ratings = uses_time = False

    def __init__(self):
        self.pairs = set()

    def fit(self, train, now):
        self.pairs.update(pairs_of(train))

    def score_items(self, users, items, time):
        return np.array([[(user, item) in self.pairs for item in items] for user in users], float)


class Subclass(Remembers, tl.models.Recommender):
    def fit(self, train, now):
        super().fit(train, now)
        return self


class FitsOnce(Remembers):
    def __init__(self):
        self.pairs = None

    def fit(self, train, now):
        if self.pairs is None:
            self.pairs = set(pairs_of(train))


class WarmStart(Remembers):
    def __init__(self):
        pass

    def fit(self, train, now):
        self.pairs = getattr(self, "pairs", frozenset()) | set(pairs_of(train))


class WithLambda(Remembers):
    def __init__(self):
        self.pairs = defaultdict(lambda: 0)

    def fit(self, train, now):
        self.pairs.update(dict.fromkeys(pairs_of(train), 1))


class Slotted:
    __slots__ = ("level", "pairs")
    fit, score_items = Remembers.fit, Remembers.score_items

    def __init__(self, level=0):
        self.level = level
        self.pairs = set()


class KeepsItsScores(Remembers):
    def __init__(self):
        self.answers = {}

    def fit(self, train, now):
        self.pairs_ = set(pairs_of(train))

    def score_items(self, users, items, time):
        asked = [[(user, item) for item in items] for user in users]
        return np.array(
            [[self.answers.setdefault(pair, pair in self.pairs_) for pair in row] for row in asked]
        )


class Around:
    def __init__(self, inner, refits=True):
        self.inner = inner
        self.refits = refits

    def fit(self, train, now):
        if self.refits:
            self.inner.fit(train, now)

    def score_items(self, users, items, time):
        return self.inner.score_items(users, items, time)


def fitted_on_all(model, data):
    model.fit(data, data.end)
    model.score_items(data.users, data.items.index, data.end)
    return model


def ndcg(model, folds, leaks=False):
    results = tl.evaluate({"mine": model}, folds, "ndcg@10")
    assert results.leaks == leaks == ("LEAK in mine" in results.caption)
    return results.table().iat[0, 0]


@pytest.mark.parametrize("wrap", [lambda model: model, Around, tl.Windowed, tl.models.Adapter])
@pytest.mark.parametrize(
    "kind", [Remembers, Subclass, FitsOnce, WarmStart, WithLambda, Slotted, KeepsItsScores]
)
def test_a_model_that_was_fitted_on_the_whole_log_starts_afresh(data, fold, kind, wrap):
    honest = ndcg(wrap(kind()), fold)
    model = fitted_on_all(kind(), data)
    with pytest.warns(UserWarning, match="starts without (pairs|answers)"):
        assert ndcg(wrap(model), fold) == honest < 0.5
    assert model.score_items(data.users, data.items.index, data.end).sum() == len(data)


def test_a_fit_that_overwrites_needs_no_warning_and_keeps_what_was_set_by_hand(data, fold):
    class Counts(Constant):
        def __init__(self):
            self.counts = None
            self.sign = 1

        def fit(self, train, now):
            self.counts = self.sign * train.interactions["item"].value_counts().mul(self.bonus, fill_value=1)

        def score_items(self, users, items, time):
            return np.tile(self.counts.reindex(items, fill_value=0), (len(users), 1))

    def made(sign):
        model = Counts()
        model.sign = sign
        model.bonus = pd.Series({1: 50, 2: 50})
        return model

    assert ndcg(fitted_on_all(made(-1), data), fold) == ndcg(made(-1), fold) != ndcg(made(1), fold)


def test_a_fit_that_runs_once_and_needs_a_table_set_by_hand_starts_afresh(data, fold):
    class NeedsTable(FitsOnce):
        def fit(self, train, now):
            assert self.table == {"weight": 1}
            super().fit(train, now)

    def made():
        model = NeedsTable()
        model.table = {"weight": 1}
        return model

    with pytest.warns(UserWarning, match="starts without pairs\\."):
        assert ndcg(fitted_on_all(made(), data), fold) == ndcg(made(), fold) < 0.5


def test_a_number_kept_by_a_cached_property_is_forgotten(data, fold):
    class LazyMean:
        def fit(self, train, now):
            self.ratings_ = train.interactions["rating"]

        @cached_property
        def mean_(self):
            return self.ratings_.mean()

        def score_items(self, users, items, time):
            return np.full((len(users), len(items)), self.mean_)

    errors = tl.evaluate([fitted_on_all(LazyMean(), data), LazyMean()], fold, "mae").table()["mae"]
    assert errors.nunique() == 1


def test_what_was_put_into_an_unfitted_model_is_kept(fold):
    class Counted(Remembers):
        def fit(self, train, now):
            super().fit(train, now)
            self.n_rows = len(train)

    model = Counted()
    model.pairs.update(pairs_of(fold.test))
    assert ndcg(model, fold) > 0.5


def test_a_setting_made_by_hand_survives_inside_a_wrapper(fold):
    class Level(tl.models.Recommender, Constant):
        __init__, fit, score_items = object.__init__, Constant.fit, Constant.score_items
        level = 1.0

    model = Level()
    model.level = 2.0
    errors = tl.evaluate([tl.Windowed(model, "1 year"), Constant(2.0)], fold, "mae").table()["mae"]
    assert errors.nunique() == 1


@dataclass
class InArgument(Remembers):
    pairs: set = field(default_factory=set)


class OddConstructor(Remembers):
    def __init__(self, size=3):
        self.pairs = set()
        self._size = size


@pytest.mark.parametrize("kind", [InArgument, OddConstructor])
def test_state_that_cannot_be_reset_is_marked_and_cannot_be_tuned(data, fold, kind):
    assert ndcg(kind(), fold) < 0.5
    model = fitted_on_all(kind(), data)
    assert ndcg(model, fold, leaks=True) > 0.5
    with pytest.raises(ValueError, match="keeps pairs"):
        tl.tune(model, fold, {"train_window": [None]})
    with pytest.raises(ValueError, match="keeps pairs"):
        tl.check_time_travel(model, data, CUTOFF)


def test_state_on_the_class_is_marked_and_a_constant_there_is_not(data, fold):
    class Shared(Remembers):
        pairs = set()  # noqa: RUF012
        __init__ = object.__init__

    class Weighted(Constant):
        weights = Counter(a=2)  # noqa: RUF012

        def fit(self, train, now):
            self.level = 1 / self.weights["a"]

    fitted_on_all(Shared(), data)
    assert ndcg(Shared(), fold, leaks=True) > 0.5
    assert len(Shared.pairs) == len(data)
    assert ndcg(Weighted(), fold) == ndcg(Constant(), fold)


def test_an_inner_model_that_is_not_refitted_must_be_from_before_the_cutoff(data, fold):
    early = Around(tl.models.Popularity().fit(fold.train, fold.now), refits=False)
    assert ndcg(early, fold) == ndcg(tl.models.Popularity(), fold)
    with pytest.raises(NotFittedError):
        ndcg(Around(tl.models.Popularity().fit(data, data.end), refits=False), fold)


def test_a_warm_start_inside_an_argument_is_undone(data, fold):
    class Regression(Constant):
        def __init__(self, regressor):
            self.regressor = regressor

        def fit(self, train, now):
            self.regressor.partial_fit(np.ones((len(train), 1)), train.interactions["rating"])
            self.level_ = self.regressor.predict([[1]]).item()

        level = property(lambda self: self.level_)

    models = [Regression(SGDRegressor(eta0=1e-4, random_state=0)) for _ in range(2)]
    results = tl.evaluate([fitted_on_all(models[0], data), models[1]], fold, "mae")
    assert results.table()["mae"].nunique() == 1 and not results.leaks


def test_a_fitted_helper_of_another_kind_is_marked(data, fold):
    class Scaler:
        def fit(self, values):
            self.mean = values.mean()
            return self

    class Scaled(Constant):
        level = 3.0

        def __init__(self, scaler):
            self.scaler = scaler

    unfitted = Scaler()
    unfitted.largest = 5.0
    ndcg(Scaled(unfitted), fold, leaks=False)
    ndcg(Scaled(Scaler().fit(data.interactions["rating"])), fold, leaks=True)


def test_only_the_model_that_leaks_is_marked(data, fold):
    results = tl.evaluate({"bad": fitted_on_all(InArgument(), data), "good": InArgument()}, fold, "mrr")
    assert list(results.leaking_models) == ["bad"] and results.table().attrs["leaks"]
    assert "LEAK in bad" in results.marked().to_markdown()
    assert not results.select("good").leaks


COPIES = {
    "itself": lambda model: model,
    "pickled": lambda model: pickle.loads(pickle.dumps(model)),
    "windowed": lambda model: tl.Windowed(model, "1 year"),
    "cloned in a wrapper": lambda model: clone(tl.Windowed(model)),
    "wrapped by hand": lambda model: Around(tl.models.Adapter(model)),
    "changed": lambda model: tl.with_parameters(model, {"train_window": "2 years"}),
}


@pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize(
    ("model", "space"),
    [(tl.models.Random(), {"seed": [1]}), (Constant(), {"level": [1]}), (Slotted(), {"level": [1]})],
)
def test_a_tuned_model_is_marked_on_a_fold_before_its_tuning_ended(data, fold, model, space, copied):
    tuned = copied(tl.tune(model, fold, space).model)
    ndcg(tuned, tl.splits.cutoff(data, "2021-03-01"), leaks=True)
    ndcg(tuned, fold, leaks=False)


def test_tuning_again_on_an_earlier_fold_keeps_the_later_mark(data, fold):
    earlier = tl.splits.cutoff(data, "2021-03-01")
    tuned = tl.tune(tl.models.Random(), fold, {"seed": [1]}).model
    ndcg(tl.tune(clone(tuned), earlier, {"unseen_first": [True]}).model, earlier, leaks=True)


def test_a_tuned_model_may_be_used_on_the_time_ignorant_twin(fold):
    tuned = tl.tune(tl.models.Random(), fold, {"seed": [1]}).model
    results = tl.evaluate(tuned, tl.splits.time_ignorant(fold), "mrr")
    assert results.leaks and not results.leaking_models


@pytest.mark.parametrize("base", [object, tl.models.Recommender])
def test_annotations_may_name_what_only_a_type_checker_imports(fold, base):
    class Typed(base):
        def __init__(self, level: Decimal = 3):
            self.level = level

        def fit(self, train: Decimal, now: Decimal) -> Decimal:
            pass

        def score_items(self, users: Decimal, items: Decimal, time: Decimal) -> Decimal:
            return np.full((len(users), len(items)), self.level)

    tuned = tl.tune(Typed(), fold, {"level": [1, 2], "train_window": ["1 year"]}, "mae").model
    assert ndcg(tuned, fold) == ndcg(Constant(), fold)
