"""The tests that run notebooks share their results."""

import pytest

from tests.project.repository import NOTEBOOKS


@pytest.fixture(scope="session")
def cache(tmp_path_factory, worker_id):
    """A new disk cache for the whole test run, so that a notebook computes its results only once."""
    folder = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        folder = folder.parent  # each worker has a folder inside that of the run
    return folder / "cache"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the runs of one notebook to one worker. The second run then finds the first one's results."""
    for test in items:
        if test.get_closest_marker("notebooks") and hasattr(test, "callspec"):
            path = test.callspec.params.get("path")
            if path in NOTEBOOKS:
                test.add_marker(pytest.mark.xdist_group(path.stem))
