"""`make install` and the set-up behind it, in a clone whose pyproject.toml asks for almost nothing."""

import ast
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.project.repository import ROOT, attempt, call, find_python, new_users_environment

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "tarslib"
version = "0"
dependencies = []
optional-dependencies = { topics = ["gensim"], test = [], more = ["tabulate"] }
"""
BUILDS_PYTHON = "from conda-forge"
RUNS_PIP = "with pip"


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "a clone é"
    (folder / "tarslib").mkdir(parents=True)
    (folder / "tarslib" / "__init__.py").touch()
    (folder / "pyproject.toml").write_text(PYPROJECT)
    for name in ("Makefile", ".python-version", "tarslib/install.py"):
        shutil.copy(ROOT / name, folder / name)
    return folder


def test_an_old_python_is_told_what_to_do(clone):
    ast.parse((clone / "tarslib" / "install.py").read_bytes(), feature_version=(3, 7))
    program = "import asyncio, runpy, sys; sys.version_info = (3, 9); runpy.run_path('tarslib/install.py')"
    process = attempt(sys.executable, "-c", program, cwd=clone)
    assert process.returncode == 1
    assert process.stderr.startswith("The set-up needs Python 3.10 or later")


@pytest.mark.parametrize(("folder", "file"), [(".venv", "thesis.tex"), ("elsewhere", "pyvenv.cfg")])
def test_a_folder_of_other_files_is_left_alone(clone, folder, file):
    (clone / folder).mkdir()
    (clone / folder / file).touch()
    process = attempt(sys.executable, "-I", "tarslib/install.py", folder, cwd=clone)
    assert process.returncode == 1
    assert "holds files that tarslib did not put there" in process.stderr
    assert [path.name for path in (clone / folder).iterdir()] == [file]


def test_without_a_network_an_old_environment_stays_whole(clone):
    (clone / ".venv").mkdir()
    for name in ("pyvenv.cfg", "installed-test"):
        (clone / ".venv" / name).touch()
    offline = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": clone, "PIP_CONFIG_FILE": os.devnull}
    process = attempt(sys.executable, "-I", "tarslib/install.py", cwd=clone, **offline)
    assert process.returncode == 1
    assert "run the same command again" in process.stderr
    assert (clone / ".venv" / "pyvenv.cfg").exists()


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with only make and Python 3.15."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "make").symlink_to(shutil.which("make"))
    (folder / "python3.15").symlink_to(find_python("3.15"))
    return folder


def check_environment(clone, *modules):
    program = f"import sys, {', '.join(modules)}, tarslib; print(sys.version); print(tarslib.__file__)"
    version, package = call(clone / ".venv/bin/python", "-c", program, cwd=clone.parent).splitlines()
    assert version.startswith((clone / ".python-version").read_text().strip())
    assert package.startswith(str(clone))


@pytest.mark.install
def test_make_replaces_an_old_environment_and_then_does_only_what_changed(clone, bare_path):
    def make(*arguments):
        return call("make", "install", *arguments, cwd=clone, PATH=bare_path)

    call(bare_path / "python3.15", "-m", "venv", "--without-pip", ".venv", cwd=clone)
    (clone / ".venv" / "installed-test").touch()
    assert BUILDS_PYTHON in make()
    check_environment(clone, "gensim")
    assert not list(clone.glob(".venv-old-*"))
    assert RUNS_PIP not in make()
    for library in ("numpy", "scipy"):
        [installer] = clone.glob(f".venv/lib/*/site-packages/{library}-*.dist-info/INSTALLER")
        assert installer.read_text().strip() == "pip"

    assert BUILDS_PYTHON not in make("EXTRA=more")
    check_environment(clone, "tabulate")
    assert RUNS_PIP not in make()

    pyproject = clone / "pyproject.toml"
    pyproject.write_text(PYPROJECT.replace("dependencies = []", 'dependencies = ["tqdm>1,<1"]'))
    assert attempt("make", "install", cwd=clone, PATH=bare_path).returncode != 0
    pyproject.write_text(PYPROJECT.replace("dependencies = []", 'dependencies = ["tqdm"]'))
    assert BUILDS_PYTHON not in make()
    check_environment(clone, "tqdm")

    # Now the only Python at hand is the one that has to be replaced.
    (bare_path / "python3.15").unlink()
    (clone / ".python-version").write_text("3.13\n")
    assert BUILDS_PYTHON in make()
    check_environment(clone, "gensim", "tqdm")


@pytest.mark.install
def test_make_mends_an_interrupted_or_moved_environment(clone, bare_path):
    call(bare_path / "python3.15", "-m", "venv", "--without-pip", ".venv", cwd=clone)
    (clone / ".venv" / "mine.txt").touch()
    environment = new_users_environment(PATH=bare_path)
    with subprocess.Popen(
        ["make", "install"], cwd=clone, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
    ) as process:
        next(line for line in process.stdout if "Installing collected packages" in line and "numpy" in line)
        os.killpg(process.pid, signal.SIGKILL)
    assert len(list(clone.glob(".venv-old-*/mine.txt"))) == 1

    assert BUILDS_PYTHON in call("make", "install", cwd=clone, PATH=bare_path)
    check_environment(clone, "gensim")

    moved = clone.rename(clone.with_name("moved"))
    call("make", "install", cwd=moved, PATH=bare_path)
    check_environment(moved, "gensim")
    assert str(moved) in call(moved / ".venv/bin/pip", "--version", cwd=moved)
