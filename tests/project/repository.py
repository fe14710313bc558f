"""Where the project's files are, and how its tests start programs."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def new_users_environment(**settings):
    """No data of their own, and none of the settings that the tests themselves run under."""
    dropped = ("TARSLIB_DATA", "MPLBACKEND", "PYTHONPATH", "PYTEST_ADDOPTS")
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return kept | {name: str(value) for name, value in settings.items()}


def call(*command, cwd, **settings):
    """Run a program that must succeed, and return what it printed."""
    done = subprocess.run(
        command, cwd=cwd, env=new_users_environment(**settings), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout
