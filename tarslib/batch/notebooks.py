"""Notebook files: finding them, reading what they declare, and copying them for a user to edit."""

import ast
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from tarslib.batch.parameters import declared_parameters
from tarslib.core.checks import check_choice
from tarslib.data.bundled import bundled_folder

type _Cell = dict[str, Any]


class Notebook:
    """A notebook's file, title and parameters, and a digest of its code."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        try:
            cells = json.loads(path.read_bytes())["cells"]
            code_cells = [cell for cell in cells if cell["cell_type"] == "code"]
            text_cells = [cell for cell in cells if cell["cell_type"] == "markdown"]
        except ValueError, KeyError, TypeError:
            raise ValueError(f"{path} is not a Jupyter notebook.") from None

        heading = re.search(r"^# +(.+)", _source(text_cells), re.MULTILINE)
        self.title = heading[1] if heading else self.name
        self.digest = hashlib.sha256(_source(code_cells).encode()).hexdigest()[:16]
        self.is_executed_copy = any(_has_tag(cell, "injected-parameters") for cell in code_cells)

        parameter_cells = [cell for cell in code_cells if _has_tag(cell, "parameters")]
        try:
            self.parameters = declared_parameters(_source(parameter_cells[:1]))
        except SyntaxError as error:
            raise ValueError(f"The parameters cell of {path} is not plain Python: {error.msg}.") from None

    @property
    def is_bundled(self) -> bool:
        """Whether this is the file that ships with tarslib, and not a copy of it."""
        return self.path.resolve().parent == bundled_folder("notebooks").resolve()


def _source(cells: list[_Cell]) -> str:
    return "\n".join("".join(cell["source"]) for cell in cells)


def _has_tag(cell: _Cell, tag: str) -> bool:
    return tag in cell.get("metadata", {}).get("tags", [])


def bundled_notebooks() -> list[Path]:
    """The notebooks that ship with tarslib, in order."""
    return sorted(bundled_folder("notebooks").glob("*.ipynb"))


def find_notebooks(names: list[str]) -> list[Notebook]:
    """Notebooks by number, name, file or folder, each once. With no name, all of tarslib's."""
    standard = {}
    for path in bundled_notebooks():
        # In a folder made by `tarslib init`, a number means the user's own copy.
        users_copy = Path(path.name)
        standard[path.stem] = users_copy if users_copy.is_file() else path
    if not names:
        return [Notebook(path) for path in standard.values()]

    found = {path.resolve(): path for name in names for path in _paths_for(name, standard)}
    return [Notebook(path) for path in found.values()]


def _paths_for(name: str, standard: dict[str, Path]) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_file():
        return [path]

    stem = name.removesuffix(".ipynb")
    for full_name, standard_path in standard.items():
        number, _, words = full_name.partition("_")
        if stem in (full_name, words, number, number.lstrip("0")):
            return [standard_path]

    in_folder = sorted(path.glob("*.ipynb"))
    if not in_folder:
        if path.is_dir() or len(path.parts) > 1:
            raise FileNotFoundError(f"There is no notebook at {name}.")
        check_choice("notebook", stem, standard)  # raises, and suggests the nearest name
    return in_folder


def copy_notebooks(folder: Path, student: bool) -> None:
    """Copy the notebooks and presets into `folder`. A file that is already there stays as it is."""
    bundled = bundled_folder("notebooks")
    presets = sorted(bundled.glob("parameters/*.yaml"))
    n_written = 0
    for path in bundled_notebooks() + presets:
        needs_blanks = student and path.suffix == ".ipynb"
        content = student_copy(path) if needs_blanks else path.read_bytes()
        target = folder / path.relative_to(bundled)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
        except FileExistsError:
            print(f"Kept {target}, which was already there.")
        else:
            n_written += 1
    print(f"Wrote {n_written} files to {folder}. Start `jupyter lab` or `tarslib run` in that folder.")


def student_copy(path: Path) -> bytes:
    """The notebook with no outputs, and a blank in place of each cell tagged `solution`."""
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] != "code":
            continue
        cell.update(outputs=[], execution_count=None)
        if _has_tag(cell, "solution"):
            cell["source"] = [f"{_answer_name(cell, path)} = ...  # your answer"]
            cell["metadata"]["tags"] = ["exercise"]
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return text.encode()


def _answer_name(cell: _Cell, path: Path) -> str:
    match ast.parse(_source([cell])).body:
        case [*_, ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name))]:
            return name
    raise ValueError(f"A solution in {path.name} does not end by assigning one name.")
