import os
from types import SimpleNamespace

import joblib
import psutil
import pytest

from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.plan import plan
from tarslib.batch.schedule import default_n_at_once, next_job, thread_limits
from tests.batch.tiny import printed, write_notebook


@pytest.fixture
def machine(monkeypatch):
    """Sets the cores and the free memory, and clears the user's limits on threads."""
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)

    def set_size(cores, gigabytes=100):
        monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=gigabytes * 10**9))

    return set_size


@pytest.fixture
def jobs(shipped):
    """Plans two notebooks on ratings, and then one on text."""
    write_notebook(shipped / "01_first.ipynb", 'ratings_data = "films"\nn_jobs = 1\nseed = 0')
    write_notebook(shipped / "02_second.ipynb", 'ratings_data = "films"')
    write_notebook(shipped / "03_third.ipynb", 'text_data = "papers"')
    return lambda *names, **values: plan(find_notebooks(list(names)), None, values)


@pytest.mark.parametrize(("cores", "gigabytes", "expected"), [(2, 16, 2), (1, 16, 1), (8, 5, 2), (8, 1, 1)])
def test_the_default_fits_the_cores_and_the_memory(jobs, machine, cores, gigabytes, expected):
    machine(cores, gigabytes)
    assert default_n_at_once(jobs(seed="1")) == expected


def test_other_data_more_workers_and_a_users_notebooks_run_one_at_a_time(jobs, machine):
    machine(cores=8)
    write_notebook("own.ipynb", "")
    assert default_n_at_once(jobs(ratings_data="big.csv")) == 1
    assert default_n_at_once(jobs(n_jobs="4")) == 1
    assert default_n_at_once(jobs("1", "2", "own.ipynb")) == 1


def test_a_notebook_on_other_data_goes_ahead_while_one_is_running(jobs):
    first, second, third = jobs()
    assert next_job([second, third], running=[]) is second
    assert next_job([second, third], running=[first]) is third
    assert next_job([second], running=[first]) is second


def test_kernels_get_their_share_of_the_cores_unless_the_user_set_a_number(command, machine, monkeypatch):
    machine(cores=6)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    code = "import os\nprint(os.environ['OPENBLAS_NUM_THREADS'], os.environ['NUMBA_NUM_THREADS'])"
    write_notebook("own.ipynb", "", code)
    command("run", "own.ipynb", "2", "--jobs", 2)
    assert printed("results/own.ipynb") == "3 5\n"
    assert thread_limits(1) == {}
