from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from tarslib.batch.notebooks import find_notebooks


def test_init_copies_notebooks_and_presets_and_overwrites_nothing(command, shipped):
    command("init", "course/week")
    Path("course/week/01_first.ipynb").write_text("my work")
    Path("course/week/02_second.ipynb").unlink()
    assert "Wrote 1 file" in command("init", "course/week")
    assert Path("course/week/01_first.ipynb").read_text() == "my work"
    assert Path("course/week/02_second.ipynb").read_bytes() == (shipped / "02_second.ipynb").read_bytes()
    assert [path.name for path in Path("course/week/parameters").iterdir()] == ["paper.yaml"]


@pytest.mark.parametrize("ending", ["mean = total / 2", "mean: float = (\n    total / 2\n)"])
def test_the_student_copy_has_blanks_and_no_outputs(command, shipped, ending):
    solution = new_code_cell(f"total = 42\n{ending}", metadata={"tags": ["solution"]})
    check = new_code_cell("print(mean)", execution_count=2, outputs=[new_output("stream", text="21.0")])
    nbformat.write(new_notebook(cells=[solution, check]), shipped / "03_third.ipynb")
    command("init", "class", "--student")
    copy = nbformat.read("class/03_third.ipynb", as_version=4)
    nbformat.validate(copy)
    assert [(cell.source, cell.outputs, cell.execution_count) for cell in copy.cells] == [
        ("mean = ...  # your answer", [], None),
        ("print(mean)", [], None),
    ]


@pytest.mark.parametrize("name", ["2", "02", "second", "02_second", "02_second.ipynb"])
def test_a_notebook_is_found_by_number_or_name(name, shipped):
    assert [notebook.path for notebook in find_notebooks([name, "2"])] == [shipped / "02_second.ipynb"]
