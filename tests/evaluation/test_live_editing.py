"""Editing tarslib in a running IPython session. The session works on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import tarslib as tl

# A small model with a kernel in a file of its own, so that the test depends on no real model's wording.
MODEL = """
import numpy as np
from tarslib.models._level_kernels import offset
from tarslib.models.base import Recommender

class Level(Recommender):
    def _fit(self, history):
        self.level_ = 1.0 + offset()

    def scorer(self, items):
        return lambda queries: np.full((len(queries), len(items)), self.level_)
"""
KERNEL = """
from tarslib.core.kernels import kernel

SCALE = 1.0

@kernel
def offset():
    return 0.0 * SCALE
"""
TEXT = """
from tarslib.core.cache import remember
from tarslib.models.text.memo import TEXT_CODE, memoised

def learn():
    return "old"

def learn_once():
    return memoised("key", lambda: remember("key", learn, TEXT_CODE))
"""
START = """
import os, pathlib, pandas as pd
import tarslib as tl
from tarslib.models.level import Level
from tarslib.models.text.learning import learn_once

rows = pd.DataFrame({"user": 1, "item": range(4), "rating": [0, 100, 0, 0]})
fold = tl.splits.cutoff(tl.Dataset(rows.assign(time=pd.date_range("2024-01-01", periods=4))), "2024-01-03")

def level(n_jobs=1):
    return tl.evaluate([Level(), Level()], fold, "mae", n_jobs=n_jobs).table().iat[0, 0]

def edit(name, old, new):
    path = pathlib.Path("tarslib/models", name)
    saved = path.stat().st_mtime
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, (saved + 2, saved + 2))  # Python's own bytecode cache counts whole seconds
"""
SESSION = [
    START,
    "assert level() == level(n_jobs=2) == 1 and learn_once() == 'old'",
    # Saved but not reloaded: the old code still runs here, and new workers read the new file.
    "edit('level.py', '1.0 +', '2.0 +'); assert level() == 1 and level(n_jobs=2) == 2",
    "assert level() == 2, 'reloaded by autoreload'",
    "edit('_level_kernels.py', '0.0 *', '10.0 *')",
    "assert level() == 12, 'an edited kernel'",
    "edit('_level_kernels.py', 'SCALE = 1.0', 'SCALE = 2.0')",
    "assert level() == 22, 'an edited constant of a kernel'",
    "edit('text/learning.py', 'old', 'new'); assert learn_once() == 'old'",
    "assert learn_once() == 'new'",
    "edit('level.py', '2.0 +', '1.0 +'); edit('text/learning.py', 'new', 'old')",
    "edit('_level_kernels.py', '10.0 *', '0.0 *'); edit('_level_kernels.py', 'SCALE = 2.0', 'SCALE = 1.0')",
]
RUN_CELLS = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in ["%load_ext autoreload", "%autoreload 2", *{cells!r}]:
    shell.run_cell(cell).raise_error()
"""


def test_an_edit_takes_effect_and_leaves_the_old_codes_results_alone(tmp_path):
    package = shutil.copytree(Path(tl.__file__).parent, tmp_path / "tarslib")
    for name, text in {"level.py": MODEL, "_level_kernels.py": KERNEL, "text/learning.py": TEXT}.items():
        (package / "models" / name).write_text(text)
    folders = {
        "PYTHONPATH": tmp_path,
        "TARSLIB_CACHE": tmp_path / "cache",
        "IPYTHONDIR": tmp_path / "ipython",
    }

    def run(script):
        environment = os.environ | {name: str(path) for name, path in folders.items()}
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    run(RUN_CELLS.format(cells=SESSION))
    # The files are as they first were, so a new session reads what the first stored before any edit.
    run(START + "del Level._fit\nassert level() == 1 and learn_once() == 'old'")
