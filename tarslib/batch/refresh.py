"""Stores fresh outputs in notebooks, in place: `python -m tarslib.batch.refresh NOTEBOOK ...`."""

import sys
import time
from pathlib import Path

import nbformat

from tarslib.batch.execute import execute

# No version of Python and no timing, so that a notebook changes only when its results do.
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def refresh(path: Path) -> str | None:
    """Run a notebook on its defaults and store its outputs. A failure is returned and changes nothing."""
    notebook, failure = execute(path, {})
    if failure is None:
        notebook.metadata = METADATA
        for cell in notebook.cells:
            tags = cell.metadata.get("tags")
            cell.metadata = {"tags": tags} if tags else {}
        nbformat.write(nbformat.from_dict(notebook), path)
    return failure


if __name__ == "__main__":
    failed = False
    for name in sys.argv[1:]:
        start = time.perf_counter()
        failure = refresh(Path(name))
        print(f"{name}: {failure or 'stored'} ({time.perf_counter() - start:.0f} s)", flush=True)
        failed |= failure is not None
    sys.exit(failed)
