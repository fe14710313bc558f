"""Stores fresh outputs in notebooks, in place: `python -m tarslib.batch.refresh NOTEBOOK ...`."""

import sys
import time
from pathlib import Path

import nbformat

from tarslib.batch.cli import command_line_settings
from tarslib.batch.execute import execute, write_notebook

# No version of Python and no timing, so that a notebook changes only when its results do.
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def refresh(path: Path) -> str | None:
    """Run a notebook on its defaults and store its outputs. If it stops early, only return the reason."""
    notebook, stopped_at, failure = execute(path, {})
    if failure or stopped_at:
        return failure or "It stopped before its last cell."
    notebook.metadata = METADATA
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
    write_notebook(nbformat.from_dict(notebook), path)
    return None


def main(names: list[str]) -> int:
    """Refresh each notebook. Return 1 if any of them failed."""
    status = 0
    for name in names:
        start = time.perf_counter()
        failure = refresh(Path(name))
        print(f"{name}: {failure or 'stored'} ({time.perf_counter() - start:.0f} s)", flush=True)
        if failure:
            status = 1
    return status


if __name__ == "__main__":
    with command_line_settings():
        sys.exit(main(sys.argv[1:]))
