"""The real notebooks on their bundled data: under nbval, as students get them, and under papermill."""

import json
import sys

import pytest

from tests.batch.tiny import entries, printed
from tests.project.repository import NOTEBOOKS, ROOT, call

pytestmark = pytest.mark.notebooks
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@every_notebook
def test_nbval_gets_the_stored_outputs(path, cache):
    # A pytest of its own keeps this one's settings, such as the plotting backend, out of the kernel.
    nbval = [
        "--nbval-lax",
        "--nbval-current-env",
        "--noconftest",
        "-p",
        "no:cacheprovider",
        "-qx",
        "--color=no",
    ]
    assert " passed" in call(sys.executable, "-m", "pytest", *nbval, path, cwd=ROOT, TARSLIB_CACHE=cache)


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classroom")
    call(sys.executable, "-m", "tarslib", "init", ".", "--student", cwd=folder)
    return folder


@pytest.mark.students
@every_notebook
def test_the_student_copy_runs_and_reports(path, classroom, cache, tmp_path):
    call(
        sys.executable,
        "-m",
        "tarslib",
        "run",
        path.stem,
        "--out",
        tmp_path,
        cwd=classroom,
        TARSLIB_CACHE=cache,
    )
    [entry] = entries(tmp_path)
    assert entry["status"] == "done"
    assert entry["findings"] and entry["data"]
    assert list((tmp_path / path.stem).glob("*.png"))
    assert printed(tmp_path / path.name).count("Not answered yet.") in (3, 4)


def test_plain_papermill_works_from_any_folder(cache, tmp_path):
    papermill = [sys.executable, "-m", "papermill", NOTEBOOKS[0], "out.ipynb", "-p", "output_dir", "saved"]
    call(*papermill, cwd=tmp_path, TARSLIB_CACHE=cache, JUPYTER_DATA_DIR=tmp_path)
    assert json.loads((tmp_path / "saved" / NOTEBOOKS[0].stem / "report.json").read_text())["findings"]
