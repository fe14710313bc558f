from pathlib import Path

import pytest

from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.plan import plan
from tests.batch.tiny import write_notebook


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
