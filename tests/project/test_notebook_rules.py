"""What every stored notebook keeps to. Nothing is run here."""

import itertools
import re

import nbformat
import pytest

from tarslib.batch.notebooks import Notebook, find_notebooks
from tarslib.batch.pages import markdown_html
from tarslib.batch.parameters import as_text, convert
from tarslib.batch.plan import plan
from tests.project.repository import NOTEBOOKS, ROOT

every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(path, kind="code"):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def test_the_notebooks_are_numbered_without_a_gap():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, max(len(NOTEBOOKS), 12) + 1))


@every_notebook
def test_outputs_come_from_one_clean_run(path):
    code = cells(path)
    outputs = [output for cell in code for output in cell.outputs]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [
        output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"
    ]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert all(set(cell.metadata) <= {"tags"} for cell in code), "refresh it with `make notebooks`"
    assert path.stat().st_size <= 2_000_000
    text = re.sub(r"[A-Za-z0-9+/]{200,}", "", path.read_text("utf-8"))
    assert not re.findall(r"(?<![\w.])/(?:home|Users|root|tmp|work)/\S*|vnd\.jupyter\.widget", text)


@every_notebook
def test_it_opens_with_what_a_student_needs_to_know_and_has_short_cells(path):
    opening = cells(path, "markdown")[0].source
    assert opening.startswith("# ")
    assert all(words in opening for words in ("You will learn", "You need", "Time"))
    assert max(len(cell.source.splitlines()) for cell in cells(path)) <= 30


@every_notebook
def test_it_has_three_or_four_exercises_with_checks(path):
    checks = [after for cell, after in itertools.pairwise(cells(path)) if tagged(cell, "solution")]
    assert len(checks) in (3, 4)
    assert all("tl.study.check(" in cell.source for cell in checks)
    assert all("Correct." in cell.outputs[-1].text for cell in checks)


@every_notebook
def test_some_outputs_are_checked_by_nbval(path):
    assert any(tagged(cell, "nbval-check-output") and cell.outputs for cell in cells(path))


@every_notebook
def test_parameters_are_typed_and_explained(path):
    assert sum(tagged(cell, "parameters") for cell in cells(path)) == 1
    parameters = Notebook(path).parameters
    assert "output_dir" in parameters
    for name, (kind, default, comment) in parameters.items():
        assert convert(name, as_text(default), kind) == default
        assert comment, name


# Notebook 02 draws all of the paper's folds, and notebook 12 needs several on a log of any size.
OWN_DEFAULTS = {("02", "n_folds"), ("12", "n_folds")}


def test_a_parameter_has_one_type_and_default_everywhere():
    first = {}
    for path in NOTEBOOKS:
        for name, parameter in Notebook(path).parameters.items():
            if (path.name[:2], name) in OWN_DEFAULTS:
                continue
            assert first.setdefault(name, parameter[:2]) == parameter[:2], f"{name} in {path.name}"


@pytest.mark.parametrize(
    "preset", sorted(ROOT.glob("notebooks/parameters/*.yaml")), ids=lambda path: path.stem
)
def test_a_preset_fits_the_notebooks(preset):
    assert all(job.values for job in plan(find_notebooks([]), preset.stem, {}))


@every_notebook
def test_formulas_can_be_drawn_offline_and_links_lead_somewhere(path):
    for cell in cells(path, "markdown"):
        html = markdown_html(cell.source)
        assert not re.findall(r'class="tex">.*|<m\w+[^>]*>[^<]*\\[a-zA-Z]+|<mi>&</mi>', html)
        for link in re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))", cell.source):
            assert (path.parent / link).exists()
