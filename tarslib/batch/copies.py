"""Copies of the notebooks for a user to edit."""

import ast
import json
from pathlib import Path
from typing import Any

from tarslib.batch.notebooks import bundled_notebooks
from tarslib.data.bundled import bundled_folder


def copy_notebooks(folder: Path, student: bool) -> None:
    """Copy the notebooks and presets into `folder`. A file that is already there stays as it is."""
    source = bundled_folder("notebooks")
    written = 0
    for path in [*bundled_notebooks(), *sorted(source.glob("parameters/*.yaml"))]:
        target = folder / path.relative_to(source)
        content = student_copy(path) if student and path.suffix == ".ipynb" else path.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
            written += 1
        except FileExistsError:
            print(f"Kept {target}, which was already there.")
    print(f"Wrote {written} files to {folder}. Start `jupyter lab` or `tarslib run` in that folder.")


def student_copy(path: Path) -> bytes:
    """The notebook with no outputs, and a blank in place of each cell tagged `solution`."""
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
            if "solution" in cell["metadata"].get("tags", []):
                cell["source"] = [f"{_answer_name(cell, path)} = ...  # your answer"]
                cell["metadata"]["tags"] = ["exercise"]
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def _answer_name(cell: dict[str, Any], path: Path) -> str:
    match ast.parse("".join(cell["source"])).body:
        case [*_, ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name))]:
            return name
    raise ValueError(f"A solution in {path.name} does not end by assigning one name.")
