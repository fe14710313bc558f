"""The declared dependencies, and tarslib as its users install it."""

import ast
import shutil
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.batch.tiny import entries, printed, write_notebook
from tests.project.repository import NOTEBOOKS, ROOT, call

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def bounds(lines):
    requirements = map(Requirement, lines)
    return {
        canonicalize_name(r.name).replace("matplotlib-base", "matplotlib"): r.specifier for r in requirements
    }


def test_the_conda_environment_agrees_with_pyproject():
    *from_conda, from_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    *others, project = from_pip["pip"]
    assert project == "--editable ."
    expected = [*PROJECT["dependencies"], *EXTRAS["test"], "pip", f"python{PROJECT['requires-python']}"]
    assert bounds(from_conda + others) == bounds(expected)


def test_every_package_that_tarslib_imports_is_declared():
    imported = set()
    for path in ROOT.glob("tarslib/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                imported |= {name.partition(".")[0] for name in names}
    providers, declared = packages_distributions(), set(bounds(PROJECT["dependencies"] + EXTRAS["dask"]))
    outside = imported - sys.stdlib_module_names - {"tarslib"}
    assert not {name for name in outside if declared.isdisjoint(map(canonicalize_name, providers[name]))}


def test_compiled_kernels_are_cached_when_the_install_is_read_only(tmp_path):
    shutil.copytree(ROOT / "tarslib", tmp_path / "tarslib", ignore=shutil.ignore_patterns("__pycache__"))
    for package in tmp_path.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()  # unlike permissions, a file in the way also stops root
    script = """
import pandas as pd, tarslib as tl
from tarslib.models.ranking import best_items
data = tl.Dataset(pd.DataFrame({"user": [1, 2], "item": [1, 2], "time": "2024-01-01"}))
tl.models.Popularity().fit(data, data.end).recommend()
print(len(best_items.stats.cache_misses), len(best_items.stats.cache_hits))
"""
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home", "NUMBA_CACHE_DIR": ""}
    assert [call(sys.executable, "-c", script, cwd=tmp_path, **home) for _ in range(2)] == ["1 0\n", "0 1\n"]
    assert list((tmp_path / "home").rglob("*.nbi"))


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


@pytest.mark.install
def test_the_sdist_and_the_wheel_carry_the_notebooks_and_the_data(dist):
    shipped = call("git", "ls-files", "notebooks", "data", cwd=ROOT).splitlines()
    assert len(shipped) > len(NOTEBOOKS)
    with tarfile.open(dist[0]) as sdist, zipfile.ZipFile(dist[1]) as wheel:
        assert set(shipped) <= {name.partition("/")[2] for name in sdist.getnames()}
        assert {f"tarslib/_bundled/{name}" for name in shipped} <= set(wheel.namelist())


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_runs_notebooks_with_its_own_python(source, dist, tmp_path):
    programs = tmp_path / "environment" / "bin"
    call(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
    package = dist[1] if source == "wheel" else f"git+{ROOT.as_uri()}"
    call(programs / "pip", "install", "--no-compile", package, cwd=tmp_path)
    write_notebook(
        tmp_path / "where.ipynb", "", "import sys, tarslib\nprint(sys.executable, tarslib.__file__)"
    )
    call(programs / "tarslib", "run", "1" if source == "wheel" else "2", "where.ipynb", cwd=tmp_path)
    assert [entry["status"] for entry in entries(tmp_path / "results")] == ["done", "done"]
    assert printed(tmp_path / "results" / "where.ipynb").count(str(programs.parent)) == 2
