import os
import signal
from concurrent.futures import ThreadPoolExecutor

import joblib
import pandas as pd
import pytest

import tarslib as tl
from tests.evaluation.toys import Constant


class Witness(Constant):
    """Leaves its process's id in a folder. With `dies`, the first process to fit it is killed."""

    def __init__(self, folder, level=3.0, dies=False):
        self.folder, self.level, self.dies = folder, level, dies

    def fit(self, train, now):
        (self.folder / f"{os.getpid()}.pid").touch()
        if self.dies and not (self.folder / "died").exists():
            (self.folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)


def processes(folder):
    return {int(path.stem) for path in folder.glob("*.pid")}


def line_up(folder, **witness):
    return {
        "pop": tl.models.Popularity(),
        "witness": Witness(folder, **witness),
        "random": tl.models.Random(),
    }


@pytest.fixture
def folds(data):
    return tl.splits.rolling(data, "2021-01-01", months=3, n_folds=3)


@pytest.fixture
def serial(folds, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    results = tl.evaluate(line_up(folder), folds)
    assert processes(folder) == {os.getpid()}
    return results


@pytest.fixture(autouse=True)
def restored_backend():
    yield
    tl.use_workers(1)


def test_processes_give_the_serial_results_from_any_thread(folds, serial, tmp_path):
    tl.use_workers(2)
    with ThreadPoolExecutor(1) as thread:
        results = thread.submit(tl.evaluate, line_up(tmp_path), folds).result()
    pd.testing.assert_frame_equal(results.per_user, serial.per_user, check_exact=True)
    assert processes(tmp_path) and os.getpid() not in processes(tmp_path)


def test_the_choice_leaves_joblib_alone_and_gives_way_to_its_configuration(folds, tmp_path):
    tl.use_workers(2)
    assert joblib.Parallel()([joblib.delayed(os.getpid)()]) == [os.getpid()]
    with joblib.parallel_config(backend="threading", n_jobs=2):
        tl.evaluate(line_up(tmp_path), folds)
    assert processes(tmp_path) == {os.getpid()}


def test_the_tuner_spreads_its_trials(folds, tmp_path):
    def trials(n_jobs):
        return tl.tune(
            Witness(tmp_path), folds, {"level": (0.0, 5.0)}, "mae", budget=6, n_windows=2, n_jobs=n_jobs
        ).trials

    spread = trials(2)
    assert processes(tmp_path) and os.getpid() not in processes(tmp_path)
    pd.testing.assert_frame_equal(spread, trials(1), check_exact=True)


def test_a_dask_worker_may_die_midway(folds, serial, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
    ) as cluster:
        tl.use_workers(scheduler=cluster.scheduler_address)
        results = tl.evaluate(line_up(tmp_path, dies=True), folds)
        tl.use_workers(1)
    assert (tmp_path / "died").exists() and len(processes(tmp_path)) > 1
    pd.testing.assert_frame_equal(results.per_user, serial.per_user, check_exact=True)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_bad_job_counts_are_named(fold, n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be"):
        tl.evaluate(Constant(), fold, n_jobs=n_jobs)
