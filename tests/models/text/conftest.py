import pytest

from tarslib.models.text import recall


@pytest.fixture
def no_memory(monkeypatch):
    """Every fit is computed again, so that comparing two of them tests something."""
    monkeypatch.setattr(recall, "_recent", {})
    monkeypatch.setattr(recall, "_MAX_ENTRIES", 0)
