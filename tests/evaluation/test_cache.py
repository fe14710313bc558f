import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tarslib as tl
from tests.evaluation.toys import Constant
from tests.logs import CUTOFF, small_frames
from tests.models.catalogue import MODELS

METRICS = ["rmse", "ndcg@10"]


@pytest.fixture
def fits(monkeypatch, tmp_path):
    """Turns the cache on, and lists the time of every fit."""
    monkeypatch.setenv("TARSLIB_CACHE", str(tmp_path))
    times = []
    fit = tl.models.Recommender.fit

    def counted_fit(model, train, now):
        times.append(now)
        return fit(model, train, now)

    monkeypatch.setattr(tl.models.Recommender, "fit", counted_fit)
    return times


def is_read_from_the_cache(model, fold, fits):
    n_before = len(fits)
    tl.evaluate(model, fold, "ndcg@10")
    return len(fits) == n_before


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


def test_the_key_covers_every_value_of_a_table_parameter(fits, fold):
    theta = pd.DataFrame(np.full((2000, 3), 1 / 3))
    edited = theta.copy()
    edited.iat[1000, 1] = 0.0
    models = [tl.models.CTR(topics=topics) for topics in (theta, theta.copy(), edited, theta[::-1])]
    assert [is_read_from_the_cache(model, fold, fits) for model in models] == [False, True, False, False]


def test_nothing_defined_elsewhere_is_cached(fits, fold):
    class Mine(tl.models.Popularity):
        pass

    by_hand = tl.models.Popularity()
    by_hand.note = lambda: "any code"
    foreign = [
        Constant(),
        Mine(),
        by_hand,
        tl.Windowed(Mine()),
        tl.Tuned(tl.Windowed(Mine()), {"model": [Mine()]}),
    ]
    for model in foreign:
        assert [is_read_from_the_cache(model, fold, fits) for _ in range(2)] == [False, False]
    ours = tl.Tuned(tl.Windowed(tl.models.Popularity()), {"train_window": ["1 year"]})
    assert [is_read_from_the_cache(ours, fold, fits) for _ in range(2)] == [False, True]


def test_a_stored_result_still_gets_the_mark_of_late_tuning(fits, data, fold):
    earlier = tl.splits.cutoff(data, "2021-03-01")
    tuned = tl.tune(tl.models.Random(), fold, {"seed": [1]}).model
    marks = [tl.evaluate(model, earlier).leaks for model in (tl.models.Random(1), tuned, tl.models.Random(1))]
    assert marks == [False, True, False]


def test_an_edited_class_gives_new_results(fits, fold):
    def edition(sign):
        class Mine(tl.models.Popularity):
            def _scores(self, items):
                return sign * super()._scores(items)

        return tl.evaluate(Mine(), fold, "ndcg").table().iat[0, 0]

    assert edition(1) != edition(-1)


def test_an_interrupted_run_resumes(fits, data, monkeypatch):
    folds = tl.splits.rolling(data, "2021-01-01", months=3, n_folds=3)
    fit = tl.models.Recommender.fit

    def interrupted(model, train, now):
        if len(fits) == 2:
            raise KeyboardInterrupt
        return fit(model, train, now)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tl.models.Recommender, "fit", interrupted)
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


def test_every_built_in_model_has_an_entry_of_its_own_which_a_fit_does_not_change(fits, data, fold):
    for name, model in MODELS.items():
        assert not is_read_from_the_cache(model, fold, fits), name
        assert is_read_from_the_cache(clone(model).fit(data, data.end), fold, fits), name
