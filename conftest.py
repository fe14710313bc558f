"""Fixtures for the tests and for the examples in docstrings."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import tarslib as tl
from tests.logs import CUTOFF, small_log

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"

if find_spec("gensim") is None:
    # Any test or example that gets as far as fitting topics is skipped there.
    tl.Topics.fit = lambda self, train: pytest.skip("gensim is not installed")
    collect_ignore = ["tarslib/models/text/lda.py", "tests/models/text/test_lda.py"]


@pytest.fixture(autouse=True)
def no_disk_cache(monkeypatch):
    """A test must compute what it checks, and leave the user's cache alone."""
    monkeypatch.setenv("TARSLIB_CACHE", "off")


@pytest.fixture
def data():
    return small_log()


@pytest.fixture
def fold(data):
    return tl.splits.cutoff(data, CUTOFF)[0]


@pytest.fixture
def real_data():
    """Loads a named data set, or skips the test when TARSLIB_DATA lacks it."""

    def load(name):
        root = os.environ.get("TARSLIB_DATA")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"{name} is not under TARSLIB_DATA")
        return tl.load(name)

    return load
