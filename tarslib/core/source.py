"""tarslib's own source files, which a researcher may edit while a session is running.

After an edit nobody can say which code runs: the file may have been reloaded in whole, in part or not at all.
"""

import hashlib
import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

from numba.extending import is_jitted

# The folders whose code can change a result.
COMPUTING_CODE = ("core", "data", "splits", "models", "evaluation")
_PACKAGE = Path(__file__).parents[1]


def source_digest() -> str:
    """A digest of the computing code as it is on disk now."""
    digest = hashlib.sha256()
    for path in sorted(map(Path, _save_times(COMPUTING_CODE)), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


def was_edited(folders: tuple[str, ...] = COMPUTING_CODE) -> bool:
    """Whether a file in these folders was saved after tarslib was imported, even if the edit was undone."""
    return any(_SAVED_AT_IMPORT.get(path) != time for path, time in _save_times(folders).items())


def is_computing_code(kind: type) -> bool:
    """Whether this class is defined in the files that `source_digest` covers."""
    module = sys.modules.get(kind.__module__)
    if module is None or not hasattr(module, kind.__name__):
        return False
    path = Path(getattr(module, "__file__", None) or "")
    return any(path.is_relative_to(_PACKAGE / folder) for folder in COMPUTING_CODE)


def reload_edited_kernels() -> None:
    """Load the edited files that hold Numba kernels. IPython's autoreload cannot replace compiled code."""
    for path, time in _save_times(COMPUTING_CODE).items():
        if _kernels_saved_at.get(path) == time:
            continue
        name = ".".join(Path(path).relative_to(_PACKAGE.parent).with_suffix("").parts)
        module = sys.modules.get(name)
        if module is not None and _defines_kernels(module):
            importlib.reload(module)
            _update_importers(module)
        _kernels_saved_at[path] = time


def _defines_kernels(module: ModuleType) -> bool:
    return any(is_jitted(value) and value.__module__ == module.__name__ for value in vars(module).values())


def _update_importers(reloaded: ModuleType) -> None:
    """Replace what other modules took from this one with `from ... import`."""
    importers = [module for name, module in list(sys.modules.items()) if name.startswith("tarslib.")]
    for module in importers:
        for name, value in list(vars(module).items()):
            if callable(value) and getattr(value, "__module__", None) == reloaded.__name__:
                setattr(module, name, getattr(reloaded, name, value))


def _save_times(folders: tuple[str, ...]) -> dict[str, int]:
    """For each source file, when it was saved. Every evaluation asks, and pathlib is ten times slower."""
    times = {}
    waiting = [str(_PACKAGE / folder) for folder in folders]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            # Editors keep lock files and checkpoints under names that start with a dot.
            for entry in (entry for entry in entries if not entry.name.startswith((".", "__pycache__"))):
                if entry.name.endswith(".py"):
                    times[entry.path] = entry.stat().st_mtime_ns
                elif entry.is_dir():
                    waiting.append(entry.path)
    return times


# If this very file is reloaded, the times of the first import are lost. Every file then counts as edited.
_IS_RELOADED = hasattr(sys.modules["tarslib"], "evaluate")
_SAVED_AT_IMPORT = {} if _IS_RELOADED else _save_times(COMPUTING_CODE)
_kernels_saved_at = dict(_SAVED_AT_IMPORT)
DIGEST_AT_IMPORT = source_digest()
