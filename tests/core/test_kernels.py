"""Compiled kernels: their threads, and their cache on disk."""

import ast
import shutil
import sys

import numba
import pytest

from tarslib.core.kernels import in_threads
from tests.project.repository import ROOT, call

PROGRAM = """
from tarslib.core.kernels import kernel, vector_kernel

@kernel
def double(x):
    return 2 * x

@vector_kernel
def triple(x):
    return 3 * x

print(double(1), triple(1), len(double.stats.cache_hits) + len(triple.stats.cache_hits))
"""


@pytest.mark.parametrize("n", [0, 1, 5, 100])
def test_threads_cover_each_position_once(n, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    assert [position for span in in_threads(range, n) for position in span] == list(range(n))


def run_from_read_only_folder(folder, home):
    """What PROGRAM prints. Unlike permissions, a file in the way of a folder also stops root."""
    (folder / "__pycache__").touch()
    program = folder / "program.py"
    if not program.exists():
        program.write_text(PROGRAM)
    settings = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    return call(sys.executable, "program.py", cwd=folder, **settings).strip()


def test_a_read_only_install_keeps_its_kernels_in_the_users_cache(tmp_path):
    assert run_from_read_only_folder(tmp_path, tmp_path / "home") == "2 3 0"
    assert run_from_read_only_folder(tmp_path, tmp_path / "home") == "2 3 2"


def test_tarslib_evaluates_with_no_writable_folder_at_all(tmp_path):
    shutil.copytree(ROOT / "tarslib", tmp_path / "tarslib", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(tmp_path.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    program = """
import pandas as pd, tarslib as tl
log = pd.DataFrame({"user": [1, 2, 2], "item": [1, 2, 1], "time": ["2024-01-01", "2024-01-01", "2024-03-01"]})
folds = tl.splits.cutoff(tl.Dataset(log), "2024-02-01")
print(tl.evaluate({"Popularity": tl.models.Popularity()}, folds, ["mrr"]).table().iloc[0, 0], tl.__file__)
"""
    settings = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": "", "TARSLIB_CACHE": ""}
    assert call(sys.executable, "-c", program, cwd=tmp_path, **settings).startswith(f"1.0 {tmp_path}")


def test_no_kernel_uses_a_name_from_another_file_of_tarslib():
    n_kernels = 0
    for path in ROOT.glob("tarslib/**/*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        imported = {
            alias.asname or alias.name
            for node in nodes
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tarslib")
            for alias in node.names
        }
        for function in nodes:
            decorators = {ast.unparse(node) for node in getattr(function, "decorator_list", [])}
            if decorators & {"kernel", "vector_kernel"}:
                n_kernels += 1
                body = ast.Module(function.body)
                used = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)}
                assert not used & imported, f"{function.name} in {path}"
    assert n_kernels > 0


def test_a_kernel_runs_after_the_class_of_its_argument_has_moved(tmp_path):
    def run_with_class_in(module):
        (tmp_path / f"{module}.py").write_text("from typing import NamedTuple\nclass Box(NamedTuple): x: int")
        kernels = "from tarslib.core.kernels import kernel\n@kernel\ndef unbox(box): return box.x\n"
        (tmp_path / "boxes.py").write_text(f"{kernels}from {module} import Box")
        script = "from boxes import Box, unbox; print(unbox(Box(7)))"
        return call(sys.executable, "-c", script, cwd=tmp_path)

    assert run_with_class_in("old_home") == "7\n"
    (tmp_path / "old_home.py").unlink()
    assert run_with_class_in("a_new_home") == "7\n"
