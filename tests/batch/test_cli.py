import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.batch.tiny import RELEASED_RESULTS, write_notebook


def test_list_shows_the_values_and_runs_nothing(command):
    assert "label: str = '007'  # shown in the finding" in command("run", "--list", "-p", "label", "007")
    assert not Path("results").exists()


def test_notebooks_may_stand_around_an_option_but_a_wrong_option_is_refused(command):
    assert command("run", "2", "--list", "1").count("seed: int") == 2
    with pytest.raises(SystemExit, match="2"):
        command("run", "--lsit")


def test_help_loads_nothing_of_jupyter():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tarslib", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "sweep" in shown.stdout
    assert not any(f" {name}\n" in shown.stderr for name in ("papermill", "nbconvert", "matplotlib"))


def test_tune_refuses_a_folder_for_its_file_before_it_starts(command):
    assert "must be a file" in command("tune", "--out", ".", status=2)


def test_replication_reads_a_released_run_and_says_which_run_it_needs(command):
    assert "--preset paper" in command("replication", RELEASED_RESULTS, status=2)
    assert not Path("docs").exists()


def test_the_command_leaves_the_process_as_it_found_it(command):
    before = (signal.getsignal(signal.SIGTERM), sys.stdout.errors)
    command("run", "--list")
    assert (signal.getsignal(signal.SIGTERM), sys.stdout.errors) == before


def test_any_text_can_be_printed_in_the_encoding_of_a_windows_pipe():
    write_notebook("映画.ipynb", 'title = "é"', "raise ValueError(title)")
    arguments = ["run", "映画.ipynb", "-p", "title", "Фильм é", "--out", "結果"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "tarslib", *arguments], env=environment, capture_output=True)
    assert done.returncode == 1
    assert "ValueError: Фильм é".encode("cp1252", "backslashreplace") in done.stdout
    assert b"Finished in" in done.stdout
    assert "ValueError: Фильм é" in Path("結果/index.html").read_text("utf-8")
