"""Windows refuses to move or replace an open file. These tests make this system refuse in the same way."""

import os
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

from tarslib.batch.results_folder import claim_folder, collect_report, save_manifest, save_text
from tests.batch.tiny import RELEASED_RESULTS, contents


@pytest.fixture
def open_files(monkeypatch):
    """A list of paths that behave as if Excel had them open on Windows."""
    paths = []

    def guarded(move):
        def move_unless_open(source, target):
            for path in paths:
                if path.exists() and (path.is_relative_to(source) or path == Path(target)):
                    raise PermissionError(13, "Access is denied", str(source))
            move(source, target)

        return move_unless_open

    monkeypatch.setattr(os, "rename", guarded(os.rename))
    monkeypatch.setattr(os, "replace", guarded(os.replace))
    return paths


@pytest.mark.parametrize("name", ["index.html", "manifest.json", "01_first.ipynb"])
def test_a_file_that_no_run_wrote_is_never_replaced(command, name):
    Path("results").mkdir()
    Path("results", name).write_text("mine")
    assert name in command("run", status=2)
    assert Path("results", name).read_text() == "mine"


def test_two_runs_cannot_share_a_folder(command):
    with FileLock("results/.lock"):
        assert "Another run" in command("run", status=2)


@pytest.mark.parametrize("name", ["04_bias_models/offsets.csv", "index.html", "manifest.json"])
def test_an_open_file_in_the_last_run_is_reported_and_nothing_moves(command, open_files, name):
    results = RELEASED_RESULTS.copy("results")
    open_files.append(results / name)
    error = command("run", status=2)
    assert f"{results / Path(name).parts[0]} may be open in another program" in error
    assert contents(results) == contents(RELEASED_RESULTS)


def test_a_sweep_goes_on_while_its_table_is_open(command, open_files):
    Path("sweep.yaml").write_text("notebooks: [1]\ngrid: {seed: [1, 2]}")
    open_files.append(Path("results/sweep.csv"))
    command("sweep", "sweep.yaml")
    assert pd.read_csv("results/sweep.csv")["seed"].tolist() == [1]
    assert pd.read_csv("results/sweep.new.csv")["seed"].tolist() == [1, 2]

    open_files.clear()
    with claim_folder(Path("results"), ["sweep.csv"], inputs=[]):
        [earlier] = Path("results/earlier").iterdir()
    assert (earlier / "sweep.new.csv").exists()
    assert f"{earlier.name}/run-2</pre>" in (earlier / "run-2/index.html").read_text("utf-8")


def test_the_next_update_replaces_a_file_that_was_closed_meanwhile(open_files, capsys):
    page = Path("index.html")
    save_text(page, "first")
    open_files.append(page)
    save_text(page, "second")
    assert "Close it if it is open. Its new version is index.new.html" in capsys.readouterr().err
    open_files.clear()
    save_text(page, "third é")
    assert contents(Path()) == {"index.html": "third é".encode()}


def test_a_table_that_is_opened_while_its_notebook_runs_is_kept(open_files, capsys):
    folder = Path("04_bias_models")
    folder.mkdir()
    subfolder = (RELEASED_RESULTS / folder).copy_into(folder)
    open_files.append(subfolder / "offsets.csv")
    assert collect_report(folder)["findings"]
    assert set(contents(folder)) == {"04_bias_models/offsets.csv", "report.json", "terms.csv"}
    assert "offsets.csv stays where it is" in capsys.readouterr().err


def test_a_run_of_a_newer_tarslib_is_left_alone(command):
    results = Path("results")
    results.mkdir()
    save_manifest(results, {"format": 99, "tarslib": "9.0", "started": "2040", "files": ["manifest.json"]})
    assert "newer tarslib (9.0)" in command("run", status=2)
    assert list(contents(results)) == ["manifest.json"]
