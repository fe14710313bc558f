"""The code in the README and the docs works as it is printed."""

import json
import re
import runpy
import shlex

import pytest

from tarslib.batch.cli import EXAMPLES, parse
from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.plan import plan
from tarslib.batch.sweep import plan_sweep
from tests.project.repository import NOTEBOOKS, PAGES


def blocks(page, language):
    return list(re.finditer(rf"^```(?:{language})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch, real_data):
    script = ""
    for block in blocks(page, "python"):  # at the page's own line numbers, for the traceback
        script += "\n" * (block.string.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    for name in set(re.findall(r"^[^#\n]*load\(\"(ml-[\w-]+)\"", script, re.M)):
        real_data(name)  # skips, where the page would download
    if "import implicit" in script:
        pytest.importorskip("implicit")
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{page.name}.py").write_text(script, "utf-8")
    runpy.run_path(f"{page.name}.py")


def commands(path):
    """The arguments of each whole `tarslib` command: on a line of its own, or between backticks."""
    text = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    start = r"(?:\S+=\S+ )*(?:[\w./]*/|python -m )?tarslib "
    lines = re.findall(
        rf"^(?: {{4}})?{start}((?:run|init|sweep|tune|replication)\b.*)", text.replace("\\\n", " "), re.M
    )
    spans = re.findall(rf"`{start}(\w+ [^`]+)`", text) + [
        f"run {arguments}" for arguments in re.findall(r'make run ARGS="([^"]+)"', text)
    ]
    return [shlex.split(line, comments=True) for line in lines + spans]


@pytest.mark.parametrize("path", [p for p in PAGES + NOTEBOOKS if commands(p)], ids=lambda path: path.name)
def test_commands_name_real_options_notebooks_and_parameters(path):
    for words in commands(path):
        args = parse(words)
        if "values" in args:  # a path stands for a notebook of the reader's own
            names = [name for name in getattr(args, "notebooks", []) if "/" not in name]
            assert plan(find_notebooks(names), args.preset, dict(args.values))


def test_help_shows_commands_that_plan():
    for line in EXAMPLES.splitlines()[1:]:
        args = parse(shlex.split(line.strip().split("  ")[0])[1:])
        assert plan(find_notebooks(args.notebooks), args.preset, dict(args.values))


@pages_with("yaml")
def test_sweep_files_are_valid(page, tmp_path):
    for block in blocks(page, "yaml"):
        if "grid:" in block[1]:
            (tmp_path / "sweep.yaml").write_text(block[1])
            assert len(plan_sweep(tmp_path / "sweep.yaml")[1]) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([\w./-]+\.[a-z]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
