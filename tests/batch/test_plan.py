import subprocess
import sys
from pathlib import Path

import pytest

from tarslib.batch.notebooks import Notebook, find_notebooks
from tarslib.batch.plan import plan
from tests.batch.tiny import write_notebook


@pytest.mark.parametrize("name", ["2", "02", "second", "02_second", "02_second.ipynb"])
def test_a_notebook_is_found_by_number_or_name(name, shipped):
    assert [notebook.path for notebook in find_notebooks([name, "2"])] == [shipped / "02_second.ipynb"]


def test_own_copies_are_found_by_folder_and_stand_in_for_the_shipped_ones(command, monkeypatch):
    command("init", "mine")
    assert [notebook.path.parent.name for notebook in find_notebooks(["mine"])] == ["mine", "mine"]
    monkeypatch.chdir("mine")
    Path("01_first.ipynb").unlink()
    Path("parameters/paper.yaml").write_text("seed: 8")
    jobs = plan(find_notebooks([]), "paper", {})
    assert [(job.notebook.is_bundled, job.values) for job in jobs] == [
        (True, {"seed": 8}),
        (False, {"seed": 8}),
    ]


def test_a_value_goes_to_the_notebooks_that_declare_it_and_over_the_preset():
    first, second = plan(find_notebooks([]), "paper", {"seed": "7"})
    assert first.values == {"label": "0104257", "seed": 7}
    assert second.values == {"seed": 7, "text_cutoff": "2001-06-15"}
    assert plan(find_notebooks(["2"]), "paper", {})[0].values == {"seed": 5, "text_cutoff": "2001-06-15"}


def test_a_parameters_cell_is_read_and_never_run():
    write_notebook(
        "own.ipynb", 'a: str = "é # b"  # note\nk = 3\nsizes: list[int] = [\n 1,\n]\nc = open("x", "w")'
    )
    declared = Notebook(Path("own.ipynb")).parameters
    assert declared == {"a": ("str", "é # b", "note"), "k": ("int", 3, ""), "sizes": ("list[int]", [1], "")}
    assert not Path("x").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p sead 1", "Unknown parameter 'sead'. Did you mean 'seed'?"),
        ("2 -p label x", "Unknown parameter 'label'"),
        ("-p seed one", "seed (int) must be a whole number; got 'one'"),
        ("-p text_cutoff 20130801", "must be a date"),
        ("-p output_dir x", "--out"),
        ("02_secnd", "Did you mean '02_second'?"),
        ("nowhere/x.ipynb", "no notebook at nowhere/x.ipynb"),
        ("typo.yaml", "typo.yaml is not a Jupyter notebook"),
        ("1 copy/01_first.ipynb", "would replace"),
        ("--preset tuned", "Unknown preset 'tuned'"),
        ("--preset typo.yaml", "'lable'. Did you mean 'label'?"),
        ("--preset absent.yaml", "absent.yaml"),
        ("copy -p ratings_data ml-1n", "Did you mean 'ml-1m'?"),
        ("copy -p ratings_data logs/absent.csv", "no file or folder"),
        ("--jobs 0", "--jobs must be"),
        ("--repeat typo.yaml", "not the manifest"),
        ("--repeat results 1", "only -p"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(command, arguments, message):
    Path("typo.yaml").write_text("lable: x")
    write_notebook("copy/01_first.ipynb", 'ratings_data = "movielens-sample"')
    assert message in command("run", *arguments.split(), status=2)
    assert not Path("results").exists()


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


def test_tune_and_replication_hand_over_typed_values_and_paths(command, shipped, monkeypatch):
    calls = []
    monkeypatch.setattr("tarslib.study.tuning.write_tuned", lambda *given: calls.append(given))
    monkeypatch.setattr("tarslib.study.replication.write_report", lambda *given: calls.append(given))
    command("tune", "--preset", "paper", "-p", "seed", "3")
    assert "must be a file" in command("tune", "--out", ".", status=2)
    command("replication", "results")
    assert calls == [
        ({"label": "0104257", "seed": 3, "text_cutoff": "2001-06-15"}, shipped / "parameters" / "tuned.json"),
        (Path("results"), Path("docs")),
    ]
