"""Every notebook on the kinds of log that users bring."""

import json
import sys

import pytest

from tests.awkward_logs import write_log
from tests.batch.tiny import entries
from tests.project.repository import NOTEBOOKS, call

SKIPPED = {
    "few-weeks": set(),
    "news": {"03", "04", "05", "06"},
    "bare": {"03", "04", "05", "06", "07", "08", "10"},
}


@pytest.mark.own_data
@pytest.mark.parametrize("kind", SKIPPED)
def test_each_notebook_runs_or_is_skipped_with_the_reason(kind, cache, tmp_path):
    log, options = write_log(kind, tmp_path)
    values = {"ratings_data": log.name, "text_data": log.name, "read_options": json.dumps(options)}
    values |= {"tuning_budget": "3", "n_folds": "2"}
    settings = [word for name, value in values.items() for word in ("-p", name, value)]
    call(sys.executable, "-m", "tarslib", "run", "--jobs", "2", *settings, cwd=tmp_path, TARSLIB_CACHE=cache)
    ran = entries(tmp_path / "results")
    assert len(ran) == len(NOTEBOOKS)
    assert {entry["name"][:2] for entry in ran if entry["status"] == "skipped"} == SKIPPED[kind]
    assert all(entry["findings"] if entry["status"] == "done" else entry["reason"] for entry in ran)
