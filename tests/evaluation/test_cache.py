import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tarslib as tl
from tarslib.evaluation import outcome
from tarslib.evaluation.copies import cache_key, fresh_copy
from tests.evaluation.toys import Constant
from tests.logs import CUTOFF, small_frames
from tests.models.catalogue import MODELS

METRICS = ["rmse", "ndcg@10"]


@pytest.fixture
def fits(monkeypatch, tmp_path):
    """Turns the cache on, and lists the time of every fit."""
    monkeypatch.setenv("TARSLIB_CACHE", str(tmp_path))
    times, fit = [], outcome._fit
    monkeypatch.setattr(outcome, "_fit", lambda model, fold: times.append(fold.fold.now) or fit(model, fold))
    return times


def test_other_metrics_and_labels_need_no_other_fit(fits, data, fold, monkeypatch):
    tl.evaluate({"a": tl.models.Popularity()}, fold, "precision@5")
    others = ["rmse", "mrr", "recall@200", "novelty@3", "coverage@10"]
    stored = tl.evaluate({"b": tl.models.Popularity()}, tl.splits.cutoff(data, CUTOFF), others)
    tl.evaluate(tl.models.Popularity(), fold, "mae")
    assert len(fits) == 1
    monkeypatch.setenv("TARSLIB_CACHE", "off")
    computed = tl.evaluate({"b": tl.models.Popularity()}, fold, others)
    pd.testing.assert_frame_equal(stored.table(), computed.table(), check_exact=True)


def test_the_key_covers_data_split_parameters_and_seed(fits, data, fold):
    frame, items = small_frames()
    changed = [
        tl.Dataset(frame.assign(rating=frame["rating"] / 2), items),
        tl.Dataset(frame, items.assign(text="")),
    ]
    folds = [fold, *(tl.splits.cutoff(each, CUTOFF)[0] for each in changed)]
    for protocol in (
        {"candidates": "test"},
        {"min_rating": 5},
        {"min_train_interactions": 19},
        {"end": "2021-09-01"},
    ):
        folds += tl.splits.cutoff(data, CUTOFF, **protocol)
    for _ in range(2):
        tl.evaluate(tl.models.Random(), folds, METRICS)
        tl.evaluate(tl.models.Random(seed=1), fold, METRICS)
        tl.evaluate(tl.models.Random(), fold, METRICS, seed=1)
        assert len(fits) == len(folds) + 2


def test_the_key_covers_every_value_of_a_table_parameter(fits):
    theta = pd.DataFrame(np.full((2000, 3), 1 / 3))
    edited = theta.copy()
    edited.iat[1000, 1] = 0.0
    keys = [
        cache_key(tl.models.CTR(topics=each))
        for each in (theta, theta.copy(), edited, theta[::-1], tl.Topics())
    ]
    assert keys[0] == keys[1] and None not in keys and len(set(keys)) == 4


def test_nothing_defined_elsewhere_is_cached(fits):
    class Mine(tl.models.Popularity):
        pass

    class MyTopics(tl.Topics):
        pass

    by_hand = tl.models.Popularity()
    by_hand._weights = lambda history: history.age
    foreign = [Constant(), Mine(), by_hand, tl.Windowed(Mine()), tl.models.CTR(topics=MyTopics())]
    foreign.append(tl.Tuned(tl.models.CTR(), {"topics": [MyTopics()]}))
    assert [cache_key(model) for model in foreign] == [None] * len(foreign)
    assert cache_key(tl.Tuned(tl.Windowed(tl.models.Popularity()), {"train_window": ("1 day", "1 year")}))


def test_every_built_in_model_has_a_key_of_its_own(fits):
    keys = {cache_key(model) for model in MODELS.values()}
    assert None not in keys and len(keys) == len(MODELS)


def test_an_edited_class_gives_new_results(fits, fold):
    def edition(sign):
        class Mine(tl.models.Popularity):
            def _item_vectors(self, items, days):
                return sign * super()._item_vectors(items, days)

        return tl.evaluate(Mine(), fold, "ndcg").table().iat[0, 0]

    assert edition(1) != edition(-1)


def test_an_interrupted_run_resumes(fits, data, monkeypatch):
    folds, fit = tl.splits.rolling(data, "2021-01-01", months=3, n_folds=3), outcome._fit

    def interrupted(model, fold):
        if len(fits) == 2:
            raise KeyboardInterrupt
        return fit(model, fold)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outcome, "_fit", interrupted)
        tl.evaluate(tl.models.Popularity(), folds, METRICS)
    tl.evaluate(tl.models.Popularity(), folds, METRICS)
    assert fits == [fold.now for fold in folds]


def test_tuning_resumes(fits, fold):
    first, longer = (tl.tune(tl.models.Random(), fold, {"seed": (0, 99)}, budget=n).trials for n in (4, 6))
    assert len(fits) == 6
    pd.testing.assert_frame_equal(first, longer.head(4))


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:40] + b"??" + b[42:]]
)
def test_a_damaged_entry_is_computed_again(fits, fold, tmp_path, damage):
    expected = tl.evaluate(tl.models.Popularity(), fold, METRICS).table()
    for path in tmp_path.rglob("output.pkl"):
        path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        pd.testing.assert_frame_equal(tl.evaluate(tl.models.Popularity(), fold, METRICS).table(), expected)
        assert len(fits) == 2


def test_two_processes_share_the_cache(fits, data, pytestconfig):
    script = (
        "import tarslib as tl; from tests.logs import small_log; "
        "folds = tl.splits.rolling(small_log(), '2021-01-01', months=3, n_folds=3); "
        "print(tl.evaluate([tl.models.Random(seed) for seed in range(6)], folds).table().to_csv())"
    )
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", script], cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True
        )
        for _ in range(2)
    ]
    outputs = [run.communicate()[0].strip() for run in runs]
    folds = tl.splits.rolling(data, "2021-01-01", months=3, n_folds=3)
    here = tl.evaluate([tl.models.Random(seed) for seed in range(6)], folds).table()
    assert outputs == [here.to_csv().strip()] * 2
    assert not fits


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_changes_neither_a_models_key_nor_its_copy(fits, fold, name):
    fitted = fresh_copy(MODELS[name]).fit(fold.train, now=fold.now)
    assert cache_key(fitted) == cache_key(MODELS[name]) is not None
    assert vars(fresh_copy(fitted)).keys() == vars(fresh_copy(MODELS[name])).keys()
