"""Where the project's files are, and how its tests start programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# What the tests, or the `make` that started them, put into the environment.
_TEST_SETTINGS = ("MPLBACKEND", "PYTHONPATH", "PYTEST_ADDOPTS", "MAKEFLAGS", "ARGS", "EXTRA", "PYTHON")


def new_users_environment(**settings):
    """The variables of a user who has no data of their own, plus `settings`."""
    dropped = ("TARSLIB_DATA", *_TEST_SETTINGS)
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return kept | {name: str(value) for name, value in settings.items()}


def attempt(*command, cwd, **settings):
    """Run a program as a new user would, and return the finished process."""
    environment = new_users_environment(**settings)
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def call(*command, cwd, **settings):
    """Run a program that must succeed, and return what it printed."""
    process = attempt(*command, cwd=cwd, **settings)
    assert process.returncode == 0, process.stdout[-6000:] + process.stderr[-6000:]
    return process.stdout


def find_python(version):
    """The path of a Python such as "3.15": the one that runs the tests, or one on PATH. Or else a skip."""
    program = "import sys; print('%d.%d' % sys.version_info[:2], sys.executable)"
    for python in (sys.executable, shutil.which(f"python{version}"), shutil.which("python3")):
        if python is not None:
            # Outside the clone, where pyenv does not follow .python-version.
            found, _, path = attempt(python, "-c", program, cwd=ROOT.anchor).stdout.strip().partition(" ")
            if found == version:
                return Path(path)
    pytest.skip(f"Python {version} is not on PATH")
