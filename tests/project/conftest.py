import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """A new disk cache, so that a notebook computes its results once however many tests run it."""
    return tmp_path_factory.mktemp("cache")
