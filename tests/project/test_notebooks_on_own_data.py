"""Every notebook on the kinds of log that users bring."""

import json
import os
import sys

import nbformat
import pandas as pd
import pytest

from tarslib.batch.execute import execute
from tests.awkward_logs import KINDS, write_log
from tests.batch.tiny import entries
from tests.planted_logs import START, planted_log
from tests.project.repository import NOTEBOOKS, ROOT, call

SKIPPED = {
    "few-weeks": set(),
    "news": {"03", "04", "05", "06"},
    "bare": {"03", "04", "05", "06", "07", "08", "10"},
}


def run(folder, values, *notebooks, **environment):
    settings = [word for name, value in values.items() for word in ("-p", name, value)]
    call(
        sys.executable,
        "-m",
        "tarslib",
        "run",
        *notebooks,
        "--jobs",
        "2",
        *settings,
        cwd=folder,
        **environment,
    )
    return entries(folder / "results")


def values_for(kind, folder):
    log, options = write_log(kind, folder)
    return {
        "ratings_data": log.name,
        "text_data": log.name,
        "baskets_data": log.name,
        "read_options": json.dumps(options),
        "tuning_budget": "3",
    }


def skipped(ran):
    return {entry["name"][:2]: entry["reason"] for entry in ran if entry["status"] == "skipped"}


@pytest.mark.own_data
@pytest.mark.parametrize(
    ("kind", "protocol"), [*((kind, "standard") for kind in SKIPPED), ("few-weeks", "paper")]
)
def test_each_notebook_runs_or_is_skipped_with_the_reason(kind, protocol, cache, tmp_path):
    ran = run(tmp_path, values_for(kind, tmp_path) | {"protocol": protocol}, TARSLIB_CACHE=cache)
    assert len(ran) == len(NOTEBOOKS)
    assert skipped(ran).keys() == SKIPPED[kind]
    assert all(entry["findings"] if entry["status"] == "done" else entry["reason"] for entry in ran)


@pytest.mark.own_data
def test_without_gensim_only_what_needs_topics_is_skipped(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['gensim'] = None\n")
    search_path = os.pathsep.join([str(tmp_path), str(ROOT)])
    notebooks = ["07", "08", "09", "10", "11", "12", "13", "14"]
    ran = run(tmp_path, values_for("news", tmp_path), *notebooks, PYTHONPATH=search_path, TARSLIB_CACHE="off")
    assert skipped(ran).keys() == {"07", "08", "10"}
    assert all("python -m tarslib.install" in reason for reason in skipped(ran).values())


@pytest.mark.own_data
def test_notebook_12_counts_the_rows_that_it_was_told_to_drop(cache, tmp_path):
    purchases = KINDS["bare"]()[0].assign(event="purchase", price=2)
    views = purchases[:30].assign(event="view")
    guests = purchases[:7].assign(user="guest")
    pd.concat([purchases, views, guests]).to_csv(tmp_path / "events.csv", index=False)
    choices = {"where": "{event: [purchase]}", "anonymous": "drop", "keep_columns": "[price]"}
    [entry] = run(tmp_path, {"ratings_data": "events.csv"} | choices, "12", TARSLIB_CACHE=cache)
    counts = [finding.split()[-1] for finding in entry["findings"] if finding.startswith("Rows dropped")]
    assert sorted(counts) == ["30.", "7."]
    assert len(pd.read_csv(tmp_path / "results" / entry["name"] / "recommendations.csv"))


def a_day_of_clicks():
    clicks = planted_log("order", 0, n_users=600, n_events=5)
    seconds = clicks["user"] * 120 + clicks.groupby("user").cumcount()
    return clicks.assign(time=START + pd.to_timedelta(seconds, unit="s"))


def baskets_with_dates():
    purchases = planted_log("repeats", 0, n_items=2000)
    return purchases.assign(time=purchases["time"].dt.floor("10D").dt.date)


@pytest.mark.own_data
@pytest.mark.parametrize(("make_log", "repeats"), [(a_day_of_clicks, False), (baskets_with_dates, True)])
def test_notebook_12_saves_lists_with_no_output_dir_and_overwrites_nothing(
    make_log, repeats, cache, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    log = make_log()
    log.to_csv("log.csv", index=False)
    (tmp_path / "log-recommendations.csv").write_text("mine")
    ran = execute(NOTEBOOKS[11], {"ratings_data": "log.csv"}, variables={"TARSLIB_CACHE": str(cache)})
    assert ran.failure is None
    assert (tmp_path / "log-recommendations.csv").read_text() == "mine"
    assert "log-recommendations-2.csv" in nbformat.writes(ran.notebook)
    lists = pd.read_csv("log-recommendations-2.csv")
    assert set(lists["user"]) == set(log["user"])
    assert lists.merge(log).empty != repeats
