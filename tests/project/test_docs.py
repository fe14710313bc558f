"""The code in the README and the docs works as it is printed."""

import re
import runpy
import shlex

import pytest

from tarslib.batch.cli import parse
from tarslib.batch.notebooks import find_notebooks
from tarslib.batch.plan import plan
from tarslib.batch.sweep import _plan_sweep
from tests.project.repository import PAGES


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
    for name in set(re.findall(r"^[^#\n]*load\(\"(ml-[\w-]+|hep-th)\"", script, re.M)):
        real_data(name)  # skips, where the page would download
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{page.name}.py").write_text(script, "utf-8")
    runpy.run_path(f"{page.name}.py")


@pages_with("sh|bash|console")
def test_commands_name_real_options_notebooks_and_parameters(page):
    text = "".join(block[1] for block in blocks(page, "sh|bash|console")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\S+=\S+ )*(?:\S*/)?tarslib (.*)", text, re.M):
        args = parse(shlex.split(line, comments=True))
        names = getattr(args, "notebooks", [])
        if "values" in args and not any("/" in name for name in names):
            assert plan(find_notebooks(names), args.preset, dict(args.values))


@pages_with("yaml")
def test_sweep_files_are_valid(page, tmp_path):
    for block in blocks(page, "yaml"):
        if "grid:" in block[1]:
            (tmp_path / "sweep.yaml").write_text(block[1])
            assert len(_plan_sweep(tmp_path / "sweep.yaml")[1]) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([\w./-]+\.[a-z]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
