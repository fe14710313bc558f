import html
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tarslib.batch.manifest import differences, jobs_to_repeat, read_run_to_repeat, repeat_command
from tarslib.batch.notebooks import Notebook
from tests.batch.tiny import RELEASED_RESULTS, contents, entries, printed, write_notebook
from tests.project.repository import NOTEBOOKS, call


def test_a_repeat_keeps_the_first_run_and_says_what_has_changed(command, shipped):
    Path("log.csv").write_text("old")
    command("run", "1", "-p", "seed", "3")
    Path("results/notes.txt").write_text("mine")
    Path("log.csv").write_text("new")
    notebook = shipped / "01_first.ipynb"
    notebook.write_text(notebook.read_text().replace("plain", "edited"))
    changes = command("run", "--repeat", "results").partition("differs from the one that it repeats:\n")[2]
    assert [line.split(":")[0] for line in changes.splitlines()[:-1]] == [
        "  the code of 01_first",
        "  the data log",
    ]
    [earlier] = Path("results/earlier").iterdir()
    assert entries()[0]["parameters"] == entries(earlier)[0]["parameters"] == {"label": "plain", "seed": 3}
    assert (entries(earlier)[0]["data"], entries()[0]["data"]) == ({"log": "old"}, {"log": "new"})
    assert (earlier / "01_first" / "scores.csv").read_text() == "seed\n3\n"
    assert Path("results/notes.txt").read_text() == "mine"
    assert "seed: int = 4" in command("run", "--repeat", earlier / "manifest.json", "-p", "seed", 4, "--list")
    assert "belongs to the last run" in command("run", "results/01_first.ipynb", status=2)


def paste_command_of(folder):
    page = (folder / "index.html").read_text("utf-8")
    command = html.unescape(re.search(r'<pre class="command">(.*?)</pre>', page, re.DOTALL)[1])
    subprocess.run(["/bin/sh", "-c", command], cwd=Path.cwd().parent, env={"PATH": ""}, check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
def test_the_printed_command_repeats_its_own_run_from_any_folder_even_after_a_later_run(command):
    out = Path("Ann's $results & more")
    write_notebook("own.ipynb", "seed = 0", "print(seed)")
    command("run", "own.ipynb", "-p", "seed", 3, "--out", out)
    command("run", "own.ipynb", "-p", "seed", 4, "--out", out)
    [earlier] = (out / "earlier").iterdir()
    paste_command_of(earlier)
    assert printed("results/own.ipynb") == "3\n"


def test_the_command_of_a_run_on_windows_is_for_powershell():
    manifest = {
        "platform": "Windows-11",
        "working_directory": "D:/Ann's $study",
        "executable": "C:/Program Files/Python/python.exe",
        "settings": {"TARSLIB_DATA": "E:/data"},
    }
    assert repeat_command(manifest, Path("results")).splitlines() == [
        "Set-Location -LiteralPath 'D:/Ann''s $study'",
        "$env:TARSLIB_DATA = 'E:/data'",
        f"& 'C:/Program Files/Python/python.exe' -m tarslib run --repeat '{Path.cwd().as_posix()}/results'",
    ]


@pytest.fixture
def later_notebooks(shipped):
    """The notebooks of the released run, with other defaults and more parameters."""
    for entry in entries(RELEASED_RESULTS):
        defaults = entry["parameters"] | {"ratings_data": "other", "protocol": "yearly", "colour": "red"}
        cell = "\n".join(f"{name} = {value!r}" for name, value in defaults.items())
        write_notebook(shipped / f"{entry['name']}.ipynb", cell)


def test_a_released_run_gets_its_old_values_and_the_old_protocol(later_notebooks):
    manifest = read_run_to_repeat(RELEASED_RESULTS)
    assert jobs_to_repeat(manifest, {})[1].values == {"ratings_data": "movielens-sample", "protocol": "paper"}
    assert jobs_to_repeat(manifest, {"protocol": "yearly"})[1].parameters["protocol"] == "yearly"


def test_a_repeat_names_a_parameter_for_which_the_first_run_has_no_value(later_notebooks):
    first = read_run_to_repeat(RELEASED_RESULTS)
    repeat = read_run_to_repeat(RELEASED_RESULTS)
    repeat["notebooks"][1]["parameters"] = jobs_to_repeat(first, {})[1].parameters
    assert differences(first, repeat) == ["colour in 04_bias_models: no such parameter then, 'red' now"]


def test_a_users_own_notebook_gets_no_values_that_are_meant_for_tarslibs():
    write_notebook("own.ipynb", 'protocol = "https"')
    manifest = json.loads((RELEASED_RESULTS / "manifest.json").read_bytes())
    manifest["notebooks"] = [{"name": "own", "path": "own.ipynb", "parameters": {}}]
    Path("manifest.json").write_text(json.dumps(manifest))
    [job] = jobs_to_repeat(read_run_to_repeat(Path("manifest.json")), {})
    assert job.parameters == {"protocol": "https"}


def test_every_parameter_that_is_newer_than_the_release_has_a_value_for_its_runs(shipped):
    released = {name for entry in entries(RELEASED_RESULTS) for name in entry["parameters"]}
    released |= {"text_cutoff", "n_folds", "n_topics", "language", "output_dir"}
    manifest = json.loads((RELEASED_RESULTS / "manifest.json").read_bytes())
    paths = [path.copy_into(shipped) for path in NOTEBOOKS[:12]]
    manifest["notebooks"] = [{"name": path.stem, "path": None, "parameters": {}} for path in paths]
    Path("manifest.json").write_text(json.dumps(manifest))
    for path, entry in zip(paths, read_run_to_repeat(Path("manifest.json"))["notebooks"], strict=True):
        assert entry["parameters"].keys() == Notebook(path).parameters.keys() - released, path.name


@pytest.mark.notebooks
def test_the_real_notebooks_repeat_a_released_run_and_keep_it_whole():
    results = RELEASED_RESULTS.copy("results")
    call(sys.executable, "-m", "tarslib", "run", "--repeat", "results", cwd=Path.cwd())
    [earlier] = (results / "earlier").iterdir()
    assert contents(earlier) == contents(RELEASED_RESULTS)
    for then, now in zip(entries(earlier), entries(results), strict=True):
        assert now["status"] == "done"
        assert now["parameters"].items() >= then["parameters"].items()
        assert now["data"].keys() == then["data"].keys()
    old_scores = pd.read_csv(earlier / "04_bias_models/offsets.csv", index_col="model")
    new_scores = pd.read_csv(results / "04_bias_models/offsets.csv", index_col="model")
    assert new_scores["rmse"].to_dict() == pytest.approx(old_scores["rmse"].to_dict())
